"""Greedy search over structures: add, remove or reverse the edge that gains the most."""

import numpy as np

from fenbu import checks, limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.bayesnet.graph import Graph, sort_topologically
from fenbu.bayesnet.scores import Score, toggled
from fenbu.kernels import kernel

#: Gains below this are rounding error, on which equivalent graphs would be swapped for ever.
LEAST_GAIN = 1e-7

#: No table over more parents than this can be stored, so it serves as "no limit".
MOST_PARENTS = 32


def greedy(
    score: Score, size: int, max_parents: int | None = None, start: Graph | None = None
) -> Graph:
    """Climb from ``start``, or the empty graph on ``size`` nodes, until no move gains."""
    walk = Walk(score, size, max_parents, start)
    while walk.step():
        pass
    return walk.graph()


class Walk:
    """A graph that changes an edge at a time, and knows what each change would gain.

    ``gains[child, v]`` is for v joining or leaving the child's parents. ``scores`` are the nodes'.
    """

    def __init__(
        self, score: Score, size: int, max_parents: int | None = None, start: Graph | None = None
    ) -> None:
        limits.require(size, limits.PAIRWISE_VARIABLES, "nodes", "Use fewer variables.")
        most = MOST_PARENTS if max_parents is None else checks.whole("max_parents", max_parents, 0)
        self._score, self.most = score, min(most, size - 1)
        width = max(self.most + 1, 0 if start is None else start.table.shape[1])
        self.table, self.degrees = np.zeros((size, width), np.int64), np.zeros(size, np.int64)
        if start is not None:
            self.table[:, : start.table.shape[1]], self.degrees[:] = start.table, start.degrees
        self.gains, self.scores = np.empty((size, size)), np.empty(size)
        self._ceilings = np.empty(size)  # Each bounds a row of the gains.
        for child in range(size):
            self.rescore(child)

    def rescore(self, child: int) -> None:
        """Catch up with a change to the parents of ``child``."""
        parents = self.table[child, : self.degrees[child]]
        scores = toggled(self._score, child, parents, len(self.scores))
        _set_gains(scores, child, self.gains, self._ceilings, self.scores)

    def step(self, least: float = LEAST_GAIN) -> tuple[int, int] | None:
        """Make the best move if it gains more than ``least``, and return its two nodes.

        A climb also ends after a move whose promised gain did not come.
        """
        arrays = self.gains, self._ceilings, self.table, self.degrees
        child, other, reverse = _make_best_move(*arrays, self.most, least)
        if child < 0:
            return None
        before = self.scores[child] + self.scores[other]
        self.rescore(child)
        if reverse:
            self.rescore(other)
        # On nearly collinear data, rounding can promise a gain for every move around a loop.
        in_vain = least > 0 and -np.inf < self.scores[child] + self.scores[other] <= before
        return None if in_vain else (child, other)

    def graph(self) -> Graph:
        """A copy of the graph as it stands."""
        return Graph(self.table[:, : self.degrees.max(initial=1)].copy(), self.degrees.copy())


@kernel
def _set_gains(scores: Floats, child: int, gains: Floats, ceilings: Floats, now: Floats) -> None:
    ceilings[child], now[child] = 0.0, scores[child]
    for v in range(len(scores)):
        gains[child, v] = scores[v] - scores[child]
        ceilings[child] = max(ceilings[child], gains[child, v])
    gains[child, child] = -np.inf


@kernel
def _make_best_move(
    gains: Floats, ceilings: Floats, table: Ints, degrees: Ints, most: int, least: float
) -> tuple[int, int, bool]:
    """Returns the child, or -1 for no move; the other node; and whether their edge was reversed."""
    ancestors = ancestor_sets(table, degrees)
    best, child, other, reverse = least, -1, -1, False
    for node in range(len(degrees)):
        parents = table[node, : degrees[node]]
        for parent in parents:
            if gains[node, parent] > best:
                best, child, other, reverse = gains[node, parent], node, parent, False
            gain = gains[node, parent] + gains[parent, node]
            if gain > best and degrees[parent] < most and not detour(ancestors, parents, parent):
                best, child, other, reverse = gain, node, parent, True
        if ceilings[node] > best and degrees[node] < most:
            for v in range(len(degrees)):
                if gains[node, v] > best and not holds(ancestors, v, node):
                    best, child, other, reverse = gains[node, v], node, v, False
    if child >= 0:
        toggle_edge(table, degrees, other, child)
    if reverse:
        toggle_edge(table, degrees, child, other)
    return child, other, reverse


@kernel
def ancestor_sets(table: Ints, degrees: Ints) -> Array:
    """A bit set of each node's ancestors."""
    order = np.zeros(len(degrees), np.int64)
    sort_topologically(table, degrees, order)
    sets = np.zeros((len(degrees), (len(degrees) + 63) >> 6), np.int64)
    for node in order:
        for i in range(degrees[node]):
            parent = table[node, i]
            sets[node, parent >> 6] |= 1 << (parent & 63)
            for w in range(sets.shape[1]):
                sets[node, w] |= sets[parent, w]
    return sets


@kernel
def holds(sets: Array, owner: int, member: int) -> bool:
    """Whether the bit set of ``owner`` holds ``member``."""
    return bool((sets[owner, member >> 6] >> (member & 63)) & 1)


@kernel
def detour(ancestors: Array, parents: Ints, parent: int) -> bool:
    """Whether ``parent`` leads to another of ``parents``, so that its edge cannot be reversed."""
    found = False
    for sibling in parents:
        found |= holds(ancestors, sibling, parent)
    return found


@kernel
def toggle_edge(table: Ints, degrees: Ints, parent: int, child: int) -> None:
    """Remove the edge if it is there, and otherwise add it."""
    for i in range(degrees[child]):
        if table[child, i] == parent:
            degrees[child] -= 1
            table[child, i] = table[child, degrees[child]]
            return
    table[child, degrees[child]] = parent
    degrees[child] += 1
