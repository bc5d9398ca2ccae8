"""A Bayesian network over discrete variables."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.inference.buckets import IRRELEVANT, UNKNOWN
from fenbu.bayesnet.inference.queries import Reasoning
from fenbu.bayesnet.named import Directed
from fenbu.errors import InputError
from fenbu.kernels import kernel
from fenbu.models.display import counted, frozen, listing
from fenbu.models.factors import Factors
from fenbu.stats.columns import Columns
from fenbu.stats.counts import cell_of
from fenbu.stats.dataset import Dataset, as_rows

# Rows drawn side by side, and random numbers made at a time: few enough for the processor's cache.
_RUN, _BLOCK = 1024, 2**15


class Network(Directed, Reasoning):
    """A graph, and each variable's distribution given its parents.

    ``probabilities`` holds the tables end to end, each with the variable's own axis last, and
    ``starts`` says where each begins. ``posterior`` is a `Posterior` of the tables, if they were
    fitted to complete rows or by a Bayesian method.
    """

    posterior: Any = None

    def __init__(self, columns: Columns, graph: Graph, probabilities: Floats) -> None:
        self.columns, self.graph = columns, graph
        self.starts = table_starts(columns, graph)
        self.probabilities = frozen(np.ascontiguousarray(probabilities, np.float64))
        if self.probabilities.shape != (self.starts[-1],):
            raise InputError(f"This graph's tables hold {self.starts[-1]} probabilities in all.")

    @classmethod
    def fit(cls, graph: Graph, data: Dataset, prior: float = 1.0) -> "Network":
        """Estimate the tables from counts, with ``prior`` added to every cell."""
        starts = table_starts(data.columns, graph)
        tables = np.full(starts[-1], float(prior))
        _estimate(data.rows, data.columns.offsets, graph.table, graph.degrees, starts, tables)
        return cls(data.columns, graph, tables)

    def table(self, name: str) -> Floats:
        """P(variable | parents), with an axis for each parent and then its own."""
        return self.section(self.probabilities, self.columns.index(name))

    def section(self, entries: Floats, node: int) -> Floats:
        """A node's table within ``entries``, which are laid out as the probabilities are."""
        shape = self.columns.arities[[*self.graph.parents(node), node]].tolist()
        part = entries[..., self.starts[node] : self.starts[node + 1]]
        return part.reshape(*entries.shape[:-1], *shape)

    @cached_property
    def factors(self) -> Factors:  # type: ignore[override]
        """The logs of the tables."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.probabilities)
        nodes = range(len(self.graph))
        scopes = [[*self.graph.parents(node), node] for node in nodes]
        return Factors(self.columns, scopes, [self.section(logs, node) for node in nodes])

    def _pruned(self, rows: Array, targets: Sequence[int]) -> Array:
        # Whatever leads to no target and no evidence sums to one.
        pruned = np.where(rows == UNKNOWN, IRRELEVANT, rows)
        pruned[:, targets] = rows[:, targets]
        _keep_ancestors(pruned, self.graph.table, self.graph.degrees, self.graph.order)
        return pruned

    def _proposal(self, codes: Array) -> "Network":
        tables = self.probabilities.copy()
        for node in np.flatnonzero(codes >= 0).tolist():
            self.section(tables, node)[...] = np.arange(self.columns.arities[node]) == codes[node]
        return Network(self.columns, self.graph, tables)

    def sample(self, n: int, rng: Generator) -> Array:
        return np.ascontiguousarray(self._sample_by_column(n, rng))

    def _sample_by_column(self, n: int, rng: Generator) -> Array:
        columns = np.empty((len(self.columns), n), self.columns.dtype)
        for first in range(0, n, _RUN):
            count = min(_RUN, n - first)
            for nodes in range(0, len(columns), step := _BLOCK // count):
                order = self.graph.order[nodes : nodes + step]
                uniforms = rng.random((len(order), count))
                _sample_ancestrally(columns, first, *self._arrays(), order, uniforms)
        return columns.T

    def log_prob(self, x: ArrayLike) -> Floats:
        rows = as_rows(x, self.columns)
        logs = np.zeros(len(rows))
        _add_log_probabilities(rows, *self._arrays(), logs)
        return logs

    def _arrays(self) -> tuple[Ints, Ints, Ints, Ints, Floats]:
        graph = self.graph
        return self.columns.offsets, graph.table, graph.degrees, self.starts, self.probabilities

    def __repr__(self) -> str:
        return "\n".join([describe(self.graph, self.columns.names), *self.notes])


def describe(graph: Graph, names: Sequence[str], detail: str = "") -> str:
    """A network's size, then each variable that has parents."""
    children = [node for node in graph.order.tolist() if graph.degrees[node]]
    lines = (
        f"{names[node]} <- {', '.join(names[parent] for parent in graph.parents(node))}"
        for node in children
    )
    sizes = f"{counted(len(names), 'variable')}, {counted(graph.degrees.sum(), 'edge')}"
    return listing(f"Bayesian network of {sizes}{detail}", lines, len(children))


