"""Local search for bin packing: empty three bins into a pool, and trade until it fits into two.

A trade swaps up to two items of the pool for up to two of a bin, and must lower the pool's price
(after Buljubašić and Vasquez 2016). An item's price starts as its size, and rises while it is stuck
in the pool, so awkward items get packed and the search leaves local optima.

A bin is a linked list: ``chain[size + b]`` is its first item, ``chain[item]`` the next, -1 the end.
"""

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.streams import below, uniform

# Items of a bin, or of the pool, that one trade chooses from; and the sets of at most two of them.
_OFFERED = 10
_OFFERS = 1 + _OFFERED * (_OFFERED + 1) // 2

# The pool holds at most this many bins' worth.
_FULLEST = 5

# The share of its surcharge that an item keeps each time that no trade is possible.
_KEPT = 0.9


@kernel
def first_fit(sizes: Ints, capacity: int, order: Ints) -> Ints:
    """Each item's bin, when each in ``order`` goes into the first that has room."""
    leaves = 1
    while leaves < len(order):
        leaves *= 2
    room, bins = np.full(2 * leaves, capacity), np.empty(len(order), np.int64)
    for item in order:
        node = 1
        while node < leaves:  # Each node of the tree holds the most room below it.
            node = 2 * node + (room[2 * node] < sizes[item])
        bins[item] = node - leaves
        room[node] -= sizes[item]
        while node > 1:
            node //= 2
            room[node] = max(room[2 * node], room[2 * node + 1])
    return bins


@kernel
def tighten(
    sizes: Ints,
    kinds: Ints,
    capacity: int,
    bins: Ints,
    fewest: int,
    visits: int,
    stream: Array,
    rise: float,
) -> None:
    """Try ``visits`` trades. ``bins`` becomes a packing with fewer bins, down to ``fewest``; or
    failing that, the state with the lightest pool, which is bin -1.

    When stuck, the prices in the pool go up by a random share of the size, at most ``rise``.
    Items of one size are of one of the ``kinds``, which count from 0, and have one price.
    """
    size, count, classes = len(sizes), 0, 0
    for item in range(size):
        count, classes = max(count, bins[item] + 1), max(classes, kinds[item] + 1)
    chain, loads, pool = np.full(size + count + 1, -1), np.zeros(count + 1, np.int64), count
    for item in range(size):
        chain[item], chain[size + bins[item]] = chain[size + bins[item]], item
        loads[bins[item]] += sizes[item]
    surcharges, picked = np.zeros(classes), np.empty(_OFFERED, np.int64)
    offers, prices = np.empty((2, _OFFERS, 3), np.int64), np.empty((2, _OFFERS))
    market = sizes, kinds, surcharges, chain, picked, stream
    b, idle, record = 0, 0, _FULLEST * capacity
    while visits > 0 and (chain[-1] >= 0 or count > max(fewest, 2)):
        if chain[-1] < 0:
            for _ in range(3):
                count = _dissolve(sizes, chain, loads, count)
            idle = 0
        if not idle:  # The pool has changed.
            if loads[pool] <= 2 * capacity and _split(sizes, capacity, chain, loads, count, picked):
                count += 2
            if loads[pool] < record or chain[-1] < 0:
                record, visits = loads[pool], visits - 1 - count // 16
                _label(chain, count, bins)
            if chain[-1] < 0:
                continue
            given = _offers(market, pool, offers[0], prices[0])
        if idle < count:
            b, idle, visits = b + 1 if b + 1 < count else 0, idle + 1, visits - 1
            taken = _offers(market, b, offers[1], prices[1])
            room, spare = capacity - loads[b], _FULLEST * capacity - loads[pool]
            gain, x, y = 1e-12 * capacity, 0, 0
            for i in range(1, given):
                for j in range(taken):
                    net = offers[0, i, 0] - offers[1, j, 0]
                    if (prices[0, i] - prices[1, j] > gain) & (net <= room) & (-net <= spare):
                        gain, x, y = prices[0, i] - prices[1, j], i, j
            for k in range(1, 3 if x else 0):
                _transfer(sizes, chain, loads, offers[0, x, k], pool, b)
                _transfer(sizes, chain, loads, offers[1, y, k], b, pool)
                idle = 0
        else:
            for kind in range(classes):
                surcharges[kind] *= _KEPT
            item, idle, visits = chain[size + pool], 0, visits - 1
            while item >= 0:
                surcharges[kinds[item]] += rise * uniform(stream) * sizes[item]
                item = chain[item]


