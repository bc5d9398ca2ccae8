"""The theorems: from an empirical risk and a divergence to a bound. Results are rounded up."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import betainccinv

from fenbu import checks
from fenbu.errors import InputError

THEOREMS = ("maurer", "langford-seeger", "mcallester", "catoni", "chromatic")

# Hundreds of units in the last place: more than any formula here loses to rounding.
_UP = 1 + 2.0**-44

# Past this, exp(-c) is too small for a larger c to tighten Catoni's bound.
_LARGEST_C = 6.0


def checked_delta(delta: Any) -> float:
    """``delta`` as a float strictly between 0 and 1."""
    if not (checks.is_number(delta) and 0 < delta < 1):
        raise InputError(
            f"delta must be above 0 and below 1, not {checks.brief(delta)}. It is the chance that "
            "the bound is false: 0.05 gives 95% confidence."
        )
    return float(delta)


def kl_inverse(q: float, epsilon: float) -> float:
    """The largest p with kl(q‖p) <= ``epsilon``, in nats. It is never below the true value."""
    q, epsilon = checks.number("q", q, 0, 1), checks.number("epsilon", epsilon, 0)
    return _kl_inverse(q, epsilon) if epsilon else q


def _kl_inverse(q: float, epsilon: float) -> float:
    # The inverse rises with q, so raising a tiny q keeps the quotients finite and the result sound.
    low = q = max(q, 1e-300)
    high = min(1.0, q + math.sqrt(2 * q) * math.sqrt(epsilon) + 2 * epsilon)  # Refined Pinsker.
    while low < (p := (low + high) / 2) < high:
        # In this form, rounding moves the root by only a few units in p's last place.
        up, down = (p - q) / q, (p - q) / (1 - q)
        if down < 1 and -q * math.log1p(up) - (1 - q) * math.log1p(-down) <= epsilon:
            low = p
        else:
            high = p
    return min(1.0, high * _UP)


def bound(
    empirical_risk: float,
    kl: float,
    m: int,
    delta: float = 0.05,
    theorem: str = "maurer",
    *,
    c: float = 1.0,
    chi: float | None = None,
) -> float:
    """A bound on a posterior's Gibbs risk that holds with probability 1 - ``delta``.

    The loss lies in [0, 1]. The prior, the theorem and ``c`` are chosen without the ``m`` rows.

    Args:
        empirical_risk: the mean loss on those rows of a model drawn from the posterior.
        kl: KL(posterior‖prior), in nats.
        theorem: maurer, langford-seeger, mcallester, catoni or chromatic.
        c: the constant in Catoni's theorem.
        chi: for dependent rows, the fractional chromatic number of their dependence graph: the
            size of the largest group, or h + 1 for an h-dependent series. Every theorem takes it,
            and chromatic needs it.
    """
    m = checks.whole("m", m)
    if checks.one_of("theorem", theorem, THEOREMS) == "chromatic" and chi is None:
        raise InputError(
            "The chromatic theorem needs chi: the size of the largest group of dependent rows, or "
            "h + 1 for a series whose rows are independent when more than h apart."
        )
    size = m / (1 if chi is None else checks.number("chi", chi, 1, m))
    return Theorem(theorem, size, checks.positive("c", c, 1e300))(
        checks.number("empirical_risk", empirical_risk, 0, 1),
        checks.number("kl", kl, 0),
        checked_delta(delta),
    )


def monte_carlo_bound(estimate: float, draws: int, delta: float) -> float:
    """A bound on a mean loss in [0, 1], from its ``estimate`` over independent ``draws``.

    Give it to `bound` as the empirical risk of one fixed posterior, and add the two deltas.
    """
    epsilon = -math.log(checked_delta(delta)) / checks.whole("draws", draws)
    return _kl_inverse(checks.number("estimate", estimate, 0, 1), epsilon)


def holdout_bound(errors: int, m: int, delta: float = 0.05) -> float:
    """Clopper and Pearson's bound for one model that erred on ``errors`` of ``m`` unseen rows."""
    m, errors, delta = checks.whole("m", m), checks.whole("errors", errors, 0), checked_delta(delta)
    if checks.number("errors", errors, 0, m) == m:
        return 1.0
    return min(1.0, float(betainccinv(errors + 1, m - errors, delta)) * _UP)


@dataclass(frozen=True)
class Theorem:
    """One of `THEOREMS`, for rows that count as ``size`` independent ones."""

    name: str
    size: float
    c: float = 1.0

    @classmethod
    def expecting(cls, name: str, size: float, risk: float, kl: float, delta: float) -> "Theorem":
        """With Catoni's c at its best for a forecast, made without the rows of the bound."""
        return cls(name, size, _best_c(risk, (kl - math.log(delta)) / size))

    def __call__(self, risk: float, kl: float, delta: float) -> float:
        if not (risk < 1 and kl < math.inf and delta > 0 and self.size > 0):  # Also true of NaN.
            return 1.0
        epsilon = self._epsilon(kl, delta)
        if self.name == "catoni":
            return min(1.0, math.expm1(-self.c * risk - epsilon) / math.expm1(-self.c) * _UP)
        if self.name == "mcallester":
            return min(1.0, (risk + math.sqrt(epsilon / 2)) * _UP)
        return _kl_inverse(risk, epsilon)

    def price(self, risk: float, kl: float, delta: float) -> float:
        """The nats that a unit of risk is worth here: the bound falls with price * risk + kl."""
        if self.name == "catoni":
            return self.size * self.c
        if self.name == "mcallester":
            return self.size * math.sqrt(8 * self._epsilon(kl, delta))
        return self.size * _best_c(risk, self._epsilon(kl, delta))

    def _epsilon(self, kl: float, delta: float) -> float:
        if self.name == "catoni":
            moment = 1.0
        elif self.name == "maurer":
            moment = _xi(math.ceil(self.size))
        elif self.name == "mcallester":
            moment = 2 * math.sqrt(self.size)
        else:
            moment = self.size + 1
        return (max(kl, 0.0) + math.log(moment) - math.log(delta)) / self.size


def _best_c(risk: float, epsilon: float) -> float:
    """The c at which Catoni's bound equals the inverse of kl."""
    q = min(max(risk, 1e-9), 0.9)
    p = min(_kl_inverse(q, epsilon), 1 - 1e-9)
    return min(math.log(p * (1 - q) / (q * (1 - p))), _LARGEST_C)


@lru_cache(maxsize=256)
def _xi(m: int) -> float:
    """Maurer's E exp(m kl) = Σ_j m! / ((m - j)! m^j), which is Ramanujan's Q(m) + 1."""
    if m > 10_000:  # Its asymptotic series, cut before a negative term.
        root = math.sqrt(math.pi * m / 2)
        return root + 2 / 3 + root / (12 * m)
    return 1 + float(np.cumprod(1 - np.arange(min(m, 1000)) / m).sum())
