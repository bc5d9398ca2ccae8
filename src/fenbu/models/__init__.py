"""Probability distributions, and the learners that fit them."""

from fenbu.models.bins import Binned, BinnedLearner
from fenbu.models.cauchy import Cauchy, CauchyLearner
from fenbu.models.divergence import kl_divergence
from fenbu.models.factors import Factors
from fenbu.models.gaussian import Gaussian, GaussianLearner
from fenbu.models.histograms import (
    EdgeHistogram,
    EdgeHistogramLearner,
    NodeHistogram,
    NodeHistogramLearner,
)
from fenbu.models.linkage import LinkageTree
from fenbu.models.mallows import Mallows, MallowsLearner
from fenbu.models.marginals import Marginals
from fenbu.models.markov import MarkovLearner, MarkovNetwork
from fenbu.models.mixture import Mixture, MixtureLearner
from fenbu.models.plackett_luce import PlackettLuce, PlackettLuceLearner
from fenbu.models.protocols import Learner, Model
from fenbu.models.univariate import MarginalLearner
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import Dataset

__all__ = [
    "Binned",
    "BinnedLearner",
    "Cauchy",
    "CauchyLearner",
    "Columns",
    "Dataset",
    "EdgeHistogram",
    "EdgeHistogramLearner",
    "Factors",
    "Gaussian",
    "GaussianLearner",
    "Learner",
    "LinkageTree",
    "Mallows",
    "MallowsLearner",
    "MarginalLearner",
    "Marginals",
    "MarkovLearner",
    "MarkovNetwork",
    "Mixture",
    "MixtureLearner",
    "Model",
    "NodeHistogram",
    "NodeHistogramLearner",
    "PlackettLuce",
    "PlackettLuceLearner",
    "kl_divergence",
]
