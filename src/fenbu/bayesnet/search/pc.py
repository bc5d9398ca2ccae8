"""Searches that first find which nodes are joined, and then direct the edges."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from fenbu.arrays import Bools, Ints
from fenbu.bayesnet.dependence import Tests
from fenbu.bayesnet.equivalence import Pattern
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.search.task import Task
from fenbu.bayesnet.trees import spanning_forest

# Conditioning sets in one call.
_BATCH = 128

Separators = dict[tuple[int, int], tuple[int, ...]]


def pc_stable(task: Task, tests: Tests, alpha: float, most_given: int) -> Graph:
    """PC-stable (Colombo and Maathuis 2014). The surest colliders are directed first."""
    joined, separators = _skeleton(task, tests, alpha, most_given)
    pairs = [(a, b) for a, b in np.argwhere(np.triu(joined)).tolist()]
    pattern, colliders = _informed(task, pairs), []
    for z, near in enumerate(pattern.near):
        for x, y in combinations(sorted(near), 2):
            if y not in pattern.near[x] and z not in (given := separators.get((x, y), (z,))):
                # A collider makes its parents dependent once it is known.
                statistic, _, p = tests(x, np.array([y]), np.array([[*given, z]]))
                if p.item() < alpha:
                    colliders.append((p.item(), -abs(statistic.item()), x, y, z))
    for *_, x, y, z in sorted(colliders):
        if z not in pattern.parents[x] | pattern.parents[y]:
            pattern.direct(x, z)
            pattern.direct(y, z)
    return _finished(task, pattern)


def _skeleton(task: Task, tests: Tests, alpha: float, most_given: int) -> tuple[Bools, Separators]:
    """Which pairs no set separates, and for the others the smallest set that does so best."""
    barred, tied = task.knowledge.barred, task.knowledge.tied
    joined = ~(barred & barred.T) & ~np.eye(task.size, dtype=bool)
    separators: Separators = {}
    for count in range(most_given + 1):
        highest = np.full(joined.shape, alpha)
        for x in range(task.size):
            near = np.flatnonzero(joined[x])
            for givens in _subsets(near, count):
                p = tests(x, near, givens)[2]
                p[(givens[:, :, None] == near).any(axis=1) | tied[x, near]] = 0.0
                for j in np.flatnonzero(p.max(axis=0) > highest[x, near]).tolist():
                    y, k = int(near[j]), p[:, j].argmax()
                    highest[x, y] = highest[y, x] = p[k, j]
                    separators[min(x, y), max(x, y)] = tuple(givens[k].tolist())
                task.report(f"PC given {count}, variable {x + 1:,} of {task.size:,}")
        joined &= highest <= alpha
    return joined, separators


def _subsets(nodes: Ints, count: int) -> Iterator[Ints]:
    sets = combinations(nodes.tolist(), count)
    while len(nodes) > count and (batch := list(islice(sets, _BATCH))):
        yield np.array(batch, np.int64)


def chow_liu(task: Task) -> Graph:
    """The tree of greatest gain, which under the likelihood is Chow and Liu's (1968)."""
    scores = np.array([task.plain(child, np.empty(0, np.int64)) for child in range(task.size)])
    gains, known = np.maximum(scores - scores.diagonal()[:, None], 0), task.knowledge
    weights = np.where(known.tied, np.inf, 1 + np.maximum(gains, gains.T))
    weights[known.barred & known.barred.T & ~known.tied] = 0
    forest = spanning_forest(weights, np.arange(task.size))
    return _finished(task, _informed(task, forest.edges + known.required.edges))


def _informed(task: Task, pairs: list[tuple[int, int]]) -> Pattern:
    """The pattern of these pairs, directed where the user's knowledge leaves one way."""
    pattern = Pattern(task.size, pairs)
    for parent, child in task.knowledge.required.edges:
        pattern.direct(parent, child)
    for a, b in pairs:
        for parent, child in ((a, b), (b, a)):
            if task.knowledge.barred[parent, child]:
                pattern.direct(parent, child)
    return pattern


def _finished(task: Task, pattern: Pattern) -> Graph:
    """A graph of the pattern, less the edges that the knowledge rules out, weakest first."""
    pattern.propagate()
    graph, known, families = pattern.extend(), task.knowledge, []
    for child in range(task.size):
        required = known.required.parents(child)
        parents = [p for p in graph.parents(child) if p in required or not known.barred[child, p]]
        if len(parents) > known.most:
            alone = task.plain(child, np.empty(0, np.int64))
            parents = sorted(parents, key=lambda p: (p not in required, -alone[p]))[: known.most]
        families.append(parents)
    return Graph.of(families)
