"""Bayesian networks: learn them from tables, build them, query them and exchange them."""

from fenbu.bayesnet.averaging import Average, average
from fenbu.bayesnet.building import LinearNode, Node, build
from fenbu.bayesnet.equivalence import d_separated, equivalence_class, shd
from fenbu.bayesnet.field import RandomField
from fenbu.bayesnet.formats import read
from fenbu.bayesnet.gaussian import GaussianNetwork, GaussianScore
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.greedy import greedy
from fenbu.bayesnet.groups import MarginalProduct, MarginalProductLearner
from fenbu.bayesnet.learner import NetworkLearner
from fenbu.bayesnet.learning import fit, independence, learn, score
from fenbu.bayesnet.local import TreeNetwork, TreeNetworkLearner
from fenbu.bayesnet.network import Network
from fenbu.bayesnet.scores import DiscreteScore, Score
from fenbu.bayesnet.trees import ChainLearner, ForestLearner, TreeLearner
from fenbu.tables import read_table

__all__ = [
    "Average",
    "ChainLearner",
    "DiscreteScore",
    "ForestLearner",
    "GaussianNetwork",
    "GaussianScore",
    "Graph",
    "LinearNode",
    "MarginalProduct",
    "MarginalProductLearner",
    "Network",
    "NetworkLearner",
    "Node",
    "RandomField",
    "Score",
    "TreeLearner",
    "TreeNetwork",
    "TreeNetworkLearner",
    "average",
    "build",
    "d_separated",
    "equivalence_class",
    "fit",
    "greedy",
    "independence",
    "learn",
    "read",
    "read_table",
    "score",
    "shd",
]
