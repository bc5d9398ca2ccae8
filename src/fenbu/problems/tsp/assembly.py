"""Sampling tours from a population's edge histogram, with a member as the template.

A random walk takes out a rare edge of the template, puts in a frequent edge of the histogram, and
so on in turn until it closes a cycle. Exchanging that cycle's edges leaves every node with two,
and cheap 2-opt moves join any subtours. This is the edge assembly of Nagata and Kobayashi (2013),
with the histogram in the place of the second parent, and their rule for which sample to keep: the
one that gains most length for the entropy that the histogram loses.

``links[node, 2 * member + side]`` lists each node's two neighbours in every member. A row is thus
the node's histogram, and a uniform draw from it is a draw in proportion to the counts.
"""

import math

import numpy as np

from fenbu.arrays import Array, Ints
from fenbu.kernels import kernel
from fenbu.models.streams import below
from fenbu.problems.tsp.distances import Roads, distance


@kernel
def vary(roads: Roads, links: Array, member: int, walks: int, stream: Array) -> float:
    """Replace ``member`` by the best of its samples, if one is shorter. Returns the gain."""
    size, slot = len(links), 2 * member
    own, chosen = np.empty((size, 2), np.int64), np.empty((size, 2), np.int64)
    shares, movable, count = np.empty((size, 2), np.int64), np.empty(size, np.int64), 0
    for node in range(size):
        for side in range(2):
            own[node, side] = chosen[node, side] = links[node, slot + side]
            shares[node, side] = _count(links, node, own[node, side])
        movable[count] = node
        count += shares[node, 0] + shares[node, 1] < links.shape[1]
    walk, places = np.zeros(2 * size + 2, np.int64), np.zeros((size, 2), np.int64)
    labels, sample = np.empty((2, size), np.int64), np.empty((size, 2), np.int64)
    best_score = best_gain = 0.0
    for _ in range(walks if count else 0):
        walk[0] = movable[below(stream, count)]
        first, last = _cycle(links, own, shares, walk, places, stream)
        gain = 0.0
        for k in range(first, last):
            length = distance(roads.metric, roads.table, walk[k], walk[k + 1])
            gain += -length if k % 2 else length
        if gain <= roads.tolerance or not _exchanged(own, walk, first, last, sample):
            continue
        gain = _join(roads, sample, labels, gain)
        if gain > roads.tolerance:
            score = gain / max(_entropy_loss(links, own, sample), 1e-9)
            if score > best_score:
                best_score, best_gain, chosen, sample = score, gain, sample, chosen
    for node in range(size):
        links[node, slot], links[node, slot + 1] = chosen[node, 0], chosen[node, 1]
    return best_gain


@kernel
def _count(links: Array, a: int, b: int) -> int:
    """The number of members that have the edge (a, b)."""
    count = 0
    for slot in range(links.shape[1]):
        count += links[a, slot] == np.int32(b)
    return count


@kernel
def _cycle(
    links: Array, own: Ints, shares: Ints, walk: Ints, places: Ints, stream: Array
) -> tuple[int, int]:
    """Walk on from ``walk[0]`` until ``walk[first : last + 1]`` is closed. Even steps go out.

    A node that lacks an edge in some member has another one there, so the walk never gets stuck.
    """
    members, k = links.shape[1] // 2, 0
    while True:
        here, parity = walk[k], k % 2
        if (
            places[here, parity] < k
            and walk[places[here, parity]] == here
            and places[here, parity] % 2 == parity
        ):
            return places[here, parity], k
        places[here, parity] = k
        if parity:
            onward = own[here, 0]
            while onward == own[here, 0] or onward == own[here, 1]:
                onward = links[here, below(stream, 2 * members)]
        else:
            lacking = members - shares[here, 0]
            onward = own[here, int(below(stream, lacking + members - shares[here, 1]) >= lacking)]
        k += 1
        walk[k] = onward


@kernel
def _exchanged(own: Ints, walk: Ints, first: int, last: int, sample: Ints) -> bool:
    """Make ``sample`` from ``own`` and the cycle. False if the cycle uses an edge twice."""
    for node in range(len(own)):
        sample[node, 0], sample[node, 1] = own[node, 0], own[node, 1]
    for k in range(first + 1, last + 1):
        node, before, after = walk[k], walk[k - 1], walk[k + 1 if k < last else first + 1]
        old, new = (before, after) if k % 2 else (after, before)
        side = int(sample[node, 1] == old)
        if sample[node, side] != old or sample[node, 1 - side] == new:
            return False
        sample[node, side] = new
    return True


@kernel
def _join(roads: Roads, sample: Ints, labels: Ints, gain: float) -> float:
    """Join the smallest subtour to another until one is left. Returns what is left of ``gain``."""
    metric, table, starts, near, lengths, _ = roads
    size = len(sample)
    while gain > 0:
        # Row 0 gives each node's subtour, and row 1 lists the nodes, subtour by subtour.
        for node in range(size):
            labels[0, node] = -1
        count, smallest, fewest = 0, 0, size
        for node in range(size):
            before, here, start = sample[node, 0], node, count
            while labels[0, here] < 0:
                labels[0, here], labels[1, count], count = start, here, count + 1
                before, here = here, sample[here, 0] + sample[here, 1] - before
            if 0 < count - start < fewest:
                smallest, fewest = start, count - start
        if fewest == size:
            return gain
        cheapest, move = np.inf, (0, 0, 0, 0)
        for k in range(smallest, smallest + fewest):
            a = labels[1, k]
            for slot in range(starts[a], starts[a + 1]):
                c = near[slot]
                for sides in range(4 if labels[0, c] != smallest else 0):
                    b, d = sample[a, sides & 1], sample[c, sides >> 1]
                    cost = lengths[slot] + distance(metric, table, b, d)
                    cost -= distance(metric, table, a, b) + distance(metric, table, c, d)
                    if cost < cheapest:
                        cheapest, move = cost, (a, b, c, d)
        gain -= cheapest
        for k in range(4):
            sample[move[k], int(sample[move[k], 1] == move[k ^ 1])] = move[k ^ 2]
    return 0.0


@kernel
def _entropy_loss(links: Array, own: Ints, sample: Ints) -> float:
    """The entropy that the histogram loses if ``sample`` replaces ``own``, up to a factor."""
    loss = 0.0
    for node in range(len(own)):
        if sample[node, 0] != own[node, 0] or sample[node, 1] != own[node, 1]:
            for side in range(2):
                old, new = (
                    _count(links, node, own[node, side]),
                    _count(links, node, sample[node, side]),
                )
                if own[node, side] != sample[node, 0] and own[node, side] != sample[node, 1]:
                    loss -= _increment(old - 1)
                if sample[node, side] != own[node, 0] and sample[node, side] != own[node, 1]:
                    loss += _increment(new)
    return loss


@kernel
def _increment(count: int) -> float:
    """How much k log k grows from ``count`` to the next."""
    return (count + 1) * math.log(count + 1) - count * math.log(max(count, 1))


@kernel
def listed(links: Array, member: int) -> Ints:
    """The nodes of ``member`` in order."""
    order = np.empty(len(links), np.int64)
    before, here = links[0, 2 * member], 0
    for k in range(len(links)):
        order[k] = here
        before, here = here, links[here, 2 * member] + links[here, 2 * member + 1] - before
    return order
