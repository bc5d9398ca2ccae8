"""Iterated local search over orders of the nodes.

Given an order, each node picks its parents from those before it, so no cycle can arise. The local
search moves one node to its best place, as in FLOP (Wienöbst, Henckel and Weichwald 2025). A kick
then reverses a few adjoining edges, and the search goes on from the result if that is no worse.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fenbu.arrays import Array, Bools, Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.greedy import LEAST_GAIN, holds
from fenbu.bayesnet.search.edges import tabu
from fenbu.bayesnet.search.families import Families, settle
from fenbu.bayesnet.search.task import Task
from fenbu.kernels import kernel

# The search ends after this many kicks for each node in all, or without a gain.
_KICKS, _PATIENCE = 16, 6

# Or once it has counted this many cells of data, or scored this many families, at effort 1.
_CELLS, _FAMILIES = 1e11, 200_000

# The most edges that a kick reverses. More leave deeper traps, but take longer to repair.
_REVERSALS = 6

# Ties may each lose a little to rounding, so only a larger gain wakes other nodes.
_REAL_GAIN = 1e3 * LEAST_GAIN


def order_search(task: Task) -> Graph:
    """Improve on what tabu search finds, until kicks stop paying."""
    rng, size, families = task.rng, task.size, Families(task)
    graph, tied = tabu(task), task.knowledge.tied
    order, places, waiting = graph.order.copy(), np.empty(size), np.ones(size, bool)
    chosen = np.array([families.number(i, frozenset(graph.parents(i))) for i in range(size)])
    kept, level = (order.copy(), chosen.copy()), families.scores[chosen].sum()

    scale, gained = task.effort * max(size, 20), 0
    most = size + task.effort * min(_FAMILIES, _CELLS / (task.rows * size))

    def spent() -> bool:
        return len(families) > most or task.progress.expired

    def finish(step: Callable[..., int], *arguments: Any) -> bool:
        while (link := step(*arguments, *families.arrays)) < 0 and not spent():
            families.follow(~link)
            task.progress(f"order search, {kick:,} kicks, score {level:,.1f}")
        return link >= 0

    for kick in range(int(_KICKS * scale) + 1):
        places[order] = np.arange(size)
        if not finish(_settle_all, places, chosen, waiting):
            break
        turns, draws = rng.permutation(size), rng.random(size)
        finish(_descend, order, places, chosen, waiting, tied, turns, draws)
        score = families.scores[chosen].sum()
        gained = kick if score > level + LEAST_GAIN else gained
        if score > level - LEAST_GAIN:
            kept, level = (order.copy(), chosen.copy()), score
        if kick - gained > _PATIENCE * scale or spent():
            break
        order[:], chosen[:] = kept
        draws = rng.random(1 + rng.integers(1, _REVERSALS + 1))
        _kick(order, chosen, tied, families.spans, families.links, draws)
    return Graph.of([sorted(families.members[family][1]) for family in kept[1]])


@kernel
def _kick(order: Ints, chosen: Ints, tied: Bools, spans: Ints, links: Array, draws: Floats) -> None:
    """Grow a region from a random node, reversing each edge by which it grows."""
    inside = np.zeros(len(order), np.int64)
    inside[int(draws[0] * len(order))] = 1
    for draw in draws[1:]:
        parent, child, count = order[0], order[0], 0
        for node in range(len(order)):
            for link in range(spans[chosen[node], 0], spans[chosen[node], 1]):
                count += inside[node] != inside[links[link, 0]]
        left = int(draw * count)
        for node in range(len(order)):
            for link in range(spans[chosen[node], 0], spans[chosen[node], 1]):
                if inside[node] != inside[links[link, 0]]:
                    if left == 0:
                        parent, child = links[link, 0], node
                    left -= 1
        if count:
            inside[parent] = inside[child] = 1
            _tuck(parent, child, order, chosen, tied, spans, links)


@kernel
def _tuck(
    parent: int, child: int, order: Ints, chosen: Ints, tied: Bools, spans: Ints, links: Array
) -> None:
    """Move ``child``, with its ancestors, to before ``parent`` (Lam, Andrews and Ramsey 2022)."""
    moving, rest = np.zeros(len(order), np.int64), np.zeros(len(order), np.int64)
    moving[child], first, count = 1, len(order) - 1, 0
    while order[first] != parent:
        node = order[first]
        moving[node] = moving[node] or -1  # Once passed, it cannot be drawn in by a stale edge.
        if moving[node] > 0:
            if tied[parent, node]:
                return
            for link in range(spans[chosen[node], 0], spans[chosen[node], 1]):
                moving[links[link, 0]] |= 1
        first -= 1
    for place in range(first, len(order)):
        node = order[place]
        if moving[node] > 0 and node != parent:
            order[place - count] = node
        else:
            rest[count] = node
            count += 1
    for k in range(count):
        order[len(order) - count + k] = rest[k]


@kernel
def _settle_all(
    places: Floats,
    chosen: Ints,
    waiting: Bools,
    scores: Floats,
    spans: Ints,
    marks: Ints,
    links: Array,
) -> int:
    for node in range(len(chosen)):
        family = settle(chosen[node], places, places[node], spans, links)
        if family < 0:
            return family
        _adopt(node, family, chosen, waiting, spans, links)
    return 0


@kernel
def _adopt(node: int, family: int, chosen: Ints, waiting: Bools, spans: Ints, links: Array) -> None:
    """Give ``node`` its new parents. It, and they and the old ones, may now have better places."""
    if family != chosen[node]:
        for either in (family, chosen[node]):
            for link in range(spans[either, 0], spans[either, 1]):
                waiting[links[link, 0]] = True
        chosen[node], waiting[node] = family, True


@kernel
def _descend(
    order: Ints,
    places: Floats,
    chosen: Ints,
    waiting: Bools,
    tied: Bools,
    turns: Ints,
    draws: Floats,
    scores: Floats,
    spans: Ints,
    marks: Ints,
    links: Array,
) -> int:
    """Move each waiting node to its best place, until none waits. ``draws`` break ties."""
    size, busy = len(order), True
    passed = np.zeros(size, np.int64)  # By place: the family of the node there, once passed.
    while busy:
        busy = False
        for node in turns:
            if not waiting[node]:
                continue
            home, wish = int(places[node]), draws[node] * size
            best, goal, own = 0.0, home, chosen[node]
            for direction in (-1, 1):
                family, others, place = chosen[node], 0.0, home + direction
                while 0 <= place < size and not tied[node, order[place]]:
                    other = order[place]
                    theirs = chosen[other]
                    places[node] = place + direction / 2
                    if holds(marks, theirs, node):
                        theirs = settle(theirs, places, places[other], spans, links)
                    if holds(marks, family, other):
                        family = settle(family, places, places[node], spans, links)
                    places[node] = home
                    if min(theirs, family) < 0:
                        return min(theirs, family)
                    passed[place] = theirs
                    others += scores[theirs] - scores[chosen[other]]
                    gain = others + scores[family] - scores[chosen[node]]
                    nearer = abs(place - wish) < abs(goal - wish)
                    if gain > best + (-LEAST_GAIN if nearer else LEAST_GAIN):
                        best, goal, own = max(gain, best), place, family
                    place += direction
            direction = 1 if goal > home else -1
            for place in range(home, goal, direction):
                other = order[place + direction]
                order[place], places[other] = other, place
                if best > _REAL_GAIN:
                    _adopt(other, passed[place + direction], chosen, waiting, spans, links)
                chosen[other] = passed[place + direction]
            if best > _REAL_GAIN:
                _adopt(node, own, chosen, waiting, spans, links)
                busy = True
            order[goal], places[node], chosen[node], waiting[node] = node, goal, own, False
    return 0
