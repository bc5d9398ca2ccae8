"""Entropy and dependence between the discrete columns of a dataset, in nats."""

from collections.abc import Callable, Sequence

import numpy as np

from fenbu import limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.stats.counts import crosstab
from fenbu.stats.dataset import Dataset

# Columns per kernel call: enough to hide the call, few enough for Ctrl-C to be heard.
_BLOCK = 64


def entropy(data: Dataset, family: Sequence[int]) -> float:
    """The joint entropy of the columns in ``family``."""
    return float((data.xlogx[-1] - data.xlogx[data.counts(family)].sum()) / len(data))


def pair_entropies(data: Dataset) -> Floats:
    """(d, d) joint entropies of every two columns. The diagonal holds each column's own."""
    return _for_all_pairs(data, _pair_entropies, data.xlogx)


def mutual_information(data: Dataset) -> Floats:
    """(d, d) mutual information of every two columns. The diagonal holds their entropies."""
    joint = pair_entropies(data)
    single = joint.diagonal().copy()
    np.subtract(single[:, None] + single, joint, out=joint)
    return np.maximum(joint, 0.0, out=joint)


def chi_square(data: Dataset) -> Floats:
    """(d, d) Pearson's statistic for the independence of every two columns."""
    return _for_all_pairs(data, _chi_square, 1 / np.maximum(data.marginal_counts(), 1))


def codes_seen(data: Dataset) -> Ints:
    """How many distinct codes each column holds."""
    return np.add.reduceat(np.sign(data.marginal_counts()), data.columns.offsets[:-1])


def _for_all_pairs(data: Dataset, measure: Callable[..., None], table: Array) -> Floats:
    size = len(data.columns)
    limits.require(size, limits.PAIRWISE_VARIABLES, "columns to pair", "Use fewer columns.")
    result = np.empty((size, size))
    for first in range(0, size, _BLOCK):
        measure(*data.packed, data.everything, table, first, result)
    return result


@kernel
def _pair_entropies(
    rows: Array, planes: Array, offsets: Ints, within: Array, xlogx: Floats, first: int, out: Floats
) -> None:
    for i in range(first, min(first + _BLOCK, len(out))):
        counts = crosstab(rows, planes, offsets, np.full(1, i), within)
        for j in range(i + 1):
            total = xlogx[-1]
            for code in range(len(counts)):
                for plane in range(np.uint64(offsets[j]), np.uint64(offsets[j + 1])):
                    total -= xlogx[np.uint64(counts[code, plane])]
            out[i, j] = out[j, i] = total / len(rows)


@kernel
def _chi_square(
    rows: Array,
    planes: Array,
    offsets: Ints,
    within: Array,
    inverse: Floats,
    first: int,
    out: Floats,
) -> None:
    for i in range(first, min(first + _BLOCK, len(out))):
        counts = crosstab(rows, planes, offsets, np.full(1, i), within)
        for j in range(i + 1):
            total = -1.0
            for code in range(len(counts)):
                for plane in range(offsets[j], offsets[j + 1]):
                    total += counts[code, plane] ** 2 * inverse[offsets[i] + code] * inverse[plane]
            out[i, j] = out[j, i] = max(total, 0.0) * len(rows)
