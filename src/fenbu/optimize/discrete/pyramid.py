"""The parameter-less population pyramid."""

from collections.abc import Generator as Steps
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.models.linkage import INSEPARABLE, LinkageTree, information_distances
from fenbu.optimize.discrete.climbing import climb, single_moves
from fenbu.optimize.discrete.fit import require_pairs
from fenbu.optimize.discrete.mixing import mix
from fenbu.optimize.eda.replacement import Population
from fenbu.optimize.method import Context, Search
from fenbu.optimize.populations import first_points
from fenbu.spaces import Space
from fenbu.stats.dataset import Dataset

# A level keeps this many points, the newest, which bounds the memory and the time for its tree.
_LEVEL_POINTS = 2048


@dataclass(frozen=True)
class P3:
    """Goldman and Punch (2014): each new point climbs, then mixes its way up a pyramid.

    Choose it for unknown structure when evaluations run one at a time.
    """

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_pairs(self, space)
        return _grow(space, rng, context)


def _grow(space: Space, rng: Generator, context: Context) -> Search:
    pyramid, moves = Pyramid(space, rng), single_moves(space.columns)
    while True:
        points = first_points(1, space, rng, context)
        climber = Population(points.copy(), (yield points).copy())
        yield from climb(climber, moves, rng)
        yield from pyramid.ascend(climber)
        context.show(pyramid.tree)
        context = replace(context, x0=None)


class Pyramid:
    """Levels of distinct points. A point that gains by mixing with a level joins the next.

    Attributes:
        links: how linked each pair is known to be, from 0 to 1. The trees weigh it in.
    """

    def __init__(self, space: Space, rng: Generator) -> None:
        self._space, self._rng = space, rng
        self.links: Floats | None = None
        self._levels: list[Array] = []
        self._trees: list[LinkageTree] = []

    @property
    def base(self) -> int:
        """The number of points in the lowest level."""
        return len(self._levels[0])

    @property
    def tree(self) -> LinkageTree:
        """The tree of the lowest level, which has the most points."""
        return self._trees[0]

    def ascend(self, climbers: Population, lanes: int = 1) -> Steps[Array, Floats, None]:
        """Add ``climbers`` to the base, then mix them, in place, with each level in turn."""
        risen, height = climbers.points, 0
        while self._add(risen, height):
            tree, before = self._trees[height], climbers.values.copy()
            donors = self._levels[height]
            yield from mix(climbers, donors, tree, self._rng, thorough=True, lanes=lanes)
            risen, height = climbers.points[climbers.values < before], height + 1

    def _add(self, points: Array, height: int) -> bool:
        """Store those of ``points`` that are new. Returns whether the level now exists."""
        for level in self._levels:
            points = points[[not (level == point).all(axis=1).any() for point in points]]
        if len(points):
            if height < len(self._levels):
                points = np.concatenate((self._levels[height], points))[-_LEVEL_POINTS:]
            self._levels[height : height + 1] = [points.copy()]
            data = Dataset(self._levels[height], self._space.columns)
            distances = information_distances(data)
            if self.links is not None:
                distances = np.where(distances > INSEPARABLE, (distances + 1 - self.links) / 2, 0)
            self._trees[height : height + 1] = [LinkageTree(data, self._rng, distances)]
        return height < len(self._levels)
