"""Bayesian estimates of a chance, a rate, a mean or the shares of categories."""

from fenbu.estimate.compare import bayes_factor, empirical_bayes, log_bayes_factor
from fenbu.estimate.fitting import MODELS, fit
from fenbu.estimate.result import Estimate, Groups
from fenbu.stats.conjugate import Beta, Dirichlet, Gamma, InverseGamma, Normal, NormalInverseGamma

__all__ = [
    "MODELS",
    "Beta",
    "Dirichlet",
    "Estimate",
    "Gamma",
    "Groups",
    "InverseGamma",
    "Normal",
    "NormalInverseGamma",
    "bayes_factor",
    "empirical_bayes",
    "fit",
    "log_bayes_factor",
]
