"""Exact inference for rows of evidence. The graph is triangulated once, and serves them all."""

import copy
import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.random import Generator

from fenbu import limits
from fenbu.arrays import Array, Bools, Floats, Ints
from fenbu.bayesnet.inference.buckets import (
    RUN,
    UNKNOWN,
    WIDEST,
    choose,
    collect,
    distribute,
    lay_out,
)
from fenbu.errors import LimitError
from fenbu.kernels import kernel
from fenbu.models.factors import Factors
from fenbu.models.triangulation import triangulate

# What to do with each row, beyond finding the log of its sum.
_SUM, _DISTRIBUTE, _DRAW, _MAXIMIZE = range(4)

# Another order is tried for each so many entries in the best tree per variable. One try costs
# about as much as a pass over these.
_ENTRIES_PER_TRY, _MOST_TRIES = 400, 24

# Table entries in one kernel call, and cells of evidence in one block, so that Ctrl-C is heard.
_CALL_ENTRIES, _BLOCK_CELLS = 2**25, 2**20

_NOTHING, _NO_ROWS = np.empty(0), np.empty((0, 0))


class JunctionTree:
    """Sums over exp(``factors``). Rows of evidence hold codes, `UNKNOWN` or `IRRELEVANT`.

    Each method first returns the log of each row's sum, which is minus infinity if the row is
    impossible. Given the ``free`` variables, the order is chosen for rows that know all others.
    """

    def __init__(self, factors: Factors, free: Bools | None = None) -> None:
        self._factors, self._general = factors, free is None
        offsets, members, self._bounds, self._starts, logs = factors.flat
        arities = factors.columns.arities
        free = arities > 1 if free is None else free & (arities > 1)
        bounds = np.append(0, np.cumsum(free[members]))[self._bounds]
        self._order = _best_order(members[free[members]], bounds, arities.astype(np.float64))
        self._ranks = np.argsort(self._order)
        self._members, self._arities = self._ranks[members], arities[self._order]
        self._planes, self._width = offsets[self._order], int(offsets[-1])
        self._load(logs)

    def _load(self, logs: Floats) -> None:
        self._logs, firsts = logs, self._starts[:-1]
        tops = np.maximum.reduceat(logs, firsts)
        tops[tops == -np.inf] = 0.0
        shifted = logs - tops.repeat(np.diff(self._starts))
        self._scaled = np.exp(shifted)
        self._ranges = np.zeros((len(firsts) + len(self._order), 2))
        self._ranges[: len(firsts), 0] = tops
        finite = np.where(shifted > -np.inf, shifted, 0.0)
        self._ranges[: len(firsts), 1] = np.minimum.reduceat(finite, firsts)

    def holding(self, logs: Floats) -> Self:
        """The same tree, with other entries in its factors."""
        other = copy.copy(self)
        other._load(logs)
        return other

    def log_sums(self, rows: Array) -> Floats:
        """Nothing more."""
        return self._run(rows, _SUM)

    def marginals(self, rows: Array) -> tuple[Floats, Floats]:
        """For each row, the probability of each code of each variable, laid end to end."""
        marginals = np.zeros((len(rows), self._width))
        return self._run(rows, _DISTRIBUTE, marginals=marginals), marginals

    def expected_counts(self, rows: Array, weights: Floats) -> tuple[Floats, Floats]:
        """How much of the rows' ``weights`` falls on each entry of each factor."""
        counts = np.zeros(len(self._logs))
        return self._run(rows, _DISTRIBUTE, weights=weights, counts=counts), counts

    def joint(self, codes: Array, nodes: Sequence[int]) -> tuple[float, Floats]:
        """For one row, the joint distribution of ``nodes``, with an axis for each."""
        # A factor of ones over them draws them into one bucket, and collects their share.
        shape = self._factors.columns.arities[list(nodes)].tolist()
        cells = math.prod(shape)
        limits.require(cells, limits.JOINT_STATES, "joint states", "Ask about fewer variables.")
        wider, known = copy.copy(self), self._factors
        tables = [*known.tables, np.zeros(shape)]
        wider._factors = Factors(known.columns, [*known.scopes, nodes], tables)
        _, members, wider._bounds, wider._starts, _ = wider._factors.flat
        wider._members = self._ranks[members]
        wider._load(np.append(self._logs, np.zeros(cells)))
        logs, counts = wider.expected_counts(codes[None], np.ones(1))
        return logs[0], counts[-cells:].reshape(shape)

    def complete(self, rows: Array, rng: Generator | None = None) -> tuple[Floats, Array]:
        """The rows filled in at random or, without ``rng``, with what is jointly most probable.

        In that case the log is of the completed row alone.
        """
        filled = np.empty(rows.shape, np.int32)
        return self._run(rows, _DRAW if rng else _MAXIMIZE, filled=filled, rng=rng), filled

    def _run(
        self,
        rows: Array,
        job: int,
        *,
        weights: Floats = _NOTHING,
        marginals: Floats = _NO_ROWS,
        counts: Floats = _NOTHING,
        filled: Array | None = None,
        rng: Generator | None = None,
    ) -> Floats:
        logs, first = np.empty(len(rows)), 0
        step = max(1, _BLOCK_CELLS // rows.shape[1])
        while first < len(rows):
            part = slice(first, first + step)
            block = rows[part].take(self._order, axis=1).astype(np.int32, copy=False)
            plan = self._arities, self._members, self._bounds, self._starts, self._planes
            entries = self._scaled, self._logs, self._ranges.copy()
            uniforms = rng.random(block.shape) if rng else _NO_ROWS
            outputs = logs[part], marginals[part], counts
            done = _propagate(
                block, *plan, self._width, *entries, job, weights[part], uniforms, *outputs
            )
            if filled is not None:
                filled[first : first + done] = block[:done].take(self._ranks, axis=1)
            if not done:
                one, done = slice(first, first + 1), 1
                logs[one] = self._for_row(rows[first])._run(
                    rows[one],
                    job,
                    weights=weights[one],
                    marginals=marginals[one],
                    counts=counts,
                    filled=None if filled is None else filled[one],
                    rng=rng,
                )
            first, step = first + done, min(2 * done, max(1, _BLOCK_CELLS // rows.shape[1]))
        return logs

    def _for_row(self, codes: Array) -> "JunctionTree":
        """A tree for a row that is too large for this one: it may fit in an order of its own."""
        if not self._general:
            raise LimitError(
                f"Exact inference here needs tables past the limit of {limits.NETWORK_ENTRIES:,} "
                "entries. Ask about fewer variables, learn with fewer parents, or query by an "
                "approximate method: loopy, weighting or gibbs."
            )
        return JunctionTree(self._factors, codes == UNKNOWN).holding(self._logs)


def _best_order(members: Ints, bounds: Ints, arities: Floats) -> Ints:
    best, _, _, least = triangulate(members, bounds, arities, np.ones(len(arities)), math.inf)
    for seed in range(_MOST_TRIES):
        if not (seed + 1) * _ENTRIES_PER_TRY * len(arities) < least < 1e3 * limits.NETWORK_ENTRIES:
            break
        noise = np.random.default_rng(seed).uniform(1, 1.5, len(arities))
        order, _, _, entries = triangulate(members, bounds, arities, noise, least)
        if entries < least:
            best, least = order, entries
    return best


@kernel
def _propagate(
    rows: Array,
    arities: Ints,
    members: Ints,
    bounds: Ints,
    starts: Ints,
    planes: Ints,
    width: int,
    scaled: Floats,
    logs: Floats,
    ranges: Floats,
    job: int,
    weights: Floats,
    uniforms: Floats,
    sums: Floats,
    marginals: Floats,
    counts: Floats,
) -> int:
    """Returns the number of rows done: it stops before one that is too large, or when due."""
    size, spent, most = len(arities), 0, 0
    inputs, buckets = np.empty((len(ranges), 4), np.int64), np.empty((size + 1, 3), np.int64)
    axes, codes = np.empty((len(members) + WIDEST * size, 2), np.int64), np.empty(size, np.int32)
    work, maps, unwanted = np.empty(0), np.empty(0, np.uint32), np.empty(width)
    for arity in arities:
        most = max(most, arity)
    for r in range(len(rows)):
        same = r > 0 and job != _DISTRIBUTE
        for i in range(size):
            if arities[i] == 1 and rows[r, i] == UNKNOWN:
                rows[r, i] = 0
            same &= codes[i] == rows[r, i]
            codes[i] = rows[r, i]
        if same:
            sums[r] = sums[r - 1]
        else:
            length = lay_out(codes, arities, members, bounds, starts, inputs, axes, buckets)
            if length < 0 or spent > _CALL_ENTRIES:
                return r
            spent += length
            if length > len(work):
                work, maps = np.empty(length), np.empty(length // RUN + RUN * most + 2, np.uint32)
            tree = codes, arities, inputs, axes, buckets, maps, work
            for attempt in range(job == _MAXIMIZE, 2):
                sums[r] = collect(*tree, scaled, logs, ranges, attempt == 1, job == _MAXIMIZE)
                if not math.isnan(sums[r]):
                    break
            if job == _DISTRIBUTE and sums[r] > -np.inf:
                shares = marginals[r] if len(marginals) else unwanted
                weight = weights[r] if len(weights) else 1.0
                distribute(*tree, weight, planes, shares, counts)
        if job >= _DRAW and sums[r] > -np.inf:
            draws = uniforms[r] if job == _DRAW else unwanted[:0]
            choose(rows[r], arities, inputs, axes, buckets, work, draws)
    return len(rows)
