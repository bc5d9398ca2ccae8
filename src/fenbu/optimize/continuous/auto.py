"""The default search of a real space."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from fenbu.optimize.box import box_of
from fenbu.optimize.cmaes.methods import CMAES, SepCMAES, affords_covariance
from fenbu.optimize.cmaes.rates import rates_for
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.continuous.descent import Descent
from fenbu.optimize.continuous.screening import screened
from fenbu.optimize.continuous.separable import is_separable, search_lines
from fenbu.optimize.method import Context, Search
from fenbu.optimize.phases import Phase, Sample, metered
from fenbu.optimize.populations import first_points
from fenbu.optimize.portfolio import Portfolio
from fenbu.spaces import Space


def real_search(space: Space, rng: Generator, context: Context) -> Search:
    """Search any space of real variables."""
    return _RealPortfolio(space, rng, context).search()


class _RealPortfolio(Portfolio):
    def __init__(self, space: Space, rng: Generator, context: Context) -> None:
        self._full = affords_covariance(space.dimension, context.budget)
        self._cma = CMAES() if self._full else SepCMAES()
        super().__init__(space, rng, context, self._cma.base_population(space))
        self._box, self._scale = box_of(space), self._cma.scale(space)

    def opening(self) -> Phase[None]:
        """Lines if the variables are separate, then a descent, and CMA-ES where that fails."""
        space, context, ledger = self.space, self.context, self.ledger
        points = first_points(2, space, self.rng, context)
        first, second = map(Sample, points, (yield points).tolist())
        if separable := (yield from is_separable(first, second, self.rng)):
            yield from search_lines(ledger.best, np.array(space.region), self.width)
        # A given start names the basin that the user believes in.
        trusted = context.x0 is not None and first.value < math.inf and not separable
        descent = self._descent(first if trusted else ledger.best, 1.0)
        if (yield from descent.run(self.width)):
            return
        start = descent.model(space.columns)
        if (start.deviations < 0.1 * self._scale).all():
            rates = rates_for(space.dimension, max(self.base, self.width), not self._full)
            strategy = Strategy(self._box, start, rates, self.rng)
            run = self._screened(strategy, replace(context, width=self.width))
            yield from metered(run, 100 * space.dimension * max(1, self.width // self.base))

    def evolve(self, context: Context, population: int, zoom: float, large: bool) -> Search:
        rival, least = self.ledger.best.value, context.width
        strategy = self._cma.strategy(self.space, self.rng, context, population, zoom, rival, least)
        return self._screened(strategy, context) if large else strategy.search(context)

    def descend(self, start: Sample, zoom: float, width: int) -> Phase[bool]:
        return self._descent(start, zoom).run(width, self.ledger.best.value)

    def _descent(self, start: Sample, zoom: float) -> Descent:
        descent = Descent(start, zoom * self._scale, self._box)
        self.context.publish(lambda: descent.model(self.space.columns))
        return descent

    def _screened(self, strategy: Strategy, context: Context) -> Search:
        return (
            screened(strategy, self.allowance, context) if self._full else strategy.search(context)
        )
