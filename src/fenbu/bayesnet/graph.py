"""Directed acyclic graphs over numbered nodes, in the form that kernels read."""

from collections.abc import Iterable, Sequence

import numpy as np

from fenbu.arrays import Ints
from fenbu.errors import InputError
from fenbu.kernels import kernel


class Graph:
    """Node i's parents are ``table[i, :degrees[i]]``. ``order`` lists parents before children."""

    def __init__(self, table: Ints, degrees: Ints) -> None:
        self.table, self.degrees = table, degrees
        self.order = np.empty(len(degrees), np.int64)
        if not sort_topologically(table, degrees, self.order):
            raise InputError("The edges form a cycle. A network's graph must have none.")

    @classmethod
    def of(cls, parents: Sequence[Iterable[int]]) -> "Graph":
        """The graph in which node i has the parents ``parents[i]``."""
        lists = [list(members) for members in parents]
        degrees = np.array([len(members) for members in lists], dtype=np.int64)
        table = np.zeros((len(lists), degrees.max(initial=1)), np.int64)
        for node, members in enumerate(lists):
            if len(set(members)) < len(members) or not all(0 <= p < len(lists) for p in members):
                raise InputError(f"The parents of node {node} must be distinct nodes: {members}.")
            table[node, : len(members)] = members
        return cls(table, degrees)

    @classmethod
    def from_edges(cls, size: int, edges: Iterable[tuple[int, int]]) -> "Graph":
        """The graph on ``size`` nodes with these (parent, child) pairs."""
        parents: list[dict[int, None]] = [{} for _ in range(size)]
        for parent, child in edges:
            parents[child][parent] = None
        return cls.of(parents)

    def __len__(self) -> int:
        return len(self.degrees)

    def parents(self, node: int) -> list[int]:
        """The parents of ``node``."""
        return self.table[node, : self.degrees[node]].tolist()

    @property
    def edges(self) -> list[tuple[int, int]]:
        """Every (parent, child), in the graph's order."""
        return [(parent, child) for child in self.order.tolist() for parent in self.parents(child)]

    def named_edges(self, names: Sequence[str]) -> list[tuple[str, str]]:
        """`edges`, by the nodes' ``names``."""
        return [(names[parent], names[child]) for parent, child in self.edges]


@kernel
def sort_topologically(table: Ints, degrees: Ints, order: Ints) -> bool:
    """Fill ``order`` by depth-first search through the parents. False if there is a cycle."""
    size, placed = len(degrees), 0
    stack, explored = np.zeros(size, np.int64), np.zeros(size, np.int64)
    state = np.zeros(size, np.int64)  # 0 unseen, 1 on the stack, 2 placed
    for root in range(size):
        if state[root]:
            continue
        stack[0], state[root], depth = root, 1, 1
        while depth:
            node = stack[depth - 1]
            if explored[node] == degrees[node]:
                order[placed], state[node] = node, 2
                placed, depth = placed + 1, depth - 1
                continue
            parent = table[node, explored[node]]
            explored[node] += 1
            if state[parent] == 1:
                return False
            if state[parent] == 0:
                stack[depth], state[parent] = parent, 1
                depth += 1
    return True
