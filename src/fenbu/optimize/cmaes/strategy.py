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
from fenbu.models.protocols import Model
from fenbu.optimize.box import fold, mirrored, unfold
from fenbu.optimize.cmaes.covariance import DiagonalCovariance, FullCovariance
from fenbu.optimize.cmaes.normals import normal_batches
from fenbu.optimize.cmaes.rates import Rates, epoch_length
from fenbu.optimize.cmaes.stopping import REASONS, WATCH, reason_to_stop, start_watch
from fenbu.optimize.method import Context, Search
from fenbu.optimize.threads import one_thread

# The state crosses into kernels as two arrays, since each argument costs time. These are the rows
# of ``vectors``: a position is mean + sigma * scale * y, with y drawn from N(0, C).
MEAN, SCALE, WIDEST, VARIANCE, PATH_SIGMA, PATH_C, MEAN_Z, MEAN_Y = range(8)
_SCALARS = np.dtype([("sigma", "f8"), *((name, "f8") for name in Rates._fields[3:]), *WATCH])

# The largest deviation as a share of the box. Wider steps would only wrap around it.
_WIDEST = 1 / 3

# For an epoch with up to this many entries, BLAS starts no threads, so they need no limit.
_TINY = 500


class Strategy:
    """The state of a run, which alternates `ask` and `tell`.

    Args:
        box: see `box_of`.
        start: the first distribution. A full factor hands over a shape that is already known.
        rival: a value found elsewhere. The run ends once it is settling on a worse one.
    """

    def __init__(
        self, box: Floats, start: Gaussian, rates: Rates, rng: Generator, rival: float = math.inf
    ) -> None:
        n, scale, population = len(start.mean), start.deviations, len(rates.weights)
        self._box, self._columns, self.shape = box, start.columns, (population, n)
        self.weights = rates.weights
        if rates.diagonal:
            self._covariance: DiagonalCovariance | FullCovariance = DiagonalCovariance(n)
        else:
            shape = start.factor / scale[:, None] if start.factor.ndim == 2 else np.eye(n)
            self._covariance = FullCovariance(shape)
        self._vectors, self._scalars = np.zeros((8, n)), np.zeros(1, _SCALARS)
        self._vectors[MEAN], self._vectors[SCALE] = unfold(start.mean, box), scale
        self._vectors[VARIANCE] = 1.0
        self._vectors[WIDEST] = np.maximum(_WIDEST * (box[1] - box[0]), scale)
        self._scalars[0] = (1.0, *rates[3:], *start_watch(n, population, rival))
        self._epoch, self._g = epoch_length(n, rates), 0
        self._decay = 1 - self._epoch * (rates.c_1 + rates.c_mu * rates.weights.sum())
        self._grow = np.empty((self._epoch * (rates.parents + 1), n))
        self._shrink = np.empty((self._epoch * (population - rates.parents), n))
        self._draws = normal_batches(self._epoch * population, n, rng)
        self._tiny = rates.diagonal or self._epoch * population * n <= _TINY
        one_thread(self._begin_epoch)()

    def _renew(self) -> bool:
        """End an epoch and begin the next, if the covariance allows."""
        if healthy := self._covariance.update(self._decay, self._grow, self._shrink):
            self._begin_epoch()
        return healthy

    _renew_alone = one_thread(_renew)

    def _begin_epoch(self) -> None:
        self._g, self._normals = 0, next(self._draws)
        self._steps = self._covariance.colour(self._normals)
        self._vectors[VARIANCE] = self._covariance.variances

    def ask(self) -> Array:
        """The points of this generation."""
        points = np.empty(self.shape)
        _place(self._g, self._steps, self._vectors, self._scalars, self._box, points)
        return points

    def tell(self, values: Floats) -> str:
        """Learn from their values. Returns why the run is over, or nothing."""
        g, grow, shrink = self._g, self._grow, self._shrink
        state = self.weights, self._vectors, self._scalars
        if stop := _adapt(g, values, self._normals, self._steps, *state, grow, shrink):
            return REASONS[stop]
        self._g = g + 1
        if self._g == self._epoch and not (self._renew() if self._tiny else self._renew_alone()):
            return "the covariance is singular to working precision"
        return ""

    def search(self, context: Context) -> Search:
        """Run to the end."""
        context.publish(self.shown)
        ask, tell = self.ask, self.tell
        while not (reason := tell((yield ask()))):
            pass
        return reason

    def inject(self, point: Floats) -> None:
        """Start the generation with ``point``, or a shorter step towards it (Hansen 2011)."""
        row = self._g * self.shape[0]
        _aim(point, self._frame(), self._covariance.factor, self._normals[row], self._steps[row])

    def widen(self, floor: Floats) -> None:
        """Raise each coordinate's deviation to at least ``floor``."""
        vectors = self._vectors
        least = floor / (self._scalars["sigma"] * np.sqrt(vectors[VARIANCE]))
        np.maximum(vectors[SCALE], least, out=vectors[SCALE])

    def features(self, points: Array) -> Floats:
        """What a model of the objective may depend on: the coordinates, then any indicators."""
        return points

    def shown(self) -> Model:
        """What to show as ``result.model``."""
        return self.model()

    def model(self) -> Gaussian:
        """The search distribution, as it is away from the bounds."""
        mean, scale, signs = self._frame()
        factor = self._covariance.factor
        return Gaussian(mean, (factor.T * scale).T * signs, self._columns)

    def _frame(self) -> Floats:
        """Rows: the mean as a point, sigma times the scale, and -1 where the box mirrors."""
        frame = np.empty((3, self.shape[1]))
        _fill_frame(self._vectors, self._scalars, self._box, frame)
        return frame


@kernel
def _fill_frame(vectors: Floats, scalars: Array, box: Floats, frame: Floats) -> None:
    for j in range(box.shape[1]):
        frame[0, j] = vectors[MEAN, j]
        frame[2, j] = -1.0 if mirrored(vectors[MEAN, j], box[0, j], box[1, j], box[2, j]) else 1.0
        frame[1, j] = scalars[0].sigma * vectors[SCALE, j] * frame[2, j]
    fold(frame[:1], box)


@kernel
def _aim(point: Floats, frame: Floats, factor: Floats, z: Floats, y: Floats) -> None:
    """Set the draw ``z`` and its step ``y`` to reach ``point``, or as far as a draw could."""
    n = len(point)
    draw, step = np.empty(n), np.empty(n)
    for i in range(n):
        draw[i] = step[i] = (point[i] - frame[0, i]) / frame[1, i]
        for j in range(i):
            draw[i] -= factor[i, j] * draw[j]
        draw[i] /= factor[i, i]
    length = math.sqrt(_squared_norm(draw))
    if 1e-100 < length < 1e100:  # The update divides by it.
        share = min(1.0, (math.sqrt(n) + 2 * n / (n + 2)) / length)
        for i in range(n):
            z[i], y[i] = draw[i] * share, step[i] * share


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
    if best == median == s.first_best:  # Still on the first plateau, so look further afield.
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
