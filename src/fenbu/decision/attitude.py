"""Attitudes to risk: what a gamble is worth for certain."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.errors import InputError


class Attitude:
    """Neutral to risk: a gamble is worth its expected value."""

    neutral = True

    def utilities(self, gains: Floats) -> Floats:
        """The utility of each gain, up to a scale and a shift that hold for this call."""
        return gains

    def scores(self, gains: Floats, chances: Floats) -> Floats:
        """(beliefs, actions): what ranks the rows of ``gains`` under each row of ``chances``."""
        return chances @ gains.T

    def equivalent(self, gains: Floats, chances: Floats) -> float:
        """The sure gain that is as good as one gamble."""
        return float(self.scores(gains.reshape(1, -1), chances.reshape(1, -1))[0, 0])

    def price(
        self, worth: Callable[[float], tuple[Floats, Floats]], sure: float, most: float
    ) -> float:
        """The cost at which the gamble ``worth(cost)`` is only as good as ``sure``."""
        return self.equivalent(*worth(0.0)) - sure


class Exponential(Attitude):
    """The utility -exp(-gain / tolerance). Paying a cost lowers every equivalent by just that."""

    neutral = False

    def __init__(self, tolerance: float) -> None:
        self.tolerance = checks.positive("risk_tolerance", tolerance, 1e300)

    def utilities(self, gains: Floats) -> Floats:
        return -np.exp((gains.min() - gains) / self.tolerance)

    def scores(self, gains: Floats, chances: Floats) -> Floats:
        # Measured from each gamble's worst possible outcome, nothing overflows.
        possible = np.where(chances[:, None] > 0, gains, np.inf)
        worst = possible.min(axis=-1, keepdims=True)
        scaled = (worst - possible) / self.tolerance
        near = (chances[:, None] * np.expm1(scaled)).sum(axis=-1)
        far = np.log((chances[:, None] * np.exp(scaled)).sum(axis=-1))
        logs = np.where(near > -0.5, np.log1p(np.maximum(near, -0.5)), far)
        return worst[..., 0] - self.tolerance * logs


class Curve(Attitude):
    """Any rising function of the gain, net of costs."""

    neutral = False

    def __init__(self, function: Callable[[float], float]) -> None:
        self._function = function

    def _at(self, gain: float) -> float:
        """Where a curve such as the logarithm is undefined, the outcome is ruin."""
        try:
            with np.errstate(all="ignore"):
                value = float(self._function(gain))
        except (ValueError, ArithmeticError, TypeError):
            return -math.inf
        return -math.inf if math.isnan(value) else value

    def utilities(self, gains: Floats) -> Floats:
        return np.array([self._at(gain) for gain in gains.ravel().tolist()]).reshape(gains.shape)

    def check(self, gains: Floats) -> None:
        """Refuse a curve that is undefined at one of these outcomes, or falls between two."""
        ordered = np.unique(gains)
        values = self.utilities(ordered)
        for gain in ordered[~np.isfinite(values)]:
            raise InputError(f"The utility is undefined at {gain:g}, an outcome net of costs.")
        for i in np.flatnonzero(np.diff(values) < 0):
            raise InputError(
                f"The utility falls from {ordered[i]:g} to {ordered[i + 1]:g}. It must rise with "
                "the payoff, where a loss is a negative payoff."
            )

    def scores(self, gains: Floats, chances: Floats) -> Floats:
        utilities = np.where(chances[:, None] > 0, self.utilities(gains), 0)
        return (chances[:, None] * utilities).sum(axis=-1)

    def equivalent(self, gains: Floats, chances: Floats) -> float:
        level, possible = super().equivalent(gains, chances), gains[chances > 0]
        return _last(lambda gain: self._at(gain) < level, possible.min(), possible.max())

    def price(
        self, worth: Callable[[float], tuple[Floats, Floats]], sure: float, most: float
    ) -> float:
        level = self._at(sure)
        return _last(lambda cost: Attitude.equivalent(self, *worth(cost)) > level, 0.0, most)


def _last(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Where ``holds`` stops being true, by bisection."""
    low, high = float(low), float(high)
    for _ in range(56):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return high


def choose_attitude(utility: Any, risk_tolerance: float | None) -> Attitude:
    """``utility`` is a function, or (payoff, utility) points to join by straight lines."""
    if utility is None:
        return Attitude() if risk_tolerance is None else Exponential(risk_tolerance)
    if risk_tolerance is not None:
        raise InputError("Give a utility or a risk_tolerance, but not both.")
    return Curve(utility if callable(utility) else _through(utility))


def _through(points: Any) -> Callable[[float], float]:
    try:
        pairs = sorted(
            (float(x), float(u))
            for x, u in (points.items() if isinstance(points, Mapping) else points)
        )
    except (TypeError, ValueError):
        pairs = []
    rising = all(a[0] < b[0] and a[1] < b[1] for a, b in itertools.pairwise(pairs))
    if len(pairs) < 2 or not rising or not np.isfinite(pairs).all():
        raise InputError(
            "The utility must be a function, or two or more [payoff, utility] points that rise, "
            f"not {checks.brief(points)}."
        )
    xs, us = np.array(pairs).T

    def utility(gain: float) -> float:
        i = min(max(int(xs.searchsorted(gain)), 1), len(xs) - 1)
        return us[i] + (gain - xs[i]) * (us[i] - us[i - 1]) / (xs[i] - xs[i - 1])

    return utility
