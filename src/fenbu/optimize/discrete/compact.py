"""The compact genetic algorithm."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu.models.bins import Bins
from fenbu.models.marginals import bounded
from fenbu.models.univariate import carried_over
from fenbu.optimize.method import Context, Search, require_kind
from fenbu.optimize.populations import Evolution, Stagnation, first_points, sized
from fenbu.spaces import Space
from fenbu.stats.dataset import Dataset


@dataclass(frozen=True)
class CGA:
    """Compact GA (Harik, Lobo and Goldberg 1999). Choose it when memory is tight.

    It keeps only marginals. Two samples compete, and the marginals move 1/``population`` from the
    loser's values to the winner's, as a population of that size would.
    """

    population: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "discrete")
        # Below about this size, chance fixes the marginals before selection can.
        smallest = 8 + round(math.sqrt(space.dimension) * math.log(space.dimension) / 2)
        return sized(partial(_compete, space, rng), self.population, smallest, space, context)


def _compete(space: Space, rng: Generator, context: Context, size: int) -> Evolution:
    model: Any = None
    watch = Stagnation(10 + round(math.sqrt(space.dimension)))
    pair, recent = first_points(2, space, rng, context), space.sample(16, rng)
    while True:
        # A generation is ``size`` samples. Bins for wide integers close in between generations.
        bins = Bins.fine(Dataset(recent, space.columns))
        p, starts = carried_over(model, bins).copy(), bins.binned.offsets[:-1]
        values = np.empty((size // 2, 2))
        for duel in values:
            duel[:] = yield pair
            if duel[0] != duel[1]:
                codes = bins.assign(pair).rows if len(bins.wide) else pair
                winner = int(duel[1] < duel[0])
                p[starts + codes[winner]] += 1 / size
                p[starts + codes[1 - winner]] -= 1 / size
            model = bins.around(bounded(bins.binned, p, None))
            context.show(model)
            pair = model.sample(2, rng)
        if watch.stalled(values.ravel()):
            return
        yield watch.typical
        recent = model.sample(16, rng) if len(bins.wide) else recent
