"""The EDAs that have a form for more than one kind of space."""

from dataclasses import dataclass

from numpy.random import Generator

from fenbu.optimize.continuous import recipes as real
from fenbu.optimize.discrete import recipes as discrete
from fenbu.optimize.discrete.fit import require_pairs
from fenbu.optimize.eda.loop import EDA
from fenbu.optimize.method import Context, Search, require_kind
from fenbu.spaces import Space


@dataclass(frozen=True)
class UMDA:
    """Univariate marginal distribution algorithm (Mühlenbein and Paaß 1996).

    Choose it when variables barely interact, or there are very many.

    On real variables, ``variance`` is ``"adaptive"``, ``"textbook"`` (plain maximum likelihood) or
    ``"elitist"`` (centred on the best point, and as wide as the step that led to it).
    """

    population: int | None = None
    variance: str = "adaptive"

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "discrete", "real")
        if space.kind == "real":
            return real.umda(space, self.variance, self.population).search(space, rng, context)
        return EDA(*discrete.umda(), self.population).search(space, rng, context)


@dataclass(frozen=True)
class PBIL:
    """Population-based incremental learning (Baluja 1994): UMDA with a memory.

    Each generation moves the marginals by ``rate`` towards its best points. Then each discrete
    marginal, with chance ``mutation``, moves by ``shift`` towards a random one. On real
    variables, ``variance`` is ``"adaptive"`` or ``"textbook"``.
    """

    population: int | None = None
    rate: float = 0.1
    mutation: float = 0.02
    shift: float = 0.05
    variance: str = "adaptive"

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "discrete", "real")
        if space.kind == "real":
            eda = real.pbil(space, self.variance, self.population, self.rate)
            return eda.search(space, rng, context)
        parts = discrete.pbil(self.rate, self.mutation, self.shift)
        return EDA(*parts, self.population).search(space, rng, context)


@dataclass(frozen=True)
class MIMIC:
    """A chain of pairwise dependencies (De Bonet, Isbell and Viola 1997).

    Choose it when each variable interacts with its neighbours in some unknown order. On real
    variables, ``variance`` is ``"adaptive"`` or ``"textbook"``.
    """

    population: int | None = None
    variance: str = "adaptive"

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "discrete", "real")
        if space.kind == "real":
            real.require_covariance(self, space)
            return real.mimic(space, self.variance, self.population).search(space, rng, context)
        require_pairs(self, space)
        return EDA(*discrete.mimic(), self.population).search(space, rng, context)
