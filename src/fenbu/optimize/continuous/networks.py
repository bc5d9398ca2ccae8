"""Learners of Gaussian networks, for the EDAs that sample them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.bayesnet.gaussian import GAUSSIAN_SCORES, GaussianNetwork, GaussianScore
from fenbu.bayesnet.greedy import Walk
from fenbu.bayesnet.trees import chain
from fenbu.stats.dataset import Dataset
from fenbu.stats.moments import LEAST_RESIDUAL

# Moves for each variable in one generation, which bounds its time; the next goes on from there.
_MOVES = 2


@dataclass(frozen=True)
class GaussianNetworkLearner:
    """Climbs from the previous network by BOA's greedy search, under a `GaussianScore`."""

    score: str = "bic"
    max_parents: int | None = None

    def __post_init__(self) -> None:
        checks.one_of("score", self.score, GAUSSIAN_SCORES)
        checks.whole("max_parents", self.max_parents or 0, least=0)

    def fit(
        self, data: Dataset, previous: GaussianNetwork | None, rng: Generator
    ) -> GaussianNetwork:
        # With more parents than this, a regression fits the noise and leaves too little variance.
        most = len(data) // 3 if self.max_parents is None else self.max_parents
        start = previous.graph if previous else None
        walk = Walk(GaussianScore(data, self.score), len(data.columns), most, start)
        for _ in range(_MOVES * len(data.columns)):
            if not walk.step():
                break
        return GaussianNetwork.fit(walk.graph(), data)


@dataclass(frozen=True)
class GaussianChainLearner:
    """MIMIC's chain on real variables: each is a regression on the one before."""

    def fit(
        self, data: Dataset, previous: GaussianNetwork | None, rng: Generator
    ) -> GaussianNetwork:
        # In units of each variable's own deviation, so that the user's units do not matter.
        entropies = np.log(np.maximum(1 - data.moments.correlations**2, LEAST_RESIDUAL))
        return GaussianNetwork.fit(chain(entropies, rng.permutation(len(entropies))), data)
