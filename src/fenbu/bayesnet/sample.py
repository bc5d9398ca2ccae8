"""A user's table as the columns that a network models, with notes on what was done to it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from fenbu import checks
from fenbu.arrays import Array, Bools, Ints
from fenbu.bayesnet import coding
from fenbu.bayesnet.intervals import between, equal_counts
from fenbu.errors import InputError
from fenbu.models.display import counted
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import Dataset
from fenbu.tables import Table, label

#: The intervals of a numeric column in a discrete network, unless the user says otherwise.
BINS = 4

Bins: TypeAlias = int | Mapping[str, int | Sequence[float]] | None

_REASONS = {"identifier": "an identifier", "ignore": "ignored"}


@dataclass(frozen=True)
class Sample:
    """Rows of codes with -1 where missing, or of numbers with NaN."""

    columns: Columns
    values: Array
    notes: tuple[str, ...] = ()

    @property
    def numeric(self) -> bool:
        """Whether the values are numbers."""
        return not self.columns.arities[0]

    @cached_property
    def absent(self) -> Bools:
        """Which cells are missing."""
        return np.isnan(self.values) if self.numeric else self.values < 0

    def whole_rows(self) -> Dataset:
        """The rows in which nothing is missing."""
        rows = self.values[~self.absent.any(axis=1)] if self.absent.any() else self.values
        return Dataset(rows.view(np.uint8) if rows.dtype == np.int8 else rows, self.columns)

    def take(self, columns: Ints) -> Self:
        """The same rows, with the ``columns`` at these indices."""
        return replace(
            self, columns=self.columns.take(columns), values=self.values.take(columns, 1)
        )


def sample_of(
    table: Table,
    bins: Bins = None,
    numeric: bool | None = None,
    needed: Collection[str] = (),
    states: Mapping[str, Sequence[str]] | None = None,
) -> Sample:
    """The usable columns, and any others that are ``needed``.

    They stay numbers if all are ``numeric`` and there are no ``bins``. Variables whose ``states``
    are given keep them, and need not be in the table.
    """
    states = dict(states or {})
    usable, others = table.usable()
    wanted = {*usable, *(name for name in needed if name in states or table[name])}
    names = list(dict.fromkeys([*(name for name in table if name in wanted), *states]))
    notes = [
        f"Left out {name}, which is {_REASONS.get(kind, kind)}."
        for name, kind in others.items()
        if name not in names
    ]
    if not names:
        raise InputError(f"No column of {table.source} can be modelled. {' '.join(notes)}")
    if numeric is None:
        numeric = not (bins or states) and all(_measured(table, name) for name in names)
    if numeric:
        if bins is not None or states:
            raise InputError("Bins and hidden variables need a discrete network, and its scores.")
        columns = Columns(tuple(names), ((),) * len(names))
        sample = Sample(columns, table.numbers(names, missing=True))
    else:
        for name in bins if isinstance(bins, Mapping) else ():
            checks.one_of("column to cut into bins:", label(name), names)
        for name in names:
            states[name] = states.get(name) or _states(table, name, bins, notes)
        states = {name: tuple(states[name]) for name in names}
        sample = Sample(Columns(tuple(names), tuple(states.values())), coding.encode(table, states))
    absent = sample.absent[:, [name in table for name in names]]
    if cells := int(np.count_nonzero(absent)):
        rows = counted(int(absent.any(axis=1).sum()), "row")
        notes.append(f"Kept {rows} with {counted(cells, 'missing cell')}, as missing at random.")
    return replace(sample, notes=(*table.notes, *notes))


def _measured(table: Table, name: str) -> bool:
    return table[name].holds_numbers and table[name].kind != "categorical"


def _states(table: Table, name: str, bins: Bins, notes: list[str]) -> tuple[str, ...]:
    column = table[name]
    if column.missing.all():
        raise InputError(f"{table.source} has no values for {name}. Name it as hidden.")
    own: Any = bins
    if named := isinstance(bins, Mapping):
        own = {label(key): value for key, value in own.items()}.get(name)
    if not (_measured(table, name) or (named and own is not None)):
        return column.labels
    values = column[:] if column.holds_numbers else table.numbers([name], missing=True)[:, 0]
    if own is None and not column.declared and len(np.unique(values)) <= BINS:
        return column.labels
    if isinstance(own, Collection) and not isinstance(own, str):
        states = between(sorted({checks.number(f"a cut of {name}", x, -1e308, 1e308) for x in own}))
    else:
        count = BINS if own is None else checks.whole("bins", own, 2)
        states = equal_counts(values[~np.isnan(values)], count)
    notes.append(f"Cut {name} into {' '.join(states)}.")
    return states
