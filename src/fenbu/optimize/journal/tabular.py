"""Evaluations as a table, and back.

There is a column for each scalar variable, then ``value``, and ``constraint[0]``, ... if any.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.checks import brief
from fenbu.errors import InputError
from fenbu.files import as_path, extension
from fenbu.optimize.evaluation.job import Outcome
from fenbu.optimize.journal.checkpoint import Checkpoint
from fenbu.optimize.journal.format import Entries
from fenbu.spaces import Categorical, Integer, Real, Space, Variable
from fenbu.spaces.description import shown
from fenbu.tables import MISSING, Column, Table, label, read_table
from fenbu.tables.cells import as_numbers, tidy


def _scalars(space: Space) -> Iterator[tuple[str, Variable, list[str]]]:
    """Each variable's name, itself, and the names of its columns."""
    named = space.variables if isinstance(space.variables, Mapping) else {"x": space.variables}
    for name, variable in named.items():
        many = [f"{name}[{i}]" for i in range(variable.length)]
        yield name, variable, [name] if variable.size is None else many


def _free(name: str, space: Space) -> str:
    """``name``, with underscores added if a variable is called that."""
    taken = {column for _, _, columns in _scalars(space) for column in columns}
    return next(new for k in count() if (new := name + "_" * k) not in taken)


def _text(cells: Sequence[str | None]) -> Column:
    labels = {text: k for k, text in enumerate(dict.fromkeys(filter(None, cells)))}
    return Column(np.array([labels.get(text or "", -1) for text in cells], np.int64), list(labels))


def as_table(
    space: Space,
    positions: list[int],
    points: Array,
    values: Floats,
    constraints: Floats | None,
    seconds: Floats,
    errors: list[str | None],
) -> Table:
    """The evaluations, with their number from 1, their seconds and their errors."""
    numbers = np.array([position + 1 if position >= 0 else np.nan for position in positions])
    columns, decoded = {_free("evaluation", space): Column(numbers)}, space.decode(points)
    for name, variable, names in _scalars(space):
        block = (decoded[name] if isinstance(decoded, dict) else decoded).reshape(-1, len(names))
        for title, cells in zip(names, block.T, strict=True):
            exact = isinstance(variable, Real) or (
                not isinstance(variable, Categorical) and abs(cells).max(initial=0) < 2**53
            )
            columns[title] = Column(cells * 1.0) if exact else _text(list(map(shown, cells)))
    columns[_free("value", space)] = Column(values)
    for j, cells in enumerate([] if constraints is None else constraints.T):
        columns[_free(f"constraint[{j}]", space)] = Column(cells)
    columns |= {_free("seconds", space): Column(seconds), _free("error", space): _text(errors)}
    return Table(columns)


def read_evaluations(source: Any, space: Space, constrained: bool) -> Entries:
    """The rows of any table with those columns. An empty value marks a failed evaluation."""
    scalars = list(_scalars(space))
    if isinstance(source, str | os.PathLike) and extension(as_path(source)) in (".db", ".sqlite"):
        source = Checkpoint(source)
    source = source.table() if isinstance(source, Checkpoint) else source
    # A choice may be spelt like a missing cell.
    choices = {shown(c) for _, v, _ in scalars if isinstance(v, Categorical) for c in v.choices}
    table = read_table(source, missing=[word for word in MISSING if word not in choices])
    for name in (_free("value", space), *(name for _, _, names in scalars for name in names)):
        alike = [title for title in table if title.casefold() == tidy(name).casefold()]
        if name not in table and len(alike) == 1:  # A spreadsheet's user may have changed its case.
            table[name] = table[alike[0]]
    blocks = {name: _block(table, variable, names) for name, variable, names in scalars}
    points = np.empty((table.rows, space.dimension), space.dtype)
    for row in range(table.rows):
        x = {
            name: blocks[name][row][0 if v.size is None else slice(None)] for name, v, _ in scalars
        }
        try:
            points[row] = space.encode(x if isinstance(space.variables, Mapping) else x["x"])
        except InputError as error:
            place = table.place(row, "").rpartition(",")[0]
            raise InputError(f"{place}: {error} Remove the row, or widen the space.") from None
    values, rows = _numbers(table, _free("value", space)).tolist(), [None] * table.rows
    if constrained:
        more = (_free(f"constraint[{j}]", space) for j in count(1))
        names = [_free("constraint[0]", space), *takewhile(table.__contains__, more)]
        rows = list(np.column_stack([_numbers(table, name) for name in names]))
    return Entries(list(range(-table.rows, 0)), points, list(map(Outcome, values, rows)))


def _numbers(table: Table, name: str) -> Floats:
    column = table[name]
    return column[:] if column.holds_numbers else table.numbers([name], missing=True)[:, 0]


def _block(table: Table, variable: Variable, names: list[str]) -> list[list[Any]]:
    """The user's values, row by row."""
    columns = []
    for name in names:
        column = table[name]
        if isinstance(variable, Categorical):
            columns.append(_choices(table, name, variable.choices))
        elif isinstance(variable, Integer) and _all_digits(column):  # Floats would round them.
            columns.append([int(column.labels[code]) for code in column.codes])
        else:
            columns.append(table.numbers([name])[:, 0].tolist())
    return [list(row) for row in zip(*columns, strict=True)]


def _all_digits(column: Column) -> bool:
    digits = all(text.removeprefix("-").isdecimal() for text in column.labels)
    return digits and not column.missing.any()


def _choices(table: Table, name: str, choices: tuple[Any, ...]) -> list[Any]:
    column, by_text = table[name], dict[str, Any]()
    # The exact spelling wins over one that a spreadsheet or the reader may have changed.
    for spell in (_loosely, tidy):
        by_text |= {spell(shown(choice)): choice for choice in reversed(choices)}
    found = []
    for row, code in enumerate(column.codes.tolist()):
        text = column.labels[code] if code >= 0 else ""
        if (key := text if text in by_text else _loosely(text)) not in by_text:
            raise InputError(
                f"{table.place(row, name)}: {brief(text)} is not among {brief(list(choices))}."
            )
        found.append(by_text[key])
    return found


def _loosely(text: str) -> str:
    number = as_numbers([text], ".") if text else None
    return tidy(text).casefold() if number is None else label(number[0])
