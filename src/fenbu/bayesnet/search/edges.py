"""Searches that add, remove or reverse one edge at a time."""

import math
from collections import deque

import numpy as np

from fenbu.arrays import Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.greedy import LEAST_GAIN, Walk, ancestor_sets, detour, holds, toggle_edge
from fenbu.bayesnet.search.task import Task
from fenbu.kernels import kernel

# Temperatures in an annealing run, and moves proposed at each for every node.
_STAGES, _PROPOSALS = 40, 15


def climb(task: Task) -> Graph:
    """Greedy search: the best move, until none gains."""
    return _climbed(task, task.start).graph()


def tabu(task: Task) -> Graph:
    """Go on past a peak by the least bad moves, leaving the last pairs touched alone."""
    walk = _climbed(task, task.start)
    best, highest = walk.graph(), walk.scores.sum()
    recent: deque[tuple[int, int]] = deque(maxlen=2 * max(1, min(task.size // 2, 50)))
    patience, idle = task.effort * max(100, 4 * task.size), 0
    while idle < patience and not task.progress.expired:
        # Hide the forbidden moves. Rows that the step rescores must not get their old gains back.
        rows, columns = np.array(recent, np.int64).reshape(-1, 2).T
        hidden, degrees = walk.gains[rows, columns], walk.degrees.copy()
        walk.gains[rows, columns] = -np.inf
        if (pair := walk.step(-np.inf)) is None:
            break
        same = (walk.degrees == degrees)[rows]
        walk.gains[rows[same], columns[same]] = hidden[same]
        recent.extend((pair, pair[::-1]))
        idle += 1
        if walk.scores.sum() > highest + LEAST_GAIN:
            best, highest, idle = walk.graph(), walk.scores.sum(), 0
        task.progress(f"tabu search, score {highest:,.1f}")
    return _climbed(task, best).graph()


def annealing(task: Task) -> Graph:
    """Random moves, which may lose less and less as a temperature falls (Metropolis's rule)."""
    walk = _climbed(task, task.start)
    best, highest = walk.graph(), walk.scores.sum()
    # Begin warm enough to break the weaker edges of the greedy graph now and then.
    losses = [-walk.gains[child, parent] for parent, child in best.edges]
    warmth = max(1.0, float(np.quantile([x for x in losses if x < np.inf] or [0], 0.25)) / 4)
    for temperature in np.geomspace(warmth, 0.2, _STAGES):
        draws = task.rng.random((math.ceil(task.effort * _PROPOSALS * max(task.size, 10)), 4))
        while len(draws) and not task.progress.expired:
            arrays = walk.gains, walk.table, walk.degrees
            used, *changed = _propose(*arrays, walk.most, temperature, draws)
            draws = draws[used:]
            for node in changed:
                if node >= 0:
                    walk.rescore(node)
            if walk.scores.sum() > highest + LEAST_GAIN:
                best, highest = walk.graph(), walk.scores.sum()
            task.progress(f"annealing at {temperature:.3g}, score {highest:,.1f}")
    ends = _climbed(task, best), _climbed(task, walk.graph())
    return max(ends, key=lambda end: end.scores.sum()).graph()


def _climbed(task: Task, start: Graph | None) -> Walk:
    walk = Walk(task, task.size, task.knowledge.most, start or task.knowledge.required)
    while not task.progress.expired and walk.step():
        task.progress(f"greedy search, score {walk.scores.sum():,.1f}")
    return walk


@kernel
def _propose(
    gains: Floats, table: Ints, degrees: Ints, most: int, temperature: float, draws: Floats
) -> tuple[int, int, int]:
    """Try a move for each row of ``draws`` until one is made.

    Returns the rows used, and the nodes whose parents changed, with -1 in place of none.
    """
    ancestors = ancestor_sets(table, degrees)
    for i in range(len(draws)):
        child, kind = int(draws[i, 0] * len(degrees)), draws[i, 1]
        least, parents = temperature * math.log(draws[i, 2]), table[child, : degrees[child]]
        if kind < 0.5 and len(parents):
            other = parents[int(draws[i, 3] * len(parents))]
            if kind < 0.25 and gains[child, other] > least:
                toggle_edge(table, degrees, other, child)
                return i + 1, child, -1
            gain = gains[child, other] + gains[other, child]
            if kind >= 0.25 and gain > least and not detour(ancestors, parents, other):
                toggle_edge(table, degrees, other, child)
                toggle_edge(table, degrees, child, other)
                return i + 1, child, other
        elif kind >= 0.5 and degrees[child] < most:
            # Of a few random nodes the best, since most would be useless as parents.
            other = int(draws[i, 3] * len(degrees))
            for k in range(1, 1 + len(degrees) // 8):
                rival = (int(draws[i, 3] * len(degrees)) + k) % len(degrees)
                if gains[child, rival] > gains[child, other] and not holds(ancestors, rival, child):
                    other = rival
            if gains[child, other] > least and not holds(ancestors, other, child):
                toggle_edge(table, degrees, other, child)
                return i + 1, child, -1
    return len(draws), -1, -1
