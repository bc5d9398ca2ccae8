"""Tabu search for the job shop, in the N7 neighbourhood (Zhang, Li, Guan and Rao 2007).

A move takes an operation of a critical block to the block's end, or an end into the block. Its
makespan is estimated from heads and tails (Balas and Vazacopoulos 1998), and it is tabu if it would
restore the order of a pair that a recent move reversed.

``links`` has a row for each direction of the graph, and ``reach`` holds the longest path up to and
including each operation from the start, and from the end. The last index stands for no operation.
Indices are unsigned, which spares each look-up a test for a negative one.
"""

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.streams import below, uniform

# Rows of ``links``. Adding a direction, 0 for back and 1 for on, gives the neighbour that way.
_JOB, _MACHINE = 0, 2

# Operations that a move may jump over.
_FURTHEST = 30

# Steps for which a pair stays tabu, at least. Since one pair bars a move, few are enough.
_TENURE = 3

# The pairs of a large shop share this many entries of the tabu list.
_SLOTS = 2**17


@kernel
def tabu_search(
    machine: Ints, time: Floats, length: int, best: Ints, steps: int, stream: Array
) -> bool:
    """Improve ``best``, an order of the operations that respects the jobs. True if it gained."""
    size = len(best)
    links, order = np.full((4, size + 1), size, np.uint32), np.empty(size, np.uint32)
    places, latest = np.zeros(size + 1, np.uint32), np.full(size, size, np.uint32)
    for k in range(size):
        a = order[k] = best[k]
        places[a], before = k, latest[machine[a]]
        links[_MACHINE, a], links[_MACHINE + 1, before], latest[machine[a]] = before, a, a
        links[_JOB, a] = a - 1 if a % length else size
        links[_JOB + 1, a] = a + 1 if (a + 1) % length else size
    reach, path = np.zeros((2, size + 1)), np.empty(size, np.uint32)
    marks, heads = np.zeros(size + 1, np.bool_), np.empty(_FURTHEST + 1)
    tabu = np.zeros(_SLOTS, np.int32)
    low, high, record, gained = 0, size - 1, np.inf, False
    for step in range(1, steps + 2):
        _measure(links, time, order, reach, low, high)
        count = _critical_path(links, time, length, reach, path, stream)
        makespan = reach[1, path[0]]
        if makespan < record * (1 - 1e-12):
            record, gained = makespan, step > 1
            for k in range(size):
                best[k] = order[k]
        i, j = _choose(links, time, reach, path, count, tabu, step, record, heads, stream)
        if i == j:
            break
        way, moved, target = int(i < j), path[i], path[j]
        until = step + _TENURE + below(stream, _TENURE + 2)
        for k in range(min(i + 1, j), max(i, j + 1)):
            tabu[_pair(moved, path[k], way, size)] = until
        low, high = min(places[moved], places[target]), max(places[moved], places[target])
        _move(links, order, places, marks, path, moved, target, way)
    return gained


@kernel
def _pair(a: int, b: int, way: int, size: int) -> int:
    """The slot for ``a`` before ``b`` if ``way`` is 1, and for ``b`` before ``a`` if not."""
    return (a * size + b if way else b * size + a) & (_SLOTS - 1)


@kernel
def _measure(links: Array, time: Floats, order: Array, reach: Floats, low: int, high: int) -> None:
    """Bring ``reach`` up to date, after a change between two places of ``order``."""
    for k in range(low, len(order)):
        a = order[np.uint64(k)]
        reach[0, a] = max(reach[0, links[_JOB, a]], reach[0, links[_MACHINE, a]]) + time[a]
    for k in range(high, -1, -1):
        a = order[np.uint64(k)]
        reach[1, a] = max(reach[1, links[_JOB + 1, a]], reach[1, links[_MACHINE + 1, a]]) + time[a]


@kernel
def _critical_path(
    links: Array, time: Floats, length: int, reach: Floats, path: Array, stream: Array
) -> int:
    """Put a random longest path into ``path``, and return its number of operations."""
    size, here, ties = len(time), 0, 0
    for first in range(0, size, length):
        if reach[1, first] >= reach[1, here]:
            ties = ties + 1 if reach[1, first] == reach[1, here] else 1
            here = first if below(stream, ties) == 0 else here
    count = 0
    while here < size:
        path[count], count = here, count + 1
        a, b = links[_JOB + 1, here], links[_MACHINE + 1, here]
        tie = reach[1, a] == reach[1, b]
        here = a if (uniform(stream) < 0.5 if tie else reach[1, a] > reach[1, b]) else b
    return count


