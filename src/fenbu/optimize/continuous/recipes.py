"""The named EDAs for real variables. Each picks a learner for the one loop.

All take ``population``. Without it, populations of doubling size take turns. Where there is a
``variance``, it is ``"adaptive"``, or ``"textbook"`` for plain maximum likelihood, which stalls on
a long slope.
"""

import math
from dataclasses import dataclass

from numpy.random import Generator

from fenbu import checks
from fenbu.models.cauchy import CauchyLearner
from fenbu.models.gaussian import GaussianLearner
from fenbu.models.mixture import MixtureLearner
from fenbu.models.protocols import Learner
from fenbu.optimize.continuous.adaptive import Adaptive, AdaptiveMixture, StepLearner
from fenbu.optimize.continuous.networks import GaussianChainLearner, GaussianNetworkLearner
from fenbu.optimize.eda.loop import EDA
from fenbu.optimize.eda.replacement import Elitist, RestrictedTournament
from fenbu.optimize.eda.selection import Truncation
from fenbu.optimize.method import Context, Search, require_kind, require_pairwise
from fenbu.spaces import Space


def recipe(learner: Learner, variance: str, population: int | None, smallest: float) -> EDA:
    """The loop around ``learner``, with the selection and replacement that ``variance`` needs."""
    if checks.one_of("variance", variance, ("adaptive", "textbook")) == "textbook":
        return EDA(learner, Truncation(0.5), population=population, smallest=2 * round(smallest))
    return EDA(Adaptive(learner), Truncation(0.35), Elitist(0), population, round(smallest), 20)


def umda(space: Space, variance: str, population: int | None) -> EDA:
    """UMDA on real variables."""
    if checks.one_of("variance", variance, ("adaptive", "textbook", "elitist")) == "elitist":
        return EDA(StepLearner(), Truncation(0.5), Elitist(0), population, 16, 30)
    return recipe(GaussianLearner(), variance, population, 20 + 15 * math.sqrt(space.dimension))


def pbil(space: Space, variance: str, population: int | None, rate: float) -> EDA:
    """PBIL on real variables."""
    # A mean that lags as much could not keep up with an adaptive variance.
    learner = GaussianLearner(rate=rate, mean_rate=rate if variance == "textbook" else rate**0.25)
    return recipe(learner, variance, population, 10 + 4 * math.sqrt(space.dimension))


def mimic(space: Space, variance: str, population: int | None) -> EDA:
    """MIMIC on real variables."""
    return recipe(GaussianChainLearner(), variance, population, 25 * math.sqrt(space.dimension))


def require_covariance(method: object, space: Space) -> None:
    """Refuse a space that is not real, or too large for a full covariance."""
    require_kind(method, space, "real")
    require_pairwise(method, space, '"sep-cma-es", "umda" or "auto"')


@dataclass(frozen=True)
class EMNA:
    """One Gaussian with a full covariance, fitted afresh each generation (Larrañaga et al. 2001).

    Choose it for a few strongly interacting variables.
    """

    population: int | None = None
    variance: str = "adaptive"

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_covariance(self, space)
        learner, smallest = GaussianLearner(full=True), 17 + 3 * space.dimension**1.5
        return recipe(learner, self.variance, self.population, smallest).search(space, rng, context)


@dataclass(frozen=True)
class EGNA:
    """A Gaussian network, learnt by ``score``: bic or bge (Larrañaga et al. 2000).

    Choose it when each variable interacts with a few others. ``result.model.edges`` says which.
    """

    population: int | None = None
    variance: str = "adaptive"
    score: str = "bic"
    max_parents: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_covariance(self, space)
        learner = GaussianNetworkLearner(self.score, self.max_parents)
        smallest = 40 * math.sqrt(space.dimension)
        return recipe(learner, self.variance, self.population, smallest).search(space, rng, context)


@dataclass(frozen=True)
class AMaLGaM:
    """An adaptive Gaussian whose covariance builds up over the generations (Bosman 2009).

    Choose it as the general EDA for real variables: it needs fewer points than `EMNA`.
    """

    population: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_covariance(self, space)
        learner, smallest = GaussianLearner(True, None), 32 * math.sqrt(space.dimension)
        return recipe(learner, "adaptive", self.population, smallest).search(space, rng, context)


@dataclass(frozen=True)
class CauchyEDA:
    """`AMaLGaM` with a Cauchy distribution. Choose it when long jumps may reach better basins."""

    population: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_covariance(self, space)
        smallest = 10 + 10 * math.sqrt(space.dimension)
        eda = recipe(CauchyLearner(), "adaptive", self.population, smallest)
        return eda.search(space, rng, context)


@dataclass(frozen=True)
class MixtureEDA:
    """A mixture of up to ``components`` Gaussians, fitted by EM (Bosman and Thierens 2001).

    Choose it to follow several basins at once, or a bent valley.
    """

    population: int | None = None
    components: int = 4

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_covariance(self, space)
        learner = AdaptiveMixture(MixtureLearner(self.components, iterations=3))
        smallest = round(self.components * (12 + 3 * space.dimension**1.5))
        eda = EDA(learner, Truncation(0.3), RestrictedTournament(), self.population, smallest, 40)
        return eda.search(space, rng, context)
