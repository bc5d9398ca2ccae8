"""Which columns are measurements and which are categories, for models that take both."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fenbu.tables.cells import label
from fenbu.tables.table import Table

_REASONS = {
    "identifier": "it looks like an identifier",
    "constant": "it is constant",
    "empty": "it is empty",
}


class Variables(NamedTuple):
    """Column names in the table's order, and sentences on what was passed over."""

    numeric: list[str]
    categorical: list[str]
    notes: list[str]


def column_names(table: Table, given: Any) -> list[str]:
    """One name or several, each checked against ``table``."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    names = [label(name) for name in (given if several else [given])]
    for name in names:
        table[name]  # An unknown name is refused, with the nearest known one.
    return list(dict.fromkeys(names))


def choose_variables(
    table: Table, columns: Sequence[str] | None, ignore: Sequence[str], keep: Sequence[str] = ()
) -> Variables:
    """Sort ``columns``, or all but those to ``ignore``, by how to model them.

    Numbers are measurements unless declared categorical, however few their values: a change of
    units must not change a column's meaning. What looks like an identifier is left out, unless it
    is named in ``columns`` or ``keep``.
    """
    named = {*keep, *column_names(table, () if columns is None else columns)}
    wanted = set(table if columns is None else named) - set(column_names(table, ignore))
    chosen = {name: table[name] for name in table if name in wanted}
    kinds = Table(chosen, table.source, (), table.line_of).usable()[1]
    variables = Variables([], [], list(table.notes))
    for name, column in chosen.items():
        kind = kinds.get(name)
        if column.declared in ("numeric", "categorical"):
            present = column[:][~column.missing]
            kind = (
                "empty"
                if not len(present)
                else "constant"
                if (present == present[0]).all()
                else None
            )
        if kind in _REASONS and not (kind == "identifier" and name in named):
            variables.notes.append(f"Left out {name!r}: {_REASONS[kind]}.")
        elif kind != "ignore":
            measured = column.holds_numbers and column.declared != "categorical"
            (variables.numeric if measured else variables.categorical).append(name)
            variables.notes.extend([] if measured else lookalikes(table, name))
    return variables


def lookalikes(table: Table, name: str) -> list[str]:
    """A note, if two of a column's labels may be one that was typed in two ways."""
    spellings: dict[str, str] = {}
    for text in table[name].labels:
        key = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        if (first := spellings.setdefault(key, text)) != text:
            return [f"Column {name!r} has both {first!r} and {text!r}, which count as different."]
    return []
