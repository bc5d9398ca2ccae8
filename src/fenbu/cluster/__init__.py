"""Clustering by a Bayesian mixture that chooses its own size and shape."""

from fenbu.cluster.fitting import fit
from fenbu.cluster.result import Clustering
from fenbu.cluster.variational import FAMILIES

__all__ = ["FAMILIES", "Clustering", "fit"]
