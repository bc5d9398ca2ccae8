"""The generalised Mallows model under Kendall's distance (Fligner and Verducci 1986).

Take the items in the order of a central permutation. V_j counts the later ones that an order puts
before the j-th. The V_j are independent, with P(V_j = r) proportional to exp(-θ_j r) for r below
n - j, and their sum is Kendall's distance from the centre.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.kernels import kernel
from fenbu.models.display import counted, frozen
from fenbu.models.orders import as_orders, ranks_of, spelled
from fenbu.stats.dataset import Dataset

# θ stays in this range. At the low end an item is as good as uniform, at the high end fixed.
_FLAT, _SHARP = 1e-6, 40.0


class Mallows:
    """Orders near ``center``. ``theta``, one number or n - 1, says how near: 0 is uniform."""

    def __init__(self, center: ArrayLike, theta: ArrayLike) -> None:
        self.center = frozen(as_orders(center)[0])
        self.size = len(self.center)
        given = np.asarray(theta, np.float64).ravel()
        if len(given) not in (1, self.size - 1) or not (given >= 0).all():
            raise InputError(f"theta must be one number or {self.size - 1}, none of them negative.")
        self.theta = frozen(np.broadcast_to(given, self.size - 1).clip(_FLAT, _SHARP))
        self._options = np.arange(self.size, 1, -1)

    def sample(self, n: int, rng: Generator) -> Array:
        mass = rng.random((n, self.size - 1)) * np.expm1(-self.theta * self._options)
        v = np.minimum(-np.log1p(mass) / self.theta, self._options - 1).astype(np.int64)
        return self.center[_insert(v)]

    def log_prob(self, x: ArrayLike) -> Floats:
        v = _inversions(ranks_of(as_orders(x, self.size)).take(self.center, axis=1))
        normalisers = np.expm1(-self.theta * self._options) / np.expm1(-self.theta)
        return -v @ self.theta - np.log(normalisers).sum()

    def __repr__(self) -> str:
        distance = _expected(self.theta, self._options).sum()
        return (
            f"Mallows model of {counted(self.size, 'variable')}\n  centre  {spelled(self.center)}"
            f"\n  expected Kendall distance  {distance:.3g}"
        )


@dataclass(frozen=True)
class MallowsLearner:
    """Borda's centre, then each θ by maximum likelihood (Ceberio, Mendiburu and Lozano 2011).

    ``spread`` is the expected distance from the centre that is kept when all the data agree.
    """

    spread: float = 3.0

    def __post_init__(self) -> None:
        checks.number("spread", self.spread, 0, 1e18)

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> Mallows:
        ranks = ranks_of(as_orders(data.rows))
        center = np.argsort(ranks.mean(axis=0), kind="stable")
        observed = _inversions(ranks.take(center, axis=1)).mean(axis=0)
        observed = np.maximum(observed, self.spread / len(center))
        options = np.arange(len(center), 1, -1)
        # The likelihood peaks where the expected V_j, which falls with θ, equals the observed.
        theta, factor = np.full(len(options), np.sqrt(_FLAT * _SHARP)), np.sqrt(_SHARP / _FLAT)
        for _ in range(20):
            factor = np.sqrt(factor)
            theta *= np.where(_expected(theta, options) > observed, factor, 1 / factor)
        return Mallows(center, theta)


def _expected(theta: Floats, options: Ints) -> Floats:
    return 1 / np.expm1(theta) - options / np.expm1(np.minimum(theta * options, 700))


@kernel
def _inversions(ranks: Ints) -> Ints:
    """V for each row of ``ranks``, whose columns follow the centre."""
    count, size = ranks.shape
    v = np.zeros((count, size - 1), np.int64)
    for r in range(count):
        for j in range(size - 1):
            for i in range(j + 1, size):
                v[r, j] += ranks[r, i] < ranks[r, j]
    return v


@kernel
def _insert(v: Ints) -> Ints:
    """The orders with these V: from the last item back, the j-th goes behind V_j of the others."""
    count, last = v.shape
    orders = np.full((count, last + 1), last)
    for r in range(count):
        for j in range(last - 1, -1, -1):
            for i in range(j, j + v[r, j]):
                orders[r, i] = orders[r, i + 1]
            orders[r, j + v[r, j]] = j
    return orders
