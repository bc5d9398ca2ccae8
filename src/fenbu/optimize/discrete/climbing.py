"""First-improvement hill climbing, for several points in lockstep."""

from collections.abc import Generator as Steps

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.optimize.eda.replacement import Population
from fenbu.stats.columns import Columns

# An integer with more values than this moves by powers of two, instead of trying each value.
_FEW_VALUES = 8


def single_moves(columns: Columns) -> Ints:
    """Rows of (variable, step, modulus). A step wraps around a modulus above 0.

    Otherwise the modulus is minus the arity, and a step out of range is skipped.
    """
    moves = []
    for i, (arity, ordered) in enumerate(
        zip(columns.arities.tolist(), columns.ordered, strict=True)
    ):
        if ordered and arity > _FEW_VALUES:
            powers = range((arity - 1).bit_length())
            moves += [(i, sign << power, -arity) for power in powers for sign in (1, -1)]
        else:
            moves += [(i, step, arity) for step in range(1, arity)]
    return np.array(moves, dtype=np.int64)


def climb(population: Population, moves: Ints, rng: Generator) -> Steps[Array, Floats, None]:
    """Improve ``population`` in place, until none of ``moves`` improves any point."""
    points, values = population
    orders = rng.permuted(np.tile(np.arange(len(moves)), (len(points), 1)), axis=1)
    # For each point: the moves tried so far, and that count at its last improvement.
    tried, owners = np.zeros((len(points), 2), np.int64), np.zeros(len(points), np.int64)
    while True:
        trials = np.empty_like(points)
        count = _propose(points, moves, orders, tried, owners, trials)
        if not count:
            return
        outcomes = yield trials[:count]
        _accept(points, values, trials, outcomes, owners, tried)


@kernel
def moved_code(code: int, step: int, modulus: int) -> int:
    """The code after a move, or -1 if that is out of range."""
    if modulus > 0:
        return (code + step) % modulus
    return code + step if -code <= step < -modulus - code else -1


@kernel
def _propose(
    points: Array, moves: Ints, orders: Ints, tried: Ints, owners: Ints, trials: Array
) -> int:
    count = 0
    for k in range(len(points)):
        code = -1
        while code < 0 and tried[k, 0] < tried[k, 1] + len(moves):
            move = moves[orders[k, tried[k, 0] % len(moves)]]
            code = moved_code(points[k, move[0]], move[1], move[2])
            tried[k, 0] += 1
        if code >= 0:
            for j in range(points.shape[1]):
                trials[count, j] = points[k, j]
            trials[count, move[0]], owners[count] = code, k
            count += 1
    return count


@kernel
def _accept(
    points: Array, values: Floats, trials: Array, outcomes: Floats, owners: Ints, tried: Ints
) -> None:
    for t in range(len(outcomes)):
        k = owners[t]
        if outcomes[t] < values[k]:
            values[k], tried[k, 1] = outcomes[t], tried[k, 0]
            for j in range(points.shape[1]):
                points[k, j] = trials[t, j]
