"""The default search of a discrete space: one descent, then four arms that share the best point.

Probing finds out whether the objective is a sparse sum, and if so solves it. A walk and jumps keep
improving the best point, which is what a short budget can afford. The pyramid learns any other
structure, and takes over as the walk and the jumps stop paying.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu.models.univariate import MarginalLearner
from fenbu.optimize.discrete.ascents import Ascents
from fenbu.optimize.discrete.climbing import single_moves
from fenbu.optimize.discrete.fit import pairs_fit
from fenbu.optimize.discrete.jumps import Jumps
from fenbu.optimize.discrete.modelling import Modelling
from fenbu.optimize.discrete.portfolio import Arm, Elite, batch_width, share
from fenbu.optimize.discrete.walk import Walks
from fenbu.optimize.method import Context, Search
from fenbu.optimize.populations import first_points
from fenbu.spaces import Space
from fenbu.stats.dataset import Dataset


def discrete_search(space: Space, rng: Generator, context: Context) -> Search:
    """Search any space of binary, categorical and integer variables."""
    moves, width = single_moves(space.columns), batch_width(context, 0)
    narrow = replace(context, width=width)
    on_workers = width > 1 and not context.elastic
    starts = first_points(width if on_workers else 1, space, rng, context)
    values = yield starts
    elite = Elite(starts[values.argmin()], values.min().item())
    arms: list[Arm] = []
    context.publish(lambda: _richest_model(arms, elite, space))

    walks = Walks(elite, moves, rng, width)
    if not on_workers:
        yield from walks.first_descent(min(width, 1 + len(moves) // 3))
    elif len(moves) > width:  # With fewer moves, a descent by itself would leave workers idle.
        yield from walks.first_descent(width)
    arms += [Modelling(space, elite, rng, narrow), walks, Jumps(elite, moves, rng, width)]
    if pairs_fit(space):
        arms.append(Ascents(space, elite, moves, rng, narrow))
    return (yield from share(arms, elite, context))


def _richest_model(arms: list[Arm], elite: Elite, space: Space) -> Any:
    """What the first arm to know anything has learnt, or else where the latest best points lie."""
    for arm in arms:
        if arm.model is not None:
            return arm.model
    recent = Dataset(np.array(elite.recent), space.columns)
    return MarginalLearner().fit(recent, None, np.random.default_rng(0))
