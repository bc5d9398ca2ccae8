"""The default method."""

from dataclasses import dataclass
from functools import partial

from numpy.random import Generator

from fenbu.optimize.cmaes.methods import CMAES, SepCMAES
from fenbu.optimize.continuous.auto import real_search
from fenbu.optimize.discrete.auto import discrete_search
from fenbu.optimize.filling import filled
from fenbu.optimize.method import Context, Search
from fenbu.optimize.mixed.auto import has_wide_integers, mixed_search
from fenbu.optimize.mixed.strategy import MixedCMAES
from fenbu.optimize.noisy.auto import noisy_search
from fenbu.optimize.permutation.annealing import permutation_search
from fenbu.spaces import Space

# A local descent needs few points at a time. On workers, a broad run of CMA-ES fills its batches to
# this share of the width. More would keep them busier, and slow the descent down.
_LEAST_SHARE = 2 / 3

# That run has a full covariance up to this many variables.
_FULL = 100


@dataclass(frozen=True)
class Auto:
    """Picks a search by the kind and size of the space."""

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        if context.noisy:
            return noisy_search(space, rng, context)
        if space.kind == "permutation":
            return permutation_search(space, rng, context)
        if space.kind == "discrete" and not has_wide_integers(space):
            return discrete_search(space, rng, context)
        search = (real_search if space.kind == "real" else mixed_search)(space, rng, context)
        if context.elastic:
            return search
        start = partial(_broad_run, space, rng, context)
        return filled(search, start, lambda: int(_LEAST_SHARE * context.current().width))


def _broad_run(space: Space, rng: Generator, context: Context) -> Search:
    real = CMAES() if space.dimension <= _FULL else SepCMAES()
    method = real if space.kind == "real" else MixedCMAES()
    population = max(method.base_population(space), 2 * context.current().width)
    return method.run(space, rng, Context(), population, 1.0)
