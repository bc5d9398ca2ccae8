"""Learning a sparse additive model of the objective, by group testing.

A test changes a random set of variables. If the model mispredicts it, bisection finds a minimal
set that is mispredicted, which is an interaction, and its table is measured. The tests grow while
they pass, so that about half fail and each tells the most.
"""

import math
from collections.abc import Generator as Steps
from collections.abc import Sequence
from itertools import combinations, islice, product

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.models.interactions import MOST_ORDER, Interactions, Scope

# The most cells in the table of one interaction.
_MOST_CELLS = 256

# A test changes at most this share of the variables, so that tests still differ.
_DENSEST = 0.8

# The factor by which a test grows or shrinks the next.
_GROWTH = 1.25

# About what it costs to find one interacting pair by bisection.
_PAIR_COST = 8

# With more than this share of pairs interacting, only a quadratic objective is worth learning.
_SPARSE = 0.4

# Past this, differences between values may overflow.
_HUGE = 1e300


class NotSparse(Exception):
    """The objective has no sparse additive model that is worth its price."""


class Prober:
    """Improves ``model``. Its steps may run side by side, and raise `NotSparse` to give up.

    Attributes:
        streak: the tests at full size that have passed since the last misprediction.
    """

    def __init__(self, model: Interactions, rng: Generator, allowance: float, lanes: int) -> None:
        self._model, self._rng, self._allowance, self._lanes = model, rng, allowance, lanes
        self._dimension = len(model.columns)
        self._others = model.columns.arities - 1
        self._neighbours: list[set[int]] = [set() for _ in range(self._dimension)]
        self._size, self._failures, self._pairs_tested = 2.0, 0, 0.0
        self._pairs = combinations(range(self._dimension), 2)
        self._quadratic: bool | None = None
        self._dense = False
        self._credit = 3 * _PAIR_COST  # What guessing at pairs may still lose against bisection.
        self.streak = 0

    def test(self) -> Steps[Array, Floats, None]:
        """Make one test, and learn from it."""
        if self._dense and (pairs := list(islice(self._pairs, 8))):
            yield from self._measure(pairs)
            self._size = math.inf
            return
        largest = max(2, round(_DENSEST * self._dimension))
        size = round(min(self._size, largest))
        point = self._changed(self._model.anchor, self._rng.permutation(self._dimension)[:size])
        if (yield from self.check(point)):
            self._size = max(self._size, size * _GROWTH + 0.25)
            self._pairs_tested += math.comb(size, 2)
            self.streak += size == largest

    def check(self, point: Array) -> Steps[Array, Floats, bool]:
        """Whether the model predicts ``point``. If not, it learns an interaction that it lacked."""
        changed = self._rng.permutation(np.flatnonzero(point != self._model.anchor)).tolist()
        singles = [(i,) for i in changed if (i,) not in self._model.measured]
        for first in range(0, len(singles), 8):
            yield from self._measure(singles[first : first + 8])
        value = (yield from _finite(point[None])).item()
        if not self._model.error(point, value):
            return True
        self._size, self.streak = max(2, min(self._size, len(changed) / _GROWTH)), 0
        self._failures += 1
        self._pairs_tested += (1 + math.comb(len(changed), 2)) / 2
        yield from self._weigh_the_price()
        if scope := (yield from self._isolate(point, value, changed)):
            yield from self._absorb(scope)
        return False

    def _changed(self, point: Array, variables: Array) -> Array:
        point, others = point.copy(), self._others[variables]
        point[variables] = (point[variables] + 1 + self._rng.integers(others)) % (others + 1)
        return point

    def _weigh_the_price(self) -> Steps[Array, Floats, None]:
        """Give up once even a low estimate of the share of interacting pairs is too high."""
        share = (self._failures - 1.5 * math.sqrt(self._failures)) / self._pairs_tested
        pairs, cells = math.comb(self._dimension, 2), self._others.mean() ** 2
        one_by_one, bisected = pairs * cells, share * pairs * (_PAIR_COST + cells)
        if min(one_by_one, bisected) > self._allowance:
            raise NotSparse
        if self._quadratic is None and (bisected > one_by_one or share > _SPARSE):
            self._quadratic = False
            self._quadratic = self._dense = yield from self._is_quadratic()
        elif not self._quadratic and (share > _SPARSE or 2 * bisected > self._allowance):
            raise NotSparse

    def _is_quadratic(self) -> Steps[Array, Floats, bool]:
        """Whether third differences vanish, along random sets of variables at random points."""
        for _ in range(3):
            everything = np.arange(self._dimension)
            base = self._changed(self._model.anchor, self._rng.choice(everything, len(everything)))
            other, sets = self._changed(base, everything), self._rng.integers(4, size=len(base))
            corners = np.array([(*corner, 0) for corner in product((0, 1), repeat=3)])
            values = yield from _finite(np.where(corners[:, sets], other, base))
            if not self._model.negligible(values @ (-1.0) ** corners.sum(axis=1)):
                return False
        return True

    def _isolate(self, point: Array, value: float, rest: list[int]) -> Steps[Array, Floats, Scope]:
        """A minimal mispredicted part of ``point``; none if another step has explained it."""
        model, kept = self._model, list[int]()
        while rest:
            # Bisect for the shortest start of the rest that, with those kept, is mispredicted.
            passes, fails = (-1 if len(kept) > 1 else 1 - len(kept)), len(rest)
            while fails - passes > 1:
                middle = 0 if passes < 0 else (passes + fails + 1) // 2
                trial, variables = model.anchor.copy(), kept + rest[:middle]
                trial[variables] = point[variables]
                known = len(model.measured)
                outcome = (yield from _finite(trial[None])).item()
                if model.error(trial, outcome):
                    point, value, fails = trial, outcome, middle
                elif len(model.measured) > known and not model.error(point, value):
                    return ()
                else:
                    passes = middle
            kept, rest = kept + rest[:fails][-1:], rest[:fails][:-1]
            self._require_small(tuple(kept))
        return tuple(sorted(kept))

    def _absorb(self, scope: Scope) -> Steps[Array, Floats, None]:
        """Measure ``scope``, then guess at sets whose parts all interact, and at nearby pairs."""
        measured, guesses, pairs = self._model.measured, [scope], list[Scope]()
        while guesses or (pairs and self._credit > 0):
            gamble, pool = not guesses, guesses or pairs
            chosen = [s for s in dict.fromkeys(pool[-self._lanes :]) if s not in measured]
            del pool[-self._lanes :]
            effects = yield from self._measure(chosen)
            self._credit += gamble * (_PAIR_COST * len(effects) - len(chosen))
            for found in effects:
                for i in found:
                    self._neighbours[i].update(found)
                pairs += self._closing_pairs(found)
                guesses += [] if self._quadratic else self._supersets(found)

    def _supersets(self, found: Scope) -> list[Scope]:
        shared = set.intersection(*(self._neighbours[i] for i in found)).difference(found)
        larger = (tuple(sorted((*found, i))) for i in sorted(shared))
        measured = self._model.measured
        return [s for s in larger if all(map(measured.get, combinations(s, len(found))))]

    def _closing_pairs(self, found: Scope) -> list[Scope]:
        """Neighbours of neighbours, which interact too where interactions come in groups."""
        near = sorted(set().union(*(self._neighbours[i] for i in found)).difference(found))
        return [(min(i, j), max(i, j)) for i in found for j in near]

    def _measure(self, scopes: Sequence[Scope]) -> Steps[Array, Floats, list[Scope]]:
        """Fit ``scopes`` and their parts. Returns those that are new, and have an effect."""
        model, found, first = self._model, [], 0
        for scope in scopes:
            self._require_small(scope)
        cells = {part: model.cells(part) for scope in scopes for part in model.missing(scope)}
        if not cells:
            return []
        values = yield from _finite(np.concatenate(list(cells.values())))
        for part, points in cells.items():
            if part not in model.measured:
                model.fit(part, points, values[first : first + len(points)])
                found += [part] * model.measured[part]
            first += len(points)
        return found

    def _require_small(self, scope: Scope) -> None:
        if len(scope) > MOST_ORDER or self._others[list(scope)].prod() > _MOST_CELLS:
            raise NotSparse


def _finite(points: Array) -> Steps[Array, Floats, Floats]:
    values = yield points
    if np.abs(values).max() > _HUGE:
        raise NotSparse
    return values
