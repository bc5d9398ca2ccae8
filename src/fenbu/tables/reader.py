"""From any source to a typed table."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from fenbu import checks
from fenbu.arrays import Array
from fenbu.errors import InputError
from fenbu.files import as_path, extension
from fenbu.tables import cells as text
from fenbu.tables.column import MOST_CATEGORIES, Column, narrow
from fenbu.tables.delimited import find_layout, read_cells
from fenbu.tables.frames import Cells, memory_columns, parquet_columns
from fenbu.tables.table import Table

TYPES = ("categorical", "numeric", "ignore")

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计)\b", re.IGNORECASE)
_FEWEST_TERMS = 8

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def read_table(
    source: Any,
    *,
    types: Mapping[str, str] | None = None,
    missing: Collection[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | int | None = None,
) -> Table:
    """Read a delimited or Parquet file, a data frame, a dict of columns, an array or rows.

    Args:
        types: categorical, numeric or ignore, for the columns whose type is not to be inferred.
        missing: the texts that mean a missing cell, in place of `MISSING`.
        encoding: of a file that is not UTF-8 and has no byte-order mark.
        delimiter: the character between cells. Comma, semicolon, tab and bar need no naming.
        decimal: the decimal mark, where the numbers leave it open.
        header: whether the first row holds names, or the number of the line that does.
    """
    if not isinstance(types, Mapping | None):
        raise InputError(f"types must map column names to types, not {checks.brief(types)}.")
    kinds = {text.label(k): checks.one_of("type", v, TYPES) for k, v in (types or {}).items()}
    marks = ".," if decimal is None else checks.one_of("decimal mark", decimal, (".", ","))
    listed = [missing] if isinstance(missing, str | int | float) else missing
    absent = None if listed is None else {text.label(value) for value in listed}
    table, named, usual = _open(source, encoding, delimiter, header)
    typing = _Typing(absent, marks)
    for j, (given, cells) in enumerate(named):
        name = text.label(given) or f"x[{j}]"
        if name in table:
            raise InputError(f"{table.source} has two columns called {name!r}. Rename one.")
        column = typing.column(name, cells, kinds.get(name))
        if given != "" or not (table.line_of and column.missing.all()):
            table[name] = column
    typing.settle(table, usual)
    if len(lengths := {len(column) for column in table.values()}) > 1:
        raise InputError(f"The columns must be of one length, not of {sorted(lengths)}.")
    if not table.rows:
        raise InputError(f"There are no rows of data in {table.source}.")
    for name, kind in kinds.items():
        if not table[name].holds_numbers and kind == "numeric":
            table[name] = Column(table.numbers([name], missing=True)[:, 0], kind=kind)
    if not isinstance(source, Table):
        table.notes += filter(None, (_lookalikes(*pair) for pair in table.items()))
        if table.line_of:
            _refuse_totals(table)
    return table


def _lookalikes(name: str, column: Column) -> str | None:
    """A note on labels that may be one, typed in two ways. They may also be genotypes or grades."""
    if column.holds_numbers or column.kind != "categorical" or column.declared:
        return None
    firsts: dict[str, str] = {}
    for label in column.labels:
        if (first := firsts.setdefault(text.gist(label), label)) != label:
            return (
                f"Kept {first!r} and {label!r} apart in {name}. If they are one, spell them alike."
            )
    return None


def _refuse_totals(table: Table) -> None:
    """A spreadsheet's last row may sum the others. Setting the columns' types says it does not."""
    words = (column[-1] or "" for column in table.values() if not column.holds_numbers)
    named = any(map(_TOTAL.match, words))
    filled = {n: c[:] for n, c in table.items() if c.holds_numbers and not np.isnan(c[-1])}
    with np.errstate(over="ignore", invalid="ignore"):
        sums = [n for n, x in filled.items() if abs(np.nansum(x[:-1]) - x[-1]) < 1e-4 * abs(x[-1])]
    for name in sums:
        # Without the word, rule out chance: every column adds up, from many positive terms.
        terms = filled[name][:-1]
        plain = len(sums) == len(filled) and (terms > 0).sum() >= _FEWEST_TERMS
        if not table[name].declared and (named or (plain and not (terms < 0).any())):
            raise InputError(
                f"{table.place(table.rows - 1, name)} is the sum of the rows above. Remove the row "
                "of totals or, if it is data, set the column's type."
            )


def _open(
    source: Any, encoding: str | None, delimiter: str | None, header: bool | int | None
) -> tuple[Table, Iterable[tuple[Any, Cells]], str]:
    """An empty table that knows the source, its columns, and its likely decimal marks."""
    if isinstance(source, Table):
        return Table({}, source.source, source.notes, source.line_of), source.items(), "."
    if not isinstance(source, str | os.PathLike):
        return Table({}), memory_columns(source), "."
    path = as_path(source)
    if extension(path) in (".parquet", ".pq"):
        return Table({}, str(path)), parquet_columns(path), "."
    if extension(path) in _WORKBOOKS:
        raise InputError(f"{path} is a workbook. Save the sheet as CSV.")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe or a device. Save the table to a file first.")
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if delimiter is not None and not (len(delimiter) == 1 and delimiter in "\t !#$%&*,/:;@^|~"):
        raise InputError(f"The delimiter must be one punctuation mark, not {delimiter!r}.")
    layout = find_layout(path, encoding, delimiter, header)
    named = zip(layout.names, read_cells(layout), strict=True)
    usual = "" if layout.delimiter == ";" else "."
    return Table({}, str(path), layout.notes, layout.line_of), named, usual


class _Typing:
    """Turns texts into columns. What one column shows of the decimal mark serves the others."""

    def __init__(self, absent: set[str] | None, marks: str) -> None:
        self._given, self._marks = absent, marks
        self._absent = {"", *(text.MISSING if absent is None else absent)}
        self._codes = [float(x) for x in absent or () if re.fullmatch(r"-?[0-9]+(\.[0-9]*)?", x)]
        self._shown: set[str] = set()
        self._open: dict[str, tuple[dict[str, Column], list[str]]] = {}

    def column(self, name: str, cells: Cells, kind: str | None) -> Column:
        if isinstance(cells, Column):
            return self._retyped(cells, kind)
        texts, indices = cells
        if kind in (None, "numeric") and (numbers := self._numbers(name, texts, indices, kind)):
            return numbers
        labels = sorted(set(texts) - self._absent, key=text.natural if len(texts) < 1e4 else None)
        places = {label: i for i, label in enumerate(labels)}
        codes = narrow(np.array([*(places.get(x, -1) for x in texts), -1]), len(labels))
        return Column(codes[indices], labels, kind)

    def _retyped(self, column: Column, kind: str | None) -> Column:
        if column.holds_numbers and self._given:
            return Column(self._masked(column[:]), kind=kind or column.declared)
        if column.holds_numbers:
            return Column(column[:], kind=kind) if kind else column
        if self._given and self._given.intersection(column.labels):
            return self.column("", (list(column.labels), column.codes), kind or column.declared)
        return Column(column.codes, column.labels, kind) if kind else column

    def _masked(self, values: Array) -> Array:
        return np.where(np.isin(values, self._codes), np.nan, values)

    def _numbers(
        self, name: str, texts: list[str], indices: Array, kind: str | None
    ) -> Column | None:
        measured = (
            kind or len(texts) > MOST_CATEGORIES or any("." in x[1:] or "," in x for x in texts)
        )
        absent = self._absent | text.NO_NUMBER if measured and self._given is None else self._absent
        present = np.array([*(x not in absent for x in texts), False])
        kept = texts if present[:-1].all() else [x for x in texts if x not in absent]
        joined = "".join(kept)
        marks = self._marks if "," in joined or "." in joined else self._marks[0]
        readings = {}
        for mark in marks:
            if (numbers := text.as_numbers(kept, mark)) is None:
                continue
            if not kind and joined.isdigit() and numbers.max() > text.LARGEST_WHOLE:
                return None
            values = np.full(len(present), np.nan)
            values[present] = self._masked(numbers)
            readings[mark] = Column(values[indices], kind=kind)
        if len(readings) == 2:
            self._open[name] = readings, kept
        elif len(marks) == 2:
            self._shown.update(readings)
        return next(iter(readings.values()), None)

    def settle(self, table: Table, usual: str) -> None:
        """Decide the columns, such as one of ``1.234``, that are numbers under either mark."""
        for name, (readings, texts) in self._open.items():
            example = next(x for x in texts if "," in x or "." in x)
            marks = self._shown or set(usual) & set(example)
            if len(marks) != 1:
                row = int(np.argmax(np.abs(readings["."][:] - readings[","][:]) > 0))
                raise InputError(
                    f"{table.place(row, name)}: {example!r} could have a decimal mark or a "
                    "thousands separator. Say which the decimal mark is: '.' or ','."
                )
            table[name] = readings[next(iter(marks))]
