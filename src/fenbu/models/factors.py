"""A sum of small tables over discrete variables: the energy of a Markov network."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.kernels import kernel
from fenbu.stats.columns import Columns
from fenbu.stats.counts import cell_of
from fenbu.stats.dataset import as_rows


def ragged(lists: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """Lists as kernels take them: list k is ``items[starts[k] : starts[k + 1]]``."""
    starts = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    return np.fromiter((i for items in lists for i in items), np.int64, starts[-1]), starts


class Factors:
    """``tables[k]`` has one axis for each column in ``scopes[k]``."""

    def __init__(
        self, columns: Columns, scopes: Sequence[Sequence[int]], tables: Sequence[ArrayLike]
    ) -> None:
        self.columns = columns
        self.scopes = [tuple(map(int, scope)) for scope in scopes]
        self.tables = [np.asarray(table, dtype=np.float64) for table in tables]
        arities = dict(enumerate(columns.arities.tolist()))
        for scope, table in zip(self.scopes, self.tables, strict=True):
            if table.shape != tuple(map(arities.get, scope)) or len(set(scope)) < len(scope):
                raise InputError(f"A table of shape {table.shape} does not fit columns {scope}.")

    @cached_property
    def flat(self) -> tuple[Ints, Ints, Ints, Ints, Floats]:
        """For kernels: the offsets, the ragged scopes, where each table starts, and the tables."""
        starts = np.cumsum([0, *(table.size for table in self.tables)], dtype=np.int64)
        entries = np.concatenate([np.empty(0), *(table.ravel() for table in self.tables)])
        return self.columns.offsets, *ragged(self.scopes), starts, entries

    @cached_property
    def touching(self) -> list[list[int]]:
        """For each column, the factors that hold it."""
        factors: list[list[int]] = [[] for _ in self.columns.names]
        for k, scope in enumerate(self.scopes):
            for i in scope:
                factors[i].append(k)
        return factors

    def __call__(self, x: ArrayLike) -> Floats:
        """The sum of the tables at each row of ``x``."""
        rows = as_rows(x, self.columns)
        sums = np.zeros(len(rows))
        _add_up(rows, *self.flat, sums)
        return sums


@kernel
def _add_up(
    rows: Array,
    offsets: Ints,
    members: Ints,
    bounds: Ints,
    starts: Ints,
    entries: Floats,
    sums: Floats,
) -> None:
    for k in range(len(starts) - 1):
        scope = members[bounds[k] : bounds[k + 1]]
        for r in range(len(rows)):
            sums[r] += entries[starts[k] + cell_of(rows, r, offsets, scope)]
