"""A discrete network's tables from rows with missing cells, which are missing at random."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg, special

from fenbu import limits
from fenbu.arrays import Floats, Ints
from fenbu.bayesnet.network import Network
from fenbu.bayesnet.posterior import Contexts
from fenbu.bayesnet.progress import Progress
from fenbu.bayesnet.sample import Sample
from fenbu.errors import InputError
from fenbu.stats.conjugate import Dirichlet
from fenbu.stats.dataset import Dataset

#: Iterations end once they gain less than this for each row.
TOLERANCE = 1e-8

# With a hidden variable: random starts, and the iterations by which the best is chosen.
_STARTS, _TRIAL = 10, 20

_LAPLACE_DRAWS, _NUDGE = 2000, 1e-5


class Climb(NamedTuple):
    """The expected ``counts`` at the end, and the objective after each iteration."""

    counts: Floats
    history: list[float]
    converged: bool


Step = Callable[[Floats], tuple[float, Floats]]


def count(network: Network, data: Dataset) -> Floats:
    """How many rows fall on each entry of the network's tables."""
    families = ([*network.graph.parents(node), node] for node in range(len(network.graph)))
    return np.concatenate([data.counts(family).ravel() for family in families], dtype=np.float64)


class Incomplete:
    """The rows of ``sample``, for tables shaped as ``network``'s, under a Dirichlet ``prior``."""

    def __init__(self, network: Network, sample: Sample, prior: Floats, progress: Progress) -> None:
        self._network, self._prior, self._progress = network, prior, progress
        self._contexts, self._rows = Contexts(network), len(sample.values)
        self._hidden = bool(sample.absent.all(axis=0).any())
        self._certain = count(network, sample.whole_rows())
        partial = sample.values[sample.absent.any(axis=1)]
        keys = partial.view(f"V{partial.shape[1] * partial.itemsize}").ravel()
        _, firsts, self._repeats = np.unique(keys, return_index=True, return_counts=True)
        self._partial = partial[firsts]

    def expect(self, tables: Floats) -> tuple[float, Floats]:
        """The log-likelihood of what was observed, and the expected counts: EM's E step."""
        tree, weights = self._network.tree.holding(_log(tables)), self._repeats.astype(np.float64)
        logs, counts = tree.expected_counts(self._partial, weights)
        total = logs @ weights + special.xlogy(self._certain, tables).sum()
        return float(total), counts + self._certain

    def em(self, added: Floats) -> Step:
        """A step of EM (Dempster, Laird and Rubin 1977), with ``added`` imaginary counts."""

        def step(counts: Floats) -> tuple[float, Floats]:
            tables = self._contexts.normalized(counts + added)
            total, counts = self.expect(tables)
            return total + special.xlogy(added, tables).sum(), counts

        return step

    def variational(self, counts: Floats) -> tuple[float, Floats]:
        """A step of variational Bayes (Beal and Ghahramani 2003), which bounds the evidence."""
        logs = self._contexts.map(lambda rows: Dirichlet(rows).mean_log, counts + self._prior)
        logs = np.maximum(logs, -600.0)
        total, counts = self.expect(np.exp(logs))
        return total - float(counts @ logs) + self._contexts.log_marginal(
            self._prior, counts
        ), counts

    def climb(
        self, step: Step, iterations: int, rng: Generator, start: Floats | None = None
    ) -> Climb:
        """Repeat ``step`` from the counts ``start``, until it stops gaining."""
        if start is None and self._hidden:
            # Equal counts are a saddle: nothing would tell a hidden variable's states apart.
            scattered = (100 * rng.exponential(size=len(self._prior)) for _ in range(_STARTS))
            trials = (self.climb(step, _TRIAL, rng, counts) for counts in scattered)
            start = max(trials, key=lambda trial: trial.history[-1]).counts
        counts, history = self._certain + 1 if start is None else start, list[float]()
        for iteration in range(1, iterations + 1):
            objective, counts = step(counts)
            history.append(objective)
            self._progress(f"fitting, iteration {iteration:,}, objective {objective:,.2f}")
            if iteration > 1 and objective - history[-2] < TOLERANCE * self._rows:
                return Climb(counts, history, True)
        return Climb(counts, history, False)

    def gibbs(self, counts: Floats, length: int, rng: Generator) -> Floats:
        """Draws of the tables, in turn with the missing cells (Tanner and Wong 1987)."""
        remedy = "Draw fewer, or use the variational method."
        limits.require(length * len(counts), limits.NETWORK_ENTRIES, "drawn probabilities", remedy)
        rows, network = self._partial.repeat(self._repeats, axis=0), self._network
        draws = np.empty((length, len(counts)))
        for turn in range(-(length // 10), length):  # The first are burn-in, and are overwritten.
            alphas = counts + self._prior
            draws[turn] = self._contexts.map(lambda a: Dirichlet(a).sample(1, rng)[0], alphas)
            tree = network.tree.holding(_log(np.maximum(draws[turn], 1e-300)))
            filled = Dataset(tree.complete(rows, rng)[1], network.columns)
            counts = self._certain + count(network, filled)
            self._progress(f"Gibbs sampling, draw {max(turn, 0):,} of {length:,}")
        return draws

    def free_entries(self, tables: Floats) -> Ints:
        """All but the largest entry of each row, unless they are too many for Laplace."""
        largest = self._contexts.map(
            lambda rows: np.eye(rows.shape[1])[rows.argmax(axis=1)], tables
        )
        free, remedy = np.flatnonzero(largest == 0), "Use the variational or the gibbs method."
        limits.require(len(free), limits.LAPLACE_PARAMETERS, "free parameters", remedy)
        return free

    def laplace(self, tables: Floats, rng: Generator) -> tuple[Floats, float]:
        """Draws from the Gaussian around the peak ``tables``, and the log evidence that it implies.

        It is over log-odds (MacKay 1998), where the peak is EM's with the prior's counts added.
        """
        contexts, free = self._contexts, self.free_entries(tables)

        def slope(tables: Floats) -> Floats:
            counts = self.expect(tables)[1] + self._prior
            return (counts - tables * contexts.map(lambda n: n.sum(-1, keepdims=True), counts))[
                free
            ]

        curvature, level = np.empty((len(free), len(free))), slope(tables)
        for k, entry in enumerate(free):
            nudged = tables.copy()
            nudged[entry] *= math.exp(_NUDGE)
            curvature[k] = (level - slope(contexts.normalized(nudged))) / _NUDGE
            self._progress(f"Laplace approximation, parameter {k + 1:,} of {len(free):,}")
        try:
            root = linalg.cholesky((curvature + curvature.T) / 2)
        except linalg.LinAlgError:
            raise InputError(
                "EM did not end at a peak, so there is no Laplace approximation. Allow more "
                "iterations, or use the gibbs method."
            ) from None
        logs = np.tile(np.log(tables), (_LAPLACE_DRAWS, 1))
        logs[:, free] += linalg.solve_triangular(root, rng.normal(size=(len(free), len(logs)))).T
        volume = len(free) / 2 * math.log(2 * math.pi) - np.log(root.diagonal()).sum()
        prior = self._prior @ np.log(tables) - special.gammaln(self._prior).sum()
        prior += sum(special.gammaln(self._prior[rows].sum(1)).sum() for rows in contexts.groups)
        draws = contexts.map(lambda rows: special.softmax(rows, axis=-1), logs)
        return draws, float(self.expect(tables)[0] + prior + volume)


def _log(tables: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(tables)
