"""Iterated 3-opt over neighbour lists (Lin 1965; Martin, Otto and Felten 1991).

A tour is a (2, n) array: the nodes in order, and each node's place. Every move is made of
reversals, which a journal records so that a kick that did not pay can be taken back.
"""

import numpy as np

from fenbu.arrays import Array, Ints
from fenbu.kernels import kernel
from fenbu.models.streams import below
from fenbu.problems.tsp.distances import DOUBLED, Roads, distance

# A kick exchanges two stretches of at most this many nodes, so that it is repaired locally.
_STRETCH = 50

# Reversals that the journal holds. A descent after a kick stops when they are used up.
_JOURNAL = 4096

# A walk that has used up a node's neighbours goes on to the nearest of about this many others.
_SCANNED = 10_000


@kernel
def greedy_walk(roads: Roads, first: int) -> Ints:
    """The tour that goes from ``first`` to the nearest unvisited node each time."""
    metric, table, starts, near, _, _ = roads
    size = len(starts) - 1
    tour = np.empty((2, size), np.int64)
    for node in range(size):
        tour[0, node] = tour[1, node] = node
    here = first
    for k in range(size):
        other, place = tour[0, k], tour[1, here]
        tour[0, k], tour[0, place], tour[1, here], tour[1, other] = here, other, k, place
        best, shortest = -1, np.inf
        for slot in range(starts[here + 1] - 1, starts[here] - 1, -1):
            best = near[slot] if tour[1, near[slot]] > k else best
        if metric == DOUBLED and k % 2 == 0:
            best = here ^ 1
        elif best < 0:
            for place in range(k + 1, size, 1 + (size - k) // _SCANNED):
                length = distance(metric, table, here, tour[0, place])
                if length < shortest:
                    best, shortest = tour[0, place], length
        here = best
    return tour


@kernel
def optimise(
    roads: Roads, tour: Ints, active: Ints, waiting: int, kicks: int, stream: Array
) -> int:
    """Descend from the first ``waiting`` nodes of ``active``, then try ``kicks`` double bridges.

    A long first descent returns early, with the number of nodes that still wait.
    """
    size = tour.shape[1]
    journal = np.zeros((_JOURNAL + 4, 2), np.int64)  # Row 0 holds the count.
    listed = np.zeros(size, np.bool_)
    for k in range(waiting):
        listed[active[k]] = True
    for kick in range(kicks + 1 if size >= 8 else 1):
        gain, journal[0, 0] = 0.0, 0
        if kick:
            gain, touched = _kick(roads, tour, journal, stream)
            waiting = _activate(touched, active, listed, waiting)
        while waiting and journal[0, 0] < _JOURNAL:
            waiting -= 1
            listed[active[waiting]] = False
            saved, touched = _move(roads, tour, journal, active[waiting])
            if saved > 0:
                gain += saved
                waiting = _activate(touched, active, listed, waiting)
        if kick and gain < 0:
            for entry in range(journal[0, 0], 0, -1):
                _reverse(tour, journal[entry, 0], journal[entry, 1])
        if waiting:
            break
    return waiting


Six = tuple[int, int, int, int, int, int]


@kernel
def _activate(nodes: Six, active: Ints, listed: Array, waiting: int) -> int:
    for node in nodes:
        if not listed[node]:
            active[waiting], listed[node] = node, True
            waiting += 1
    return waiting


@kernel
def _move(roads: Roads, tour: Ints, journal: Ints, t1: int) -> tuple[float, Six]:
    """Make the first move that gains: out (t1, t2), in (t2, t3), out (t3, t4), and so on to t1."""
    metric, table, starts, near, lengths, tolerance = roads
    size = tour.shape[1]
    for way in (1, -1):
        t2 = _step(tour, t1, way)
        g0 = distance(metric, table, t1, t2)
        for first in range(starts[t2], starts[t2 + 1]):
            t3, g1 = near[first], g0 - lengths[first]
            if g1 <= tolerance:
                break
            # Places are counted from t2, in the direction that leads away from t1.
            p3 = _wrap((tour[1, t3] - tour[1, t2]) * way, size)
            if p3 == 1 or t3 == t1:
                continue
            for side in (-1, 1):
                t4 = _step(tour, t3, side * way)
                g2 = g1 + distance(metric, table, t3, t4)
                gain = g2 - distance(metric, table, t4, t1) if side < 0 else 0.0
                if gain > tolerance:
                    _exchange(tour, journal, t1, t2, t4, t3)
                    return gain, (t1, t2, t3, t4, t1, t1)
                for second in range(starts[t4], starts[t4 + 1]):
                    t5, g3 = near[second], g2 - lengths[second]
                    if g3 <= tolerance:
                        break
                    p5 = _wrap((tour[1, t5] - tour[1, t2]) * way, size)
                    if t5 == t3 or (p5 > p3 if side > 0 else t5 == t1 or p5 == p3 - 2):
                        continue
                    for turn in (1, -1):
                        if (side < 0 and (turn > 0) != (p5 < p3)) or (turn < 0 and t5 == t2):
                            continue
                        t6 = _step(tour, t5, turn * way)
                        gain = (
                            g3 + distance(metric, table, t5, t6) - distance(metric, table, t6, t1)
                        )
                        if gain > tolerance:
                            _reconnect(tour, journal, (t1, t2, t3, t4, t5, t6), side, turn)
                            return gain, (t1, t2, t3, t4, t5, t6)
    return 0.0, (t1, t1, t1, t1, t1, t1)


@kernel
def _kick(roads: Roads, tour: Ints, journal: Ints, stream: Array) -> tuple[float, Six]:
    """Exchange two stretches that follow each other."""
    metric, table, size = roads.metric, roads.table, tour.shape[1]
    unit = 2 if metric == DOUBLED else 1
    longest = min(_STRETCH, (size // unit - 1) // 2)
    t1 = below(stream, size)
    way = -1 if metric == DOUBLED and _step(tour, t1, 1) == t1 ^ 1 else 1
    t5 = _step(tour, t1, way * unit * (1 + below(stream, longest)))
    t3 = _step(tour, t5, way * unit * (1 + below(stream, longest)))
    nodes = t1, _step(tour, t1, way), t3, _step(tour, t3, way), t5, _step(tour, t5, way)
    gain = 0.0
    for k in (0, 2, 4):
        gain += distance(metric, table, nodes[k], nodes[k + 1])
        gain -= distance(metric, table, nodes[k + 1], nodes[(k + 2) % 6])
    _reconnect(tour, journal, nodes, np.int64(1), np.int64(1))
    return gain, nodes


@kernel
def _reconnect(
    tour: Ints, journal: Ints, nodes: Six, side: int | np.int64, turn: int | np.int64
) -> None:
    """Make the 3-opt move in which t4 is on this ``side`` of t3, and t6 on that ``turn`` of t5."""
    t1, t2, t3, t4, t5, t6 = nodes
    if side < 0:
        _exchange(tour, journal, t1, t2, t4, t3)
        _exchange(tour, journal, t1, t4, t6, t5)
    elif turn < 0:
        _exchange(tour, journal, t1, t2, t6, t5)
        _exchange(tour, journal, t2, t5, t3, t4)
    else:
        _exchange(tour, journal, t1, t2, t3, t4)
        _exchange(tour, journal, t1, t3, t6, t5)
        _exchange(tour, journal, t3, t5, t2, t4)


@kernel
def _exchange(tour: Ints, journal: Ints, a: int, b: int, c: int, d: int) -> None:
    """Replace the edges (a, b) and (c, d), which point the same way, by (a, c) and (b, d)."""
    size = tour.shape[1]
    if tour[0, _wrap(tour[1, a] + 1 - size, size)] != b:
        a, b, c, d = d, c, b, a
    first, count = tour[1, b], _wrap(tour[1, c] - tour[1, b], size) + 1
    if 2 * count > size:
        first, count = tour[1, d], size - count
    journal[0, 0] += 1
    journal[journal[0, 0], 0], journal[journal[0, 0], 1] = first, count
    _reverse(tour, first, count)


@kernel
def _reverse(tour: Ints, i: int, count: int) -> None:
    size = tour.shape[1]
    j = (i + count - 1) % size
    for _ in range(count // 2):
        a, b = tour[0, i], tour[0, j]
        tour[0, i], tour[0, j], tour[1, b], tour[1, a] = b, a, i, j
        i, j = (i + 1 if i + 1 < size else 0), (j - 1 if j else size - 1)


@kernel
def _step(tour: Ints, node: int, steps: int) -> int:
    size = tour.shape[1]
    place = tour[1, node] + steps
    return tour[0, place - size if place >= size else _wrap(place, size)]


@kernel
def _wrap(place: int, size: int) -> int:
    return place + size if place < 0 else place
