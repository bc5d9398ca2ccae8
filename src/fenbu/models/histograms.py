"""Tsutsui's histograms of permutations: which items are neighbours, or which stands where.

Both fill the positions in turn, each with an unused item drawn in proportion to its count.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks, limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.kernels import kernel
from fenbu.models.display import counted, frozen, listing
from fenbu.models.orders import as_orders
from fenbu.models.streams import new_stream, uniform
from fenbu.stats.dataset import Dataset


class _Histogram:
    """``weights[row, item]``, where the row is the item before, or else the position."""

    _chained: ClassVar[bool]
    _title: ClassVar[str]
    _line: ClassVar[str]

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = frozen(np.array(weights, np.float64, order="C", ndmin=2))
        self.size = len(self.weights)
        usable = (self.weights > 0) & (self.weights < np.inf)
        if self.weights.shape != (self.size, self.size) or not usable.all():
            raise InputError("weights must be a square matrix of positive numbers.")

    def sample(self, n: int, rng: Generator) -> Array:
        return self._redrawn(np.tile(np.arange(self.size), (n, 1)), np.full(n, self.size), rng)

    def vary(self, templates: Array, rng: Generator) -> Array:
        """Copies of ``templates``, each with a random part drawn anew from the histogram."""
        shares = rng.random(len(templates)) * rng.random(len(templates))  # Mostly small.
        lengths = np.minimum(2 + shares * self.size, self.size).astype(np.int64)
        return self._redrawn(as_orders(templates, self.size), lengths, rng)

    def _redrawn(self, orders: Ints, lengths: Ints, rng: Generator) -> Ints:
        stream, count = new_stream(rng), len(orders)
        if self._chained:
            firsts = rng.integers(self.size, size=count) * (lengths < self.size)
            places = (firsts[:, None] + np.arange(self.size)) % self.size
        else:
            places = np.tile(np.arange(self.size), (count, 1))
            partial = lengths < self.size
            places[partial] = rng.permuted(places[partial], axis=1)
        for order, where, length in zip(orders, places, lengths, strict=True):
            _redraw(self.weights, self._chained, order, where[:length], stream)
        return orders

    def log_prob(self, x: ArrayLike) -> Floats:
        logs = []
        for order in as_orders(x, self.size):
            rows = np.roll(order, 1) if self._chained else np.arange(self.size)
            choices = np.triu(self.weights[np.ix_(rows, order)])
            if self._chained:
                choices[0] = 1
            logs.append(np.log(choices.diagonal() / choices.sum(axis=1)).sum())
        return np.array(logs)

    def __repr__(self) -> str:
        def line(i: int) -> str:
            p = self.weights[i] / self.weights[i].sum()
            shown = (f"{k}: {p[k]:.2f}" for k in np.argsort(-p, kind="stable")[:3] if p[k] >= 0.005)
            return f"{self._line} {i}  {', '.join(shown)}"

        title = f"{self._title} of {counted(self.size, 'variable')}"
        return listing(title, map(line, range(self.size)), self.size)


class EdgeHistogram(_Histogram):
    """``weights[a, b]`` is how readily item b follows item a. The first item is uniform."""

    _chained, _title, _line = True, "Edge histogram", "after"


class NodeHistogram(_Histogram):
    """``weights[i, a]`` is how readily item a takes position i."""

    _chained, _title, _line = False, "Node histogram", "at"


@dataclass(frozen=True)
class EdgeHistogramLearner:
    """Counts neighbours, the last item and the first among them (Tsutsui 2002).

    Attributes:
        symmetric: whether b after a also counts as a after b.
        bias: the weight of an edge that was never seen, as a share of the mean count.
    """

    symmetric: bool = True
    bias: float = 0.002

    def __post_init__(self) -> None:
        checks.flag("symmetric", self.symmetric)
        checks.positive("bias", self.bias, 1e6)

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> EdgeHistogram:
        orders = as_orders(data.rows)
        counts = _counts(np.roll(orders, 1, axis=1), orders, self.bias)
        return EdgeHistogram(counts + counts.T if self.symmetric else counts)


@dataclass(frozen=True)
class NodeHistogramLearner:
    """Counts each item at each position (Tsutsui 2006). For ``bias``, see the edge histogram's."""

    bias: float = 0.02

    def __post_init__(self) -> None:
        checks.positive("bias", self.bias, 1e6)

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> NodeHistogram:
        orders = as_orders(data.rows)
        return NodeHistogram(_counts(np.arange(orders.shape[1]), orders, self.bias))


def _counts(rows: Ints, orders: Ints, bias: float) -> Floats:
    count, size = orders.shape
    limits.require(size, limits.PAIRWISE_VARIABLES, "items", 'Use "plackett-luce" or "auto".')
    cells = np.bincount((rows * size + orders).ravel(), minlength=size * size)
    return cells.reshape(size, size) + bias * count / size


@kernel
def _redraw(weights: Floats, chained: bool, order: Ints, places: Ints, stream: Array) -> None:
    """Share out the items at ``places`` among them again, one place after the other."""
    for k in range(len(places) - 1):
        here = places[k]
        row = order[here - 1] if chained else here
        anyone = chained and k == 0 and len(places) == len(order)
        total = 0.0
        for place in places[k:]:
            total += 1.0 if anyone else weights[row, order[place]]
        total *= uniform(stream)
        for place in places[k:]:
            total -= 1.0 if anyone else weights[row, order[place]]
            if total < 0:
                break
        order[here], order[place] = order[place], order[here]
