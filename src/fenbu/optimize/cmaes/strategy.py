"""One run of CMA-ES, from a start to convergence.

The Cholesky factor is lazy. It stays fixed for an *epoch* of a few generations, whose steps are
drawn in one matrix product and whose covariance updates are applied in another.
"""

import math

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.kernels import kernel
from fenbu.models.gaussian import Gaussian
from fenbu.optimize.box import box_of, fold, unfold
from fenbu.optimize.cmaes.covariance import DiagonalCovariance, FullCovariance
from fenbu.optimize.cmaes.normals import normal_batches
from fenbu.optimize.cmaes.rates import Rates, epoch_length, rates_for
from fenbu.optimize.cmaes.stopping import REASONS, WATCH, reason_to_stop, start_watch
from fenbu.optimize.method import Context, Search
from fenbu.spaces import Space

# The state crosses into kernels as two arrays, since each argument costs time. These are the rows
# of ``vectors``: a position is mean + sigma * scale * y, with y drawn from N(0, C).
MEAN, SCALE, WIDEST, VARIANCE, PATH_SIGMA, PATH_C, MEAN_Z, MEAN_Y = range(8)
_SCALARS = np.dtype([("sigma", "f8"), *((name, "f8") for name in Rates._fields[2:]), *WATCH])


def evolve(
    space: Space,
    rng: Generator,
    context: Context,
    start: Floats,
    scale: Floats,
    population: int,
    diagonal: bool,
) -> Search:
    """Search around the point ``start``, at first with the deviations ``scale``."""
    n, box = space.dimension, box_of(space)
    rates = rates_for(n, population, diagonal)
    covariance = DiagonalCovariance(n) if diagonal else FullCovariance(n)
    vectors, scalars = np.zeros((8, n)), np.zeros(1, _SCALARS)
    vectors[MEAN], vectors[SCALE] = unfold(start, box), scale
    # Steps much wider than the box would only wrap around it.
    vectors[WIDEST] = np.maximum((box[1] - box[0]) / 2, scale)
    scalars[0] = (1.0, *rates[2:], *start_watch(n, population))

    def model() -> Gaussian:
        mean = vectors[None, MEAN].copy()
        fold(mean, box)
        factor = (covariance.factor.T * (scalars["sigma"] * scale)).T
        return Gaussian(mean[0], factor, space.columns)

    context.publish(model)
    epoch = epoch_length(n, rates)
    decay = 1 - epoch * (rates.c_1 + rates.c_mu * rates.weights.sum())
    grow = np.empty((epoch * (rates.parents + 1), n))
    shrink = np.empty((epoch * (population - rates.parents), n))
    weights, variances, shape = rates.weights, vectors[VARIANCE], (population, n)
    for normals in normal_batches(epoch * population, n, rng):
        steps = covariance.colour(normals)
        variances[:] = covariance.variances
        for g in range(epoch):
            points = np.empty(shape)
            _place(g, steps, vectors, scalars, box, points)
            values = yield points
            if stop := _adapt(g, values, normals, steps, weights, vectors, scalars, grow, shrink):
                return REASONS[stop]
        if not covariance.update(decay, grow, shrink):
            break
    return "the covariance is singular to working precision"


@kernel
def _place(
    g: int, steps: Floats, vectors: Floats, scalars: Array, box: Floats, points: Floats
) -> None:
    """Fill ``points`` with generation ``g`` of the epoch (40)."""
    sigma = scalars[0].sigma
    for k in range(len(points)):
        y = steps[g * len(points) + k]
        for j in range(len(y)):
            points[k, j] = vectors[MEAN, j] + (sigma * vectors[SCALE, j]) * y[j]
    fold(points, box)


@kernel
def _adapt(
    g: int,
    values: Floats,
    normals: Floats,
    steps: Floats,
    weights: Floats,
    vectors: Floats,
    scalars: Array,
    grow: Floats,
    shrink: Floats,
) -> int:
    """Learn from generation ``g``, and queue its covariance update. Nonzero means stop."""
    s, size, n = scalars[0], len(values), vectors.shape[1]
    parents = size // 2
    best = median = 0.0
    for j in range(n):
        vectors[MEAN_Z, j] = vectors[MEAN_Y, j] = 0.0
    for k in range(size):
        rank = _rank(values, k)
        w, z, y = weights[rank], normals[g * size + k], steps[g * size + k]
        if rank < parents:
            row, root = grow[g * (parents + 1) + rank], math.sqrt(s.c_mu * w)
            for j in range(n):
                vectors[MEAN_Z, j] += w * z[j]
                vectors[MEAN_Y, j] += w * y[j]  # (41)
        else:
            row = shrink[g * (size - parents) + rank - parents]
            root = math.sqrt(-s.c_mu * w * n / _squared_norm(z))  # (46)
        for j in range(n):
            row[j] = root * y[j]  # (47), rank mu
        best = values[k] if rank == 0 else best
        median = values[k] if rank == parents else median

    # With a Cholesky factor, the z behind a step stands in for C^(-1/2) y.
    gain = math.sqrt(s.c_sigma * (2 - s.c_sigma) * s.mu_eff)
    for j in range(n):
        vectors[MEAN, j] += (s.sigma * vectors[SCALE, j]) * vectors[MEAN_Y, j]  # (42)
        vectors[PATH_SIGMA, j] += gain * vectors[MEAN_Z, j] - s.c_sigma * vectors[PATH_SIGMA, j]
    s.generation += 1
    expected = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
    length = math.sqrt(_squared_norm(vectors[PATH_SIGMA])) / expected  # of the path (43)
    warmed = 1 - math.exp(-2 * s.generation * s.c_sigma)
    steady = length < (1.4 + 2 / (n + 1)) * math.sqrt(warmed)  # h_sigma
    gain, root = steady * math.sqrt(s.c_c * (2 - s.c_c) * s.mu_eff), math.sqrt(s.c_1)
    row = grow[g * (parents + 1) + parents]
    for j in range(n):
        vectors[PATH_C, j] += gain * vectors[MEAN_Y, j] - s.c_c * vectors[PATH_C, j]  # (45)
        row[j] = root * vectors[PATH_C, j]  # (47), rank one

    s.sigma *= math.exp(min(1.0, s.c_sigma / s.d_sigma * (length - 1)))  # (44)
    if best == median == s.previous_best:  # On a plateau, look further afield.
        s.sigma *= 1.4
    moving = False
    for j in range(n):
        unit = vectors[SCALE, j] * math.sqrt(vectors[VARIANCE, j])
        if s.sigma * unit > vectors[WIDEST, j]:
            s.sigma = vectors[WIDEST, j] / unit
        moving |= s.sigma * unit > _resolution(vectors[MEAN, j], vectors[SCALE, j])
    return reason_to_stop(scalars, best, median, moving)


@kernel
def _resolution(mean: float, scale: float) -> float:
    """The smallest step worth taking: the last digit of the mean, or next to nothing near zero."""
    return max(2e-16 * abs(mean), 1e-30 * min(scale, 1.0))


@kernel
def _rank(values: Floats, k: int) -> int:
    """How many values come before ``values[k]``. Counting beats sorting at these sizes."""
    rank = 0
    for i in range(len(values)):
        rank += (values[i] < values[k]) | ((values[i] == values[k]) & (i < k))
    return rank


@kernel
def _squared_norm(vector: Floats) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += vector[j] * vector[j]
    return total
