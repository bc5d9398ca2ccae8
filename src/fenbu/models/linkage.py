"""The linkage tree: variables clustered, level by level, by how much they depend on each other."""

from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.bins import Bins
from fenbu.models.display import counted, listing
from fenbu.models.protocols import Model
from fenbu.models.univariate import MarginalLearner
from fenbu.stats.dataset import Dataset
from fenbu.stats.information import pair_entropies

#: Clusters this close always vary together, so neither is worth moving alone.
INSEPARABLE = 1e-9


class LinkageTree:
    """Average-linkage clusters of the columns of ``data``, by normalised mutual information.

    Cluster k is ``members[spans[k, 0] : spans[k, 1]]``. The whole is left out, as are the parts of
    an inseparable cluster. The tree says what to move together, and is no distribution by itself:
    `sample` and `log_prob` are those of the data's marginals.

    ``distances`` is a matrix to cluster by instead, from 0 for inseparable to 1. It is overwritten.
    """

    def __init__(self, data: Dataset, rng: Generator, distances: Floats | None = None) -> None:
        self.columns, self._data, size = data.columns, data, len(data.columns)
        if distances is None:
            distances = information_distances(data)
        children, heights = np.zeros((2 * size - 1, 2), np.int64), np.zeros(2 * size - 1)
        _cluster(distances, rng.permutation(size), children, heights)
        self.members, spans = np.zeros(size, np.int64), np.zeros((2 * size - 1, 2), np.int64)
        gaps = np.zeros(2 * size - 1)
        _lay_out(children, heights, self.members, spans, gaps)
        useful = gaps + heights > INSEPARABLE
        useful[-1] = size == 1
        self.spans, self._gaps = spans[useful], gaps[useful]

    @property
    def groups(self) -> list[tuple[str, ...]]:
        """The clusters of two or more by name, those that stand out most from the rest first."""
        spans = self.spans[np.argsort(-self._gaps, kind="stable")]
        clusters = (np.sort(self.members[a:b]) for a, b in spans if b - a > 1)
        return [tuple(self.columns.names[i] for i in cluster) for cluster in clusters]

    @cached_property
    def _marginals(self) -> Model:
        return MarginalLearner().fit(self._data, None, np.random.default_rng(0))

    def sample(self, n: int, rng: Generator) -> Array:
        return self._marginals.sample(n, rng)

    def log_prob(self, x: ArrayLike) -> Floats:
        return self._marginals.log_prob(x)

    def __repr__(self) -> str:
        groups, size = self.groups, counted(len(self.columns), "variable")
        lines = (", ".join(g[:12]) + (f", ... ({len(g)})" if len(g) > 12 else "") for g in groups)
        return listing(f"Linkage tree of {size}, clearest groups first", lines, len(groups))


def information_distances(data: Dataset) -> Floats:
    """For each pair of columns, 0 if they are copies of each other and 1 if independent."""
    bins = Bins.coarse(data)
    distances = pair_entropies(bins.assign(data.rows) if len(bins.wide) else data)
    _to_distances(distances)
    return distances


@kernel
def _to_distances(entropies: Floats) -> None:
    """Joint entropies H become 1 - I / H, where I is the mutual information."""
    single = np.zeros(len(entropies))
    for i in range(len(single)):
        single[i] = entropies[i, i]
    for i in range(len(single)):
        for j in range(len(single)):
            joint = entropies[i, j]
            entropies[i, j] = 2 - (single[i] + single[j]) / joint if joint > 1e-12 else 0.0


@kernel
def _cluster(distances: Floats, active: Ints, children: Ints, heights: Floats) -> None:
    """UPGMA by nearest-neighbour chains, in quadratic time. Ties go by the order of ``active``."""
    size = count = len(active)
    node, weight = np.arange(size), np.ones(size)
    chain, depth = np.zeros(size, np.int64), 0
    while count > 1:
        if depth == 0:
            chain[0], depth = active[0], 1
        a = chain[depth - 1]
        b = chain[depth - 2] if depth > 1 else -1
        shortest = distances[a, b] if depth > 1 else np.inf
        for k in range(count):
            if distances[a, active[k]] < shortest - 1e-12 and active[k] != a:
                b, shortest = active[k], distances[a, active[k]]
        if depth == 1 or b != chain[depth - 2]:
            chain[depth], depth = b, depth + 1
            continue
        merged, share = 2 * size - count, weight[b] / (weight[a] + weight[b])
        children[merged, 0], children[merged, 1], heights[merged] = node[a], node[b], shortest
        position = 0
        for k in range(count):
            c = active[k]
            distances[a, c] += share * (distances[b, c] - distances[a, c])
            distances[c, a] = distances[a, c]
            position = k if c == b else position
        node[a], weight[a] = merged, weight[a] + weight[b]
        active[position], count, depth = active[count - 1], count - 1, depth - 2


@kernel
def _lay_out(children: Ints, heights: Floats, members: Ints, spans: Ints, gaps: Floats) -> None:
    """Order the leaves so that each cluster is a span, and note how far below its parent it is."""
    size = len(members)
    sizes = np.ones(len(children), np.int64)
    for node in range(size, len(children)):
        sizes[node] = sizes[children[node, 0]] + sizes[children[node, 1]]
    for node in range(len(children) - 1, -1, -1):
        spans[node, 1] = spans[node, 0] + sizes[node]
        if node < size:
            members[spans[node, 0]] = node
        else:
            left, right = children[node, 0], children[node, 1]
            spans[left, 0], spans[right, 0] = spans[node, 0], spans[node, 0] + sizes[left]
            gaps[left], gaps[right] = heights[node] - heights[left], heights[node] - heights[right]