@kernel
def _dissolve(sizes: Ints, chain: Ints, loads: Ints, count: int) -> int:
    """Empty the lightest of ``count`` bins into the pool. Returns how many are left."""
    size, last, lightest = len(sizes), count - 1, 0
    for b in range(count):
        lightest = b if loads[b] < loads[lightest] else lightest
    while chain[size + lightest] >= 0:
        _transfer(sizes, chain, loads, chain[size + lightest], lightest, len(loads) - 1)
    chain[size + lightest], loads[lightest] = chain[size + last], loads[last]
    chain[size + last], loads[last] = -1, 0
    return last


@kernel
def _split(sizes: Ints, capacity: int, chain: Ints, loads: Ints, count: int, picked: Ints) -> bool:
    """Share the pool between two new bins, if it can be done.

    Every way is tried for the first few items, once the others have gone to the lighter side.
    """
    pool, seen = len(loads) - 1, 0
    item = chain[len(sizes) + pool]
    left = right = 0
    while item >= 0:
        if seen < _OFFERED:
            picked[seen] = item
        elif left <= right:
            left += sizes[item]
        else:
            right += sizes[item]
        item, seen = chain[item], seen + 1
    sides = 0
    for step in range(1, 1 + (1 << min(seen, _OFFERED))):
        if loads[pool] - capacity <= left <= capacity:
            break
        if step >> min(seen, _OFFERED):
            return False
        k = 0
        while not step >> k & 1:  # A Gray code moves one item at a time.
            k += 1
        sides ^= 1 << k
        left += sizes[picked[k]] if sides >> k & 1 else -sizes[picked[k]]
    for _ in range(_OFFERED, seen):
        lighter = count + (loads[count] > loads[count + 1])
        _transfer(sizes, chain, loads, chain[picked[_OFFERED - 1]], pool, lighter)
    for k in range(min(seen, _OFFERED)):
        _transfer(sizes, chain, loads, picked[k], pool, count + 1 - (sides >> k & 1))
    return True


@kernel
def _label(chain: Ints, count: int, bins: Ints) -> None:
    for b in range(-1, count):
        item = chain[len(bins) + b if b >= 0 else -1]
        while item >= 0:
            bins[item], item = b, chain[item]


@kernel
def _offers(
    market: tuple[Ints, Ints, Floats, Ints, Ints, Array], b: int, offers: Ints, prices: Floats
) -> int:
    """List the sets of up to two of a sample of bin ``b``'s items: their size, then the items."""
    sizes, kinds, surcharges, chain, picked, stream = market
    item, seen = chain[len(sizes) + b], 0
    while item >= 0:
        slot = seen if seen < _OFFERED else below(stream, seen + 1)
        if slot < _OFFERED:
            picked[slot] = item
        item, seen = chain[item], seen + 1
    offers[0, 0], offers[0, 1], offers[0, 2], prices[0], count = 0, -1, -1, 0.0, 1
    for i in range(min(seen, _OFFERED)):
        for j in range(i + 1):
            one, other = picked[i], picked[j] if j < i else -1
            offers[count, 0] = sizes[one] + (sizes[other] if j < i else 0)
            extra = surcharges[kinds[one]] + (surcharges[kinds[other]] if j < i else 0.0)
            prices[count] = offers[count, 0] + extra
            offers[count, 1], offers[count, 2], count = one, other, count + 1
    return count


@kernel
def _transfer(sizes: Ints, chain: Ints, loads: Ints, item: int, origin: int, end: int) -> None:
    if item >= 0:
        before = len(sizes) + origin
        while chain[before] != item:
            before = chain[before]
        chain[before] = chain[item]
        chain[item], chain[len(sizes) + end] = chain[len(sizes) + end], item
        loads[origin] -= sizes[item]
        loads[end] += sizes[item]
