"""What the data say of one linear model, under Zellner's g-prior (Liang et al. 2008).

The intercept and the log of the noise have flat priors. A model is known by its number of columns
and by ``rest``, which is 1 - R².
"""

import math
from typing import NamedTuple

import numpy as np

from fenbu.arrays import Bools, Floats, Ints
from fenbu.kernels import kernel
from fenbu.stats.moments import LEAST_RESIDUAL

#: Stands for g where it has the hyper-g prior, of density (1 + g)^(-3/2) / 2.
HYPER_G = 0.0

_MOST_TERMS = 5000


class Prior(NamedTuple):
    """``by_count`` is the log prior by number of free terms; ``widest`` caps a model's columns."""

    g: float
    by_count: Floats
    widest: int


class Scores(NamedTuple):
    """Log posterior weights, and the mean and mean square of the shrinkage g / (1 + g)."""

    logs: Floats
    shrinkage: Floats
    squared: Floats

    def spread(self, rest: Floats, rows: int) -> Floats:
        """What multiplies (X'X)⁻¹ in the posterior covariance."""
        return (self.shrinkage - self.squared + self.squared * rest) / (rows - 3)


class Models(NamedTuple):
    """(m, free terms) marks, each model's probability, and its 1 - R²."""

    marks: Bools
    probabilities: Floats
    rests: Floats


class Posterior(NamedTuple):
    """The average over models, for columns of length 1.

    Attributes:
        second: the expected outer product of the coefficients.
        top: the most probable models, in order.
        draws: a weighted sample of models.
    """

    inclusion: Floats
    mean: Floats
    second: Floats
    top: Models
    draws: Models


def score(prior: Prior, rows: int, rest: Floats, sizes: Ints, counts: Ints) -> Scores:
    """Score models with ``sizes`` columns from ``counts`` free terms."""
    allowed, rest = sizes <= prior.widest, np.clip(rest, LEAST_RESIDUAL, 1)
    if prior.g == HYPER_G:
        parts = np.zeros((3, len(rest)))
        _hyper_g(rows, rest, np.where(allowed, sizes, 0), parts)
        logs, shrinkage, squared = parts
    else:
        logs = (rows - 1 - sizes) / 2 * math.log1p(prior.g) - (rows - 1) / 2 * np.log1p(
            prior.g * rest
        )
        shrinkage = np.broadcast_to(prior.g / (1 + prior.g), rest.shape)
        squared = np.broadcast_to(shrinkage[0] ** 2, rest.shape)
    return Scores(np.where(allowed, logs + prior.by_count[counts], -np.inf), shrinkage, squared)


@kernel
def _hyper_g(rows: int, rests: Floats, sizes: Ints, out: Floats) -> None:
    """With s = g / (1 + g), all follows from I(p) = ∫ (1 - s)^(p - 1) (1 - s R²)^-a ds."""
    a = (rows - 1) / 2
    for i in range(len(rests)):
        p, rest = (sizes[i] + 1) / 2, rests[i]
        last = _log_integral(p + 2, a, rest)
        if a - p >= 2:  # By parts, p (1 - R²) I(p) = 1 + R² (a - 1 - p) I(p + 1): all positive.
            inverse = math.exp(-last)
            middle = (inverse + (1 - rest) * (a - 2 - p)) / ((p + 1) * rest)
            first = (inverse + (1 - rest) * (a - 1 - p) * middle) / (p * rest)
        else:
            middle = math.exp(_log_integral(p + 1, a, rest) - last)
            first = math.exp(_log_integral(p, a, rest) - last)
        out[0, i] = last + math.log(first / 2)
        out[1, i] = 1 - middle / first
        out[2, i] = 1 - (2 * middle - 1) / first


@kernel
def _log_integral(p: float, a: float, rest: float) -> float:
    """log I(p): an incomplete beta function, from whichever end converges faster."""
    q, z = a - p, 1 - rest
    if q <= 0 or z < (p + 1) / (a + 2):
        return math.log(_fraction(p, q, z) / p)
    whole = math.lgamma(p) + math.lgamma(q) - math.lgamma(a) - p * math.log(z) - q * math.log(rest)
    if whole > 45:  # The other end is lost in rounding.
        return whole
    return whole + math.log1p(-_fraction(q, p, rest) / q * math.exp(-whole))


@kernel
def _fraction(p: float, q: float, z: float) -> float:
    """The hypergeometric 2F1(p + q, 1; p + 1; z), by Lentz's method on DLMF 8.17.22."""
    below, above = 1 / (1 - (p + q) * z / (p + 1)), 1.0
    value = below
    for m in range(1, _MOST_TERMS):
        even = m * (q - m) * z / ((p + 2 * m - 1) * (p + 2 * m))
        odd = -(p + m) * (p + q + m) * z / ((p + 2 * m) * (p + 2 * m + 1))
        for term in (even, odd):
            below, above = 1 / (1 + term * below), 1 + term / above
            value *= below * above
        if abs(below * above - 1) < 1e-15:
            break
    return value
