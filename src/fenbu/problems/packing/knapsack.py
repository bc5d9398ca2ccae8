"""The knapsack with one constraint or several, and its solver.

The linear relaxation prices each constraint. An item's *margin* is its profit less the price of its
weights, and only items with a margin near zero are in real doubt.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.kernels import kernel
from fenbu.models.display import counted, frozen
from fenbu.models.marginals import Marginals
from fenbu.models.streams import below, new_stream, uniform
from fenbu.optimize.method import Context, Search
from fenbu.problems import verify
from fenbu.problems.packing.units import whole_units
from fenbu.problems.problem import Problem, numbers, tidy
from fenbu.spaces import Binary, Space
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import Dataset, as_rows

# Kicks in a local search, about how many items are in doubt, and idle generations that end a run.
_KICKS, _CORE, _PATIENCE = 5, 20, 15

# The weight of the relaxation in the model, beside the population. It keeps items from being lost.
_PRIOR = 0.3

# Items looked at in one stretch of local search at most, so that a time limit is heard.
_WORK = 3 * 10**6

# Chosen items that a swap may take out: those with the lowest margins.
_SWAPPED = 100


class _Items(NamedTuple):
    """Weights are (items, constraints). The orders are by efficiency, margin and doubt."""

    profits: Floats
    weights: Ints
    capacities: Ints
    prices: Floats
    margins: Floats
    efficient: Ints
    rising: Ints
    doubtful: Ints


class Knapsack(Problem):
    """The most profitable choice of items within the capacity.

    For several constraints, ``weights`` has a row, and ``capacity`` a number, for each. A point has
    a bit for each item. Where the chosen items do not all fit, the least efficient are left out.
    """

    kind, measure, maximize, _smallest = "knapsack", "profit", True, 16

    def __init__(
        self, profits: ArrayLike, weights: ArrayLike, capacity: ArrayLike, *, name: str = ""
    ) -> None:
        self.profits = frozen(numbers("profits", profits, 1))
        self.weights = frozen(numbers("weights", weights, 2, promote=True))
        self.capacities = frozen(numbers("capacity", capacity, 1, promote=True))
        self.name, self.size = name, len(self.profits)
        limits.require(self.size, limits.ITEMS, "items", "Leave out the least efficient.")
        if self.weights.shape != (len(self.capacities), self.size):
            raise InputError(
                f"weights has shape {self.weights.shape}. Give a row of {self.size} for each of "
                f"the {len(self.capacities)} capacities."
            )

    def __repr__(self) -> str:
        items, constraints = counted(self.size, "item"), counted(len(self.weights), "constraint")
        return f"{self.name}: " * bool(self.name) + f"knapsack of {items} with {constraints}"

    @property
    def space(self) -> Binary:
        return Binary(self.size)

    @cached_property
    def _items(self) -> _Items:
        rows, rooms = zip(*map(whole_units, self.weights, self.capacities.tolist()), strict=True)
        weights, capacities = np.column_stack(rows), np.array(rooms)
        profits = self.profits * (weights <= capacities).all(axis=1)
        scales = np.maximum(capacities, 1)
        prices = _shadow_prices(profits, weights / scales) / scales
        costs = weights @ prices
        margins = profits - costs
        efficient = np.argsort(costs / np.maximum(profits, 1e-150), kind="stable")
        orders = (np.argsort(key, kind="stable") for key in (margins, np.abs(margins)))
        return _Items(profits, weights, capacities, prices, margins, efficient, *orders)

    @cached_property
    def bound(self) -> float:
        """The optimum of the linear relaxation, rounded down if the profits are whole."""
        items = self._items
        relaxed = float(items.prices @ items.capacities + np.maximum(items.margins, 0).sum())
        return math.floor(relaxed * (1 + 1e-12)) if (self.profits % 1 == 0).all() else relaxed

    def _points(self, x: ArrayLike) -> Array:
        return as_rows(x, Columns(("x",) * self.size, ((0, 1),) * self.size)).copy()

    def _values(self, points: Array) -> Floats:
        room = self._items.capacities.copy()
        return np.array([_pack(self._items, x.astype(np.uint8), room) for x in points])

    def decode(self, x: ArrayLike) -> list[int]:
        chosen = self._points(x)[0]
        _pack(self._items, chosen, self._items.capacities.copy())
        return tidy(np.flatnonzero(chosen))

    def verify(self, solution: Sequence[int]) -> float:
        """The profit of a choice: a list of items, counted from 0."""
        given = self.profits.tolist(), self.weights.tolist(), self.capacities.tolist()
        return verify.knapsack_profit(solution, *given)

    def improve(self, point: Array, rng: Generator) -> Iterator[Array]:
        """Repair, then fill and swap, with a few kicks among the doubtful items."""
        chosen, stream, unfinished = self._points(point)[0], new_stream(rng), True
        while unfinished:
            unfinished = _iterate(self._items, chosen, stream)
            yield chosen.copy()

    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Search:
        return self._with_templates(_ChoiceLearner(self._prior), size, _PATIENCE).search(
            space, rng, context
        )

    @cached_property
    def _prior(self) -> Floats:
        """Each item's chance to be chosen: the relaxation's choice, blurred for the doubtful."""
        margins, doubtful = self._items.margins, self._items.doubtful
        doubt = abs(margins[doubtful[min(_CORE + len(self.weights), self.size - 1)]])
        return (1 + np.tanh(margins / max(doubt, 1e-150))) / 2

    def starts(self, count: int, rng: Generator) -> Array:
        """The relaxation's choice, with the doubtful items left to chance."""
        return (rng.random((count, self.size)) < self._prior).astype(np.uint8)


