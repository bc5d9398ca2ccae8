"""The loop that every classic EDA shares: select, learn, sample, replace."""

import math
from collections.abc import Generator as Steps
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.models.protocols import Learner, Model
from fenbu.optimize.eda.replacement import Generational, Population, Replacement
from fenbu.optimize.eda.selection import Selection, Truncation
from fenbu.optimize.method import Context, Search
from fenbu.optimize.populations import Evolution, Stagnation, first_points, sized
from fenbu.spaces import Space
from fenbu.stats.dataset import Dataset, as_rows


@dataclass(frozen=True)
class EDA:
    """An estimation of distribution algorithm, made of its parts.

    Attributes:
        learner: fits a model to the selected points.
        selection: chooses them.
        replacement: merges the model's samples into the population.
        population: its size. By default, populations of doubling size take turns.
        smallest: the first of those sizes.
        patience: generations without progress that end a population. By default it grows with the
            number of variables.
    """

    learner: Learner
    selection: Selection = field(default_factory=Truncation)
    replacement: Replacement = field(default_factory=Generational)
    population: int | None = None
    smallest: int = 32
    patience: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        evolve = partial(self._evolve, space, rng)
        return sized(evolve, self.population, self.smallest, space, context)

    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Evolution:
        points = first_points(size, space, rng, context)
        population = yield from evaluate(points, context)
        model: Model | None = None
        watch = Stagnation(self.patience or 10 + round(2 * math.sqrt(space.dimension)))
        while not watch.stalled(population.values):
            yield watch.typical
            chosen = self.selection.select(population.values, rng)
            model = self.learner.fit(Dataset(population.points[chosen], space.columns), model, rng)
            context.show(model)
            points = _inside(model.sample(self.replacement.offspring(size), rng), space)
            offspring = yield from evaluate(points, context)
            population = self.replacement.replace(population, offspring, rng)


def evaluate(points: Array, context: Context) -> Steps[Array, Floats, Population]:
    """Ask for the values of ``points``. Where a hook has improved one, that takes its place."""
    values = yield points
    return Population(context.evaluated(points), values)


def _inside(points: Array, space: Space) -> Array:
    """A model's samples as points of ``space``. Real coordinates are clipped to their bounds."""
    if space.dtype == np.float64:
        points = np.clip(points, space.low, space.high)
    return as_rows(points, space.columns)
