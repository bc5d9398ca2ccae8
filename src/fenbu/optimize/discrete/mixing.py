"""Optimal mixing: try each linked cluster from a donor, and keep it unless the point gets worse.

All points mix in lockstep, one trial each per batch, which makes the batches wide.
"""

from collections.abc import Generator as Steps

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.linkage import LinkageTree
from fenbu.optimize.eda.replacement import Population


def mix(
    population: Population,
    donors: Array,
    tree: LinkageTree,
    rng: Generator,
    *,
    smallest_first: bool = False,
    search_donors: bool = False,
    until_better: bool = False,
) -> Steps[Array, Floats, None]:
    """Improve ``population`` in place.

    Args:
        smallest_first: the order of the clusters. Otherwise it is random.
        search_donors: if a donor has nothing new for a cluster, look for one that has.
        until_better: keep only a strict improvement, and end with the first.
    """
    points, values = population
    keys = rng.random((len(points), len(tree.spans)))
    if smallest_first:
        keys += tree.spans[:, 1] - tree.spans[:, 0]
    # For each point and turn: the cluster, and the first donor to try.
    plan = np.stack((keys.argsort(axis=1), rng.integers(len(donors), size=keys.shape)), axis=2)
    tries = len(donors) if search_donors else 1
    turns, owners = np.zeros(len(points), np.int64), np.zeros(len(points), np.int64)
    while True:
        trials = np.empty_like(points)
        count = _propose(
            points, donors, tree.members, tree.spans, plan, tries, turns, owners, trials
        )
        if not count:
            return
        outcomes = yield trials[:count]
        _accept(points, values, trials, outcomes, owners, turns, until_better)


@kernel
def _propose(
    points: Array,
    donors: Array,
    members: Ints,
    spans: Ints,
    plan: Ints,
    tries: int,
    turns: Ints,
    owners: Ints,
    trials: Array,
) -> int:
    """Give each point its next trial that differs from it, and count the trials."""
    count = 0
    for k in range(len(points)):
        donor = -1
        while donor < 0 and turns[k] < len(spans):
            cluster, first = plan[k, turns[k], 0], plan[k, turns[k], 1]
            moved = members[spans[cluster, 0] : spans[cluster, 1]]
            donor = _differing_donor(points[k], donors, moved, first, tries)
            turns[k] += 1
        if donor >= 0:
            for j in range(points.shape[1]):
                trials[count, j] = points[k, j]
            for j in moved:
                trials[count, j] = donors[donor, j]
            owners[count] = k
            count += 1
    return count


@kernel
def _differing_donor(point: Array, donors: Array, moved: Ints, donor: int, tries: int) -> int:
    for _ in range(tries):
        for j in moved:
            if donors[donor, j] != point[j]:
                return donor
        donor = donor + 1 if donor + 1 < len(donors) else 0
    return -1


@kernel
def _accept(
    points: Array,
    values: Floats,
    trials: Array,
    outcomes: Floats,
    owners: Ints,
    turns: Ints,
    until_better: bool,
) -> None:
    for t in range(len(outcomes)):
        k = owners[t]
        if outcomes[t] < values[k] or (outcomes[t] == values[k] and not until_better):
            values[k] = outcomes[t]
            for j in range(points.shape[1]):
                points[k, j] = trials[t, j]
            if until_better:
                turns[k] = 1 << 62
