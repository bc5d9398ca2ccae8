"""What a graph says about independence: d-separation, equivalence classes, and their distance."""

import graphlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from fenbu import checks
from fenbu.bayesnet.graph import Graph
from fenbu.errors import InputError
from fenbu.tables.cells import label

Edge = tuple[str, str]


class EquivalenceClass(NamedTuple):
    """The edges that all equivalent graphs direct alike, and those that data cannot direct."""

    directed: list[Edge]
    undirected: list[Edge]


class Pattern:
    """A partly directed graph over numbered nodes. ``loose`` holds the undirected neighbours."""

    def __init__(self, size: int, pairs: Iterable[tuple[int, int]]) -> None:
        self.near: list[set[int]] = [set() for _ in range(size)]
        for a, b in pairs:
            self.near[a].add(b)
            self.near[b].add(a)
        self.loose = [set(near) for near in self.near]
        self.parents: list[set[int]] = [set() for _ in range(size)]

    def direct(self, parent: int, child: int) -> bool:
        """Direct an undirected edge, unless that closes a cycle."""
        if parent not in self.loose[child] or child in ancestors(self.parents, [parent]):
            return False
        self.loose[parent].remove(child)
        self.loose[child].remove(parent)
        self.parents[child].add(parent)
        return True

    def propagate(self) -> None:
        """Direct every edge whose reverse would make a cycle or a new collider (Meek 1995)."""
        changed = True
        while changed:
            pairs = [(a, b) for a, loose in enumerate(self.loose) for b in sorted(loose)]
            changed = sum(self._forced(a, b) and self.direct(a, b) for a, b in pairs) > 0

    def _forced(self, a: int, b: int) -> bool:
        into_b, near = self.parents[b], self.near
        return (
            bool(self.parents[a] - near[b])
            or any(a in self.parents[c] for c in into_b)
            or any(d not in near[c] for c, d in combinations(into_b & self.loose[a], 2))
            or any((self.parents[c] & self.loose[a]) - near[b] - {b} for c in into_b & near[a])
        )

    def extend(self) -> Graph:
        """Direct the rest, with no new collider where that is possible (Dor and Tarsi 1992)."""
        left = set(range(len(self.near)))
        children = [near - self.loose[v] - self.parents[v] for v, near in enumerate(self.near)]

        def colliders(v: int) -> int:
            near = self.near[v] & left
            return sum(len(near - self.near[u]) - 1 for u in self.loose[v] & left)

        parents: list[list[int]] = [[] for _ in self.near]
        while left:
            sinks = [v for v in sorted(left) if not children[v] & left]
            sink = next((v for v in sinks if not colliders(v)), None)
            sink = min(sinks, key=colliders) if sink is None else sink
            left.remove(sink)
            parents[sink] = sorted(self.near[sink] & left)
        return Graph.of(parents)


def ancestors(parents: Sequence[Iterable[int]], nodes: Iterable[int]) -> set[int]:
    """``nodes``, and all that lead to them."""
    found = set(nodes)
    stack = list(found)
    while stack:
        new = set(parents[stack.pop()]) - found
        found |= new
        stack += new
    return found


def named_pairs(edges: Any) -> list[Edge]:
    """The user's (parent, child) pairs, or a network's, as pairs of names."""
    given = getattr(edges, "edges", edges)
    for edge in (listed := list(given) if isinstance(given, Iterable) else [given]):
        if isinstance(edge, str) or not isinstance(edge, Collection) or len(edge) != 2:
            raise InputError(f"Edges are (parent, child) pairs, not {checks.brief(edge)}.")
    return [(label(parent), label(child)) for parent, child in listed]


def graph_of(names: Sequence[str], edges: Iterable[Edge]) -> Graph:
    """The graph over ``names`` with these edges. The error for a cycle spells it out."""
    places = {name: i for i, name in enumerate(names)}
    parents: dict[str, list[str]] = defaultdict(list)
    for parent, child in edges:
        parents[checks.one_of("variable", child, places)].append(
            checks.one_of("variable", parent, places)
        )
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(f"The edges form a cycle: {cycle}. Remove one of them.") from None
    return Graph.of([dict.fromkeys(places[p] for p in parents[name]) for name in names])


def _numbered(network: Any) -> tuple[list[str], Graph]:
    if isinstance(getattr(network, "graph", None), Graph):
        return list(network.columns.names), network.graph
    edges = named_pairs(network)
    names = list(dict.fromkeys(name for edge in edges for name in edge))
    return names, graph_of(names, edges)


def pattern_of(graph: Graph, known: Iterable[tuple[int, int]] = ()) -> Pattern:
    """The graph's equivalence class, given that the edges ``known`` can only point that way."""
    pattern = Pattern(len(graph), graph.edges)
    for child in range(len(graph)):
        for a, b in combinations(graph.parents(child), 2):
            if b not in pattern.near[a]:
                pattern.direct(a, child)
                pattern.direct(b, child)
    for parent, child in known:
        pattern.direct(parent, child)
    pattern.propagate()
    return pattern


def equivalence_class(network: Any) -> EquivalenceClass:
    """The class (CPDAG) of a network or a list of edges. Each list is sorted."""
    names, graph = _numbered(network)
    pattern = pattern_of(graph)
    directed = [(names[p], names[c]) for c, parents in enumerate(pattern.parents) for p in parents]
    both = [(names[a], names[b]) for a, loose in enumerate(pattern.loose) for b in loose]
    return EquivalenceClass(sorted(directed), sorted((a, b) for a, b in both if a < b))


def shd(first: Any, second: Any) -> int:
    """The structural Hamming distance: the pairs that two equivalence classes join differently."""

    def marks(network: Any) -> dict[frozenset[str], str | None]:
        directed, undirected = equivalence_class(network)
        heads: dict[frozenset[str], str | None] = {frozenset(edge): edge[1] for edge in directed}
        return heads | dict.fromkeys(map(frozenset, undirected))

    return len({pair for pair, _ in marks(first).items() ^ marks(second).items()})


def d_separated(network: Any, x: Any, y: Any, given: Any = ()) -> bool:
    """Whether the graph makes ``x`` independent of ``y``, ``given`` others. Each may be a list."""
    names, graph = _numbered(network)
    places = {name: i for i, name in enumerate(names)}
    sources, targets, known = (
        {places[checks.one_of("variable", name, places)] for name in name_list(group)}
        for group in (x, y, given)
    )
    # Separation in the moral graph of the ancestors (Lauritzen and others 1990).
    parents = [graph.parents(node) for node in range(len(names))]
    near: list[set[int]] = [set() for _ in names]
    for node in ancestors(parents, sources | targets | known):
        family = {node, *parents[node]} - known
        for member in family:
            near[member] |= family
    return not ancestors(near, sources - known) & targets


def name_list(names: Any) -> list[str]:
    """One name or several, as a list."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [label(name) for name in (names if several else [names])]
