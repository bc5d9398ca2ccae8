"""Optimal mixing: try each linked cluster from a donor, and keep it unless the point gets worse."""

from collections.abc import Generator as Steps
from functools import partial

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.linkage import LinkageTree
from fenbu.optimize.discrete.edits import FIRST_BETTER, NO_WORSE, try_edits
from fenbu.optimize.eda.replacement import Population


def generation(
    parents: Population, tree: LinkageTree, rng: Generator, stalled: bool
) -> Steps[Array, Floats, Population]:
    """GOMEA's generation: every point mixes with the parents, then improvement is forced."""
    points, values = parents.points.copy(), parents.values.copy()
    yield from mix(Population(points, values), parents.points, tree, rng)

    # Points that mixing left as they were, or all once progress stalls, mix with the best.
    best = values.argmin()
    stalled = stalled and values[best] >= parents.values.min()
    stuck = np.flatnonzero((points == parents.points).all(axis=1) | stalled)
    forced = Population(points[stuck], values[stuck])
    yield from mix(forced, points[None, best], tree, rng, keep=FIRST_BETTER)
    improved = forced.values < values[stuck]
    points[stuck] = np.where(improved[:, None], forced.points, points[best])
    values[stuck] = np.where(improved, forced.values, values[best])
    return Population(points, values)


def mix(
    population: Population,
    donors: Array,
    tree: LinkageTree,
    rng: Generator,
    *,
    thorough: bool = False,
    keep: int = NO_WORSE,
    lanes: int = 1,
) -> Steps[Array, Floats, None]:
    """Improve ``population`` in place, with the clusters in random order and a donor for each.

    ``thorough`` is P3's way: small clusters go first, and if a donor has nothing new for a cluster,
    the others are searched. For ``keep`` and ``lanes``, see `fenbu.optimize.discrete.edits`.
    """
    keys = rng.random((len(population.points), len(tree.spans)))
    if thorough:
        keys += tree.spans[:, 1] - tree.spans[:, 0]
    plan = np.stack((keys.argsort(axis=1), rng.integers(len(donors), size=keys.shape)), axis=2)
    tries = len(donors) if thorough else 1
    propose = partial(_donate, population.points, donors, tree.members, tree.spans, plan, tries)
    return try_edits(population, propose, keep, lanes)


@kernel
def _donate(
    points: Array,
    donors: Array,
    members: Ints,
    spans: Ints,
    plan: Ints,
    tries: int,
    lanes: int,
    turns: Ints,
    owners: Ints,
    trials: Array,
) -> int:
    """``plan[k, turn]`` is point k's cluster for that turn, and the first donor to try."""
    count = 0
    for k in range(len(points)):
        full = count + lanes
        while count < full and turns[k] < len(spans):
            cluster, first = plan[k, turns[k], 0], plan[k, turns[k], 1]
            start, stop = np.uint64(spans[cluster, 0]), np.uint64(spans[cluster, 1])
            turns[k] += 1
            # The trial is made first and compared on the way, which spares unpredictable branches.
            # Unsigned indices spare the test for negative ones.
            row, own, donor = np.uint64(count), np.uint64(k), np.uint64(first)
            for j in range(points.shape[1]):
                trials[row, j] = points[own, j]
            for _ in range(tries):
                differs = False
                for m in range(start, stop):
                    i = np.uint64(members[m])
                    trials[row, i] = donors[donor, i]
                    differs |= donors[donor, i] != points[own, i]
                if differs:
                    owners[count], count = k, count + 1
                    break
                donor = np.uint64(np.int64(donor) + 1 if donor + 1 < len(donors) else 0)
    return count
