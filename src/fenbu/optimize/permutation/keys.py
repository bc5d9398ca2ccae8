"""Optimal mixing of random keys (Bosman, Luong and Thierens 2016).

Each item has a key, and sorting the keys gives the order, so every mixture is a permutation.
"""

import math
from collections.abc import Generator as Steps
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from scipy.special import entr

from fenbu.arrays import Array, Floats
from fenbu.kernels import kernel
from fenbu.models.histograms import NodeHistogramLearner
from fenbu.models.linkage import LinkageTree
from fenbu.models.orders import ranks_of
from fenbu.models.protocols import Model
from fenbu.optimize.discrete.mixing import generation
from fenbu.optimize.eda.replacement import Population
from fenbu.optimize.method import Context, Search
from fenbu.optimize.populations import Evolution, first_points, sized
from fenbu.spaces import Space
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import Dataset

T = TypeVar("T")

# The chance that a member's keys are squeezed into a random interval. Its order stays, but what it
# donates then lands as a block in a new place.
_RESCALING = 0.1


def key_search(space: Space, rng: Generator, context: Context, population: int | None) -> Search:
    """GOMEA on a space that is one permutation."""
    return sized(partial(_evolve, space, rng), population, 16, space, context)


class KeyTree(LinkageTree):
    """Clusters of items that keep their relative order and stay close together.

    `sample` and `log_prob` are those of the orders' node histogram.
    """

    def __init__(self, orders: Dataset, keys: Floats, rng: Generator) -> None:
        before, squares = _pair_means(keys)
        agreement = 1 - (entr(before) + entr(1 - before)) / math.log(2)
        items = Columns(tuple(map(str, range(keys.shape[1]))), orders.columns.labels)
        super().__init__(Dataset(orders.rows, items), rng, 1 - agreement * (1 - squares))

    @property
    def _marginals(self) -> Model:
        return NodeHistogramLearner().fit(self._data, None, np.random.default_rng(0))


def _evolve(space: Space, rng: Generator, context: Context, size: int) -> Evolution:
    orders = first_points(size, space, rng, context)
    values = yield orders
    idle, patience = 0, 10 + 10 * math.log10(size)
    while (orders != orders[0]).any() and idle <= patience + 2:
        # New keys for the same orders, so that the same donation can have another effect.
        keys = np.take_along_axis(np.sort(rng.random(orders.shape)), ranks_of(orders), axis=1)
        tree = KeyTree(Dataset(orders, space.columns), keys, rng)
        context.show(tree)
        squeezed = rng.random(size) < _RESCALING
        keys[squeezed] += rng.integers(space.dimension, size=(squeezed.sum(), 1))
        keys[squeezed] /= space.dimension
        record = values.min()
        mixing = generation(Population(keys, values), tree, rng, stalled=idle > patience)
        keys, values = yield from _sorted(mixing, space)
        orders, idle = _orders(keys, space), 0 if values.min() < record else idle + 1
        yield np.sort(values).item(size // 2)


def _orders(keys: Floats, space: Space) -> Array:
    return keys.argsort(axis=1, kind="stable").astype(space.dtype)


def _sorted(steps: Steps[Array, Floats, T], space: Space) -> Steps[Array, Floats, T]:
    """``steps``, with the orders of its keys evaluated."""
    try:
        keys = next(steps)
        while True:
            keys = steps.send((yield _orders(keys, space)))
    except StopIteration as end:
        return end.value


@kernel
def _pair_means(keys: Floats) -> tuple[Floats, Floats]:
    """For each pair of items, how often the first is earlier, and their mean squared distance."""
    count, size = keys.shape
    before, squares = np.zeros((size, size)), np.zeros((size, size))
    for i in range(size):
        for r in range(count):
            for j in range(size):
                before[i, j] += keys[r, i] < keys[r, j]
                squares[i, j] += (keys[r, i] - keys[r, j]) ** 2
        for j in range(size):
            before[i, j] /= count
            squares[i, j] /= count
    return before, squares
