"""The rows that a learner fits: a user's table, or an EDA's selected points."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fenbu import limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.stats.columns import Columns
from fenbu.stats.counts import histogram, pack, plane_counts, row_set
from fenbu.stats.moments import Moments, moments


def as_rows(rows: ArrayLike, columns: Columns) -> Array:
    """``rows`` as the checked (n, d) array that kernels expect. One row may come as a vector."""
    given = np.atleast_2d(rows)
    if given.ndim != 2 or given.shape[1] != len(columns) or given.dtype.kind not in "biuf":
        raise InputError(
            f"Expected rows of {len(columns)} numbers, not {given.dtype} of shape {given.shape}."
        )
    discrete = columns.arities > 0
    if len(given) and discrete.any():
        valid = given.max(axis=0) < columns.arities
        if given.dtype.kind in "if":
            valid &= given.min(axis=0) >= 0
        if given.dtype.kind == "f":
            valid &= (given == np.floor(given)).all(axis=0)
        for column in np.flatnonzero(discrete & ~valid):
            raise InputError(
                f"Column {columns.names[column]} must hold whole codes from 0 to "
                f"{columns.arities[column] - 1}."
            )
    return np.require(given, columns.dtype, ["C", "W"])


class Dataset:
    """An (n, d) array of integer codes or real numbers, and what its columns mean.

    Without ``columns``, floats are real and integers are codes from 0 to each column's largest.
    """

    def __init__(self, rows: ArrayLike, columns: Columns | None = None) -> None:
        if columns is None:
            given = np.atleast_2d(rows)
            real = given.dtype.kind == "f"
            columns = Columns.numbered(0 if real else max(2, int(top) + 1) for top in given.max(0))
        self.columns = columns
        self.rows = as_rows(rows, columns)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, columns: Array) -> "Dataset":
        """The same rows, with only the ``columns`` at these indices."""
        return Dataset(self.rows[:, columns], self.columns.take(columns))

    def counts(self, family: Sequence[int]) -> Ints:
        """How many rows hold each joint value, with one axis per column of ``family``."""
        members = np.arange(len(self.columns))[list(family)]
        shape = self.columns.arities[members].tolist()
        limits.require(math.prod(shape), limits.TABLE_ENTRIES, "cells", "Count fewer columns.")
        return histogram(self.rows, self.columns.offsets, members).reshape(shape)

    def marginal_counts(self) -> Ints:
        """How many rows hold each code of each column, laid end to end."""
        return plane_counts(self.rows, self.columns.offsets)

    @cached_property
    def moments(self) -> Moments:
        """The columns' means, deviations and correlations."""
        return moments(self.rows.astype(np.float64, copy=False))

    @cached_property
    def xlogx(self) -> Floats:
        """``k log k`` for every count ``k`` that these rows can give."""
        counts = np.arange(len(self) + 1.0)
        return counts * np.log(np.maximum(counts, 1.0))

    @cached_property
    def packed(self) -> tuple[Array, Array, Ints]:
        """The rows, their bit planes and the columns' offsets, as `crosstab` takes them."""
        cells = int(self.columns.arities.max()) * sum(self.columns.arities.tolist())
        remedy = "Use columns with fewer distinct values."
        limits.require(cells, limits.TABLE_ENTRIES, "cells in a table of counts", remedy)
        return self.rows, pack(self.rows, self.columns), self.columns.offsets

    @cached_property
    def everything(self) -> Array:
        """The bit set of all rows."""
        return row_set(np.ones(len(self), bool))
