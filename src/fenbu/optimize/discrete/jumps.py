"""Changing a few variables at once, for gains that no single move leads to."""

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.optimize.discrete.climbing import destination
from fenbu.optimize.discrete.portfolio import Arm, Elite, Thread

# The share of jumps that make a third move.
_TRIPLES = 0.3

# The weight when jumps have long brought nothing, and what is added to it after a gain.
_COLD, _HOT = 0.03, 1.5


class Jumps(Arm):
    """Random pairs and triples of ``moves`` on the elite."""

    def __init__(self, elite: Elite, moves: Ints, rng: Generator, width: int) -> None:
        self._elite, self._moves, self._rng, self._lanes = elite, moves, rng, 1 + width // 8

    def weight(self) -> float:
        return _COLD + _HOT * self.heat(len(self._moves))

    def thread(self) -> Thread:
        while True:
            trials = self._elite.point[None].repeat(self._lanes, axis=0)
            _perturb(trials, self._moves, self._rng.random((self._lanes, 5)))
            yield trials


@kernel
def _perturb(trials: Array, moves: Ints, uniforms: Floats) -> None:
    """The second move gets two chances to oppose the first: a trade keeps a sum in its limit."""
    for k in range(len(trials)):
        rise = _apply(trials[k], moves[int(uniforms[k, 0] * len(moves))])
        move = moves[int(uniforms[k, 1] * len(moves))]
        code = np.int64(trials[k, move[0]])
        if (destination(code, move[1], move[2]) > code) == rise:
            move = moves[int(uniforms[k, 2] * len(moves))]
        _apply(trials[k], move)
        if uniforms[k, 3] < _TRIPLES:
            _apply(trials[k], moves[int(uniforms[k, 4] * len(moves))])


@kernel
def _apply(point: Array, move: Ints) -> bool:
    """Make ``move`` if it stays in range. Returns whether the code rose."""
    old = np.int64(point[move[0]])
    new = destination(old, move[1], move[2])
    if new >= 0:
        point[move[0]] = new
    return bool(new > old)