def table_starts(columns: Columns, graph: Graph) -> Ints:
    """Where each node's table starts, and the last ends, when they are laid end to end."""
    if len(graph) != len(columns) or not columns.arities.all():
        raise InputError("A network needs one discrete column for each node of its graph.")
    limits.require(
        int(graph.degrees.max()) + 1, limits.TABLE_AXES, "variables in a table", "Split it."
    )
    used = np.arange(graph.table.shape[1]) < graph.degrees[:, None]
    arities = columns.arities.astype(np.float64)
    sizes = np.where(used, arities[graph.table], 1.0).prod(axis=1) * arities
    remedy = f"Give {columns.names[sizes.argmax()]} fewer parents."
    limits.require(int(sizes.max()), limits.TABLE_ENTRIES, "table entries", remedy)
    limits.require(int(sizes.sum()), limits.NETWORK_ENTRIES, "entries in all tables", remedy)
    return np.concatenate(([0], np.cumsum(sizes.astype(np.int64))))


@kernel
def _keep_ancestors(rows: Array, table: Ints, degrees: Ints, order: Ints) -> None:
    for r in range(len(rows)):
        for place in range(len(order) - 1, -1, -1):
            node = order[place]
            for i in range(degrees[node] if rows[r, node] != IRRELEVANT else 0):
                rows[r, table[node, i]] = max(rows[r, table[node, i]], UNKNOWN)


@kernel
def _estimate(
    rows: Array, offsets: Ints, table: Ints, degrees: Ints, starts: Ints, tables: Floats
) -> None:
    for node in range(len(degrees)):
        parents, arity = table[node, : degrees[node]], offsets[node + 1] - offsets[node]
        for r in range(len(rows)):
            tables[starts[node] + cell_of(rows, r, offsets, parents) * arity + rows[r, node]] += 1
        for start in range(starts[node], starts[node + 1], arity):
            total = 0.0
            for k in range(start, start + arity):
                total += tables[k]
            for k in range(start, start + arity):
                tables[k] = tables[k] / total if total else 1 / arity


@kernel
def _sample_ancestrally(
    columns: Array,
    first: int,
    offsets: Ints,
    table: Ints,
    degrees: Ints,
    starts: Ints,
    tables: Floats,
    order: Ints,
    uniforms: Floats,
) -> None:
    """Draw the nodes in ``order`` for a run of rows. Each loop is simple enough for vectors."""
    count, skip = np.uint64(uniforms.shape[1]), np.uint64(first)
    entries, totals = np.empty(count, np.uint64), np.empty(count)
    for turn, node in enumerate(order):
        stride = arity = offsets[node + 1] - offsets[node]
        for r in range(count):
            entries[r], totals[r], columns[node, skip + r] = starts[node], 0.0, 0
        for i in range(degrees[node] - 1, -1, -1):
            parent = table[node, i]
            for r in range(count):
                entries[r] += np.uint64(stride * columns[parent, skip + r])
            stride *= offsets[parent + 1] - offsets[parent]
        for code in range(np.uint64(arity - 1)):
            for r in range(count):
                totals[r] += tables[entries[r] + code]
            for r in range(count):
                columns[node, skip + r] += totals[r] <= uniforms[turn, r]


@kernel
def _add_log_probabilities(
    rows: Array,
    offsets: Ints,
    table: Ints,
    degrees: Ints,
    starts: Ints,
    tables: Floats,
    out: Floats,
) -> None:
    for node in range(len(degrees)):
        parents, arity = table[node, : degrees[node]], offsets[node + 1] - offsets[node]
        for r in range(len(rows)):
            start = starts[node] + cell_of(rows, r, offsets, parents) * arity
            out[r] += np.log(tables[start + rows[r, node]])
