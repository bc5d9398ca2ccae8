"""The two steps of EM for a Gaussian mixture, and where to start them.

Points are (d, n), a column each, so that loops run along the rows of the data. NaN is a missing
cell, which is integrated out. Precisions and scatters are (k, blocks, size, size): one block of d
for a full matrix, or d blocks of 1 for a diagonal one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats, Ints
from fenbu.kernels import kernel

# Points that are handled together: few enough to stay in the first cache, and to let Ctrl-C in.
_CHUNK, _CALL = 256, 2**15

# Log shares stop here, which keeps products of them away from the slow, denormal numbers.
_NEGLIGIBLE = -100.0

# A row with less than this share in a component is not worth filling in for it.
_WEIGHTLESS = 1e-25

_LLOYD_STEPS = 5


class Components(NamedTuple):
    """Normal distributions, by their (k, d) means and the blocks of their inverse covariances."""

    means: Floats
    precisions: Floats


class Scatter(NamedTuple):
    """What each component holds: its share of the rows, their mean, and their squares about it."""

    counts: Floats
    means: Floats
    squares: Floats


def add_log_kernels(points: Floats, components: Components, gaps: bool, logs: Floats) -> None:
    """Add to the (k, n) ``logs`` minus half of each squared Mahalanobis distance.

    With ``gaps``, add the log of the integral of that kernel over the missing cells.
    """
    for first in range(0, points.shape[1], _CALL):
        _add_log_kernels(points, first, *components, gaps, logs)


def normalize(logs: Floats) -> Floats:
    """Turn (k, n) log joint densities into shares, in place. Returns each point's log density."""
    top = logs.max(axis=0)
    logs -= top
    np.exp(np.maximum(logs, _NEGLIGIBLE, out=logs), out=logs)
    total = logs.sum(axis=0)
    logs *= 1 / total
    return top + np.log(total)


def gather(points: Floats, shares: Floats, around: Components, gaps: bool) -> Scatter:
    """The expected statistics. Sums are taken about ``around``, which also fills in the gaps."""
    sums, squares = np.zeros(around.means.shape), np.zeros(around.precisions.shape)
    for first in range(0, points.shape[1], _CALL):
        _gather(points, first, *around, gaps, shares, sums, squares)
    counts = shares.sum(axis=1)
    shift = sums / np.maximum(counts, 1e-300)[:, None]
    blocks = squares.shape[:-1]
    squares -= shift.reshape(blocks)[..., None] * sums.reshape(blocks)[..., None, :]
    return Scatter(counts, around.means + shift, squares)


def k_means(points: Floats, k: int, rng: Generator) -> tuple[Ints, Floats]:
    """Labels and (k, d) centres: greedy k-means++, then a few of Lloyd's steps. No gaps."""
    lengths = (points * points).sum(axis=0)

    def distances(centres: Floats) -> Floats:
        squares = (centres * centres).sum(axis=1)[:, None] - 2 * centres @ points + lengths
        return np.maximum(squares, 0)

    chosen = [int(rng.integers(len(lengths)))]
    nearest = distances(points.T[chosen])[0]
    for _ in range(k - 1):
        running = nearest.cumsum()
        tried = running.searchsorted(rng.random(2 + int(math.log(k))) * running[-1])
        after = np.minimum(distances(points.T[tried]), nearest)
        best = after.sum(axis=1).argmin()
        nearest = after[best]
        chosen.append(tried[best])
    centres = points.T[chosen]
    for _ in range(_LLOYD_STEPS):
        labels = distances(centres).argmin(axis=0)
        members = as_shares(labels, k)
        counts = members.sum(axis=1)[:, None]
        centres = np.where(counts > 0, members @ points.T / np.maximum(counts, 1), centres)
    return labels, np.ascontiguousarray(centres)


def as_shares(labels: Ints, k: int) -> Floats:
    """The (k, n) shares that give each point wholly to its label."""
    return (labels == np.arange(k)[:, None]).astype(np.float64)


