"""Cutting a space into regions that cover it and do not overlap."""

import copy
from typing import NamedTuple

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.spaces.space import Space
from fenbu.stats.columns import Columns


class Region(NamedTuple):
    """A part of a space, as a ``space`` for methods to search. It cannot decode its points.

    Its coordinates are the whole's at ``free``, less ``origin``. The others are fixed there.
    """

    space: Space
    free: Ints
    origin: Array

    def embed(self, points: Array) -> Array:
        """The region's ``points`` as points of the whole."""
        whole = np.tile(self.origin, (len(points), 1))
        whole[:, self.free] += points.astype(whole.dtype)
        return whole

    def locate(self, point: Array) -> Array | None:
        """A point of the whole as one of the region; None if it is outside."""
        inner = (point[self.free] - self.origin[self.free]).astype(self.space.dtype)[None]
        return inner[0] if self.space.holds(inner) and (self.embed(inner) == point).all() else None


def split(space: Space, count: int) -> list[Region]:
    """``count`` regions. Each cut goes across the next variable, and permutations stay whole."""
    cuttable = np.ones(space.dimension, bool)
    for span in space.permutations:
        cuttable[span] = False
    boxes = _cut(space, np.array([space.low, space.high]), np.flatnonzero(cuttable), count)
    return [_region(space, low, high) for low, high in boxes]


def _cut(space: Space, box: Floats, turns: Ints, count: int) -> list[Floats]:
    if count == 1:
        return [box]
    if not len(turns := turns[box[0, turns] < box[1, turns]]):
        raise InputError(
            "The space has too few values to split, and permutations stay whole. "
            "Use fewer islands, or no split."
        )
    j, share, below, above = turns[0], count // 2, box.copy(), box.copy()
    low, high = np.clip(box[:, j], space.region[0][j], space.region[1][j])
    if space.columns.arities[j]:
        above[0, j] = low + max(1, (high - low + 1) * share // count)
        below[1, j] = above[0, j] - 1
    else:
        below[1, j] = above[0, j] = low + (high - low) * share / count
    turns = np.roll(turns, -1)
    return _cut(space, below, turns, share) + _cut(space, above, turns, count - share)


def _region(space: Space, low: Floats, high: Floats) -> Region:
    coded, free = space.columns.arities > 0, np.flatnonzero(low < high)
    origin = np.where(coded | (low == high), low, 0.0)
    labels = tuple(
        labels[int(low[j]) : int(high[j]) + 1] if coded[j] else labels
        for j, labels in enumerate(space.columns.labels)
    )
    part = copy.copy(space)
    for cached in ("kind", "cardinality"):
        vars(part).pop(cached, None)
    part.columns = Columns(space.columns.names, labels).take(free)
    part.dimension, part.dtype, part.x0 = len(free), part.columns.dtype, None
    part.low, part.high = (low - origin)[free], (high - origin)[free]
    first, last = ((np.clip(side, low, high) - origin)[free] for side in space.region)
    part.region, part._free = (first, last), space._free[free]
    part.permutations = [
        slice(*np.searchsorted(free, [span.start, span.stop]).tolist())
        for span in space.permutations
    ]
    return Region(part, free, origin.astype(space.dtype))
