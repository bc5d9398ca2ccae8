"""Learners of networks in which each variable has at most one parent."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import chdtri

from fenbu import checks
from fenbu.arrays import Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.network import Network
from fenbu.kernels import kernel
from fenbu.stats.dataset import Dataset
from fenbu.stats.information import chi_square, codes_seen, mutual_information, pair_entropies


@dataclass(frozen=True)
class ChainLearner:
    """MIMIC's chain: from the most certain variable, always on to the best predicted one.

    ``prior`` is a count added to every cell of the tables.
    """

    prior: float = 1.0

    def fit(self, data: Dataset, previous: Network | None, rng: Generator) -> Network:
        graph = chain(pair_entropies(data), rng.permutation(len(data.columns)))
        return Network.fit(graph, data, self.prior)


@dataclass(frozen=True)
class TreeLearner:
    """The tree of greatest mutual information, which is the likeliest (Chow and Liu 1968)."""

    prior: float = 1.0

    def fit(self, data: Dataset, previous: Network | None, rng: Generator) -> Network:
        graph = spanning_forest(mutual_information(data) + 1, rng.permutation(len(data.columns)))
        return Network.fit(graph, data, self.prior)


@dataclass(frozen=True)
class ForestLearner:
    """BMDA's forest: the greatest chi-square, among pairs that are dependent at ``level``."""

    level: float = 0.05
    prior: float = 1.0

    def __post_init__(self) -> None:
        checks.positive("level", self.level, 1)

    def fit(self, data: Dataset, previous: Network | None, rng: Generator) -> Network:
        statistic = chi_square(data)
        freedoms, kind = np.unique(np.maximum(codes_seen(data) - 1, 1), return_inverse=True)
        critical = chdtri(np.outer(freedoms, freedoms), self.level)
        statistic *= statistic >= critical[kind][:, kind]
        graph = spanning_forest(statistic, rng.permutation(len(data.columns)))
        return Network.fit(graph, data, self.prior)


def chain(entropies: Floats, nodes: Ints) -> Graph:
    """The path that always goes on by the least joint entropy. Ties go by ``nodes``."""
    parents = np.full(len(nodes), -1)
    _link_chain(entropies, nodes.copy(), parents)
    return _forest(parents)


def spanning_forest(weights: Floats, nodes: Ints) -> Graph:
    """The heaviest forest of positive edges. Roots, and ties, go by the order of ``nodes``."""
    parents = np.full(len(nodes), -1)
    _prim(weights, nodes.copy(), parents)
    return _forest(parents)


def _forest(parents: Ints) -> Graph:
    """The graph with these parents, where -1 marks a root."""
    return Graph(np.maximum(parents, 0)[:, None], (parents >= 0).astype(np.int64))


@kernel
def _link_chain(entropies: Floats, nodes: Ints, parents: Ints) -> None:
    # H(v | last) is the joint entropy less a constant. Ties go by the shuffled order of the nodes.
    last = -1
    for i in range(len(nodes)):
        best, lowest = i, np.inf
        for j in range(i, len(nodes)):
            entropy = entropies[nodes[j] if last < 0 else last, nodes[j]]
            if entropy < lowest:
                best, lowest = j, entropy
        nodes[i], nodes[best] = nodes[best], nodes[i]
        parents[nodes[i]], last = last, nodes[i]


@kernel
def _prim(weights: Floats, nodes: Ints, parents: Ints) -> None:
    heaviest = np.zeros(len(nodes))
    for i in range(len(nodes)):
        best = i
        for j in range(i, len(nodes)):
            if heaviest[nodes[j]] > heaviest[nodes[best]]:
                best = j
        nodes[i], nodes[best] = nodes[best], nodes[i]
        for v in nodes[i + 1 :]:
            if weights[nodes[i], v] > heaviest[v]:
                heaviest[v], parents[v] = weights[nodes[i], v], nodes[i]
