"""Trying edits on points and keeping those that help: the step that climbing and mixing share.

Batches get wide in two ways. All points advance in lockstep, and each may try several edits at
once, in *lanes*. Where more than one of those helps, their union is tried next.
"""

from collections.abc import Callable
from collections.abc import Generator as Steps

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.optimize.eda.replacement import Population

#: Which edits are kept: those that are no worse, those that are better, or the first that is.
NO_WORSE, BETTER, FIRST_BETTER = range(3)

#: Takes ``(lanes, turns, owners, trials)``. It writes each point's next edits into ``trials`` and
#: the point's index into ``owners``, advances its entry of ``turns``, and returns their count.
Proposer = Callable[[int, Ints, Ints, Array], int]


def try_edits(
    population: Population, propose: Proposer, keep: int, lanes: int
) -> Steps[Array, Floats, None]:
    """Improve ``population`` in place, until ``propose`` has no more edits."""
    points, values = population
    shape = len(points) * lanes, points.shape[1]
    turns, owners = np.zeros(len(points), np.int64), np.zeros(shape[0], np.int64)
    unions = np.empty_like(points)
    while count := propose(lanes, turns, owners, trials := np.empty(shape, points.dtype)):
        outcomes = yield trials[:count]
        if count := _keep(points, values, trials, outcomes, owners, turns, keep, unions):
            trials = unions[:count].copy()
            _keep(points, values, trials, (yield trials), owners, turns, keep, unions)


@kernel
def _keep(
    points: Array,
    values: Floats,
    trials: Array,
    outcomes: Floats,
    owners: Ints,
    turns: Ints,
    keep: int,
    unions: Array,
) -> int:
    """Move each point to its best trial. Returns how many unions, with their owners, to try."""
    count, last = 0, 0
    while last < len(outcomes):
        first, best, k = last, last, owners[last]
        while last < len(outcomes) and owners[last] == k:
            best = last if outcomes[last] < outcomes[best] else best
            last += 1
        worst_kept = values[k] if keep == NO_WORSE else np.nextafter(values[k], -np.inf)
        if outcomes[best] > worst_kept:
            continue
        if last - first > 1:
            for j in range(points.shape[1]):
                unions[count, j] = trials[best, j]
            several = False
            for t in range(first, last):
                if t != best and outcomes[t] <= worst_kept:
                    several |= _overlay(points[k], trials[t], unions[count])
            owners[count], count = k, count + several
        values[k] = outcomes[best]
        for j in range(points.shape[1]):
            points[k, j] = trials[best, j]
        if keep == FIRST_BETTER:
            turns[k] = 1 << 62
    return count


@kernel
def _overlay(point: Array, trial: Array, union: Array) -> bool:
    """Add the edit that made ``trial`` to ``union``, unless another has touched its variables."""
    for j in range(len(point)):
        if trial[j] != point[j] and union[j] != point[j]:
            return False
    for j in range(len(point)):
        if trial[j] != point[j]:
            union[j] = trial[j]
    return True