@kernel
def _choose(
    links: Array,
    time: Floats,
    reach: Floats,
    path: Array,
    count: int,
    tabu: Array,
    step: int,
    record: float,
    heads: Floats,
    stream: Array,
) -> tuple[int, int]:
    """The best move allowed, or else a random one: ``path[i]`` jumps over ``path[j]``."""
    size, first = len(time), 0
    chosen, lowest, ties, barred = (0, 0), np.inf, 0, 0
    for last in range(count):
        if last + 1 < count and links[_MACHINE + 1, path[last]] == path[last + 1]:
            continue
        # Only a change at an end of the block that is not an end of the path can shorten it.
        for option in range(4 * (last - first)):
            inner, at_start = first + (option >> 2), option & 2
            i, j = (first, inner + 1) if at_start else (inner, last)
            if (first == 0 if at_start else last == count - 1) or j - i > _FURTHEST:
                continue
            if (at_start and j == last and last < count - 1) or (option & 1 and j - i == 1):
                continue
            way = 1 - (option & 1)
            i, j = (i, j) if way else (j, i)
            # No cycle forms if no path leads from the job's next operation to the target.
            beside, target = links[_JOB + way, path[i]], path[j]
            if beside == target or (
                beside < size
                and reach[way, beside] - time[beside] >= reach[way, target] * (1 - 1e-12)
                and reach[1 - way, target] - time[target] >= reach[1 - way, beside] * (1 - 1e-12)
            ):
                continue
            estimate = _estimate(links, time, reach, path, i, j, heads)
            if estimate > lowest:
                continue
            forbidden = False
            for k in range(min(i + 1, j), max(i, j + 1)):
                forbidden |= tabu[_pair(path[k], path[i], way, size)] >= step
            if forbidden and estimate >= record:
                barred += 1
                chosen = (i, j) if not ties and below(stream, barred) == 0 else chosen
            else:
                ties, lowest = ties + 1 if estimate == lowest else 1, estimate
                chosen = (i, j) if below(stream, ties) == 0 else chosen
        first = last + 1
    return chosen


@kernel
def _estimate(
    links: Array, time: Floats, reach: Floats, path: Array, i: int, j: int, heads: Floats
) -> float:
    """The longest path through the operations that a move reorders. A move back mirrors one on."""
    on, back, stride, jumped = int(i < j), int(i > j), 1 if i < j else -1, abs(j - i)
    head = reach[back, links[_MACHINE + back, path[i]]]
    for k in range(jumped + 1):
        a = path[np.uint64(i + stride * (k + 1) if k < jumped else i)]
        heads[k] = max(head, reach[back, links[_JOB + back, a]])
        head = heads[k] + time[a]
    tail, longest = reach[on, links[_MACHINE + on, path[j]]], 0.0
    for k in range(jumped, -1, -1):
        a = path[np.uint64(i + stride * (k + 1) if k < jumped else i)]
        tail = max(tail, reach[on, links[_JOB + on, a]]) + time[a]
        longest = max(longest, heads[k] + tail)
    return longest


@kernel
def _move(
    links: Array,
    order: Array,
    places: Array,
    marks: Array,
    held: Array,
    moved: int,
    target: int,
    way: int,
) -> None:
    """Put ``moved`` past ``target`` on their machine. What depends on it follows in ``order``."""
    on, back, stride = _MACHINE + way, _MACHINE + 1 - way, 2 * way - 1
    links[on, links[back, moved]], links[back, links[on, moved]] = (
        links[on, moved],
        links[back, moved],
    )
    links[on, moved], links[back, moved] = links[on, target], target
    links[back, links[on, target]] = moved
    links[on, target] = moved
    free, count = np.int64(places[moved]), 0
    for k in range(free, places[target] + stride, stride):
        a = order[k]
        if a == moved or marks[links[_JOB + 1 - way, a]] or marks[links[back, a]]:
            marks[a], held[count], count = True, a, count + 1
        else:
            order[free], places[a], free = a, free, free + stride
    for k in range(count):
        a = held[k]
        marks[a], order[free], places[a], free = False, a, free, free + stride
