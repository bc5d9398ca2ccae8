"""Named columns of equal length, which know where their rows came from."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.errors import InputError
from fenbu.files import PathLike, as_path, extension, write_whole
from fenbu.tables.cells import as_numbers, is_number, label
from fenbu.tables.column import Column

#: A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA = ("=", "+", "-", "@")


class Table(dict[str, Column]):
    """A dict of columns, so ``pandas.DataFrame(table)`` works. `read_table` makes one.

    Attributes:
        source: the file's name, for messages.
        notes: what reading passed over or assumed, as sentences to show the user.
    """

    def __init__(
        self,
        columns: Mapping[str, Column],
        source: str = "the table",
        notes: Sequence[str] = (),
        line_of: Callable[[int], int] | None = None,
    ) -> None:
        super().__init__(columns)
        self.source, self.notes, self.line_of = source, list(notes), line_of

    def __missing__(self, name: str) -> Column:
        return self[checks.one_of(f"column of {self.source}:", label(name), self)]

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(next(iter(self.values()), ()))

    @property
    def kinds(self) -> dict[str, str]:
        """Each column's type. See `Column.kind`."""
        return {name: column.kind for name, column in self.items()}

    def place(self, row: int, name: str | None = None) -> str:
        """Where a row or a cell is, for a message."""
        where = f"line {self.line_of(row)}" if self.line_of else f"row {row + 1}"
        return f"{self.source}, {where}" + ("" if name is None else f", column {name!r}")

    def usable(self) -> tuple[list[str], dict[str, str]]:
        """The names of the columns worth modelling, and the kind of each other column.

        A column of numbers with some words among them is refused, since it could be either.
        """
        for name, column in self.items():
            if column.kind == "mixed":
                raise self._not_a_number(name)
        names = [name for name in self if self[name].kind in ("categorical", "numeric")]
        return names, {name: self[name].kind for name in self if name not in set(names)}

    def numbers(self, names: Iterable[str] | None = None, *, missing: bool = False) -> Floats:
        """The columns ``names``, or all, as (rows, columns) finite floats.

        A missing cell is refused or, with ``missing``, becomes NaN.
        """
        chosen = list(self if names is None else names)
        matrix = np.empty((self.rows, len(chosen)))
        for j, name in enumerate(chosen):
            column = self[name]
            if column.holds_numbers:
                values = column[:]
            elif (parsed := as_numbers(column.labels, ".")) is not None:
                values = np.append(parsed, np.nan)[column.codes]
            else:
                raise self._not_a_number(name)
            for row in np.flatnonzero(
                np.isinf(values) if missing else ~np.isfinite(values)
            ).tolist():
                fault = "infinite" if np.isinf(values[row]) else "missing"
                raise InputError(
                    f"{self.place(row, name)}: the value is {fault}. Fill it in or remove the row."
                )
            matrix[:, j] = values
        return matrix

    def _not_a_number(self, name: str) -> InputError:
        column = self[name]
        odd = [not is_number(text) for text in column.labels]
        if not any(odd):
            odd = [not is_number(text, ".") for text in column.labels]
        row = int(np.array([*odd, False])[column.codes].argmax())
        return InputError(
            f"{self.place(row, name)}: {checks.brief(column[row])} is not a number like those "
            "expected here. Correct it, list it as missing, or set the column's type."
        )

    def write(self, path: PathLike) -> None:
        """Save as CSV, or with tabs if the name ends in ``.tsv``. Missing cells are empty.

        A label that a spreadsheet would run gets an apostrophe in front, which reading removes.
        """
        text = io.StringIO()
        writer = csv.writer(text, "excel-tab" if extension(as_path(path)) == ".tsv" else "excel")
        writer.writerow(map(_inert, self))
        cells = (
            np.array([*map(_inert, column.labels), ""], object)[column.codes]
            for column in self.values()
        )
        writer.writerows(zip(*cells, strict=True))
        write_whole(path, text.getvalue())

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        lines = [f"Table of {self.rows:,} rows and {len(self):,} columns"]
        for name, column in self.items():
            absent = int(column.missing.sum())
            lines.append(
                f"  {name:<{width}}  {column.kind}" + f", {absent:,} missing" * (absent > 0)
            )
        return "\n".join(lines + self.notes)


def _inert(text: str) -> str:
    return f"'{text}" if text.lstrip("'").startswith(FORMULA) and not is_number(text) else text
