"""Gene-pool optimal mixing."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from fenbu.models.linkage import LinkageTree
from fenbu.optimize.discrete.fit import require_pairs
from fenbu.optimize.discrete.mixing import generation
from fenbu.optimize.eda.replacement import Population
from fenbu.optimize.method import Context, Search, require_pairwise
from fenbu.optimize.permutation.keys import key_search
from fenbu.optimize.populations import Evolution, first_points, sized
from fenbu.spaces import Space
from fenbu.stats.dataset import Dataset


@dataclass(frozen=True)
class GOMEA:
    """Optimal mixing over a linkage tree (Thierens and Bosman 2011), with forced improvement.

    Choose it for unknown structure when evaluations run in parallel: its batches are wide. On a
    permutation it mixes random keys.
    """

    population: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        if space.kind == "permutation":
            require_pairwise(self, space, '"auto"')
            return key_search(space, rng, context, self.population)
        require_pairs(self, space)
        return sized(partial(_evolve, space, rng), self.population, 32, space, context)


def _evolve(space: Space, rng: Generator, context: Context, size: int) -> Evolution:
    points = first_points(size, space, rng, context)
    values = yield points
    idle, patience = 0, 1 + math.log10(size)
    while (points != points[0]).any() and idle <= 2 * patience:
        tree = LinkageTree(Dataset(points, space.columns), rng)
        context.show(tree)
        record = values.min()
        parents = Population(points, values)
        points, values = yield from generation(parents, tree, rng, stalled=idle + 1 > patience)
        idle = 0 if values.min() < record else idle + 1
        yield np.sort(values).item(size // 2)
