"""Learning a whole network: its structure by greedy search, then its tables."""

from dataclasses import dataclass

from numpy.random import Generator

from fenbu import checks
from fenbu.bayesnet.greedy import greedy
from fenbu.bayesnet.network import Network
from fenbu.bayesnet.scores import SCORES, DiscreteScore
from fenbu.stats.dataset import Dataset


@dataclass(frozen=True)
class NetworkLearner:
    """The learner of BOA and its relatives.

    Attributes:
        score, penalty: see `DiscreteScore`.
        max_parents: a limit for each node. K2 and the plain likelihood need one.
        warm_start: climb from the previous network, not from the empty one.
        prior: a count added to every cell, so that nothing unseen is impossible.
    """

    score: str = "bic"
    penalty: float | None = None
    max_parents: int | None = None
    warm_start: bool = False
    prior: float = 1.0

    def __post_init__(self) -> None:
        checks.one_of("score", self.score, SCORES)
        checks.number("penalty", self.penalty or 0, 0)
        checks.whole("max_parents", self.max_parents or 0, least=0)
        checks.number("prior", self.prior, 0)

    def fit(self, data: Dataset, previous: Network | None, rng: Generator) -> Network:
        start = previous.graph if self.warm_start and previous is not None else None
        score = DiscreteScore(data, self.score, self.penalty)
        graph = greedy(score, len(data.columns), self.max_parents, start)
        return Network.fit(graph, data, self.prior)
