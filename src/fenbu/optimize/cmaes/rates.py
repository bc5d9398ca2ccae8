"""The weights and learning rates of CMA-ES, from the tutorial's table 1."""

import math
from typing import NamedTuple

import numpy as np

from fenbu.arrays import Floats

# The covariance learns this much faster than in the tutorial, which makes up for the lazy factor.
# More would speed up ill-conditioned functions, and slow down asymmetric ones.
_BOOST = 1.2

# A restart's larger population is there for a rugged function, on which a step size that falls
# quickly settles in the nearest basin. So its damping grows by this power of the growth, up to a
# limit, and the covariance does more of the shrinking.
_CALM, _MOST_CALM = 2.0, 6.0


class Rates(NamedTuple):
    """``weights`` go by rank, and are negative past the ``parents`` best: the active update."""

    diagonal: bool
    weights: Floats
    parents: int
    mu_eff: float
    c_sigma: float
    d_sigma: float
    c_c: float
    c_1: float
    c_mu: float


def epoch_length(n: int, rates: Rates) -> int:
    """Generations for which the Cholesky factor may stay fixed.

    The factor may miss a fifth of C. In many dimensions the active update is the tighter limit:
    it must not drive C through zero in one epoch; compare (52).
    """
    return max(1, int(min(0.2, 2 / n) / (rates.c_1 + rates.c_mu)))


def default_population(dimension: int) -> int:
    """Equation 48."""
    return 4 + int(3 * math.log(dimension))


def rates_for(n: int, population: int, diagonal: bool, growth: float = 1.0) -> Rates:
    """The defaults for ``n`` variables. A diagonal has fewer entries, so it learns faster.

    ``growth`` is the factor by which restarts have enlarged the population.
    """
    raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))  # (49)
    parents = population // 2
    good, bad = raw[:parents], np.minimum(raw[parents:], 0.0)
    mu_eff = good.sum() ** 2 / (good @ good)
    c_sigma = min(0.5, (mu_eff + 2) / (n + mu_eff + 3))  # (55), a little faster
    d_sigma = 1 + 2 * max(0.0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
    d_sigma *= min(_MOST_CALM, max(1.0, growth) ** _CALM)
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)  # (56)
    boost = (n + 2) / 3 if diagonal else _BOOST  # Ros and Hansen (2008)
    c_1 = boost * 2 / ((n + 1.3) ** 2 + mu_eff)  # (57)
    c_mu = min(1 - c_1, boost * 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))  # (58)
    negative = min(
        1 + c_1 / c_mu,  # (50)
        1 + 2 * (bad.sum() ** 2 / (bad @ bad)) / (mu_eff + 2),  # (51)
        (1 - c_1 - c_mu) / (n * c_mu),  # (52)
    )
    weights = np.concatenate((good / good.sum(), negative * bad / -bad.sum()))  # (53)
    return Rates(diagonal, weights, parents, mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu)
