"""The default method."""

from dataclasses import dataclass

from numpy.random import Generator

from fenbu.optimize.cmaes.methods import CMAES, SepCMAES
from fenbu.optimize.discrete.auto import discrete_search
from fenbu.optimize.method import Context, Search, require_kind
from fenbu.spaces import Space


@dataclass(frozen=True)
class Auto:
    """Picks a search by the kind and size of the space."""

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "discrete", "real")
        if space.kind == "discrete":
            return discrete_search(space, rng, context)
        return (CMAES() if space.dimension <= 500 else SepCMAES()).search(space, rng, context)
