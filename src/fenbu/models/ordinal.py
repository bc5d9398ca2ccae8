"""Ordinal smoothing: an integer that did well also speaks for its neighbours."""

import math

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.bins import Bins
from fenbu.stats.dataset import Dataset


def smoothed_frequencies(data: Dataset, bins: Bins, bandwidth: float | None) -> Floats:
    """The share of the rows in each bin, end to end.

    A value j of an ordered column counts for each i in proportion to exp(-|i - j| / bandwidth).
    """
    shares = (bins.assign(data.rows) if len(bins.wide) else data).marginal_counts() / len(data)
    ordered = np.flatnonzero(data.columns.ordered)
    if len(ordered) and bandwidth != 0:
        widths = (
            _bandwidths(data, ordered) if bandwidth is None else np.full(len(ordered), bandwidth)
        )
        edges_of = np.full(len(data.columns), -1)
        edges_of[bins.wide] = np.arange(len(bins.wide))
        offsets = bins.binned.offsets
        _smooth(
            data.rows, ordered, widths.astype(np.float64), edges_of, bins.edges, offsets, shares
        )
    return shares


def _bandwidths(data: Dataset, ordered: Ints) -> Floats:
    """Wide enough to make up for drift, and narrow enough for selection on d variables to win.

    At the least, about one variable in each sample steps to a neighbour.
    """
    d, values = len(data.columns), data.rows[:, ordered].astype(np.int64)
    variances = (values - values[0]).var(axis=0) * (1 / len(data) + 0.3 / d)
    return np.maximum(np.sqrt(variances / 2), 1 / math.log(2 * d + 2))


@kernel
def _smooth(
    rows: Array,
    ordered: Ints,
    bandwidths: Floats,
    edges_of: Ints,
    all_edges: Ints,
    offsets: Ints,
    shares: Floats,
) -> None:
    for k in range(len(ordered)):
        i = ordered[k]
        mass = shares[offsets[i] : offsets[i + 1]]
        edges = all_edges[edges_of[i]] if edges_of[i] >= 0 else np.arange(len(mass) + 1)
        _spread(rows[:, i], edges, 1 / bandwidths[k], mass)


@kernel
def _spread(values: Array, edges: Ints, decay: float, mass: Floats) -> None:
    """Geometric tails are memoryless, so one pass each way carries them: linear, not quadratic."""
    size, step = len(mass), math.exp(-decay)
    leftward, rightward = np.zeros(size), np.zeros(size)
    for b in range(size):
        mass[b] = 0.0
    for value in values:
        b = value if edges[size] == size else np.searchsorted(edges, value, side="right") - 1
        # Masses are in units of 1 / (1 - step), the sum of one whole tail.
        left = math.expm1(-decay * (value - edges[b] + 1))
        right = math.expm1(-decay * (edges[b + 1] - value - 1))
        mass[b] -= left + step * right
        leftward[b] += 1 + left
        rightward[b] += step * (1 + right)
    from_left = from_right = 0.0
    for b in range(size):
        c = size - 1 - b
        kept = -math.expm1(-decay * (edges[b + 1] - edges[b]))
        mass[b] += from_left * kept
        from_left += rightward[b] - from_left * kept
        kept = -math.expm1(-decay * (edges[c + 1] - edges[c]))
        mass[c] += from_right * kept
        from_right += leftward[c] - from_right * kept
    total = 0.0
    for b in range(size):
        total += mass[b]
    for b in range(size):
        mass[b] /= total
