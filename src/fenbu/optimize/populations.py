"""Populations that size themselves, by Harik and Lobo's parameter-less scheme."""

import math
from collections.abc import Callable
from collections.abc import Generator as Steps
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from fenbu import checks, limits
from fenbu.arrays import Array, Floats
from fenbu.optimize.method import Context, Search, require_population
from fenbu.spaces import Space

#: One population's search. After each generation it also yields its typical value, as a float.
Evolution: TypeAlias = Steps[Array | float, Any, None]

# Generations that a population runs for each one of the next, which is twice as large. At 2 all
# sizes would spend alike; more favours finishing the small ones.
_TURNS = 4


def sized(
    start: Callable[[Context, int], Evolution],
    population: int | None,
    smallest: int,
    space: Space,
    context: Context,
) -> Search:
    """Run ``start(context, population)``, or without a population, doubling sizes in turns."""
    if population is None:
        return _interleaved(start, checks.whole("smallest", smallest, 2), space, context)
    require_population(size := checks.whole("population", population, least=2), space)
    return _alone(start(context, size))


def first_points(size: int, space: Space, rng: Generator, context: Context) -> Array:
    """A random population, with x0 if there is one, and then also the best known points."""
    points = space.sample(size, rng)
    if context.x0 is not None:
        if context.known is not None:
            best = context.known.points[: size // 2]
            points[size - len(best) :] = best
        points[0] = context.x0
    return points


class Stagnation:
    """Notices when neither the best nor the ``typical`` value has set a record for a while."""

    def __init__(self, patience: int) -> None:
        self._patience, self._idle = patience, 0
        self._records = (math.inf, math.inf)
        self.typical = math.inf

    def stalled(self, values: Floats) -> bool:
        """Take a generation's ``values``, and say whether to give up."""
        ordered = np.sort(values)
        best, self.typical = ordered.item(0), ordered.item(len(ordered) // 2)
        records = min(best, self._records[0]), min(self.typical, self._records[1])
        self._idle = self._idle + 1 if records == self._records else 0
        self._records = records
        return self._idle >= self._patience


def _generation(evolution: Evolution) -> Steps[Array, Floats, float | None]:
    """One generation's batches. Returns its typical value, or None if the population is done."""
    try:
        step = next(evolution)
        while not isinstance(step, float):
            step = evolution.send((yield step))
    except StopIteration:
        return None
    return step


def _alone(evolution: Evolution) -> Search:
    while (yield from _generation(evolution)) is not None:
        pass
    return "the population has converged"


@dataclass
class _Runner:
    evolution: Evolution
    generations: int = 0
    typical: float = math.inf


def _interleaved(
    start: Callable[[Context, int], Evolution], smallest: int, space: Space, context: Context
) -> Search:
    """A population ends when it converges, or when the next larger one overtakes it."""
    largest = max(2, limits.POPULATION_ENTRIES // (8 * space.dimension))
    size, turn = min(smallest, largest), 0
    runners: list[_Runner] = []
    while True:
        if turn == len(runners):
            runners.append(_Runner(start(context, size)))
            size, context = min(2 * size, largest), replace(context, x0=None)
        runner = runners[turn]
        typical = yield from _generation(runner.evolution)
        if typical is None:
            del runners[turn]
            turn = 0
            continue
        runner.typical, runner.generations = typical, runner.generations + 1
        if turn and typical < runners[turn - 1].typical:
            del runners[:turn]
            turn = 0
        else:
            turn = 0 if runner.generations % _TURNS else turn + 1
