"""Between a network's codes, and the names and labels that users write."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from fenbu import checks
from fenbu.arrays import Array
from fenbu.bayesnet.equivalence import name_list
from fenbu.bayesnet.intervals import locate, number_in
from fenbu.errors import InputError
from fenbu.stats.columns import Columns
from fenbu.tables import MISSING, Column, Table, label, read_table
from fenbu.tables.cells import as_numbers, tidy
from fenbu.tables.column import narrow

Evidence: TypeAlias = Mapping[Any, Any] | None


def code_of(name: str, states: Sequence[str], value: Any) -> int:
    """The place of ``value`` among a variable's ``states``. A number finds its interval."""
    text = label(value)
    if text in states:
        return states.index(text)
    if tidy(text) in (tidied := list(map(tidy, states))):
        return tidied.index(tidy(text))
    if (code := int(locate(np.array([number_in(text)]), states)[0])) >= 0:
        return code
    return states.index(checks.one_of(f"state of {name}:", text, states))


def observations(columns: Columns, evidence: Any) -> dict[int, Any]:
    """The user's evidence, by the number of each variable."""
    if not (evidence is None or hasattr(evidence, "items")):
        raise InputError(f"Evidence maps variables to their values, not {checks.brief(evidence)}.")
    pairs = () if evidence is None else evidence.items()
    return {columns.index(label(name)): value for name, value in pairs}


def nodes_of(columns: Columns, targets: Any, observed: Collection[int] = ()) -> list[int]:
    """The numbers of ``targets``. None means all that are not ``observed``."""
    if targets is None:
        return [node for node in range(len(columns)) if node not in observed]
    return list(dict.fromkeys(map(columns.index, name_list(targets))))


def read_for(source: Any, states: Mapping[str, Sequence[str]]) -> Table:
    """A table for a network with these ``states``, whose own labels never count as missing."""
    taken = {state for labels in states.values() for state in labels}.intersection(MISSING)
    table = read_table(source, missing=set(MISSING) - taken if taken else None)
    if not states.keys() & table.keys():
        raise InputError(
            f"No column of {table.source} is a variable of the network. It has "
            f"{checks.brief(list(table))}, and the network {checks.brief(list(states))}."
        )
    unused = ", ".join(name for name in table if name not in states)
    if unused and (note := f"Not in the network, so not used: {unused}.") not in table.notes:
        table.notes.append(note)
    return table


def encode(table: Table, states: Mapping[str, Sequence[str]], skip: str | None = None) -> Array:
    """A column of codes for each of ``states``, with -1 where the table has no value."""
    kind = narrow(np.empty(0), max(map(len, states.values()))).dtype
    codes = np.full((len(states), table.rows), -1, kind)
    for j, (name, labels) in enumerate(states.items()):
        if name in table and name != skip:
            codes[j] = _encode_column(table, name, labels)
    return np.ascontiguousarray(codes.T)


def _encode_column(table: Table, name: str, states: Sequence[str]) -> Array:
    column = table[name]
    if column.holds_numbers:
        codes = locate(column[:], states)
    else:
        places = {state: code for code, state in enumerate(states)}
        codes = np.array([*(places.get(text, -1) for text in column.labels), -1])[column.codes]
    odd = np.flatnonzero((codes < 0) & ~column.missing)
    if len(odd):
        _, firsts, kinds = np.unique(column.codes[odd], return_index=True, return_inverse=True)
        found = []
        for row in odd[firsts].tolist():
            try:
                found.append(code_of(name, states, column[row]))
            except InputError as error:
                raise InputError(f"{table.place(row, name)}: {error}") from None
        codes[odd] = np.array(found)[kinds]
    return codes


def decode(rows: Array, states: Mapping[str, Sequence[str]]) -> Table:
    """Rows of codes as a table of labels."""
    columns = narrow(rows.T, max(map(len, states.values())))
    named = zip(states.items(), np.ascontiguousarray(columns), strict=True)
    return Table({name: Column(codes, labels, "categorical") for (name, labels), codes in named})


def filled_in(column: Column, guess: Column) -> Column:
    """``column``, with the labels of ``guess`` where it is missing."""
    if not (absent := column.missing).any():
        return column
    if column.holds_numbers and (numbers := as_numbers(guess.labels, ".")) is not None:
        return Column(np.where(absent, numbers[guess.codes], column[:]), kind=column.declared)
    labels = list(dict.fromkeys((*column.labels, *guess.labels)))
    places = np.array([labels.index(text) for text in guess.labels])
    return Column(narrow(np.where(absent, places[guess.codes], column.codes), len(labels)), labels)
