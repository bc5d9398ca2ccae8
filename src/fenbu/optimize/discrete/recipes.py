"""The named discrete EDAs. Each picks a learner, a selection and a replacement for the one loop.

All take ``population``. Without it, populations of doubling size take turns.
"""

from dataclasses import dataclass

from numpy.random import Generator

from fenbu.bayesnet.groups import MarginalProductLearner
from fenbu.bayesnet.learner import NetworkLearner
from fenbu.bayesnet.local import TreeNetworkLearner
from fenbu.bayesnet.trees import ChainLearner, ForestLearner, TreeLearner
from fenbu.models.bins import BinnedLearner
from fenbu.models.markov import MarkovLearner
from fenbu.models.protocols import Learner
from fenbu.models.univariate import MarginalLearner
from fenbu.optimize.discrete.fit import require_pairs
from fenbu.optimize.eda.loop import EDA
from fenbu.optimize.eda.replacement import Elitist, Generational, Replacement, RestrictedTournament
from fenbu.optimize.eda.selection import Selection, Tournament, Truncation
from fenbu.optimize.method import Context, Search
from fenbu.spaces import Space

Parts = tuple[Learner, Selection, Replacement]


def umda() -> Parts:
    """UMDA on discrete variables."""
    return MarginalLearner(), Truncation(0.3), Generational()


def pbil(rate: float, mutation: float, shift: float) -> Parts:
    """PBIL on discrete variables."""
    return MarginalLearner(rate, mutation=mutation, shift=shift), Truncation(0.05), Generational()


def mimic() -> Parts:
    """MIMIC on discrete variables."""
    return BinnedLearner(ChainLearner()), Truncation(0.5), Elitist(0.5)


@dataclass(frozen=True)
class _Multivariate:
    population: int | None = None

    def parts(self) -> Parts:
        """The learner, the selection and the replacement."""
        raise NotImplementedError

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_pairs(self, space)
        learner, selection, replacement = self.parts()
        recipe = EDA(BinnedLearner(learner), selection, replacement, self.population)
        return recipe.search(space, rng, context)


@dataclass(frozen=True)
class COMIT(_Multivariate):
    """A Chow-Liu tree (Baluja and Davies 1997). Choose it for interactions in pairs."""

    def parts(self) -> Parts:
        return TreeLearner(), Truncation(0.5), Elitist(0.5)


@dataclass(frozen=True)
class BMDA(_Multivariate):
    """A forest of the pairs that a chi-square test at ``level`` finds dependent.

    Pelikan and Mühlenbein (1999). Choose it when only some variables interact, in pairs.
    """

    level: float = 0.05

    def parts(self) -> Parts:
        return ForestLearner(self.level), Truncation(0.5), Elitist(0.5)


@dataclass(frozen=True)
class ECGA(_Multivariate):
    """Extended compact GA (Harik 1999). Choose it when variables interact in disjoint groups.

    With ``crossover``, offspring take each group from a selected point instead of sampling it.
    """

    crossover: bool = False

    def parts(self) -> Parts:
        return MarginalProductLearner(crossover=self.crossover), Tournament(8), Generational()


@dataclass(frozen=True)
class BOA(_Multivariate):
    """Bayesian optimisation algorithm (Pelikan, Goldberg and Cantú-Paz 1999).

    Choose it when variables interact in small groups, which may overlap. The network is learnt
    afresh each generation; see `NetworkLearner` for ``score`` and ``max_parents``.
    """

    score: str = "k2"
    max_parents: int | None = None

    def parts(self) -> Parts:
        penalty = 0.5 if self.score in ("k2", "bdeu") else 1.0
        return NetworkLearner(self.score, penalty, self.max_parents), Truncation(0.5), Elitist(0.5)


@dataclass(frozen=True)
class EBNA(_Multivariate):
    """A network by BIC, each climbing from the last (Etxeberria and Larrañaga 1999).

    It suits the same problems as `BOA`, and spends less time on each generation.
    """

    def parts(self) -> Parts:
        return NetworkLearner("bic", warm_start=True), Truncation(0.25), Elitist(0.5)


@dataclass(frozen=True)
class LFDA(_Multivariate):
    """A network by MDL, with its ``penalty`` weighted (Mühlenbein and Mahnig 1999).

    A penalty of 1 is BIC's. A lower one finds weak dependencies sooner, and more false ones.
    """

    penalty: float = 0.75
    max_parents: int | None = None

    def parts(self) -> Parts:
        learner = NetworkLearner("bic", self.penalty, self.max_parents)
        return learner, Truncation(0.3), Elitist(0.5)


@dataclass(frozen=True)
class HBOA(_Multivariate):
    """Hierarchical BOA (Pelikan and Goldberg 2001): decision trees, and restricted tournaments.

    Choose it when groups of variables combine into larger groups, level upon level.
    """

    def parts(self) -> Parts:
        return TreeNetworkLearner(), Tournament(2), RestrictedTournament()


@dataclass(frozen=True)
class MOA(_Multivariate):
    """Markovianity-based optimisation (Shakya and Santana 2008), by Gibbs sampling.

    Choose it when interactions form loops, as on a grid. Each variable keeps up to ``neighbours``.
    """

    neighbours: int = 8

    def parts(self) -> Parts:
        return MarkovLearner(neighbours=self.neighbours), Truncation(0.2), Elitist(0.5)
