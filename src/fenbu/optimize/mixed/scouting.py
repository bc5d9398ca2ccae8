"""Bayesian optimisation for very short runs: a Gaussian process proposes every point."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf
from scipy.special import ndtr

from fenbu.arrays import Array, Floats
from fenbu.optimize.mixed.embedding import Embedding
from fenbu.optimize.phases import Phase
from fenbu.optimize.threads import one_thread
from fenbu.spaces import Space

# Points that the process keeps, which are the best, and candidates for each proposal.
_KEPT, _CANDIDATES = 100, 400

# Changes of the length scales and the noise that are tried after each batch.
_TUNINGS = 6

# The normal prior on the logarithm of each length scale, and of the noise's variance.
_LENGTH_SPREAD, _NOISE, _NOISE_SPREAD = 1.0, -6.0, 3.0


class Scout:
    """The points seen so far, and the settings of a Matérn 5/2 process that explain them."""

    def __init__(self, space: Space, rng: Generator) -> None:
        self._embedding, self._rng, size = Embedding(space), rng, space.dimension
        self._points, self._values = np.empty((0, size), space.dtype), np.empty(0)
        self._prior = np.append(np.full(size, math.log(0.35 * math.sqrt(size))), _NOISE)
        self._spreads = np.append(np.full(size, _LENGTH_SPREAD), _NOISE_SPREAD)
        self._settings = self._prior

    def add(self, points: Array, values: ArrayLike) -> None:
        """Learn of evaluations."""
        values = np.append(self._values, values)
        kept = values.argsort(kind="stable")[:_KEPT]
        self._points, self._values = np.concatenate((self._points, points))[kept], values[kept]

    def explore(self, evaluations: float, width: int) -> Phase[None]:
        """Propose ``evaluations`` points in batches of ``width``, by expected improvement."""
        for _ in range(math.ceil(evaluations / width)):
            points = self._propose(width)
            self.add(points, (yield points))

    @one_thread
    def _propose(self, count: int) -> Array:
        values, candidates = self._values, self._candidates(max(_CANDIDATES, 4 * count))
        if not (scores := _warped(values)).any():
            return self._embedding.space.sample(count, self._rng)
        factor, weights = self._tune(self._gaps(self._points, self._points), scores)
        cross = _matern(self._gaps(self._points, candidates), self._settings)
        reduced = dtrsm(1.0, factor, cross, lower=1)
        gains, signal = scores[0] - weights @ reduced, math.sqrt(weights @ weights / len(scores))
        deviations = signal * np.sqrt(np.maximum(1 - (reduced * reduced).sum(axis=0), 1e-12))
        z = gains / deviations
        hopes = gains * ndtr(z) + deviations * np.exp(-z * z / 2) / math.sqrt(2 * math.pi) + 1e-300
        hopes[cross.max(axis=0) == 1] = 0.0
        chosen = [hopes.argmax()]
        while len(chosen) < count:  # Each choice takes away the hope near it.
            hopes *= 1 - _matern(self._gaps(candidates[chosen[-1:]], candidates), self._settings)[0]
            chosen.append(hopes.argmax())
        return candidates[chosen]

    def _candidates(self, count: int) -> Array:
        """The best points, moved by steps of every size, up to that of the whole space."""
        embedding, rng = self._embedding, self._rng
        random = embedding.space.sample(count, rng)
        parents = self._points[(min(8, len(self._points)) * rng.random(count) ** 2).astype(int)]
        zoom = 10 ** (-2.5 * rng.random((count, 1)) ** 1.5)
        steps = rng.standard_normal((count, len(embedding.numeric)))
        steps *= 0.4 * np.maximum(zoom * embedding.widths, embedding.grain)
        coordinates = (embedding.coordinates(parents) + steps).clip(*embedding.box[:2])
        changed = rng.random(parents.shape) < np.maximum(zoom, 0.1)
        near = embedding.points(
            coordinates, np.where(changed, random, parents)[:, embedding.categorical]
        )
        return np.concatenate((random[: count // 4], near[count // 4 :]))

    def _gaps(self, a: Array, b: Array) -> Floats:
        """(len(a), len(b), d): the squared distance in each variable, as a share of its range."""
        embedding = self._embedding
        x, y = (embedding.coordinates(points) / embedding.widths for points in (a, b))
        differ = a[:, None, embedding.categorical] != b[:, embedding.categorical]
        return np.concatenate(((x[:, None] - y) ** 2, 0.5 * differ), axis=2)

    def _tune(self, gaps: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Climb the settings' posterior. Returns the Cholesky factor, and the whitened scores."""
        best, size = -math.inf, len(self._prior)
        for attempt in range(1 + _TUNINGS):
            changes = self._rng.standard_normal(size) * (self._rng.random(size) < 2 / size)
            trial = self._settings + 0.5 * self._spreads * changes * (attempt > 0)
            nugget = (math.exp(trial[-1]) + 1e-8) * np.eye(len(scores))
            factor = dpotrf(_matern(gaps, trial) + nugget, 1)[0]
            weights = dtrsm(1.0, factor, scores[:, None], lower=1)[:, 0]
            strain = (trial - self._prior) / self._spreads
            fit = -len(scores) * math.log(weights @ weights) - strain @ strain
            if (fit := fit - 2 * np.log(factor.diagonal()).sum()) > best:
                best, self._settings, result = fit, trial, (factor, weights)
        return result


def _warped(values: Floats) -> Floats:
    """Sorted ``values`` on a scale that is linear among the best, and keeps outliers near."""
    lags = (clipped := values.clip(-1e300, 1e300)) - clipped[0]
    usable = lags[(lags > 0) & (values < 1e300)]
    unit = float(usable[len(usable) // 4]) if len(usable) else 1.0
    scores = np.log1p(np.minimum(lags, min(1e3 * unit, lags[-1])) / unit)
    return scores - scores.mean()


def _matern(gaps: Floats, settings: Floats) -> Floats:
    r = np.sqrt(gaps @ (5 * np.exp(-2 * settings[:-1])))
    return (1 + r + r * r / 3) * np.exp(-r)
