"""Bin packing, and its solver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks, limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.models.display import counted, frozen
from fenbu.models.streams import new_stream
from fenbu.optimize.method import Context, Search
from fenbu.optimize.result import Result
from fenbu.problems import verify
from fenbu.problems.packing.exchange import first_fit, tighten
from fenbu.problems.packing.units import whole_units
from fenbu.problems.problem import Problem, numbers
from fenbu.spaces import Space
from fenbu.stats.dataset import Dataset

# Trades that a stretch of local search tries for each item; and at most, so that it ends in time.
_VISITS, _MOST_VISITS = 50, 100_000

# Each stretch draws from this range how fast prices rise. Coarse sizes need the faster rates.
_RISES = (0.001, 0.02)

# Bins that a sample draws at most, and generations without progress that end a population.
_DRAWN, _PATIENCE = 3, 10


class BinPacking(Problem):
    """The fewest bins of one ``capacity`` that hold all items.

    A point orders the items, and each goes into the first bin with room. Its value is the number of
    bins less their mean squared fill, so that of equal counts, one with a nearly empty bin wins.
    """

    kind, measure = "binpacking", "bins"

    def __init__(self, sizes: ArrayLike, capacity: float, *, name: str = "") -> None:
        self.sizes = frozen(numbers("sizes", sizes, 1))
        self.capacity = checks.positive("capacity", capacity, 1e100)
        self.name, self.size = name, len(self.sizes)
        limits.require(self.size, limits.ITEMS, "items", "Pack them in batches.")
        if self.sizes.max() > self.capacity:
            raise InputError(
                f"Item {self.sizes.argmax()} has size {self.sizes.max():.15g}, which is larger "
                f"than the capacity, {self.capacity:.15g}."
            )
        self._units, self._room = whole_units(self.sizes, self.capacity)
        self._kinds = np.unique(self._units, return_inverse=True)[1].astype(np.int64)

    def __repr__(self) -> str:
        items = counted(self.size, "item")
        return f"{self.name}: " * bool(self.name) + f"{items} into bins of {self.capacity:.12g}"

    @cached_property
    def bound(self) -> int:
        """Martello and Toth's L2: for each k, an item above the capacity less k fills its bin."""
        units, room = np.sort(self._units), self._room
        sums = np.append(0, np.cumsum(units.astype(object)))
        k = np.append(0, np.unique(units[2 * units <= room]))
        small, large = np.searchsorted(units, k), np.searchsorted(units, room - k, "right")
        counts = self.size - large - (sums[small] - sums[large]) // room
        return int(max(1, counts.max(), (2 * units > room).sum()))

    def _bins(self, order: Array) -> Ints:
        return first_fit(self._units, self._room, order.astype(np.int64, copy=False))

    def _fills(self, bins: Ints) -> Floats:
        return np.bincount(bins, self._units) / self._room

    def _values(self, points: Array) -> Floats:
        fills = (self._fills(self._bins(order)) for order in points)
        return np.array(
            [len(fill) - min(float(fill @ fill) / len(fill), 1 - 1e-9) for fill in fills]
        )

    def _agrees(self, result: Result, answer: Any, objective: float) -> bool:
        return objective - 1 < result.fun <= objective

    def decode(self, x: ArrayLike) -> list[list[int]]:
        bins = self._bins(self._points(x)[0])
        groups = np.split(np.argsort(bins, kind="stable"), np.bincount(bins).cumsum()[:-1])
        return [group.tolist() for group in groups]

    def verify(self, solution: Sequence[Sequence[int]]) -> int:
        """The number of bins in a packing: the items in each bin, counted from 0."""
        return verify.bin_count(solution, self.sizes.tolist(), self.capacity)

    def _ordered(self, bins: Ints) -> Ints:
        """An order that gives these ``bins``, the fullest first, then the items in bin -1."""
        fills = self._fills(bins + 1)
        fills[0] = -1
        return np.lexsort((-self._units, bins, -fills[bins + 1]))

    def improve(self, point: Array, rng: Generator) -> Iterator[Array]:
        """Stretches of trading items between the bins and a pool, until one saves no bin."""
        best, stream = self._points(point)[0], new_stream(rng)
        value, before = self._values(best[None])[0], np.inf
        while np.ceil(value) < np.ceil(before):
            before, bins = value, self._bins(best)
            visits = min(_VISITS * self.size, _MOST_VISITS)
            rise = np.exp(rng.uniform(*np.log(_RISES)))
            tighten(self._units, self._kinds, self._room, bins, self.bound, visits, stream, rise)
            order = self._ordered(bins)
            if (tried := self._values(order[None])[0]) <= value:
                best, value = order, tried
            yield best

    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Search:
        return self._with_templates(_BinLearner(self), size, _PATIENCE).search(space, rng, context)

    def starts(self, count: int, rng: Generator) -> Array:
        """First fit decreasing, then ever noisier versions of it."""
        noise = rng.normal(size=(count, self.size)) * np.linspace(0, 0.3, count)[:, None]
        return np.argsort(-self.sizes * (1 + noise), axis=1, kind="stable")


class BinHistogram:
    """The bins of a population of packings: what each item shares a bin with, and how often."""

    def __init__(self, problem: BinPacking, orders: Array) -> None:
        self._problem, self._bins = problem, np.array([problem._bins(order) for order in orders])
        self._fills = np.array([problem._fills(bins)[bins] for bins in self._bins])

    def vary(self, templates: Array, rng: Generator) -> Array:
        """Each template with a few items, mostly from its emptier bins, in bins drawn for them."""
        return np.array([self._varied(self._problem._bins(order), rng) for order in templates])

    def _varied(self, bins: Ints, rng: Generator) -> Ints:
        size = len(bins)
        slack = 1 + 0.1 / size - self._problem._fills(bins)[bins]
        for k, item in enumerate(rng.choice(size, 1 + rng.integers(_DRAWN), p=slack / slack.sum())):
            donors = rng.integers(len(self._bins), size=2)
            donor = self._bins[donors[self._fills[donors, item].argmax()]]
            drawn = donor == donor[item]
            bins[np.isin(bins, bins[drawn])] = -1
            bins[drawn] = size + k
        return self._problem._ordered(bins)

    def __repr__(self) -> str:
        packings, size = self._bins.shape
        return (
            f"Histogram of the bins in {counted(packings, 'packing')} of {counted(size, 'item')}"
            f"\n  items in full bins  {(self._fills == 1).mean():.0%}"
        )


@dataclass(frozen=True)
class _BinLearner:
    problem: BinPacking

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> BinHistogram:
        return BinHistogram(self.problem, data.rows)
