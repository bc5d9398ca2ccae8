"""Tests of whether two columns are independent, given others."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from fenbu import checks, limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.stats.counts import crosstab
from fenbu.stats.dataset import Dataset
from fenbu.stats.moments import partial_out

DISCRETE_TESTS = ("g", "g-adjusted", "mi-adf", "chi-square")
TESTS = (*DISCRETE_TESTS, "fisher-z")

# With fewer rows than this for each cell, bnlearn's form of the adjusted test finds no dependence.
_ROWS_PER_CELL = 5


class Independence(NamedTuple):
    """A test's outcome. A small ``p`` is evidence of dependence."""

    statistic: float
    df: float
    p: float


class Tests:
    """The test called ``name``, on ``data`` that holds ``copies`` of each row."""

    def __init__(self, data: Dataset, name: str | None = None, copies: int = 1) -> None:
        known = DISCRETE_TESTS if data.columns.arities.all() else TESTS[-1:]
        self._name = checks.one_of("test for these columns:", name or known[0], known)
        self._data, self._copies = data, copies

    def __call__(self, x: int, others: Ints, givens: Ints) -> tuple[Floats, Floats, Floats]:
        """The statistic, degrees of freedom and p of x against each other, given each row."""
        data, rows = self._data, len(self._data) / self._copies
        statistics, freedoms = np.zeros((2, len(givens), len(others)))
        if self._name == "fisher-z":
            _correlate(data.moments.correlations, x, others, givens, statistics)
            spare = rows - givens.shape[1] - 3
            z = np.arctanh(np.clip(statistics, -1 + 1e-15, 1 - 1e-15)) * math.sqrt(max(spare, 0))
            return z, freedoms + spare, 2 * special.ndtr(-np.abs(z))
        arities = data.columns.arities.astype(np.float64)
        contexts = arities[givens].prod(axis=1)[:, None]
        cells = int(contexts.max() * arities[x] * arities.sum())
        limits.require(cells, 4 * limits.TABLE_ENTRIES, "cells to count", "Condition on fewer.")
        arguments = *data.packed, data.everything, data.xlogx, self._name == "chi-square"
        _compare(*arguments, x, others, givens, statistics, freedoms)
        if self._name == "mi-adf":
            statistics[rows < _ROWS_PER_CELL * contexts * arities[x] * arities[others]] = 0.0
        elif self._name != "g-adjusted":
            freedoms = contexts * (arities[x] - 1) * (arities[others] - 1)
        statistics = np.maximum(statistics, 0.0) / self._copies
        p = np.where(freedoms > 0, special.chdtrc(np.maximum(freedoms, 1), statistics), 1.0)
        return statistics, freedoms, p


@kernel
def _correlate(matrix: Floats, x: int, others: Ints, givens: Ints, out: Floats) -> None:
    for k in range(len(givens)):
        _, variances, covariances = partial_out(matrix, givens[k], x)
        for j, y in enumerate(others):
            out[k, j] = covariances[y] / math.sqrt(variances[x] * variances[y])


@kernel
def _compare(
    rows: Array,
    planes: Array,
    offsets: Ints,
    within: Array,
    xlogx: Floats,
    pearson: bool,
    x: int,
    others: Ints,
    givens: Ints,
    statistics: Floats,
    freedoms: Floats,
) -> None:
    """G or Pearson's statistic, and the degrees of freedom of the rows and columns that occur."""
    family, arity = np.empty(givens.shape[1] + 1, np.int64), offsets[x + 1] - offsets[x]
    across = np.empty(arity, np.int64)
    for k in range(len(givens)):
        for i in range(len(family)):
            family[i] = givens[k, i] if i < givens.shape[1] else x
        counts = crosstab(rows, planes, offsets, family, within)
        for first in range(0, len(counts), arity):
            total, seen, base = 0, 0, 0.0
            for code in range(arity):
                across[code] = counts[first + code, offsets[x] + code]
                total, seen = total + across[code], seen + (across[code] > 0)
                base -= xlogx[across[code]]
            for j in range(len(others) if seen > 1 else 0):
                half_g, ratios, width = base + xlogx[total], 0.0, 0
                for plane in range(offsets[others[j]], offsets[others[j] + 1]):
                    down, squares = 0, 0.0
                    for code in range(arity):
                        count = counts[first + code, plane]
                        down, half_g = down + count, half_g + xlogx[count]
                        squares += count * count / across[code] if pearson and count else 0.0
                    half_g, width = half_g - xlogx[down], width + (down > 0)
                    ratios += squares / max(down, 1)
                statistics[k, j] += total * (ratios - 1) if pearson else 2 * half_g
                freedoms[k, j] += (seen - 1) * (width - 1)
