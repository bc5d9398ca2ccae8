"""Priors for the mean of measurements, whose variance is known or not."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fenbu import checks
from fenbu.errors import InputError
from fenbu.stats.conjugate.counts import Gamma
from fenbu.stats.conjugate.scalar import LARGEST, Conjugate, Scalar, finite, observations

_LOG_TAU = math.log(2 * math.pi)


def _summarize(data: Any) -> tuple[float, ...]:
    """The count, the average, and the sum of squares about it."""
    values = observations(data)
    if not len(values):
        return 0.0, 0.0, 0.0
    if np.abs(values).max() > 1e150:
        raise InputError("Observations past 1e150 cannot be squared. Give them in larger units.")
    shifted = values - values[0]  # Exactly zero where all are the same.
    return float(len(values)), float(values[0] + shifted.mean()), float(shifted.var() * len(values))


def student_cdf(x: ArrayLike, df: float, location: Any, scale: Any) -> Any:
    """The distribution function of Student's t: a normal whose variance is inverse-gamma."""
    return special.stdtr(df, np.subtract(x, location) / scale)


@dataclass(frozen=True)
class Normal(Conjugate):
    """A belief, ``mean`` ± ``sd``, about the mean of measurements of known deviation ``sigma``."""

    mean: float
    sd: float
    sigma: float | None = None

    summarize = staticmethod(_summarize)

    def __post_init__(self) -> None:
        finite("mean", self.mean)
        checks.positive("sd", self.sd)
        if self.sigma is not None:
            checks.positive("sigma", self.sigma, LARGEST)

    @classmethod
    def jeffreys(cls, sigma: float) -> "Normal":
        """The flat prior, which is improper."""
        return cls(0.0, math.inf, sigma)

    @property
    def proper(self) -> bool:
        return self.sd < math.inf

    @property
    def noise(self) -> float:
        """``sigma``, which must have been given."""
        if self.sigma is None:
            raise InputError(
                "Give sigma, the known deviation of one measurement: Normal(mean, sd, sigma). "
                "Where it is unknown, use NormalInverseGamma."
            )
        return self.sigma

    @property
    def _weight(self) -> float:
        """How many measurements this belief is worth."""
        return (self.noise / self.sd) ** 2

    def add(self, count: float, average: float, squares: float = 0.0) -> "Normal":
        """The posterior after ``count`` measurements with this ``average``."""
        finite("count", count, 0)
        if not count:
            return self
        weight = self._weight + count
        mean = average + (self.mean - average) * self._weight / weight
        return Normal(mean, self.noise / math.sqrt(weight), self.sigma)

    def log_marginal(self, count: Any, average: Any, squares: Any) -> Any:
        shrunk = count * self._weight / (count + self._weight)
        misfit = (squares + shrunk * (average - self.mean) ** 2) / self.noise**2
        spread = count * (_LOG_TAU + 2 * math.log(self.noise)) + np.log1p(count / self._weight)
        return -0.5 * (misfit + spread)

    def _next(self) -> "Normal":
        self.require_proper("prediction")
        return Normal(self.mean, self.sd * math.sqrt(1 + self._weight))

    def predictive(self) -> Any:
        from scipy import stats

        return stats.norm(self.mean, self._next().sd)

    def predictive_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Where the next measurement falls, with probability ``level``."""
        return self._next().interval(level)

    @property
    def mode(self) -> float:
        return self.mean

    def quantile(self, p: ArrayLike) -> Any:
        self.require_proper("quantiles")
        return self.mean + self.sd * special.ndtri(p)

    def cdf(self, x: ArrayLike) -> Any:
        self.require_proper("probabilities")
        return special.ndtr(np.subtract(x, self.mean) / self.sd)

    def log_prob(self, x: ArrayLike) -> Any:
        self.require_proper("density")
        return -0.5 * ((np.subtract(x, self.mean) / self.sd) ** 2 + _LOG_TAU) - math.log(self.sd)


@dataclass(frozen=True)
class InverseGamma(Scalar):
    """A belief about a variance, whose inverse is ``Gamma(shape, rate=scale)``."""

    shape: float
    scale: float

    def __post_init__(self) -> None:
        checks.positive("shape", self.shape, LARGEST)
        checks.positive("scale", self.scale, LARGEST)

    @property
    def mean(self) -> float:
        """Infinite unless ``shape`` is above 1."""
        return self.scale / (self.shape - 1) if self.shape > 1 else math.inf

    @property
    def sd(self) -> float:
        """Infinite unless ``shape`` is above 2."""
        return self.mean / math.sqrt(self.shape - 2) if self.shape > 2 else math.inf

    @property
    def mode(self) -> float:
        return self.scale / (self.shape + 1)

    def quantile(self, p: ArrayLike) -> Any:
        return self.scale / special.gammainccinv(self.shape, p)

    def cdf(self, x: ArrayLike) -> Any:
        return special.gammaincc(self.shape, self.scale / np.maximum(x, self.scale * 1e-300))

    def log_prob(self, x: ArrayLike) -> Any:
        inverse = 1 / np.maximum(x, self.scale * 1e-100)
        logs = Gamma(self.shape, self.scale).log_prob(inverse) + 2 * np.log(inverse)
        return np.where(np.greater(x, 0), logs, -np.inf)[()]


@dataclass(frozen=True)
class NormalInverseGamma(Conjugate):
    """A belief about the mean and the variance of measurements.

    The variance is ``InverseGamma(shape, scale)``. Given it, the mean is normal about ``mean``, as
    if from ``weight`` measurements. Summaries are of the mean; see also `noise_variance`.
    """

    mean: float
    weight: float
    shape: float
    scale: float

    summarize = staticmethod(_summarize)

    def __post_init__(self) -> None:
        finite("mean", self.mean)
        finite("weight", self.weight, 0)
        finite("shape", self.shape, -0.5)
        finite("scale", self.scale, 0)

    @classmethod
    def jeffreys(cls) -> "NormalInverseGamma":
        """The improper prior 1 / variance, whose intervals are Student's t intervals."""
        return cls(0.0, 0.0, -0.5, 0.0)

    @property
    def proper(self) -> bool:
        return min(self.weight, self.shape, self.scale) > 0

    def _scale_after(self, count: Any, average: Any, squares: Any) -> Any:
        shrunk = count * self.weight / (count + self.weight)
        return self.scale + (squares + shrunk * (average - self.mean) ** 2) / 2

    def add(self, count: float, average: float, squares: float) -> "NormalInverseGamma":
        """The posterior after ``count`` measurements, with ``squares`` about their ``average``."""
        finite("count", count, 0)
        finite("squares", squares, 0)
        if not count:
            return self
        weight = self.weight + count
        mean = average + (self.mean - average) * self.weight / weight
        scale = self._scale_after(count, average, squares)
        return NormalInverseGamma(mean, weight, self.shape + count / 2, scale)

    def log_marginal(self, count: Any, average: Any, squares: Any) -> Any:
        shape, scale = self.shape + count / 2, self._scale_after(count, average, squares)
        before = special.gammaln(self.shape) - self.shape * math.log(self.scale)
        after = special.gammaln(shape) - shape * np.log(scale)
        return after - before - 0.5 * (np.log1p(count / self.weight) + count * _LOG_TAU)

    def _next(self) -> "NormalInverseGamma":
        self.require_proper("prediction")
        return replace(self, weight=self.weight / (self.weight + 1))

    def predictive(self) -> Any:
        from scipy import stats

        return stats.t(2 * self.shape, self.mean, self._next()._width)

    def predictive_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Where the next measurement falls, with probability ``level``."""
        return self._next().interval(level)

    @property
    def noise_variance(self) -> InverseGamma:
        """The belief about the variance of one measurement."""
        self.require_proper("variance")
        return InverseGamma(self.shape, self.scale)

    @property
    def _width(self) -> float:
        self.require_proper("spread")
        return math.sqrt(self.scale / self.shape / self.weight)

    @property
    def sd(self) -> float:
        """The standard deviation of the mean: infinite unless ``shape`` is above 1."""
        return math.sqrt(self.noise_variance.mean / self.weight)

    @property
    def mode(self) -> float:
        return self.mean

    def quantile(self, p: ArrayLike) -> Any:
        return self.mean + self._width * special.stdtrit(2 * self.shape, p)

    def cdf(self, x: ArrayLike) -> Any:
        return student_cdf(x, 2 * self.shape, self.mean, self._width)

    def log_prob(self, x: ArrayLike) -> Any:
        width = self._width * math.sqrt(2 * self.shape)
        decay = (self.shape + 0.5) * np.log1p((np.subtract(x, self.mean) / width) ** 2)
        return -decay - special.betaln(self.shape, 0.5) - math.log(width)
