"""The score of every set of a node's candidate parents. Bit k of a set stands for candidate k."""

import math
from typing import Any

import numpy as np

from fenbu import limits
from fenbu.arrays import Floats, Ints
from fenbu.bayesnet.search.task import Task

# A set that scores this far below a subset of its own adds nothing to a sum over sets.
_NEGLIGIBLE = 25.0


def subset_scores(task: Task, child: int, candidates: Ints) -> Floats:
    """Minus infinity stands for the sets that are ruled out, or sure to be negligible."""
    table, bits = np.full(2 ** len(candidates), -np.inf), 1 << np.arange(len(candidates))
    required = np.isin(candidates, task.knowledge.required.parents(child))
    ceiling = getattr(task.score, "ceiling", lambda child, parents: math.inf)
    # Each set is reached from the one without its last optional candidate.
    stack = [(int(bits[required].sum()), candidates[required].tolist(), 0, -math.inf)]
    while stack:
        mask, parents, first, best = stack.pop()
        scores = task.toggled(child, np.array(parents, np.int64))
        table[mask], best = scores[child], max(best, scores[[child, *parents]].max())
        for k, node in enumerate(candidates[first:].tolist(), first):
            if scores[node] > -np.inf:
                table[mask | 1 << k], larger = scores[node], [*parents, node]
                grows = k + 1 < len(candidates) and len(larger) < task.knowledge.most
                if grows and ceiling(child, larger) + _NEGLIGIBLE > best:
                    stack.append((mask | 1 << k, larger, k + 1, best))
        task.report(f"scoring sets of parents, variable {child + 1:,} of {task.size:,}")
    return table


def all_subset_scores(task: Task, remedy: str) -> tuple[Ints, Floats]:
    """With every other node as a candidate: the candidates and the scores of each node."""
    size, most = task.size, task.knowledge.most
    limits.require(size, limits.EXACT_STRUCTURE_VARIABLES, "variables", remedy)
    sets = size * sum(math.comb(size - 1, k) for k in range(min(most, size) + 1))
    limits.require(sets, limits.PARENT_SETS, "sets of parents", f"Set max_parents. {remedy}")
    others = np.array([np.delete(np.arange(size), child) for child in range(size)])
    return others, np.array([subset_scores(task, i, others[i]) for i in range(size)])


def over_subsets(tables: Floats, combine: np.ufunc) -> Floats:
    """For each set along the last axis, its subsets' entries combined: the zeta transform."""
    result = tables.copy()
    for row in result:
        for k in range(len(row).bit_length() - 1):
            halves = row.reshape(-1, 2, 1 << k)
            combine(halves[:, 0], halves[:, 1], out=halves[:, 1])
    return result


def without(nodes: Any, child: Any) -> Any:
    """A set of ``nodes`` as a set of the candidates of ``child``, which are all the others."""
    return nodes & ((1 << child) - 1) | nodes >> (child + 1) << child


def subsets_of(mask: int) -> Ints:
    """Every subset of a set."""
    subsets = np.zeros(1, np.int64)
    for k in range(mask.bit_length()):
        if mask >> k & 1:
            subsets = np.concatenate((subsets, subsets | 1 << k))
    return subsets


def members(mask: int, candidates: Ints) -> list[int]:
    """The nodes in a set."""
    return [node for k, node in enumerate(candidates.tolist()) if mask >> k & 1]