def _shadow_prices(profits: Floats, shares: Floats) -> Floats:
    """The duals of the relaxation, in which each item takes these ``shares`` of the capacities."""
    if shares.shape[1] == 1:
        ratios = profits / np.maximum(shares[:, 0], 1e-150)
        order = np.argsort(-ratios, kind="stable")
        return np.append(ratios[order][shares[order, 0].cumsum() > 1], 0.0)[:1]
    from scipy.optimize import linprog

    unit = profits.max() or 1.0
    relaxed = linprog(-profits / unit, shares.T, np.ones(shares.shape[1]), bounds=(0, 1))
    return np.maximum(-relaxed.ineqlin.marginals, 0) * unit


class _Choices(Marginals):
    def vary(self, templates: Array, rng: Generator) -> Array:
        """Each template, with about half of its bits drawn anew."""
        kept = rng.random(templates.shape) < 0.5
        return np.where(kept, templates, self.sample(len(templates), rng))


@dataclass(frozen=True)
class _ChoiceLearner:
    prior: Floats

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> _Choices:
        p = _PRIOR * self.prior + (1 - _PRIOR) * data.rows.mean(axis=0)
        return _Choices(data.columns, np.column_stack((1 - p, p)))


@kernel
def _fits(weights: Ints, room: Ints, item: int, freed: int | np.int64) -> bool:
    """Whether ``item`` fits, once the item ``freed`` is taken out; -1 for none."""
    for k in range(len(room)):
        if weights[item, k] > room[k] + (weights[freed, k] if freed >= 0 else 0):
            return False
    return True


@kernel
def _load(weights: Ints, room: Ints, item: int, sign: int | np.int64) -> None:
    for k in range(len(room)):
        room[k] -= sign * weights[item, k]


@kernel
def _pack(items: _Items, chosen: Array, room: Ints) -> float:
    """Keep the ``chosen`` items that fit, those marked 2 first, then the most efficient."""
    profits, weights, profit = items.profits, items.weights, 0.0
    for k in range(len(room)):
        room[k] = items.capacities[k]
    for mark in (2, 1):
        for item in items.efficient:
            if chosen[item] == mark:
                chosen[item] = 3 * _fits(weights, room, item, np.int64(-1))
                if chosen[item]:
                    _load(weights, room, item, np.int64(1))
    for item in range(len(chosen)):
        chosen[item] &= 1
        profit += chosen[item] * profits[item]
    return profit


@kernel
def _descend(
    items: _Items, chosen: Array, room: Ints, outside: Ints, work: int
) -> tuple[float, int]:
    """Fill, and make the best swap, until neither helps. Returns the gain and the ``work`` left."""
    profits, weights, margins, gained = items.profits, items.weights, items.margins, 0.0
    while True:
        for item in items.efficient:
            if not chosen[item] and profits[item] > 0 and _fits(weights, room, item, np.int64(-1)):
                chosen[item], gained = 1, gained + profits[item]
                _load(weights, room, item, np.int64(1))
        count, slack = 0, 0.0
        for k in range(len(chosen) - 1, -1, -1):
            outside[count] = items.rising[k]
            count += not chosen[items.rising[k]]
        for k in range(len(room)):
            slack += items.prices[k] * room[k]
        gain, out, into, tried = 0.0, -1, -1, 0
        for a in items.rising:
            if not chosen[a]:
                continue
            # A swap gains at most the difference of the margins, and the price of the room left.
            k = 0
            while k < count and margins[outside[k]] - margins[a] + slack > gain:
                b, k = outside[k], k + 1
                if profits[b] - profits[a] > gain and _fits(weights, room, b, a):
                    gain, out, into = profits[b] - profits[a], a, b
            tried, work = tried + 1, work - k
            if k == 0 or tried == _SWAPPED:
                break
        work -= 3 * len(chosen)
        if out < 0 or work <= 0:
            return gained, work
        chosen[out], chosen[into], gained = 0, 1, gained + gain
        _load(weights, room, out, np.int64(-1))
        _load(weights, room, into, np.int64(1))


@kernel
def _iterate(items: _Items, best: Array, stream: Array) -> bool:
    """Improve ``best``. True if the first descent made progress, and is not finished."""
    size, record, work = len(best), -1.0, _WORK
    trial, room, outside = best.copy(), items.capacities.copy(), np.empty(size + 1, np.int64)
    for kick in range(_KICKS + 1):
        for _ in range(2 + below(stream, 2) if kick else 0):
            rank = int(-_CORE * math.log(1 - uniform(stream))) % size
            trial[items.doubtful[rank]] = 0 if trial[items.doubtful[rank]] else 2
        profit = _pack(items, trial, room)
        gained, work = _descend(items, trial, room, outside, work)
        better, record = profit + gained >= record, max(record, profit + gained)
        for item in range(size):
            best[item] = trial[item] = trial[item] if better else best[item]
        if work <= 0:
            return kick == 0 and gained > 0
    return False
