"""The default search of a mixed space, or of one with wide integers."""

import numpy as np
from numpy.random import Generator

from fenbu.optimize.continuous.screening import screened
from fenbu.optimize.method import Context, Search
from fenbu.optimize.mixed.strategy import MixedCMAES, MixedStrategy
from fenbu.optimize.mixed.sweeps import Sweeps
from fenbu.optimize.phases import Phase, Sample, best_of
from fenbu.optimize.populations import first_points
from fenbu.optimize.portfolio import Portfolio
from fenbu.spaces import Space

# An integer with this many values is better searched as a quantity than as a set of choices.
_WIDE = 32

# A model of the objective has a term for each choice of each category, up to this many.
_MOST_CHOICES = 100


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
        size, growth = max(population, context.width), population / self.base
        rival = self.ledger.best.value
        strategy = MixedStrategy(self.space, self.rng, context, size, growth, zoom, rival)
        choices = self.space.columns.arities[self.embedding.categorical].sum()
        if large and len(self.embedding.numeric) <= 40 and choices <= _MOST_CHOICES:
            return screened(strategy, self.allowance, context)
        return strategy.search(context)

    def descend(self, start: Sample, zoom: float, width: int) -> Phase[None]:
        return Sweeps(self.space, start, self.rng, width).run(zoom, self.ledger.best.value)
