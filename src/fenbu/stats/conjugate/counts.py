"""Priors for the chance of a success and for the rate of events."""

import bisect
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fenbu import checks
from fenbu.stats.conjugate.dirichlet import Dirichlet
from fenbu.stats.conjugate.scalar import (
    LARGEST,
    Conjugate,
    finite,
    observations,
    require_all,
    tails,
)


@dataclass(frozen=True)
class Beta(Conjugate):
    """A belief about the chance of a success, as if from ``a`` successes and ``b`` failures."""

    a: float
    b: float

    def __post_init__(self) -> None:
        checks.positive("a", self.a, LARGEST)
        checks.positive("b", self.b, LARGEST)

    @classmethod
    def jeffreys(cls) -> "Beta":
        """The non-informative prior."""
        return cls(0.5, 0.5)

    @staticmethod
    def summarize(data: Any) -> tuple[float, ...]:
        tosses = observations(data)
        require_all((tosses == 0) | (tosses == 1), tosses, "0 or 1. For totals, use add()")
        return float(tosses.sum()), float(len(tosses) - tosses.sum())

    def add(self, successes: float, failures: float) -> "Beta":
        finite("successes", successes, 0)
        finite("failures", failures, 0)
        return Beta(self.a + successes, self.b + failures)

    def log_marginal(self, successes: Any, failures: Any) -> Any:
        after = special.betaln(self.a + successes, self.b + failures)
        return after - special.betaln(self.a, self.b)

    def predictive(self, trials: int = 1) -> Any:
        """The number of successes in the next ``trials``: beta-binomial."""
        from scipy import stats

        return stats.betabinom(checks.whole("trials", trials), self.a, self.b)

    @property
    def mean(self) -> float:
        """Also the chance that the next trial succeeds."""
        return self.a / (self.a + self.b)

    @property
    def sd(self) -> float:
        """The standard deviation."""
        return float(Dirichlet([self.a, self.b]).sd[0])

    @property
    def mode(self) -> float:
        return float(Dirichlet([self.a, self.b]).mode[0])

    def quantile(self, p: ArrayLike) -> Any:
        return special.betaincinv(self.a, self.b, p)

    def cdf(self, x: ArrayLike) -> Any:
        return special.betainc(self.a, self.b, np.clip(x, 0, 1))

    def log_prob(self, x: ArrayLike) -> Any:
        inside = np.clip(x, 0.0, 1.0)
        logs = special.xlogy(self.a - 1, inside) + special.xlog1py(self.b - 1, -inside)
        return np.where(inside == x, logs - special.betaln(self.a, self.b), -np.inf)[()]


@dataclass(frozen=True)
class Gamma(Conjugate):
    """A belief about a Poisson rate, as if from ``shape`` events in ``rate`` periods."""

    shape: float
    rate: float

    def __post_init__(self) -> None:
        checks.positive("shape", self.shape, LARGEST)
        finite("rate", self.rate, 0)

    @classmethod
    def jeffreys(cls) -> "Gamma":
        """The non-informative prior, which is improper."""
        return cls(0.5, 0.0)

    @property
    def proper(self) -> bool:
        return self.rate > 0

    @staticmethod
    def summarize(data: Any) -> tuple[float, ...]:
        counts = observations(data)
        require_all((counts >= 0) & (counts % 1 == 0), counts, "a count of events")
        return float(counts.sum()), float(len(counts)), -float(special.gammaln(counts + 1).sum())

    def add(self, events: float, periods: float, constant: float = 0.0) -> "Gamma":
        """The posterior after ``events`` in all, over an exposure of ``periods``.

        ``constant`` is the part of the log likelihood that does not depend on the rate.
        """
        finite("events", events, 0)
        finite("periods", periods, 0)
        return Gamma(self.shape + events, self.rate + periods)

    def log_marginal(self, events: Any, periods: Any, constant: Any = 0.0) -> Any:
        rising = special.gammaln(self.shape + events) - special.gammaln(self.shape)
        rates = self.shape * np.log1p(periods / self.rate) + events * np.log(self.rate + periods)
        return constant + rising - rates

    def predictive(self, periods: float = 1.0) -> Any:
        """The number of events in the next ``periods``: negative binomial."""
        from scipy import stats

        periods = checks.positive("periods", periods)
        return stats.nbinom(self.shape, 1 / (1 + periods * self._scale))

    def predictive_interval(self, level: float = 0.95) -> tuple[float, float]:
        """The counts between which the next one falls, with a probability of at least ``level``."""

        def cdf(count: int) -> float:
            return special.betainc(self.shape, count + 1, 1 / (1 + self._scale))

        low, high = (bisect.bisect_left(range(2**62), p, key=cdf) for p in tails(level))
        return low, high

    @property
    def _scale(self) -> float:
        self.require_proper("summary")
        return 1 / self.rate

    @property
    def mean(self) -> float:
        """Also the expected count of the next period."""
        return self.shape * self._scale

    @property
    def sd(self) -> float:
        """The standard deviation."""
        return math.sqrt(self.shape) * self._scale

    @property
    def mode(self) -> float:
        return max(self.shape - 1, 0) * self._scale

    def quantile(self, p: ArrayLike) -> Any:
        return special.gammaincinv(self.shape, p) * self._scale

    def cdf(self, x: ArrayLike) -> Any:
        return special.gammainc(self.shape, np.maximum(x, 0) / self._scale)

    def log_prob(self, x: ArrayLike) -> Any:
        z = np.divide(x, self._scale)
        logs = special.xlogy(self.shape - 1, np.abs(z)) - z - special.gammaln(self.shape)
        return np.where(z >= 0, logs + math.log(self.rate), -np.inf)[()]
