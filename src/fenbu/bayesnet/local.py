"""Networks with local structure: each variable's distribution is a decision tree, as in hBOA.

A tree splits only where the data calls for it, so it can afford parents that a full table cannot.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Array, Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.network import describe
from fenbu.bayesnet.scores import DiscreteScore
from fenbu.kernels import kernel
from fenbu.models.draws import pick, uniform_blocks
from fenbu.stats.counts import row_set
from fenbu.stats.dataset import Dataset, as_rows


class TreeNetwork:
    """Decision trees, with leaves fitted to ``data``. Node i is the root of variable i's tree.

    ``nodes[k]`` is (the variable tested, the node for its code 0), with the other codes' nodes
    following; or, for a leaf, (-1, the variable whose tree it is in).
    """

    def __init__(self, graph: Graph, nodes: Ints, data: Dataset, prior: float) -> None:
        self.columns, self.graph, self._nodes = data.columns, graph, nodes.copy()
        leaves = nodes[:, 0] < 0
        sizes = self.columns.arities[nodes[leaves, 1]]
        starts = self._nodes[leaves, 1] = np.cumsum(sizes) - sizes
        counts = np.full(sizes.sum(), float(prior))
        for i in range(len(self.columns)):
            _count(data.rows, self._nodes, i, counts)
        self.leaves = len(sizes)
        self._probabilities = counts / np.add.reduceat(counts, starts).repeat(sizes)

    @property
    def edges(self) -> list[tuple[str, str]]:
        """Every (parent, child), by name."""
        return self.graph.named_edges(self.columns.names)

    def sample(self, n: int, rng: Generator) -> Array:
        rows = np.empty((n, len(self.columns)), self.columns.dtype)
        arrays = self._nodes, self._probabilities, self.columns.arities, self.graph.order
        for block, uniforms in uniform_blocks(rows, rng):
            _sample(block, *arrays, uniforms)
        return rows

    def log_prob(self, x: ArrayLike) -> Floats:
        rows = as_rows(x, self.columns)
        logs = np.zeros(len(rows))
        _add_logs(rows, self._nodes, np.log(self._probabilities), logs)
        return logs

    def __repr__(self) -> str:
        return describe(self.graph, self.columns.names, f", {self.leaves:,} decision-tree leaves")


@dataclass(frozen=True)
class TreeNetworkLearner:
    """Always makes the split, in any tree, that gains most and closes no cycle.

    The score is K2, less ``penalty`` times BIC's price for each parameter (Pelikan 2005).
    ``prior`` is a count added to every cell of every leaf.
    """

    penalty: float = 1.0
    prior: float = 1.0

    def __post_init__(self) -> None:
        checks.positive("penalty", self.penalty)
        checks.positive("prior", self.prior)

    def fit(self, data: Dataset, previous: TreeNetwork | None, rng: Generator) -> TreeNetwork:
        size, score = len(data.columns), DiscreteScore(data, "k2", self.penalty)
        nodes = [(-1, i) for i in range(size)]
        parents: list[set[int]] = [set() for _ in range(size)]
        reaches = np.eye(size, dtype=bool)  # [a, b]: a is b, or an ancestor of b
        queue: list[tuple[float, int, int, Array]] = []
        planes: dict[int, list[Array]] = {}
        no_parents = np.empty(0, np.int64)

        def offer(leaf: int, rows: Array) -> None:
            child = nodes[leaf][1]
            scores = score.toggled(child, no_parents, rows)
            now = scores[child]
            scores[reaches[child]] = -np.inf
            if scores[best := int(scores.argmax())] > now:
                heapq.heappush(queue, (float(now - scores[best]), leaf, best, rows))

        for root in range(size):
            offer(root, data.everything)
        while queue:
            _, leaf, tested, rows = heapq.heappop(queue)
            child = nodes[leaf][1]
            if reaches[child, tested]:
                offer(leaf, rows)
                continue
            parents[child].add(tested)
            if not reaches[tested, child]:
                reaches[reaches[:, tested]] |= reaches[child]
            if tested not in planes:
                codes = range(data.columns.arities[tested])
                planes[tested] = [row_set(data.rows[:, tested] == code) for code in codes]
            nodes[leaf] = (tested, len(nodes))
            for plane in planes[tested]:
                nodes.append((-1, child))
                offer(len(nodes) - 1, rows & plane)
        graph = Graph.of([sorted(members) for members in parents])
        return TreeNetwork(graph, np.array(nodes), data, self.prior)


@kernel
def _leaf_start(rows: Array, r: int, nodes: Ints, variable: int) -> int:
    """Where the probabilities of ``variable`` start, given the rest of row ``r``."""
    node = variable
    while nodes[node, 0] >= 0:
        node = nodes[node, 1] + rows[r, nodes[node, 0]]
    return nodes[node, 1]


@kernel
def _count(rows: Array, nodes: Ints, variable: int, counts: Floats) -> None:
    for r in range(len(rows)):
        counts[_leaf_start(rows, r, nodes, variable) + rows[r, variable]] += 1


@kernel
def _sample(
    rows: Array, nodes: Ints, probabilities: Floats, arities: Ints, order: Ints, uniforms: Floats
) -> None:
    for i in order:
        for r in range(len(rows)):
            start = _leaf_start(rows, r, nodes, i)
            rows[r, i] = pick(probabilities, start, arities[i], uniforms[r, i])


@kernel
def _add_logs(rows: Array, nodes: Ints, logs: Floats, out: Floats) -> None:
    for r in range(len(rows)):
        for i in range(rows.shape[1]):
            out[r] += logs[_leaf_start(rows, r, nodes, i) + rows[r, i]]
