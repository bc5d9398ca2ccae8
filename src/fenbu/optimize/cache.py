"""Remembering a discrete objective's values, so that no point is paid for twice."""

import numpy as np
from numpy.random import Generator

from fenbu import limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.optimize.method import Search
from fenbu.spaces import Space

# A search is stuck once it has long asked for more than this many known points per new one.
_HITS_PER_NEW_POINT = 50

# Past this many points the table takes its full size, so memory is the same for any longer run.
_SMALL = 50_000


class Cache:
    """A hash table from 64-bit fingerprints of points to values. When full, it starts afresh.

    Two points that shared a fingerprint could mislead the search but not the result, which comes
    from real evaluations only.
    """

    def __init__(self, space: Space) -> None:
        self._space, self._capacity, self.size = space, 0, 0
        self._multipliers = np.random.default_rng(0).bit_generator.random_raw(space.dimension)
        self._keys, self._values = np.zeros(1, np.uint64), np.zeros(1)

    def _make_room(self, count: int) -> None:
        """A table that grows with the run stays in the processor's cache for longer."""
        keys, values, needed = self._keys, self._values, self.size + count
        if min(needed, self._space.cardinality) > limits.CACHED_POINTS:
            keys[:], self.size = 0, 0
        wanted = max(4 * needed, 1024) if needed < _SMALL else max(count, limits.CACHED_POINTS)
        self._capacity = max(self._capacity, count, min(wanted, limits.CACHED_POINTS))
        if (slots := 1 << (self._capacity * 4 // 3).bit_length()) > len(keys):
            self._keys, self._values = np.zeros(slots, np.uint64), np.zeros(slots)
            _move(keys, values, self._keys, self._values)

    def remember(self, points: Array, values: Floats) -> None:
        """Enter the first of ``points``, as many as leave room for others."""
        points = np.ascontiguousarray(points[: limits.CACHED_POINTS // 2])
        slots, new = self._admit(points)
        self._values[slots[new]] = values[new]

    def _admit(self, points: Array) -> tuple[Ints, Ints]:
        """Each point's slot, and which points are new."""
        if min(self.size + len(points), self._space.cardinality) > self._capacity:
            self._make_room(len(points))
        slots, new = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
        count = _claim(points, self._multipliers, self._keys, slots, new)
        self.size += count
        return slots, new[:count]

    def filter(self, search: Search) -> Search:
        """``search``, asking only for points not seen before. It ends early if it is stuck."""
        space, values, debt = self._space, None, 0
        patience = min(20 * space.cardinality, 10_000 + 100 * space.dimension)
        while debt <= patience and self.size < space.cardinality:
            try:
                points = np.ascontiguousarray(search.send(values), space.dtype)  # type: ignore[arg-type]
            except StopIteration as end:
                return str(end.value)
            slots, new = self._admit(points)
            answers = yield points if len(new) == len(points) else points.take(new, axis=0)
            values = np.empty(len(points))
            _exchange(self._values, slots, new, answers, values)
            debt = max(0, debt + len(points) - (1 + _HITS_PER_NEW_POINT) * len(new))
        return "the method repeats points that it has already evaluated"


def sweep(space: Space, rng: Generator) -> Search:
    """Random points without end. Behind a cache, they finish off a small space."""
    while True:
        yield space.sample(int(min(space.cardinality, 1024)), rng)


@kernel
def _claim(points: Array, multipliers: Array, keys: Array, slots: Ints, new: Ints) -> int:
    """Find or make each point's slot. List the points that were not there, and count them."""
    count = 0
    for r in range(len(points)):
        key = np.uint64(0)
        for j in range(points.shape[1]):
            key += np.uint64(points[r, j]) * multipliers[j]
        key = (key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        key |= np.uint64(1)  # Zero marks an empty slot.
        slot = _slot(keys, key)
        if not keys[slot]:
            keys[slot], new[count] = key, r
            count += 1
        slots[r] = slot
    return count


@kernel
def _slot(keys: Array, key: np.uint64) -> np.int64:
    mask = len(keys) - 1
    slot = np.int64(key >> np.uint64(32)) & mask
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _move(old_keys: Array, old_values: Floats, keys: Array, values: Floats) -> None:
    for k in range(len(old_keys)):
        if old_keys[k]:
            slot = _slot(keys, old_keys[k])
            keys[slot], values[slot] = old_keys[k], old_values[k]


@kernel
def _exchange(stored: Floats, slots: Ints, new: Ints, answers: Floats, values: Floats) -> None:
    """Store the new points' ``answers``, then read out every point's value."""
    for i in range(len(answers)):
        stored[slots[new[i]]] = answers[i]
    for r in range(len(slots)):
        values[r] = stored[slots[r]]
