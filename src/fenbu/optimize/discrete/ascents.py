"""The arm that learns structure of any form, in a pyramid like P3's."""

import math

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Ints
from fenbu.optimize.discrete.climbing import sweep
from fenbu.optimize.discrete.edits import NO_WORSE
from fenbu.optimize.discrete.portfolio import Arm, Elite, Thread
from fenbu.optimize.discrete.pyramid import Pyramid
from fenbu.optimize.discrete.survey import survey
from fenbu.optimize.eda.replacement import Population
from fenbu.optimize.method import Context
from fenbu.spaces import Space

# The weight is 1 at a budget of this many evaluations for each single move. A pyramid needs about
# half as many to pay off, so shorter budgets go mostly to the other arms.
_HORIZON = 200

# The weight under a long or unknown budget.
_FULL_WEIGHT = 5.0

# Pairs are surveyed once the arm has spent this many times the price: easy problems never pay it.
_SURVEY_AFTER = 2.5

# A tree of fewer points than this shows mostly chance.
_TELLING = 8

# Edits of one point that are tried at once. More fill a batch, and waste what the first ones teach.
_LANES = 4


class Ascents(Arm):
    """Random points each get one sweep of single moves, and then mix their way up the pyramid."""

    def __init__(
        self, space: Space, elite: Elite, moves: Ints, rng: Generator, context: Context
    ) -> None:
        self._space, self._elite, self._moves, self._rng = space, elite, moves, rng
        self._lanes = min(context.width, _LANES)
        horizon = (context.budget or math.inf) / len(moves)
        self._weight = min(_FULL_WEIGHT, (horizon / _HORIZON) ** 1.5)
        self._survey_at = _SURVEY_AFTER * math.comb(space.dimension + 1, 2)
        self._best_mixed = math.inf
        self._pyramid = Pyramid(space, rng)

    def weight(self) -> float:
        return self._weight

    def thread(self) -> Thread:
        elite, moves, rng = self._elite, self._moves, self._rng
        while True:
            if self.spent > self._survey_at:
                self._survey_at = math.inf
                links = yield from survey(elite.point, elite.value, moves, rng, 8 * self._lanes)
                self._pyramid.links = links
            points = self._space.sample(1, rng)
            climber = Population(points.copy(), (yield points).copy())
            yield from sweep(climber, moves, rng, NO_WORSE, self._lanes)
            yield from self._ascend(climber)
            if elite.value < self._best_mixed:  # Another arm found it.
                best = Population(np.array([elite.point]), np.array([elite.value]))
                yield from self._ascend(best)

    def _ascend(self, climber: Population) -> Thread:
        self._best_mixed = min(self._best_mixed, climber.values.item())
        yield from self._pyramid.ascend(climber, self._lanes)
        self.model = self._pyramid.tree if self._pyramid.base >= _TELLING else None
        self._best_mixed = min(self._best_mixed, climber.values.item())
