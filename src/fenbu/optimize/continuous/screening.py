"""CMA-ES that evaluates only as much of a generation as it takes to trust a model's ranking.

This is lq-CMA-ES (Hansen 2019).
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats
from fenbu.optimize.cmaes.methods import CMAES
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.continuous.quadratic import Quadratic, fitting_work
from fenbu.optimize.method import Context, Search
from fenbu.optimize.phases import Phase, quiet
from fenbu.spaces import Space

# The rank correlation at which the model stands in for the objective.
_TRUSTED = 0.85

# Any run may spend the work of this many full fits, up to a limit of about a second, and then more
# for each evaluation of its budget. Work is counted in multiplications.
_FITS, _MOST_WORK, _WORK_PER_EVALUATION = 2000, 3e10, 1e4


class Allowance:
    """The ``work`` left for fitting models."""

    def __init__(self, dimension: int, budget: int | None) -> None:
        self.work = min(_FITS * fitting_work(dimension), _MOST_WORK)
        self.work += _WORK_PER_EVALUATION * (budget or 0)


@dataclass(frozen=True)
class ScreenedCMAES(CMAES):
    """`CMAES` in which a quadratic model ranks most points, so that only a few are evaluated.

    Choose it for slow objectives of up to about 30 variables that are roughly quadratic.
    """

    def run(
        self, space: Space, rng: Generator, context: Context, population: int, zoom: float
    ) -> Search:
        strategy = self.strategy(space, rng, context, population, zoom)
        return screened(strategy, Allowance(space.dimension, None), replace(context, width=1))


def screened(strategy: Strategy, allowance: Allowance, context: Context) -> Search:
    """Run ``strategy`` to its end, with a model for as long as the ``allowance`` lasts."""
    context.publish(strategy.shown)
    reason = yield from quiet(_with_model(strategy, allowance, context.width))
    return reason or (yield from strategy.search(context))


def _with_model(strategy: Strategy, allowance: Allowance, width: int) -> Search:
    population, size = strategy.shape
    indicators = strategy.features(strategy.ask()[:1]).shape[1] - size
    model, reason = Quadratic(size, population, indicators), ""
    count = least = max(width, 1 + population // 50)
    while not reason and allowance.work > 0 and population > width:
        if model.ready and (lowest := model.lowest()) is not None:
            strategy.inject(lowest)
        ranks, count = yield from _rank(strategy, model, max(least, count // 3), allowance)
        reason = strategy.tell(ranks)
    return reason


def _rank(
    strategy: Strategy, model: Quadratic, count: int, allowance: Allowance
) -> Phase[tuple[Floats, int]]:
    """Values to rank a generation by, and how many were evaluated: ``count`` or more."""
    points, frame = strategy.ask(), strategy.model()
    features = strategy.features(points)
    values, waiting = np.full(len(points), math.inf), np.arange(len(points))
    guesses = model.predict(features) if model.ready else values
    while True:
        waiting = waiting[guesses[waiting].argsort()]
        chosen, waiting = waiting[:count], waiting[count:]
        values[chosen] = found = yield points[chosen]
        model.add(features[chosen], found)
        allowance.work -= model.fit(frame)
        count = done = len(points) - len(waiting)
        if not len(waiting):
            return values, done
        if not model.ready or found.max() == math.inf:
            count = len(waiting)  # The model knows nothing of where the objective fails.
            continue
        guesses = model.predict(features)
        if model.agreement(max(15, min(int(1.2 * done), 3 * len(points) // 4))) >= _TRUSTED:
            return guesses - guesses.min() + values.min(), done
