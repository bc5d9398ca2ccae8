"""Greedy search over structures: add, remove or reverse the edge that gains the most."""

import numpy as np

from fenbu import checks, limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.bayesnet.graph import Graph, sort_topologically
from fenbu.bayesnet.scores import Score, toggled
from fenbu.kernels import kernel

# Gains below this are rounding error, on which equivalent graphs would be swapped for ever.
_LEAST_GAIN = 1e-7

# No table over more parents than this can be stored, so it serves as "no limit".
_MOST_PARENTS = 32


def greedy(
    score: Score, size: int, max_parents: int | None = None, start: Graph | None = None
) -> Graph:
    """Climb from ``start``, or the empty graph on ``size`` nodes, until no move gains."""
    limits.require(size, limits.PAIRWISE_VARIABLES, "nodes", "Use fewer variables.")
    most = _MOST_PARENTS if max_parents is None else checks.whole("max_parents", max_parents, 0)
    most = min(most, size - 1)
    width = max(most + 1, 0 if start is None else start.table.shape[1])
    table, degrees = np.zeros((size, width), np.int64), np.zeros(size, np.int64)
    if start is not None:
        table[:, : start.table.shape[1]], degrees[:] = start.table, start.degrees
    # gains[child, v] is for v joining or leaving the child's parents; ceilings bound each row.
    gains, ceilings = np.empty((size, size)), np.empty(size)
    changed: tuple[int, ...] = tuple(range(size))
    while True:
        for child in changed:
            scores = toggled(score, child, table[child, : degrees[child]], size)
            _set_gains(scores, child, gains, ceilings)
        child, parent = _make_best_move(gains, ceilings, table, degrees, most)
        if child < 0:
            return Graph(np.ascontiguousarray(table[:, : degrees.max(initial=1)]), degrees)
        changed = (child,) if parent < 0 else (child, parent)


@kernel
def _set_gains(scores: Floats, child: int, gains: Floats, ceilings: Floats) -> None:
    ceilings[child] = 0.0
    for v in range(len(scores)):
        gains[child, v] = scores[v] - scores[child]
        ceilings[child] = max(ceilings[child], gains[child, v])


@kernel
def _make_best_move(
    gains: Floats, ceilings: Floats, table: Ints, degrees: Ints, most: int
) -> tuple[int, int]:
    """Returns the nodes whose parents changed, with -1 in place of none."""
    ancestors = _ancestors(table, degrees)
    best, child, other, reverse = _LEAST_GAIN, -1, -1, False
    for node in range(len(degrees)):
        parents = table[node, : degrees[node]]
        for parent in parents:
            if gains[node, parent] > best:
                best, child, other, reverse = gains[node, parent], node, parent, False
            gain = gains[node, parent] + gains[parent, node]
            if gain > best and degrees[parent] < most:
                detour = False
                for sibling in parents:
                    detour |= _holds(ancestors, sibling, parent)
                if not detour:
                    best, child, other, reverse = gain, node, parent, True
        if ceilings[node] > best and degrees[node] < most:
            for v in range(len(degrees)):
                if gains[node, v] > best and not _holds(ancestors, v, node):
                    best, child, other, reverse = gains[node, v], node, v, False
    if child >= 0:
        _toggle_edge(table, degrees, other, child)
    if reverse:
        _toggle_edge(table, degrees, child, other)
    return child, other if reverse else -1


@kernel
def _ancestors(table: Ints, degrees: Ints) -> Array:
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
def _holds(sets: Array, owner: int, member: int) -> bool:
    return bool((sets[owner, member >> 6] >> (member & 63)) & 1)


@kernel
def _toggle_edge(table: Ints, degrees: Ints, parent: int, child: int) -> None:
    for i in range(degrees[child]):
        if table[child, i] == parent:
            degrees[child] -= 1
            table[child, i] = table[child, degrees[child]]
            return
    table[child, degrees[child]] = parent
    degrees[child] += 1
