"""Choosing an order in which to eliminate variables, so that the tables on the way stay small."""

import math

import numpy as np

from fenbu.arrays import Floats, Ints
from fenbu.kernels import kernel

# No table this large will be made, so its variable is not worth a count of missing edges.
_HOPELESS = 1e12


@kernel
def triangulate(
    members: Ints, bounds: Ints, arities: Floats, noise: Floats, limit: float
) -> tuple[Ints, Ints, Ints, float]:
    """Eliminate next the variable that adds the least weight of edges, times its ``noise``.

    The graph joins the ``members`` of each ragged scope. Returns the order, which ends early when
    every table would pass ``limit``; for each variable the (start, count, room) in a pool of its
    neighbours when it went; that pool; and the entries in all the tables.
    """
    size = len(arities)
    lists, marks = np.zeros((size + 1, 3), np.int64), np.zeros(size, np.int64)
    pool = np.zeros(4 * len(members) + 16, np.int64)
    for k in range(len(bounds) - 1):
        pool = _join(members[bounds[k] : bounds[k + 1]], lists, pool, marks)
    # A tournament: entry size + v stands for v, and entry k is the cheaper of 2k and 2k + 1.
    costs, winners = np.zeros(size), np.zeros(2 * size, np.int64)
    order, stale = np.zeros(size, np.int64), np.zeros(size, np.int64)
    listed = np.zeros(size, np.int64)
    for v in range(size):
        stale[v] = winners[size + v] = v
    count, total = size, 0.0
    for step in range(size):
        for v in stale[:count]:
            costs[v] = _cost(v, lists, pool, marks, arities, limit) * noise[v]
            _replay(v, costs, winners)
        gone = order[step] = winners[1]
        if costs[gone] == np.inf:
            return order[:step], lists, pool, np.inf
        costs[gone], entries, count = np.inf, arities[gone], 0
        _replay(gone, costs, winners)
        near, before = pool[lists[gone, 0] : lists[gone, 0] + lists[gone, 1]], 0
        for v in near:
            entries *= arities[v]
            lists[v, 1] -= 1
            before += lists[v, 1]
            for k in range(lists[v, 0], lists[v, 0] + lists[v, 1]):
                if pool[k] == gone:
                    pool[k] = pool[lists[v, 0] + lists[v, 1]]
            stale[count], listed[v] = v, step + 1
            count += 1
        total += entries
        pool = _join(near, lists, pool, marks)
        for v in near:
            before -= lists[v, 1]
        for v in near[: len(near) if before else 0]:  # New edges also change their neighbours.
            for k in range(lists[v, 0], lists[v, 0] + lists[v, 1]):
                if listed[pool[k]] <= step:
                    stale[count], listed[pool[k]] = pool[k], step + 1
                    count += 1
    return order, lists, pool, total


@kernel
def _join(group: Ints, lists: Ints, pool: Ints, marks: Ints) -> Ints:
    """Make all of ``group`` neighbours. The last row of ``lists`` holds the pool's used length."""
    for v in group:
        start, count = lists[v, 0], lists[v, 1]
        if count + len(group) > lists[v, 2]:
            lists[v, 0], lists[v, 2] = lists[-1, 0], 2 * (count + len(group))
            lists[-1, 0] += lists[v, 2]
            if lists[-1, 0] > len(pool):
                old, pool = pool, np.zeros(2 * lists[-1, 0], np.int64)
                for k in range(len(old)):
                    pool[k] = old[k]
            for k in range(count):
                pool[lists[v, 0] + k] = pool[start + k]
        for u in group:
            marks[u] = u != v
        for k in range(count):
            marks[pool[start + k]] = 0
        for u in group:
            if marks[u]:
                pool[lists[v, 0] + lists[v, 1]], marks[u] = u, 0
                lists[v, 1] += 1
    return pool


@kernel
def _cost(v: int, lists: Ints, pool: Ints, marks: Ints, arities: Floats, limit: float) -> float:
    first, last = lists[v, 0], lists[v, 0] + lists[v, 1]
    entries, weight, missing = arities[v], 0.0, 0.0
    for k in range(first, last):
        entries *= arities[pool[k]]
        weight += arities[pool[k]]
    if entries > min(limit, _HOPELESS):
        return np.inf if entries > limit else _HOPELESS**2 * weight
    for k in range(first, last):
        marks[pool[k]] = 1
    for k in range(first, last if last > first + 1 else first):
        u = pool[k]
        apart = weight - arities[u]
        for j in range(lists[u, 0], lists[u, 0] + lists[u, 1]):
            apart -= marks[pool[j]] * arities[pool[j]]
        missing += apart * arities[u]
    for k in range(first, last):
        marks[pool[k]] = 0
    return missing + 1e-3 * math.log(entries)


@kernel
def _replay(v: int, costs: Floats, winners: Ints) -> None:
    k = (len(costs) + v) >> 1
    while k:
        a, b = winners[2 * k], winners[2 * k + 1]
        winners[k] = a if costs[a] <= costs[b] else b
        k >>= 1
