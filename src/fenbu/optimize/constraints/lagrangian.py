"""An augmented Lagrangian whose coefficients follow the population.

The penalties adapt as in Dufossé and Hansen (2021), with the mean over a generation's better half
in place of an evaluation at the search distribution's mean.
"""

import numpy as np

from fenbu.arrays import Floats
from fenbu.optimize.constraints.ranking import feasible_first

# Multipliers move by this share of the step that would be exact for a converged search.
_DAMPING = 0.15

# A penalty grows while its term is below this many times a variable's share of the progress, or its
# constraint is further from zero than this many of its latest steps.
_SMALL, _SLOW = 10.0, 5.0

# It grows by this factor while its constraint is this many of a generation's deviations from zero,
# so that the search does not converge before the multipliers have.
_HASTE, _FAR = 1.5, 1.0

# It shrinks by the same factor while its term varies this many times as much as the objective does.
# The search would stall against such a wall.
_WALL = 3.0

# A generation this many times as spread out as the last is taken for a restart.
_RESTART = 100.0

# The search aims this many of a generation's deviations inside each constraint. Otherwise hardly a
# point would be feasible where many are active.
_INSET = 0.5

# Coefficients are updated once this many rows have come in.
_GENERATION = 4

# Values past this would overflow in the penalty.
_HUGE = 1e100


class Lagrangian:
    """Turns each batch of rows into values to minimise, and learns from it."""

    def __init__(self, dimension: int) -> None:
        self._dimension, self._factor = dimension, 2 ** (1 / dimension**0.5)
        self._multipliers = self._penalties = self._insets = self._centre = np.empty(0)
        self._spread = np.full(1, np.inf)
        self._waiting: list[Floats] = []

    def __call__(self, rows: Floats) -> Floats:
        usable = (np.abs(rows) < _HUGE).all(axis=1)
        values, generation = np.maximum(feasible_first(rows), _HUGE), None
        values[np.isneginf(rows[:, 0]) & (rows[:, 1:] <= 0).all(axis=1)] = -np.inf
        if not usable.any():
            return values
        self._waiting.append(rows[usable])
        if sum(map(len, self._waiting)) >= _GENERATION:
            generation, self._waiting = np.concatenate(self._waiting), []
        with np.errstate(all="ignore"):
            if generation is not None:
                before, self._spread = self._spread, np.ptp(generation, axis=0)
                if (self._spread > _RESTART * before).mean() > 0.5:
                    self._begin(generation)
            if not len(self._penalties):
                if generation is None:
                    return feasible_first(rows)
                self._begin(generation)
            values[usable] = self._values(rows[usable])
            if generation is not None:
                self._learn(generation)
        return values

    def _begin(self, rows: Floats) -> None:
        spread = np.subtract(*np.percentile(rows, [90, 10], axis=0))
        spread = np.where(spread > 0, spread, np.maximum(np.abs(rows).max(axis=0), 1e-50))
        self._penalties = (spread[0] / spread[1:] ** 2 / self._dimension).clip(1e-100, 1e100)
        self._multipliers = self._insets = np.zeros(len(spread) - 1)
        self._centre = rows.mean(axis=0)

    def _values(self, rows: Floats) -> Floats:
        excess = np.maximum(rows[:, 1:] + self._insets, -self._multipliers / self._penalties)
        return rows[:, 0] + (excess * (self._multipliers + self._penalties * excess / 2)).sum(
            axis=1
        )

    def _learn(self, rows: Floats) -> None:
        better = rows[self._values(rows).argsort(kind="stable")[: len(rows) // 2]]
        weights = np.log(len(better) + 0.5) - np.log(np.arange(1, len(better) + 1))
        centre = weights @ better / weights.sum()
        progress = np.abs(np.diff(self._values(np.array([self._centre, centre]))))
        excess, penalties = centre[1:] + self._insets, self._penalties
        weak = penalties * excess**2 < _SMALL * progress / self._dimension
        weak |= _SLOW * np.abs(centre - self._centre)[1:] < np.abs(excess)
        active = excess * penalties > -self._multipliers
        self._multipliers = (self._multipliers + _DAMPING * penalties * excess).clip(0, 1e150)
        change = np.where(weak, self._factor**0.25, 1 / self._factor)
        spread = rows.std(axis=0)
        change[np.abs(excess) > _FAR * spread[1:]] = _HASTE
        wall = penalties * spread[1:] ** 2 > _WALL * spread[0]
        wall &= (rows[:, 1:] + self._insets > 0).any(axis=0)
        change[wall], active = 1 / _HASTE, active | wall
        self._penalties = np.where(active, penalties * change, penalties).clip(1e-100, 1e100)
        self._insets = 0.8 * self._insets + 0.2 * _INSET * better[:, 1:].std(axis=0)
        self._centre = centre
