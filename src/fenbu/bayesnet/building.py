"""Networks from their tables, as a person writes them or a file holds them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.bayesnet.equivalence import graph_of, name_list
from fenbu.bayesnet.gaussian import GaussianNetwork
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.inference.answers import spelled
from fenbu.bayesnet.network import Network, table_starts
from fenbu.errors import InputError
from fenbu.stats.columns import Columns
from fenbu.tables import label

#: A row of probabilities that sums to within this of 1 is rescaled, and any other is refused.
ROUNDING = 0.01


@dataclass(frozen=True)
class Node:
    """A discrete variable.

    Attributes:
        table: a probability for each state. With parents, a dict of such rows by the parents'
            states, where the key ``...`` stands for all others; or an array with an axis for each
            parent, then one for the variable. A row of two may be given by its first number alone.
        place: where it was read, for messages.
    """

    name: str
    states: Sequence[Any]
    table: Any
    parents: Sequence[str] = ()
    place: str = field(default="", repr=False)


@dataclass(frozen=True)
class LinearNode:
    """A numeric variable: ``intercept``, plus each parent times its slope, plus normal noise."""

    name: str
    intercept: float
    sd: float
    parents: Mapping[str, float] = field(default_factory=dict)
    place: str = field(default="", repr=False)


@overload
def build(*nodes: Node) -> Network: ...
@overload
def build(*nodes: LinearNode) -> GaussianNetwork: ...
def build(*nodes: Any) -> Network | GaussianNetwork:
    """The network of these nodes, in any order."""
    if {type(node) for node in nodes} not in (set(), {Node}, {LinearNode}):
        raise InputError(f"The nodes must be all Node or all LinearNode: {checks.brief(nodes)}.")
    columns = columns_of((node.name, getattr(node, "states", ...)) for node in nodes)
    edges = []
    for node in nodes:
        with _at(node):
            parents = _distinct("parent", name_list(node.parents))
            edges += [(columns.names[columns.index(p)], label(node.name)) for p in parents]
    graph = graph_of(columns.names, edges)
    if isinstance(nodes[0], LinearNode):
        return _linear(columns, graph, nodes)
    table_starts(columns, graph)  # Refuse tables that are too large before making them.
    tables = []
    for i, node in enumerate(nodes):
        with _at(node):
            tables.append(_table(node.table, columns.take([*graph.parents(i), i])).ravel())
    return Network(columns, graph, np.concatenate(tables))


def columns_of(variables: Iterable[tuple[Any, Any]]) -> Columns:
    """From (name, states) pairs, with ``...`` for the states of a numeric variable."""
    names, labels = [], []
    for name, states in variables:
        listed = [] if states is ... or isinstance(states, str | None) else name_list(states)
        if states is not ... and not (listed and isinstance(states, Iterable)):
            raise InputError(f"{name} needs a list of states, not {checks.brief(states)}.")
        names.append(label(name))
        labels.append(tuple(_distinct(f"state of {name}", listed)))
    if not names:
        raise InputError("A network needs at least one variable.")
    return Columns(tuple(_distinct("variable", names)), tuple(labels))


def numbers_of(what: str, values: Any) -> Floats:
    """``values`` as an array of finite numbers, none negative."""
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must hold rows of numbers, not {checks.brief(values)}.") from None
    for bad in numbers[~((numbers >= 0) & (numbers < np.inf))][:1]:
        raise InputError(f"{what} holds {bad}, but must hold finite numbers of at least 0.")
    return numbers


def _distinct(what: str, names: list[str]) -> list[str]:
    if "" in names:
        raise InputError(f"A {what} has no name. Give it one.")
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InputError(f"{twice!r} occurs twice as a {what}. Rename or remove one.")
    return names


@contextmanager
def _at(node: Node | LinearNode) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{node.place}{', ' * bool(node.place)}{node.name}: {error}") from None


def _table(given: Any, family: Columns) -> Floats:
    *contexts, arity = shape = tuple(family.arities.tolist())
    if isinstance(given, Mapping):
        table = _by_label(given, family)
    else:
        table = numbers_of("The table", given)
        if arity == 2 and table.shape == tuple(contexts):
            table = np.stack((table, 1 - np.minimum(table, 1)), axis=-1)
        if table.shape not in (shape, (math.prod(contexts), arity), (math.prod(shape),)):
            raise InputError(
                f"The table needs {math.prod(shape):,} numbers, in the shape {shape} for "
                f"{', '.join(family.names)}. It has {table.size:,}, in the shape {table.shape}."
            )
    rows = table.reshape(-1, arity)
    with np.errstate(over="ignore"):
        sums = rows.sum(axis=1, keepdims=True)
    for row in np.flatnonzero(~(np.abs(sums - 1) <= ROUNDING + 1e-12))[:1].tolist():
        codes = np.unravel_index(row, contexts)
        states = {family.names[j]: family.labels[j][code] for j, code in enumerate(codes)}
        where = f" given {spelled(states)}" if states else ""
        if np.isnan(sums[row, 0]):
            raise InputError(f"There are no probabilities{where}. Add that row.")
        raise InputError(f"The probabilities{where} sum to {sums[row, 0]:.6g}. Make them sum to 1.")
    # Rows that are right to the last digit or so stay as they are, so that files round-trip.
    return rows / np.where(np.abs(sums - 1) < 1e-14, 1.0, sums)


def _by_label(rows: Mapping[Any, Any], family: Columns) -> Floats:
    table, own = np.full(family.arities, np.nan), family.labels[-1]
    if len(family) == 1 and not rows.keys() & {(), ...}:
        rows = {(): rows}
    places = [{state: code for code, state in enumerate(labels)} for labels in family.labels]
    for key in sorted(rows, key=lambda key: key is not ...):
        states, row = [] if key is ... else name_list(key), rows[key]
        if key is not ... and len(states) != len(family) - 1:
            raise InputError(f"The row {key!r} needs a state for each of {family.names[:-1]}.")
        if isinstance(row, Mapping):
            named = {checks.one_of("state", label(state), own): row[state] for state in row}
            row = [named.get(state, 0.0) for state in own]
        elif len(own) == 2 and checks.is_number(row):
            row = [row, 1 - min(row, 1)]
        if (numbers := numbers_of("A row", row)).shape != (len(own),):
            raise InputError(f"The row {key!r} needs {len(own)} numbers, not {numbers.size}.")
        known = zip(family.names, states, places, strict=False)
        cell = [codes[checks.one_of(f"state of {name}:", s, codes)] for name, s, codes in known]
        table[tuple(cell)] = numbers
    return table


def _linear(columns: Columns, graph: Graph, nodes: Sequence[LinearNode]) -> GaussianNetwork:
    mean, noise, slopes = np.zeros(len(nodes)), np.zeros(len(nodes)), np.zeros(graph.table.shape)
    largest = 1e300
    for i in graph.order.tolist():
        with _at(node := nodes[i]):
            if not isinstance(node.parents, Mapping):
                raise InputError("The parents of a LinearNode map each name to its slope.")
            own = [checks.number("a slope", x, -largest, largest) for x in node.parents.values()]
            slopes[i, : len(own)], noise[i] = own, checks.positive("sd", node.sd, largest)
            terms = (x * m for x, m in zip(own, mean[graph.parents(i)].tolist(), strict=True))
            total = checks.number("intercept", node.intercept, -largest, largest) + sum(terms)
            mean[i] = checks.number("its mean", total, -largest, largest)
    return GaussianNetwork(columns, graph, mean, slopes, noise)
