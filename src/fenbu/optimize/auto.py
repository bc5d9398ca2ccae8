"""The default method."""

from dataclasses import dataclass

from numpy.random import Generator

from fenbu.optimize.continuous.auto import real_search
from fenbu.optimize.discrete.auto import discrete_search
from fenbu.optimize.method import Context, Search
from fenbu.optimize.mixed.auto import has_wide_integers, mixed_search
from fenbu.optimize.noisy.auto import noisy_search
from fenbu.optimize.permutation.annealing import permutation_search
from fenbu.spaces import Space


@dataclass(frozen=True)
class Auto:
    """Picks a search by the kind and size of the space."""

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        if context.noisy:
            return noisy_search(space, rng, context)
        if space.kind == "permutation":
            return permutation_search(space, rng, context)
        if space.kind == "mixed" or (space.kind == "discrete" and has_wide_integers(space)):
            return mixed_search(space, rng, context)
        if space.kind == "discrete":
            return discrete_search(space, rng, context)
        return real_search(space, rng, context)
