"""A Thurstone model of orders: each item draws a Gaussian key, and the keys are sorted.

The keys have the mean and the full covariance of the items' ranks in the data, and a unit of noise
each. So items that move together in the data do so in samples, and an item that is always well
before another stays so.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.models.display import counted, frozen
from fenbu.models.orders import as_orders, ranks_of, spelled
from fenbu.stats.dataset import Dataset

# How far a template moves towards a sample. More mixes faster, and loses variety sooner.
_STEP = 0.3


class Thurstone:
    """``mean`` is each item's mean rank. An order's probability has no closed form."""

    def __init__(self, ranks: Array) -> None:
        self.mean = frozen(ranks.mean(axis=0))
        self._factors = (ranks - self.mean) / np.sqrt(len(ranks))

    def _keys(self, n: int, rng: Generator) -> Floats:
        shared = rng.standard_normal((n, len(self._factors))) @ self._factors
        return self.mean + shared + rng.standard_normal(shared.shape)

    def sample(self, n: int, rng: Generator) -> Array:
        """(n, size) orders."""
        return self._keys(n, rng).argsort(axis=1)

    def vary(self, templates: Array, rng: Generator) -> Array:
        """Orders part of the way from each of ``templates`` to a sample."""
        own = ranks_of(as_orders(templates, len(self.mean)))
        return (own + _STEP * (self._keys(len(own), rng) - own)).argsort(axis=1)

    def __repr__(self) -> str:
        deviation = np.sqrt((self._factors**2).sum(axis=0).mean())
        return (
            f"Thurstone model of {counted(len(self.mean), 'variable')}\n  mean order  "
            f"{spelled(np.argsort(self.mean, kind='stable'))}"
            f"\n  deviation of a rank  {deviation:.3g}"
        )


@dataclass(frozen=True)
class ThurstoneLearner:
    """Matches the mean and the covariance of the ranks."""

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> Thurstone:
        return Thurstone(ranks_of(as_orders(data.rows)))
