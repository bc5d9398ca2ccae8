"""The named EDAs for permutations.

All take ``population``. Without it, they try populations of doubling size.
"""

from dataclasses import dataclass

from numpy.random import Generator

from fenbu import checks
from fenbu.models.histograms import EdgeHistogramLearner, NodeHistogramLearner
from fenbu.models.mallows import MallowsLearner
from fenbu.models.plackett_luce import PlackettLuceLearner
from fenbu.optimize.eda.loop import EDA
from fenbu.optimize.eda.replacement import Elitist
from fenbu.optimize.eda.selection import Truncation
from fenbu.optimize.method import Context, Search, require_kind, require_pairwise
from fenbu.optimize.permutation.templates import TemplateEDA
from fenbu.spaces import Space


@dataclass(frozen=True)
class _HistogramEDA:
    population: int | None = None
    template: bool = True

    def learner(self) -> EdgeHistogramLearner | NodeHistogramLearner:
        """The learner of the histogram."""
        raise NotImplementedError

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "permutation")
        require_pairwise(self, space, '"plackett-luce" or "auto"')
        if checks.flag("template", self.template):
            return TemplateEDA(self.learner(), self.population).search(space, rng, context)
        recipe = EDA(self.learner(), Truncation(0.5), Elitist(0.5), self.population)
        return recipe.search(space, rng, context)


@dataclass(frozen=True)
class EHBSA(_HistogramEDA):
    """Edge histogram based sampling (Tsutsui 2002). Choose it when neighbours matter, as in a tour.

    With ``template``, a sample draws only a stretch of a member anew. Turn ``symmetric`` off when
    the direction of a step matters.
    """

    symmetric: bool = True

    def learner(self) -> EdgeHistogramLearner:
        return EdgeHistogramLearner(self.symmetric)


@dataclass(frozen=True)
class NHBSA(_HistogramEDA):
    """Node histogram based sampling (Tsutsui 2006). Choose it when positions matter.

    With ``template``, a sample draws only some positions of a member anew.
    """

    def learner(self) -> NodeHistogramLearner:
        return NodeHistogramLearner()


@dataclass(frozen=True)
class MallowsEDA:
    """The generalised Mallows EDA (Ceberio et al. 2014). Choose it when precedence matters."""

    population: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "permutation")
        require_pairwise(self, space, '"plackett-luce" or "auto"')
        recipe = EDA(MallowsLearner(), Truncation(0.1), Elitist(0.1), self.population, 64)
        return recipe.search(space, rng, context)


@dataclass(frozen=True)
class PlackettLuceEDA:
    """The Plackett-Luce EDA (Ceberio, Mendiburu and Lozano 2013).

    Choose it when each item has a priority of its own, or there are very many items.
    """

    population: int | None = None

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "permutation")
        recipe = EDA(PlackettLuceLearner(), Truncation(0.2), Elitist(0.2), self.population, 64)
        return recipe.search(space, rng, context)
