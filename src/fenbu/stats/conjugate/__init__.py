"""Conjugate priors. Each is immutable: ``update`` returns the posterior, of the same class."""

from fenbu.stats.conjugate.counts import Beta, Gamma
from fenbu.stats.conjugate.dirichlet import Dirichlet
from fenbu.stats.conjugate.normal import InverseGamma, Normal, NormalInverseGamma
from fenbu.stats.conjugate.scalar import Conjugate, Scalar

__all__ = [
    "Beta",
    "Conjugate",
    "Dirichlet",
    "Gamma",
    "InverseGamma",
    "Normal",
    "NormalInverseGamma",
    "Scalar",
]
