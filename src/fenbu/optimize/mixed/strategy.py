"""CMA-ES beside a categorical distribution, with margins so that no discrete variable stalls.

It follows CatCMA with margin (Hamano et al. 2025), and uses only the ranks of the values.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu.arrays import Array, Floats
from fenbu.errors import InputError
from fenbu.models.display import counted
from fenbu.models.gaussian import Gaussian
from fenbu.models.marginals import Marginals, bounded
from fenbu.optimize.cmaes.methods import SIGMA_SHARE, affords_covariance, first_population
from fenbu.optimize.cmaes.rates import rates_for
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.method import Context, Search
from fenbu.optimize.mixed.embedding import Embedding
from fenbu.optimize.restarts import BIPOP
from fenbu.spaces import Space
from fenbu.stats.dataset import as_rows

# Once the distribution has settled, this share of the points still changes a discrete variable.
_STRAYS = 0.15


class MixedModel:
    """A ``gaussian`` over the numeric coordinates, and the ``marginals`` of the categories.

    Integers and permutations are rounded from the Gaussian, so for them `log_prob` is its density
    at the rounded point, and not an exact probability.
    """

    def __init__(self, embedding: Embedding, gaussian: Gaussian, marginals: Marginals) -> None:
        self._embedding, self.gaussian, self.marginals = embedding, gaussian, marginals

    def sample(self, n: int, rng: Generator) -> Array:
        return self._embedding.points(self.gaussian.sample(n, rng), self.marginals.sample(n, rng))

    def log_prob(self, x: ArrayLike) -> Floats:
        embedding = self._embedding
        rows = as_rows(x, embedding.space.columns)
        z = self.gaussian.whiten(embedding.coordinates(rows))
        return self.gaussian.log_density(z) + self.marginals.log_prob(
            rows[:, embedding.categorical]
        )

    def __repr__(self) -> str:
        parts = [self.gaussian, *[self.marginals] * bool(len(self.marginals.columns))]
        title = f"Mixed model of {counted(self._embedding.space.dimension, 'variable')}"
        return "\n".join([title, *map(repr, parts)]).replace("\n", "\n  ")


def around(embedding: Embedding, point: Array, zoom: float) -> MixedModel:
    """The first distribution of a run from ``point``. A small ``zoom`` favours its categories."""
    space, forgotten = embedding.space, min(3 * zoom, 1.0)
    columns = space.columns.take(embedding.categorical)
    p = forgotten * Marginals(columns).probabilities
    p[columns.offsets[:-1] + point[embedding.categorical].astype(np.int64)] += 1 - forgotten
    mean = embedding.coordinates(point[None])[0]
    deviations = zoom * SIGMA_SHARE * (embedding.widths + embedding.grain)
    gaussian = Gaussian(mean, deviations, space.columns.take(embedding.numeric))
    return MixedModel(embedding, gaussian, Marginals(columns, p))


@dataclass(frozen=True)
class MixedCMAES:
    """CMA-ES for real, integer and permutation variables, with frequencies for categories.

    Choose it for a mixed space whose values are noisy, or otherwise good only for ranking.

    Attributes:
        population: points in a generation. By default `BIPOP` restarts choose it.
    """

    population: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        if self.population is None:
            return BIPOP(self).search(space, rng, context)
        return self.run(space, rng, context, self.base_population(space), 1.0)

    def base_population(self, space: Space) -> int:
        """The population of the first run, once the space and the settings are found to fit."""
        if not len(Embedding(space).numeric):
            raise InputError(
                "MixedCMAES needs a real, integer or permutation variable, and this space has only "
                'categories. Use method="auto", which picks one that fits.'
            )
        return first_population(self.population, space)

    def run(
        self, space: Space, rng: Generator, context: Context, population: int, zoom: float
    ) -> Search:
        """One run, from ``context.x0`` or a random point, with its steps multiplied by ``zoom``."""
        growth = population / self.base_population(space)
        return MixedStrategy(space, rng, context, population, growth, zoom).search(context)


class MixedStrategy(Strategy):
    """The state of one run. ``growth`` is as in `rates_for`, and ``rival`` as in `Strategy`."""

    def __init__(
        self,
        space: Space,
        rng: Generator,
        context: Context,
        population: int,
        growth: float,
        zoom: float,
        rival: float = math.inf,
    ) -> None:
        self._embedding = embedding = Embedding(space)
        point = space.sample(1, rng)[0] if context.x0 is None else context.x0
        start, size = around(embedding, point, zoom), len(embedding.numeric)
        rates = rates_for(size, population, not affords_covariance(size, context.budget), growth)
        super().__init__(embedding.box, start.gaussian, rates, rng, rival)
        self._marginals, self._rng = start.marginals, rng
        self._margin = 1 - (1 - _STRAYS) ** (1 / max(1, int((space.columns.arities > 0).sum())))
        self._floor = embedding.grain * 0.5 / NormalDist().inv_cdf(1 - self._margin / 2)
        # As in PBIL, the rate is the most at which chance drift stays slower than selection.
        self._rate = min(0.5, math.sqrt(rates.mu_eff / (10 + space.dimension) / growth) / 2)

    def ask(self) -> Array:
        self.widen(self._floor)
        self._codes = self._marginals.sample(self.shape[0], self._rng)
        return self._embedding.points(super().ask(), self._codes)

    def tell(self, values: Floats) -> str:
        columns, p = self._marginals.columns, self._marginals.probabilities
        if len(columns):
            parents = values.argsort(kind="stable")[: len(values) // 2]
            cells, weights = (
                self._codes[parents] + columns.offsets[:-1],
                self.weights[: len(parents)],
            )
            seen = np.bincount(cells.ravel(), weights.repeat(len(columns)), len(p))
            self._marginals = bounded(columns, p + self._rate * (seen - p), self._margin)
        return super().tell(values)

    def features(self, points: Array) -> Floats:
        """The numeric coordinates, then a 0 or 1 for each category but a variable's first."""
        embedding, offsets = self._embedding, self._marginals.columns.offsets
        flags = np.zeros((len(points), offsets[-1]))
        cells = points[:, embedding.categorical].astype(np.int64) + offsets[:-1]
        np.put_along_axis(flags, cells, 1.0, axis=1)
        return np.hstack((embedding.coordinates(points), np.delete(flags, offsets[:-1], axis=1)))

    def shown(self) -> MixedModel:
        return MixedModel(self._embedding, self.model(), self._marginals)
