"""Several chains, run until their inclusion probabilities are as accurate as was asked."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from fenbu.arrays import Array, Bools, Floats, Ints
from fenbu.bma.design import COLLINEAR, Design
from fenbu.bma.evidence import HYPER_G, Models, Posterior, Prior, score
from fenbu.bma.walk import walk

# Errors come from the means of this many stretches of each of the chains.
_CHAINS, _STRETCHES = 8, 4

# Proposals in a call of the kernel, and the models that each call reports.
_BLOCK, _TRAIL = 40_000, 32

_R_HAT = 1.01


class Diagnostics(NamedTuple):
    """How far to trust a sampled posterior.

    Attributes:
        errors: Monte Carlo standard errors of the inclusion probabilities of the free terms.
        mean_errors: those of the coefficients.
        r_hat: the largest split R-hat of any term.
    """

    steps: int
    errors: Floats
    mean_errors: Floats
    r_hat: float
    converged: bool


def sample_models(
    design: Design, prior: Prior, keep: int, tolerance: float, max_steps: int, rng: Generator
) -> tuple[Posterior, Diagnostics]:
    """The posterior, once every standard error is below ``tolerance`` or the steps are spent."""
    chains = _Chains(design, prior, rng)
    for _ in range(2):  # Burn in, and learn which terms to flip together.
        chains.advance()
        chains.pair_up(np.concatenate(chains.trails))
    while True:
        chains.advance()
        diagnostics = chains.diagnose(tolerance)
        if diagnostics.converged or diagnostics.steps >= max_steps:
            break
    totals = np.mean(chains.totals, axis=(0, 1))
    second = chains.second / (len(chains.totals) * _CHAINS * chains.scans)
    models = _visited(
        design, prior, np.concatenate(chains.trails), np.concatenate(chains.rests), keep, rng
    )
    return Posterior(
        totals[0, design.forced : len(design.terms)], totals[1], second, *models
    ), diagnostics


class _Chains:
    def __init__(self, design: Design, prior: Prior, rng: Generator) -> None:
        self._design, self._prior, self._rng = design, prior, rng
        self._marks = [self._random_model(i / _CHAINS) for i in range(_CHAINS)]
        self._g = [prior.g or float(design.rows)] * _CHAINS
        self._swept = np.empty(design.gram.shape)
        self.scans = _TRAIL * max(_BLOCK // (2 * design.free * _TRAIL), 1)
        self.pair_up(None)

    def _random_model(self, fullness: float) -> Bools:
        """Chains start apart, so that their agreement means something."""
        design = self._design
        marks, widths = np.zeros(design.free, bool), np.diff(design.starts)[design.forced :]
        room = fullness * min(self._prior.widest - design.starts[design.forced], 60)
        for term in self._rng.permutation(design.free)[: int(room)]:
            marks[term] = True
            columns = design.columns(marks)
            least = np.linalg.eigvalsh(design.gram[np.ix_(columns, columns)])[0]
            marks[term] = widths @ marks <= room and least > 100 * COLLINEAR
        return np.concatenate([np.ones(design.forced, bool), marks])

    def pair_up(self, trail: Bools | None) -> None:
        """Choose the moves, and forget what was recorded.

        Besides each single flip, there are flips of two terms whose columns are alike, or whose
        marks in the ``trail`` went together or took turns.
        """
        design, free = self._design, self._design.free
        firsts = design.starts[design.forced : -1]
        squares = design.gram[:-1, :-1] ** 2
        alike = np.add.reduceat(np.maximum.reduceat(squares, firsts, axis=0), firsts, axis=1)
        if trail is not None:
            centred = trail - trail.mean(axis=0)
            scaled = centred / np.sqrt((centred**2).sum(axis=0) + 0.01 * len(trail))
            alike = np.where(alike > 0.9, alike, 0) + np.abs(scaled.T @ scaled)
        ranked = np.argsort(-np.triu(alike, 1), axis=None, kind="stable")
        pairs = np.divmod(ranked[: min(free // 2 + 1, free * (free - 1) // 2)], free)
        singles = np.column_stack([np.arange(free) + design.forced, np.full(free, -1)])
        self._moves: Ints = np.vstack([singles, np.column_stack(pairs) + design.forced])
        self.second = np.zeros(squares.shape)
        self.totals: list[Floats] = []
        self.trails: list[Bools] = []
        self.rests: list[Floats] = []

    def advance(self) -> None:
        """One block of each chain for each stretch."""
        for _ in range(_STRETCHES):
            self.totals.append(np.array([self._block(chain) for chain in range(_CHAINS)]))

    def _block(self, chain: int) -> Floats:
        design, prior, rng = self._design, self._prior, self._rng
        totals = np.zeros((2, len(self.second)))
        trail, rests = np.empty((_TRAIL, len(design.terms)), bool), np.empty(_TRAIL)
        g_steps = rng.standard_normal(self.scans if prior.g == HYPER_G else 0)
        thresholds = rng.standard_exponential((self.scans, len(self._moves) + 1))
        model = design.gram, design.starts, self._marks[chain], rng.permutation(self._moves)
        belief = prior.by_count, prior.widest, design.rows, self._g[chain]
        outputs: tuple[Array, ...] = self._swept, self.second, totals, trail, rests
        self._g[chain] = walk(*model, *belief, g_steps, thresholds, *outputs)
        self.trails.append(trail[:, design.forced :])
        self.rests.append(rests)
        return totals / self.scans

    def diagnose(self, tolerance: float) -> Diagnostics:
        """Batch means for the errors, and split R-hat (Gelman et al. 2013) of the marks."""
        design, blocks = self._design, np.array(self.totals)
        stretches = blocks.reshape(_STRETCHES, -1, *blocks.shape[1:]).mean(axis=1)
        errors = stretches.std(axis=(0, 1), ddof=1) / np.sqrt(_STRETCHES * _CHAINS)
        free = slice(design.forced, len(design.terms))
        halves = stretches[:, :, 0, free].reshape(2, -1, _CHAINS, design.free).mean(axis=1)
        # The floor spares a term that is nearly always in, or out, from being judged on noise.
        within = np.maximum((halves * (1 - halves)).mean(axis=(0, 1)), 0.01)
        r_hat = float(np.sqrt(1 + halves.var(axis=(0, 1), ddof=1) / within).max())
        converged = bool(errors[0].max() <= tolerance and r_hat <= _R_HAT)
        steps = len(blocks) * _CHAINS * self.scans * len(self._moves)
        return Diagnostics(steps, errors[0, free], errors[1], r_hat, converged)


def _visited(
    design: Design, prior: Prior, trail: Bools, rests: Floats, keep: int, rng: Generator
) -> tuple[Models, Models]:
    """The best models seen, and a sample of those seen."""
    packed = np.ascontiguousarray(np.packbits(trail, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first, visits = np.unique(keys, return_index=True, return_counts=True)
    marks, rests = trail[first], rests[first]
    sizes = design.starts[design.forced] + marks @ np.diff(design.starts)[design.forced :]
    logs = score(prior, design.rows, rests, sizes, marks.sum(axis=1)).logs
    # Their ratios are exact. Good and Turing's estimate of the unseen mass gives their total.
    probabilities = softmax(logs) * (1 - (visits == 1).sum() / (len(trail) + 1))
    best = np.argsort(-logs, kind="stable")[:keep]
    drawn = np.diff((np.cumsum([0, *visits]) / len(trail) * keep + rng.random()).astype(np.int64))
    return (
        Models(marks[best], probabilities[best], rests[best]),
        Models(marks[drawn > 0], drawn[drawn > 0] / keep, rests[drawn > 0]),
    )
