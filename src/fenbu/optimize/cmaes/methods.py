"""CMA-ES as a method: its settings, and where a run starts."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks, limits
from fenbu.arrays import Floats
from fenbu.models.gaussian import Gaussian
from fenbu.optimize.box import box_of
from fenbu.optimize.cmaes.rates import default_population, rates_for
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.method import (
    Context,
    Search,
    require_kind,
    require_pairwise,
    require_population,
)
from fenbu.optimize.restarts import BIPOP
from fenbu.spaces import Space

#: The first deviation as a share of the width, so that two or three steps cross the box.
SIGMA_SHARE = 0.2


def affords_covariance(dimension: int, budget: int | None) -> bool:
    """Whether a run is long enough, and its variables few enough, to learn all correlations."""
    return dimension <= 40 or (dimension <= 300 and (budget or math.inf) >= 20 * dimension**2)


def first_population(population: int | None, space: Space) -> int:
    """The user's ``population``, checked, or else the default."""
    if population is None:
        return default_population(space.dimension)
    require_population(size := checks.whole("population", population, least=2), space)
    return size


@dataclass(frozen=True)
class CMAES:
    """Covariance matrix adaptation (Hansen and Ostermeier 2001), with the active update.

    Choose it for rugged or ill-conditioned functions of up to a few hundred real variables.

    Attributes:
        sigma: the first standard deviation, or one for each variable, in the user's units (powers
            of ten on a log scale). By default a fifth of each variable's range.
        population: points in a generation. By default `BIPOP` restarts choose it.
    """

    sigma: ArrayLike | None = None
    population: int | None = None
    _diagonal: ClassVar[bool] = False

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        if self.population is None:
            return BIPOP(self).search(space, rng, context)
        return self.run(space, rng, context, self.base_population(space), 1.0)

    def base_population(self, space: Space) -> int:
        """The population of the first run, once the space and the settings are found to fit."""
        require_kind(self, space, "real")
        if not self._diagonal:
            require_pairwise(self, space, '"sep-cma-es"')
        self.scale(space)
        return first_population(self.population, space)

    def run(
        self, space: Space, rng: Generator, context: Context, population: int, zoom: float
    ) -> Search:
        """One run, from ``context.x0`` or a random point, with sigma multiplied by ``zoom``."""
        return self.strategy(space, rng, context, population, zoom).search(context)

    def strategy(
        self,
        space: Space,
        rng: Generator,
        context: Context,
        population: int,
        zoom: float,
        rival: float = math.inf,
        least: int = 0,
    ) -> Strategy:
        """The state in which `run` starts, with at least ``least`` points in a generation."""
        start, scale = context.x0, self.scale(space)
        if start is None:
            start = space.sample(1, rng)[0]
            # An open variable's scale was guessed from x0, where a tiny value may just mean zero.
            if self.sigma is None and rng.random() < 0.5:
                scale = np.where(np.isinf(space.high - space.low), np.maximum(scale, 1.0), scale)
        first = Gaussian(start, zoom * scale, space.columns)
        growth = population / (self.population or default_population(space.dimension))
        rates = rates_for(space.dimension, max(population, least), self._diagonal, growth)
        return Strategy(box_of(space), first, rates, rng, rival)

    def scale(self, space: Space) -> Floats:
        """The first deviation of each coordinate."""
        if self.sigma is None:
            low, high = space.region
            return SIGMA_SHARE * (high - low)
        given = np.ravel(np.asarray(self.sigma, dtype=object))
        sigmas = np.array([checks.positive("sigma", x, limits.REAL_MAGNITUDE) for x in given])
        return space.per_coordinate("sigma", sigmas)


@dataclass(frozen=True)
class SepCMAES(CMAES):
    """CMA-ES with a diagonal covariance (Ros and Hansen 2008), linear in time and memory.

    Choose it for hundreds of variables or more, or when they barely interact.
    """

    _diagonal: ClassVar[bool] = True
