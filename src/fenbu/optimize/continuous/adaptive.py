"""Learners that keep a real EDA moving. The likeliest variance alone collapses on a slope.

All take their rows best first, with the best point so far among them: use them with `Truncation`
and `Elitist`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks, limits
from fenbu.arrays import Floats
from fenbu.models.gaussian import Gaussian
from fenbu.models.mixture import Mixture, MixtureLearner
from fenbu.models.protocols import Learner
from fenbu.optimize.threads import one_thread
from fenbu.stats.dataset import Dataset, as_rows
from fenbu.stats.moments import spread

# The factor by which the variance's multiplier falls, or by whose inverse it grows, up to a limit.
_DECAY, _MOST = 0.9, 1e6

# This share of the samples is sent ahead, by this many of the mean's last steps.
_SCOUTS, _LEAD = 0.175, 2.0


@dataclass(frozen=True, eq=False, repr=False)
class Stretched:
    """The model ``fitted``, with its variance multiplied, and some samples sent along ``shift``.

    ``best`` is the best point that it was fitted to. Other attributes are those of ``fitted``.
    """

    fitted: Any
    multiplier: float
    shift: Floats
    best: Floats

    @property
    def gaussian(self) -> Gaussian:
        """The centre and the shape of ``fitted``."""
        return getattr(self.fitted, "gaussian", self.fitted)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "fitted"), name)

    @one_thread
    def sample(self, n: int, rng: Generator) -> Floats:
        mean = self.gaussian.mean
        with np.errstate(over="ignore", invalid="ignore"):
            points = mean + math.sqrt(self.multiplier) * (self.fitted.sample(n, rng) - mean)
            points[rng.random(n) < _SCOUTS] += _LEAD * self.multiplier * self.shift
        return _finite(points)

    def log_prob(self, x: ArrayLike) -> Floats:
        mean, stretch = self.gaussian.mean, math.sqrt(self.multiplier)
        steps = as_rows(x, self.fitted.columns) - mean
        plain = self.fitted.log_prob(mean + steps / stretch)
        ahead = self.fitted.log_prob(mean + steps / stretch - _LEAD * stretch * self.shift)
        both = np.logaddexp(plain + math.log1p(-_SCOUTS), ahead + math.log(_SCOUTS))
        return both - len(mean) * math.log(stretch)

    def __repr__(self) -> str:
        title, newline, rest = repr(self.fitted).partition("\n")
        return f"{title}, variance × {self.multiplier:.3g}{newline}{rest}"


@dataclass(frozen=True)
class Adaptive:
    """``learner``, with adaptive variance scaling and the anticipated mean shift of AMaLGaM.

    The variance grows while improvements come from far out (Bosman, Grahl and Thierens 2013).
    The learner's model is a `Gaussian`, or has one as its ``gaussian``.
    """

    learner: Learner

    @one_thread
    def fit(self, data: Dataset, previous: Stretched | None, rng: Generator) -> Stretched:
        rows, (count, size) = data.rows, data.rows.shape
        fitted: Any = self.learner.fit(data, previous.fitted if previous else None, rng)
        if previous is None:
            return Stretched(fitted, 1.0, np.zeros(size), rows[0])
        old = previous.gaussian
        multiplier = _rescaled(previous.multiplier, old, _ahead_of(previous.best, rows))
        rate = -math.expm1(-1.2 * count**0.31 / size**0.5)
        step = getattr(fitted, "gaussian", fitted).mean - old.mean
        return Stretched(fitted, multiplier, (1 - rate) * previous.shift + rate * step, rows[0])


class StretchedMixture(Mixture):
    """The mixture ``fitted``, with every variance multiplied. ``best`` is as in `Stretched`."""

    def __init__(self, fitted: Mixture, multiplier: float, best: Floats) -> None:
        root, parts = math.sqrt(multiplier), fitted.components
        # Even weights keep a basin alive while another is ahead.
        super().__init__(
            np.sqrt(fitted.weights), [_Finite(p.mean, root * p.factor, p.columns) for p in parts]
        )
        self.fitted, self.multiplier, self.best = fitted, multiplier, best


@dataclass(frozen=True)
class AdaptiveMixture:
    """``learner``, with `Adaptive`'s variance scaling, judged in the best point's component."""

    learner: MixtureLearner

    @one_thread
    def fit(
        self, data: Dataset, previous: StretchedMixture | None, rng: Generator
    ) -> StretchedMixture:
        rows, multiplier = data.rows, 1.0
        if previous is not None:
            old = previous.fitted.components[previous.responsibilities(rows[:1]).argmax()]
            multiplier = _rescaled(previous.multiplier, old, _ahead_of(previous.best, rows)[:1])
        fitted = self.learner.fit(data, previous.fitted if previous else None, rng)
        return StretchedMixture(fitted, multiplier, rows[0])


def _ahead_of(point: Floats, rows: Floats) -> Floats:
    """The rows that come before ``point``."""
    return rows[: np.append((rows == point).all(axis=1), True).argmax()]


def _rescaled(multiplier: float, old: Gaussian, improvements: Floats) -> float:
    """The next multiplier, which grows if the ``improvements`` lay over a deviation out."""
    if not len(improvements):
        return max(1.0, _DECAY * multiplier)
    with np.errstate(all="ignore"):
        far = np.abs(old.whiten(improvements.mean(axis=0)[None])).max() ** 2 > multiplier
    return min(multiplier / _DECAY, _MOST) if far else multiplier


class _Finite(Gaussian):
    """A Gaussian whose samples cannot overflow, however long it has grown."""

    def sample(self, n: int, rng: Generator) -> Floats:
        return _finite(super().sample(n, rng))


@dataclass(frozen=True)
class StepLearner:
    """Independent normals around the best point, as wide as the step that led to it.

    When a generation finds nothing better, the deviations are multiplied by ``shrink``.
    """

    shrink: float = 0.6

    def __post_init__(self) -> None:
        checks.positive("shrink", self.shrink, 1)

    def fit(self, data: Dataset, previous: Gaussian | None, rng: Generator) -> Gaussian:
        best = data.rows[0]
        if previous is None:
            deviations = spread(data.rows)[1]
        elif (best == previous.mean).all():
            deviations = self.shrink * previous.factor
        else:
            # One step says little about each variable, so it moves the variances only part way.
            rate = min(0.5, 2 / len(best))
            step = math.sqrt(rate) * (best - previous.mean)
            deviations = (1 + 0.2 * rate) * np.hypot(step, math.sqrt(1 - rate) * previous.factor)
        return _Finite(best, deviations.clip(1e-300, limits.REAL_MAGNITUDE), data.columns)


def _finite(points: Floats) -> Floats:
    return np.fmin(np.fmax(points, -limits.REAL_MAGNITUDE), limits.REAL_MAGNITUDE)
