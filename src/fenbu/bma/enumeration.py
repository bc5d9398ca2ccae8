"""Every model, at a constant cost for each.

Going down a binary tree, each term is left out, or taken out of the columns after it by a Schur
complement. The matrices shrink as their number grows, so the work for a leaf is bounded. Coming
back up, the same pivots turn the leaves' weights into moments of the coefficients: this is back
substitution, done for a whole subtree at once. Nodes of one depth lie along the last axis.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.bma.design import COLLINEAR, Design
from fenbu.bma.evidence import Models, Posterior, Prior, score

# Entries in the matrices that are handled together: few enough to stay in the cache.
_BATCH = 2**16

# Added to a collinear model's size, which rules it out.
_RULED_OUT = 2**20


def work(design: Design) -> float:
    """The number of matrix entries that enumeration computes."""
    left = (design.starts[-1] + 1.0 - design.starts[design.forced : -1]) ** 2
    nodes = 2.0 ** np.minimum(np.arange(design.free), 100)
    return float(left * np.diff(design.starts[design.forced :]) @ nodes)


def enumerate_models(design: Design, prior: Prior, keep: int, rng: Generator) -> Posterior:
    """The exact posterior, with ``keep`` top models and as many drawn ones."""
    tree = _Tree(design, prior, keep, rng)
    sums = tree.descend(0, design.gram[:, :, None], np.zeros(1, np.int64), np.zeros(1, np.int64))
    total = sums.weights[0, 0]
    log_total = sums.shift + math.log(total)
    return Posterior(
        np.minimum(np.exp(tree.included - log_total), 1),
        -sums.first[:-1, 0] / total,
        sums.second[:-1, :-1, 0] / total,
        tree.top.models(log_total, design.free, sampled=False),
        tree.draws.models(log_total, design.free, sampled=True),
    )


class _Sums(NamedTuple):
    """Over the models below each node, with weights in units of exp(``shift``).

    With v = (-slopes, 1), ``first`` sums v and ``second`` its outer product plus its covariance.
    ``weights`` holds the plain total, then the total factor of (X'X)⁻¹.
    """

    shift: float
    weights: Floats
    first: Floats
    second: Floats

    def nodes(self, chosen: slice) -> "_Sums":
        return _Sums(
            self.shift, self.weights[:, chosen], self.first[:, chosen], self.second[..., chosen]
        )


class _Tree:
    def __init__(self, design: Design, prior: Prior, keep: int, rng: Generator) -> None:
        self._design, self._prior, self._rng = design, prior, rng
        self.included = np.full(design.free, -np.inf)
        self.top, self.draws = _Leaders(keep), _Leaders(keep)

    def descend(self, term: int, matrices: Floats, sizes: Ints, codes: Ints) -> _Sums:
        """``codes`` has a bit for each free term that a node has taken so far."""
        design, n = self._design, len(sizes)
        if term == len(design.terms):
            return self._leaves(matrices[0, 0], sizes, codes)
        width, bit = design.starts[term + 1] - design.starts[term], term - design.forced
        reduced, grown, pivots = matrices, sizes + width, []
        for _ in range(width):
            solvable = reduced[0, 0] > COLLINEAR
            inverse = 1 / np.where(solvable, reduced[0, 0], np.inf)
            grown[~solvable] = _RULED_OUT
            pivots.append((reduced[0, 1:] * inverse, inverse))
            reduced = reduced[1:, 1:] - pivots[-1][0][:, None] * reduced[0, 1:]
        if bit < 0:
            return _substitute(self.descend(term + 1, reduced, grown, codes), pivots)
        branches = (matrices[width:, width:], sizes, codes), (reduced, grown, codes | 1 << bit)
        if 2 * reduced.size > _BATCH:
            without, within = (self.descend(term + 1, *branch) for branch in branches)
        else:
            joined: list[Array] = [
                np.concatenate(pair, axis=-1) for pair in zip(*branches, strict=True)
            ]
            both = self.descend(term + 1, *joined)
            without, within = both.nodes(slice(n)), both.nodes(slice(n, None))
        if mass := within.weights[0].sum():
            self.included[bit] = np.logaddexp(self.included[bit], within.shift + math.log(mass))
        return _added(_substitute(within, pivots), without)

    def _leaves(self, rests: Floats, sizes: Ints, codes: Ints) -> _Sums:
        rows, rests = self._design.rows, np.maximum(rests, 0)
        scores = score(self._prior, rows, rests, sizes, np.bitwise_count(codes))
        shift = max(scores.logs.max(), -1e300)
        self.top.offer(scores.logs, scores.logs, codes, rests)
        # Priority sampling (Duffield, Lund and Thorup 2007) keeps the largest weight / uniform.
        priorities = scores.logs + self._rng.standard_exponential(len(codes))
        self.draws.offer(priorities, scores.logs, codes, rests)
        logs = scores.logs - shift
        weights = np.exp(np.maximum(logs, -600)) * (logs > -600)
        totals = np.array([weights, weights * scores.spread(rests, rows)])
        return _Sums(
            shift,
            totals,
            (weights * scores.shrinkage)[None],
            (weights * scores.squared)[None, None],
        )


def _substitute(sums: _Sums, pivots: list[tuple[Floats, Floats]]) -> _Sums:
    """Put a term's columns back in front: each one's entry of v is minus its row times the rest."""
    shift, weights, first, second = sums
    for row, inverse in reversed(pivots):
        wider = np.empty((len(row) + 1, len(row) + 1, row.shape[1]))
        wider[1:, 1:] = second
        wider[0, 1:] = wider[1:, 0] = -np.einsum("ijn,jn->in", second, row)
        wider[0, 0] = weights[1] * inverse - np.einsum("in,in->n", wider[0, 1:], row)
        first, second = np.vstack([-np.einsum("in,in->n", first, row), first]), wider
    return _Sums(shift, weights, first, second)


def _added(within: _Sums, without: _Sums) -> _Sums:
    """Add to ``within``, in place, the sums of the branch that lacks its first columns."""
    shift, width = max(within.shift, without.shift), len(within.first) - len(without.first)
    for sums in (within, without):
        for part in sums[1:] if sums.shift < shift else ():
            part *= math.exp(sums.shift - shift)
    within.weights[:] += without.weights
    within.first[width:] += without.first
    within.second[width:, width:] += without.second
    return within._replace(shift=shift)


class _Leaders:
    """The models with the largest keys so far."""

    def __init__(self, count: int) -> None:
        self._count, self._bar = count, -np.inf
        self._fields: list[Array] = [np.empty(0), np.empty(0), np.empty(0, np.int64), np.empty(0)]

    def offer(self, keys: Floats, logs: Floats, codes: Ints, rests: Floats) -> None:
        if len(better := np.flatnonzero(keys > self._bar)):
            pairs = zip(self._fields, (keys, logs, codes, rests), strict=True)
            self._fields = [np.concatenate([old, new[better]]) for old, new in pairs]
            if (spare := len(self._fields[0]) - self._count) > 0:
                order = np.argpartition(self._fields[0], spare - 1)
                self._bar = self._fields[0][order[spare - 1]]
                self._fields = [field[order[spare:]] for field in self._fields]

    def models(self, log_total: float, free: int, sampled: bool) -> Models:
        order = np.lexsort((self._fields[2], -self._fields[1]))
        _, logs, codes, rests = (field[order] for field in self._fields)
        weights = np.exp((np.maximum(logs, self._bar) if sampled else logs) - log_total)
        return Models(codes[:, None] >> np.arange(free) & 1 == 1, weights, rests)
