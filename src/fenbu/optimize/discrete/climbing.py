"""First-improvement hill climbing."""

from collections.abc import Generator as Steps
from functools import partial

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.optimize.discrete.edits import BETTER, try_edits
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


def sweep(
    population: Population, moves: Ints, rng: Generator, keep: int = BETTER, lanes: int = 1
) -> Steps[Array, Floats, None]:
    """Try each of ``moves`` once, in random order, on each point of ``population``, in place."""
    orders = rng.random((len(population.points), len(moves))).argsort(axis=1)
    return try_edits(population, partial(_move, population.points, moves, orders), keep, lanes)


def climb(
    population: Population, moves: Ints, rng: Generator, keep: int = BETTER, lanes: int = 1
) -> Steps[Array, Floats, None]:
    """`sweep` until it brings no improvement."""
    while True:
        before = population.values.copy()
        yield from sweep(population, moves, rng, keep, lanes)
        if (population.values == before).all():
            return


@kernel
def destination(code: int | np.int64, step: int, modulus: int) -> int:
    """The code after a move, or -1 if that is out of range."""
    if modulus > 0:
        return int(code + step - modulus * (code + step >= modulus))
    return int(code + step) if -code <= step < -modulus - code else -1


@kernel
def destinations(point: Array, moves: Ints) -> Ints:
    """The `destination` of each of ``moves`` from ``point``."""
    codes = np.empty(len(moves), np.int64)
    for m in range(len(moves)):
        codes[m] = destination(np.int64(point[moves[m, 0]]), moves[m, 1], moves[m, 2])
    return codes


@kernel
def _move(
    points: Array, moves: Ints, orders: Ints, lanes: int, turns: Ints, owners: Ints, trials: Array
) -> int:
    count = 0
    for k in range(len(points)):
        full = count + lanes
        while count < full and turns[k] < len(moves):
            move = moves[orders[k, turns[k]]]
            code = destination(np.int64(points[k, move[0]]), move[1], move[2])
            turns[k] += 1
            if code >= 0:
                for j in range(points.shape[1]):
                    trials[count, j] = points[k, j]
                trials[count, move[0]] = code
                owners[count], count = k, count + 1
    return count
