"""The best graph of all, by A* over the sets of nodes that an order can begin with.

See Yuan and Malone (2013), whose static pattern databases give the bound.
"""

import heapq
from collections.abc import Callable
from functools import cache

import numpy as np

from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.search import subsets
from fenbu.bayesnet.search.task import Task


def best_first(task: Task) -> Graph:
    """A graph of the highest score."""
    others, scores = subsets.all_subset_scores(task, "Or use the default search.")
    highest, size = subsets.over_subsets(scores, np.maximum), task.size
    everything, low = (1 << size) - 1, (1 << size // 2) - 1

    def best(child: int, before: int) -> float:
        return highest.item(child, subsets.without(before, child))

    @cache
    def hope(left: int) -> float:
        """The most that the nodes ``left`` could score, if they came after all the others."""
        firsts = (v for v in range(size) if left >> v & 1)
        return max((best(v, everything ^ left) + hope(left ^ 1 << v) for v in firsts), default=0.0)

    last = _search(task, best, lambda left: hope(left & low) + hope(left & ~low))
    parents, placed = [list[int]() for _ in range(size)], everything
    while placed:
        child = last[placed]
        placed ^= 1 << child
        sets = subsets.subsets_of(subsets.without(placed, child))
        parents[child] = subsets.members(int(sets[scores[child, sets].argmax()]), others[child])
    return Graph.of(parents)


def _search(
    task: Task, best: Callable[[int, int], float], bound: Callable[[int], float]
) -> dict[int, int]:
    """For each set on the best path to all the nodes, the node that joined it last."""
    everything, last = (1 << task.size) - 1, dict[int, int]()
    queue, reached = [(0.0, 0, 0)], {0: 0.0}
    while everything not in last:
        _, negated, node = heapq.heappop(queue)  # A tie goes to the set with later members.
        if (placed := -negated) in last:
            continue
        last[placed] = node
        for child in range(task.size):
            after = placed | 1 << child
            if after not in last:
                score = reached[placed] + best(child, placed)
                if score > reached.get(after, -np.inf):
                    reached[after] = score
                    heapq.heappush(queue, (-score - bound(everything ^ after), -after, child))
        task.report(f"best-first search, {len(last):,} sets")
    return last
