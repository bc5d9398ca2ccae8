"""What the beliefs about one number share."""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Bools, Floats
from fenbu.errors import InputError

#: The summary of a posterior that minimises each expected loss.
LOSSES = {"squared": "mean", "absolute": "median", "zero-one": "mode"}

#: The upper bound of a parameter that must be finite.
LARGEST = 1e300


def tails(level: float) -> tuple[float, float]:
    """The probabilities at the two ends of a central interval that holds ``level``."""
    if not (checks.is_number(level) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    return (1 - level) / 2, (1 + level) / 2


def observations(data: Any) -> Floats:
    """One number, or a list of them, as a vector of finite floats."""
    try:
        values = np.array(data, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"Observations must be numbers, not {checks.brief(data)}.") from None
    if values.ndim != 1:
        raise InputError(f"Observations must be one list, not of the shape {values.shape}.")
    require_all(np.isfinite(values), values, "a finite number. Remove it")
    return values


def require_all(valid: Bools, values: Floats, wanted: str) -> None:
    """Refuse the first observation that is not ``valid``."""
    if not valid.all():
        first = int(valid.argmin())
        raise InputError(f"Observation {first + 1} is {values[first]:g}, not {wanted}.")


class Scalar(ABC):
    """A distribution over one number. Subclasses are dataclasses, and each has a ``mean``."""

    @property
    @abstractmethod
    def mode(self) -> float:
        """The most probable value: of a posterior, the MAP estimate."""

    @abstractmethod
    def quantile(self, p: ArrayLike) -> Any:
        """The value below which the probability is ``p``."""

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Any:
        """The probability of a value of at most ``x``."""

    @abstractmethod
    def log_prob(self, x: ArrayLike) -> Any:
        """The natural log of the density at ``x``."""

    @property
    def median(self) -> float:
        """The value that splits the probability in halves."""
        return float(self.quantile(0.5))

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The central credible interval."""
        low, high = self.quantile(tails(level))
        return float(low), float(high)

    def estimate(self, loss: str = "squared") -> float:
        """The estimate of least expected loss: squared, absolute or zero-one."""
        return getattr(self, LOSSES[checks.one_of("loss", loss, LOSSES)])

    def sample(self, n: int, rng: Generator) -> Floats:
        """``n`` draws."""
        return self.quantile(rng.random(checks.whole("n", n, least=0)))

    def __str__(self) -> str:
        values = ", ".join(f"{value:.6g}" for value in vars(self).values() if value is not None)
        return f"{type(self).__name__}({values})"


class Conjugate(Scalar):
    """A prior that data, through their sufficient statistics, turn into one of its own kind."""

    @property
    def proper(self) -> bool:
        """Whether the density has a finite total. A non-informative prior may not."""
        return True

    @staticmethod
    @abstractmethod
    def summarize(data: Any) -> tuple[float, ...]:
        """The sufficient statistics of ``data``, as `add` takes them."""

    @abstractmethod
    def add(self, *statistics: Any, **named: Any) -> Self:
        """The posterior, given sufficient statistics."""

    @abstractmethod
    def log_marginal(self, *statistics: Any, **named: Any) -> Any:
        """`log_evidence` from sufficient statistics, which may be arrays."""

    @abstractmethod
    def predictive(self) -> Any:
        """The distribution of the next observation, as a frozen ``scipy.stats`` distribution."""

    def update(self, data: Any) -> Self:
        """The posterior after ``data``. Updating in steps gives the same as all at once."""
        return self.add(*self.summarize(data))

    def log_evidence(self, data: Any) -> float:
        """The natural log of the probability, or density, of ``data`` in the order given."""
        self.require_proper("evidence")
        return float(self.log_marginal(*self.summarize(data)))

    def require_proper(self, what: str) -> None:
        """Refuse to give ``what`` where it does not exist."""
        if not self.proper:
            raise InputError(
                f"{self} is improper, so it has no {what}. State a proper prior, or first update "
                "this one with observations (for an unknown variance, two that differ)."
            )


def finite(name: str, value: Any, low: float = -math.inf) -> None:
    """Refuse a parameter that is infinite or below ``low``."""
    if math.isinf(checks.number(name, value, low)):
        raise InputError(f"{name} must be finite, not {value}.")
