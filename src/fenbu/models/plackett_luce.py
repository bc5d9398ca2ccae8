"""The Plackett-Luce model: each position takes an unused item, in proportion to its weight."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Array, Floats
from fenbu.errors import InputError
from fenbu.models.display import counted, frozen
from fenbu.models.orders import as_orders, ranks_of, spelled
from fenbu.stats.dataset import Dataset


class PlackettLuce:
    """``scores`` are the logarithms of the items' weights. A higher one tends to come earlier."""

    def __init__(self, scores: ArrayLike) -> None:
        self.scores = frozen(np.array(scores, np.float64).ravel())
        self.size = len(self.scores)
        if not np.isfinite(self.scores).all():
            raise InputError("scores must be finite numbers, one for each item.")

    def sample(self, n: int, rng: Generator) -> Array:
        # Sorting by score plus Gumbel noise makes all the draws at once.
        return np.argsort(-self.scores - rng.gumbel(size=(n, self.size)), axis=1)

    def log_prob(self, x: ArrayLike) -> Floats:
        scores = self.scores[as_orders(x, self.size)]
        return (scores - _log_remaining(scores)).sum(axis=1)

    def __repr__(self) -> str:
        likeliest = np.argsort(-self.scores, kind="stable")
        return (
            f"Plackett-Luce model of {counted(self.size, 'variable')}\n  likeliest order  "
            f"{spelled(likeliest)}\n  its log-probability  {self.log_prob(likeliest)[0]:.3g}"
        )


@dataclass(frozen=True)
class PlackettLuceLearner:
    """Maximum likelihood by ``steps`` of minorisation-maximisation (Hunter 2004).

    The steps go on from the previous model, so a few are enough in an EDA.
    """

    steps: int = 10

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", checks.whole("steps", self.steps))

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> PlackettLuce:
        orders = as_orders(data.rows)
        ranks = ranks_of(orders)
        scores = np.zeros(orders.shape[1]) if previous is None else previous.scores
        for _ in range(self.steps):
            # An item wins one draw in each order. Its weight is scaled by that over the number it
            # should have won: its chances in the draws up to its own.
            placed = scores[orders]
            chances = np.exp(placed + np.logaddexp.accumulate(-_log_remaining(placed), axis=1))
            scores = scores - np.log(np.take_along_axis(chances, ranks, axis=1).mean(axis=0))
        return PlackettLuce(scores - scores.mean())


def _log_remaining(scores: Floats) -> Floats:
    """The logarithm of the weight that is left at each position."""
    return np.logaddexp.accumulate(scores[:, ::-1], axis=1)[:, ::-1]