@kernel
def _add_log_kernels(
    points: Floats, first: int, means: Floats, precisions: Floats, gaps: bool, logs: Floats
) -> None:
    components, blocks, size, _ = precisions.shape
    absent, work = np.empty(size, np.int64), np.empty((size + 1, size))
    last = min(first + _CALL, points.shape[1])
    for start in range(first, last, _CHUNK):
        count = min(_CHUNK, last - start)
        delta, pull = np.empty((size, count)), np.empty((size, count))
        for k in range(components):
            out = logs[k, start : start + count]
            for block in range(blocks):
                precision = precisions[k, block]
                _centre(points, start, means[k], block * size, delta)
                if size == 1:
                    half, volume = precision[0, 0] / 2, math.log(math.tau / precision[0, 0]) / 2
                    for i in range(count):
                        out[i] += volume if math.isnan(delta[0, i]) else -half * delta[0, i] ** 2
                    continue
                for i in range(count if gaps else 0):
                    missing = _find_gaps(delta, i, absent)
                    if missing:
                        out[i] += _fill_gaps(delta, i, absent, missing, precision, work)
                np.dot(precision, delta, pull)
                for j in range(size):
                    for i in range(count):
                        out[i] -= 0.5 * delta[j, i] * pull[j, i]


@kernel
def _gather(
    points: Floats,
    first: int,
    means: Floats,
    precisions: Floats,
    gaps: bool,
    shares: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    components, blocks, size, _ = precisions.shape
    absent, work = np.empty(size, np.int64), np.empty((size + 1, size))
    product, last = np.empty((size, size)), min(first + _CALL, points.shape[1])
    for start in range(first, last, _CHUNK):
        count = min(_CHUNK, last - start)
        delta, weighted = np.empty((size, count)), np.empty((size, count))
        for k in range(components):
            share = shares[k, start : start + count]
            for block in range(blocks):
                square = squares[k, block]
                _centre(points, start, means[k], block * size, delta)
                if size == 1:
                    total, power, unseen = 0.0, 0.0, 0.0
                    for i in range(count):
                        gap = math.isnan(delta[0, i])
                        offset = 0.0 if gap else delta[0, i]
                        total += share[i] * offset
                        power += share[i] * offset * offset
                        unseen += share[i] * gap
                    sums[k, block] += total
                    square[0, 0] += power + (unseen / precisions[k, block, 0, 0] if gaps else 0.0)
                    continue
                for i in range(count if gaps else 0):
                    if share[i] < _WEIGHTLESS:  # Most rows, for most components.
                        for j in range(size):
                            delta[j, i] = 0.0
                    missing = _find_gaps(delta, i, absent)
                    if missing:
                        _fill_gaps(delta, i, absent, missing, precisions[k, block], work)
                        for a in range(missing):
                            for b in range(missing):
                                square[absent[a], absent[b]] += share[i] * work[a, b]
                for j in range(size):
                    total = 0.0
                    for i in range(count):
                        weighted[j, i] = share[i] * delta[j, i]
                        total += weighted[j, i]
                    sums[k, block * size + j] += total
                np.dot(weighted, delta.T, product)
                for a in range(size):
                    for b in range(size):
                        square[a, b] += product[a, b]


@kernel
def _centre(points: Floats, start: int, mean: Floats, base: int, delta: Floats) -> None:
    for j in range(delta.shape[0]):
        values, centre = points[base + j, start:], mean[base + j]
        for i in range(delta.shape[1]):
            delta[j, i] = values[i] - centre


@kernel
def _find_gaps(delta: Floats, i: int, absent: Ints) -> int:
    """List point ``i``'s missing cells in ``absent``, and count them."""
    missing = 0
    for j in range(delta.shape[0]):
        if math.isnan(delta[j, i]):
            absent[missing] = j
            missing += 1
    return missing


@kernel
def _fill_gaps(
    delta: Floats, i: int, absent: Ints, missing: int, precision: Floats, work: Floats
) -> float:
    """Put the missing cells at their conditional mean, and their covariance in ``work``.

    Returns the log of the volume of that conditional distribution.
    """
    for a in range(missing):
        delta[absent[a], i] = 0.0
    for a in range(missing):
        work[missing, a] = 0.0
        for j in range(delta.shape[0]):
            work[missing, a] += precision[absent[a], j] * delta[j, i]
        for b in range(missing):
            work[a, b] = precision[absent[a], absent[b]]
    volume = 0.0
    for a in range(missing):  # Gauss-Jordan inversion, in place.
        inverse = 1 / work[a, a]
        volume += 0.5 * math.log(math.tau * inverse)
        work[a, a] = 1.0
        for b in range(missing):
            work[a, b] *= inverse
        for c in range(missing):
            if c != a:
                factor, work[c, a] = work[c, a], 0.0
                for b in range(missing):
                    work[c, b] -= factor * work[a, b]
    for a in range(missing):
        for b in range(missing):
            delta[absent[a], i] -= work[a, b] * work[missing, b]
    return volume
