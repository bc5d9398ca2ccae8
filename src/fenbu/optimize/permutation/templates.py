"""The EDA with templates (Tsutsui 2002): a sample keeps most of a member, and competes with it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from fenbu import checks, limits
from fenbu.arrays import Array, Bools
from fenbu.optimize.eda.loop import evaluate
from fenbu.optimize.method import Context, Search
from fenbu.optimize.populations import Evolution, Stagnation, first_points, sized
from fenbu.spaces import Space
from fenbu.stats.dataset import Dataset


class TemplateModel(Protocol):
    def vary(self, templates: Array, rng: Generator) -> Array:
        """A sample for each of the (k, d) ``templates``, which resembles it."""


class TemplateLearner(Protocol):
    def fit(self, data: Dataset, previous: Any, rng: Generator) -> TemplateModel:
        """Fit the population, whose best member comes first."""


@dataclass(frozen=True)
class TemplateEDA:
    """Each generation, every member is the template of one sample, which replaces it unless worse.

    A copy of another member is left out, so that one good point cannot take over.

    Attributes:
        learner: fits a model that can vary templates.
        population: its size. By default, each one that converges is followed by one twice as large.
        smallest: the first of those sizes.
        patience: generations without progress that end a population. By default it grows with the
            number of variables.
        start: draws the first points, given how many. By default they are uniform.
    """

    learner: TemplateLearner
    population: int | None = None
    smallest: int = 32
    patience: int | None = None
    start: Callable[[int, Generator], Array] | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        evolve = partial(self._evolve, space, rng)
        if self.population is not None:
            return sized(evolve, self.population, self.smallest, space, context)
        return _doubling(evolve, checks.whole("smallest", self.smallest, 2), space, context)

    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Evolution:
        points = self.start(size, rng) if self.start else first_points(size, space, rng, context)
        points, values = yield from evaluate(points, context)
        model = None
        watch = Stagnation(self.patience or 20 + 2 * space.dimension)
        while not watch.stalled(values):
            yield watch.typical
            best_first = np.argsort(values, kind="stable")
            points, values = points[best_first], values[best_first]
            model = self.learner.fit(Dataset(points, space.columns), model, rng)
            context.show(model)
            samples = model.vary(points, rng).astype(space.dtype)
            samples, outcomes = yield from evaluate(samples, context)
            kept = (outcomes <= values) & _new(samples, points)
            points = np.where(kept[:, None], samples, points)
            values = np.where(kept, outcomes, values)


def _doubling(
    evolve: Callable[[Context, int], Evolution], size: int, space: Space, context: Context
) -> Search:
    """Templates keep even a small population varied, so each is worth running to its end."""
    while True:
        size = max(2, min(size, limits.POPULATION_ENTRIES // (8 * space.dimension)))
        yield from sized(evolve, size, size, space, context)
        size, context = 2 * size, replace(context, x0=None)


def _new(samples: Array, members: Array) -> Bools:
    """Which ``samples`` differ from all ``members``, and from the samples before them."""
    seen, new = {member.tobytes() for member in members}, np.zeros(len(samples), bool)
    for k, sample in enumerate(samples):
        new[k] = sample.tobytes() not in seen
        seen.add(sample.tobytes())
    return new
