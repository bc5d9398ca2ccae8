"""A function of discrete variables as a sum of interactions, measured from one anchor point."""

from itertools import combinations, product

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.factors import Factors
from fenbu.stats.columns import Columns

#: Variables in increasing order.
Scope = tuple[int, ...]

#: The most variables in one interaction.
MOST_ORDER = 6

# Differences below this share of the largest value are rounding errors.
_ROUNDING = 1e-11


class Interactions:
    """The Möbius expansion of a function about ``anchor``, as far as it has been measured.

    A *cell* of a scope is the anchor with each of those variables at another value. Its
    coefficient is the part of its value that smaller scopes do not explain, and counts for every
    point that shares those values.

    Attributes:
        measured: for each scope fitted so far, whether any of its coefficients is other than 0.
    """

    def __init__(self, columns: Columns, anchor: Array, value: float) -> None:
        self.columns, self.anchor, self._value = columns, anchor, value
        self.measured: dict[Scope, bool] = {}
        self._largest, self._count = abs(value), 0
        # For each term: its order, then a variable and a code for each member.
        self._terms, self._coefficients = np.zeros((64, 1 + 2 * MOST_ORDER), np.int64), np.zeros(64)

    def cells(self, scope: Scope) -> Array:
        """The points whose values `fit` needs."""
        arities, anchor = self.columns.arities, self.anchor
        others = [[c for c in range(arities[i]) if c != anchor[i]] for i in scope]
        codes = list(product(*others))
        points = anchor[None].repeat(len(codes), axis=0)
        points[:, scope] = codes
        return points

    def missing(self, scope: Scope) -> list[Scope]:
        """Those of ``scope`` and its parts that are not measured yet, smallest first."""
        parts = (part for size in range(len(scope)) for part in combinations(scope, size + 1))
        return [part for part in parts if part not in self.measured]

    def fit(self, scope: Scope, cells: Array, values: Floats) -> None:
        """Take the ``values`` of a scope's `cells`. Its parts must have been fitted."""
        self.measured[scope] = False
        for cell, value in zip(cells, values.tolist(), strict=True):
            if error := self.error(cell, value):
                if self._count == len(self._terms):
                    self._terms = np.tile(self._terms, (2, 1))
                    self._coefficients = np.tile(self._coefficients, 2)
                term = [len(scope), *(part for i in scope for part in (i, cell.item(i)))]
                self._terms[self._count, : len(term)], self._coefficients[self._count] = term, error
                self.measured[scope], self._count = True, self._count + 1

    def error(self, point: Array, value: float) -> float:
        """``value`` less the prediction for ``point``; 0 if that is only rounding."""
        self._largest = max(self._largest, abs(value))
        error = value - self._value - _total(self._terms, self._coefficients, self._count, point)
        return 0.0 if self.negligible(error) else error

    def negligible(self, difference: float) -> bool:
        """Whether rounding can explain ``difference``."""
        return abs(difference) <= _ROUNDING * self._largest

    def factors(self, scale: float) -> Factors:
        """``scale`` times the function less its value at the anchor, in as few tables as fit."""
        tables: dict[Scope, Floats] = {}
        homes: dict[Scope, Scope] = {}
        for k in np.argsort(-self._terms[: self._count, 0], kind="stable").tolist():
            order, *members = self._terms[k].tolist()
            codes = dict(zip(members[: 2 * order : 2], members[1 : 2 * order : 2], strict=True))
            if (scope := tuple(codes)) not in homes:
                tables[scope] = np.zeros(self.columns.arities[list(scope)])
                homes |= {p: scope for n in range(order) for p in combinations(scope, n + 1)}
            cell = tuple(codes.get(i, slice(None)) for i in homes[scope])
            tables[homes[scope]][cell] += scale * self._coefficients[k]
        scopes = sorted(tables)
        return Factors(self.columns, scopes, [tables[scope] for scope in scopes])

    def typical_effect(self) -> float:
        """The median size of a coefficient."""
        return float(np.median(np.abs(self._coefficients[: self._count]))) if self._count else 1.0


@kernel
def _total(terms: Ints, coefficients: Floats, count: int, point: Array) -> float:
    total = 0.0
    for k in range(count):
        present = True
        for m in range(terms[k, 0]):
            present &= point[terms[k, 1 + 2 * m]] == terms[k, 2 + 2 * m]
        total += coefficients[k] * present
    return total
