"""The default search of a mixed space, or of one with wide integers."""

import numpy as np
from numpy.random import Generator

from fenbu.optimize.method import Context, Search
from fenbu.optimize.mixed.strategy import MixedCMAES
from fenbu.optimize.mixed.sweeps import Sweeps
from fenbu.optimize.phases import Phase, Sample, best_of
from fenbu.optimize.populations import first_points
from fenbu.optimize.portfolio import Portfolio
from fenbu.spaces import Space

# An integer with this many values is better searched as a quantity than as a set of choices.
_WIDE = 32


def mixed_search(space: Space, rng: Generator, context: Context) -> Search:
    """Search any space that has a real, integer or permutation variable."""
    return _MixedPortfolio(space, rng, context, MixedCMAES().base_population(space)).search()


def has_wide_integers(space: Space) -> bool:
    """Whether most of the information in a point of ``space`` lies in wide integers."""
    arities = space.columns.arities
    bits = np.log2(np.maximum(arities, 1))
    return bool(2 * bits[space.columns.ordered & (arities >= _WIDE)].sum() > bits.sum())


class _MixedPortfolio(Portfolio):
    def opening(self) -> Phase[None]:
        if not self.ledger.spent:
            yield from best_of(first_points(self.width, self.space, self.rng, self.context))
        yield from self.descend(self.ledger.best, 1.0, self.width)

    def evolve(self, context: Context, population: int, zoom: float, large: bool) -> Search:
        rival, least = self.ledger.best.value, context.width
        return MixedCMAES().run(self.space, self.rng, context, population, zoom, rival, least)

    def descend(self, start: Sample, zoom: float, width: int) -> Phase[None]:
        return Sweeps(self.space, start, self.rng, width).run(zoom, self.ledger.best.value)
