"""Tabu search that pays only for the moves that are likely to help.

It remembers what each move did when last tried, and learns how often a move of that rank turns out
acceptable after a given number of steps. It tries the likeliest first, and once the rest hold
little hope it steps uphill without trying them.
"""

import copy
import math
from collections.abc import Generator as Steps

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.optimize.discrete.climbing import destinations
from fenbu.optimize.discrete.portfolio import Arm, Elite, Thread

# Moves are pooled in this many grades of rank, finer at the promising end.
_GRADES = 8

# A move's chance grows as this power of the steps since it was tried.
_AGEING = 0.7

# A scan ends when the moves left are expected to hold fewer acceptable ones than this.
_HOPE = 0.5

# The chance of a grade follows about this many of its latest trials.
_MEMORY = 200

# The most uphill steps in a row before the walk returns to the elite.
_LONGEST_TRIP = 10

# Ranking costs more than a step, so it is redone after one step for each this many moves.
_MOVES_PER_STEP = 256

# The weight when walks have long brought nothing, and what is added to it after a gain.
_COLD, _HOT = 0.15, 3.0

_UNKNOWN = -math.inf


class Walks(Arm):
    """Walkers that start from the elite."""

    def __init__(self, elite: Elite, moves: Ints, rng: Generator, width: int) -> None:
        self._first = Walk(elite, moves, rng, lanes=1)
        self._moves, self._lanes = len(moves), min(width, 1 + len(moves) // 16)

    def first_descent(self, lanes: int) -> Thread:
        """Take the elite to a local optimum, trying ``lanes`` moves at once."""
        self._first = self._first.twin(lanes)
        return self._first.descend()

    def weight(self) -> float:
        # Walks gain a little for a long time, which must not starve the arms that gain in leaps.
        youth = 3 * self._moves
        return _COLD + _HOT * self.heat(youth) * youth / max(youth, self.spent)

    def thread(self) -> Thread:
        return self._first.twin(self._lanes).wander()


class Walk:
    """One walker, which tries ``lanes`` of the `single_moves` at once."""

    def __init__(self, elite: Elite, moves: Ints, rng: Generator, lanes: int) -> None:
        self._elite, self._moves, self._rng, self._lanes = elite, moves, rng, lanes
        self.point, self.value = elite.point, elite.value
        self._variable = moves[:, 0].copy()
        self._first_move = np.searchsorted(self._variable, np.arange(len(self.point) + 1))
        self._grade_of_rank = (_GRADES * np.linspace(0, 1, len(moves), False) ** 0.6).astype(int)
        self._step = 0
        self._changes, self._tried_at = np.full(len(moves), _UNKNOWN), np.full(len(moves), -1)
        self._tabu_until = np.zeros(len(self.point), np.int64)
        self._accepted, self._exposure = [1.0] * _GRADES, [2.0] * _GRADES

    def twin(self, lanes: int) -> "Walk":
        """Another walker that starts with what this one knows, and shares its chances by grade."""
        twin = copy.copy(self)
        twin._changes, twin._tried_at = self._changes.copy(), self._tried_at.copy()
        twin._tabu_until, twin._lanes = self._tabu_until.copy(), lanes
        return twin

    def descend(self) -> Steps[Array, Floats, None]:
        """Step until a scan finds nothing acceptable, or a plateau has been crossed for a while."""
        level = 0
        while level < len(self.point):
            before = self.value
            if not (steps := (yield from self._scan())):
                return
            level = level + steps if self.value == before else 0

    def wander(self) -> Thread:
        """Make trips from the elite: some uphill steps, with a descent after each."""
        while True:
            self._return()
            for uphill in range(int(_LONGEST_TRIP ** self._rng.random())):
                yield from self._climb_out(boldly=uphill == 0)
                yield from self.descend()
                if self.value <= self._elite.value:
                    break

    def _scan(self) -> Steps[Array, Floats, int]:
        """Try moves by their chance, and count the steps taken."""
        codes = destinations(self.point, self._moves)
        grades = np.empty(len(codes), np.int64)
        grades[self._ranking()] = self._grade_of_rank
        exposures = (self._step - self._tried_at) ** _AGEING
        rates = np.divide(self._accepted, self._exposure)
        chances = np.minimum(1, rates[grades] * exposures * self._rng.uniform(1, 1.3, len(codes)))
        chances[self._tabu_until[self._variable] > self._step] = 0
        chances[self._changes == _UNKNOWN] = 2
        chances[codes < 0] = 0
        order = np.argsort(self._rng.random(len(codes)) * 1e-9 - chances)
        hope = chances[order[::-1]].cumsum()[::-1]
        order, start = order[: np.count_nonzero(hope > _HOPE)], self._step
        for first in range(0, len(order), self._lanes):
            tried = order[first : first + self._lanes]
            trials = self.point[None].repeat(len(tried), axis=0)
            trials[np.arange(len(tried)), self._variable[tried]] = codes[tried]
            values = yield trials
            for move, value in zip(tried.tolist(), values.tolist(), strict=True):
                self._note(move, value, grades.item(move), exposures.item(move))
            if values.item(best := int(values.argmin())) <= self.value:
                yield from self._advance(trials, values, best, self._variable[tried])
                if (self._step - start) * _MOVES_PER_STEP >= len(codes):
                    break
        return self._step - start

    def _ranking(self) -> Ints:
        shuffled = self._rng.permutation(len(self._changes))
        return shuffled[self._changes[shuffled].argsort(kind="stable")]

    def _note(self, move: int, value: float, grade: int, exposure: float) -> None:
        if self._changes.item(move) != _UNKNOWN:
            kept = 1 - 1 / _MEMORY
            self._accepted[grade] = kept * self._accepted[grade] + (value <= self.value) + 1e-4
            self._exposure[grade] = kept * self._exposure[grade] + exposure
        self._changes[move], self._tried_at[move] = _change(self.value, value), self._step

    def _advance(
        self, trials: Array, values: Floats, best: int, variables: Ints
    ) -> Steps[Array, Floats, None]:
        """Step to the best trial, or to the union of the acceptable ones if that is no worse."""
        point, value = trials[best], values.item(best)
        if len(trials) > 1 and len(good := np.flatnonzero(values <= self.value)) > 1:
            union, good = point.copy(), good[np.argsort(-values[good], kind="stable")]
            for k in good.tolist():
                union[variables[k]] = trials[k, variables[k]]
            if (joint := (yield union[None]).item()) <= value:
                point, value = union, joint
        self._go(point, value)
        self._elite.offer(point, value)

    def _climb_out(self, boldly: bool) -> Steps[Array, Floats, None]:
        """Take the least harmful move that is not tabu; ``boldly``, one further down the ranks."""
        codes, ranking = destinations(self.point, self._moves), self._ranking()
        ranking = ranking[codes[ranking] >= 0]
        free = ranking[self._tabu_until[self._variable[ranking]] <= self._step]
        ranking = free if len(free) else ranking
        move = ranking[int(len(ranking) * self._rng.random() ** 3) if boldly else 0]
        point = self.point.copy()
        point[self._variable[move]] = codes[move]
        self._go(point, (yield point[None]).item())

    def _return(self) -> None:
        moved = self._elite.point != self.point
        self.point, self.value = self._elite.point, self._elite.value
        self._changes[moved[self._variable]] = 0.0
        self._step += 1
        self._tabu_until[:] = 0

    def _go(self, point: Array, value: float) -> None:
        undo = _change(value, self.value)
        for i in np.flatnonzero(point != self.point).tolist():
            self._step += 1
            own = slice(*self._first_move[i : i + 2].tolist())
            # After a gain, a variable's other values may be better still.
            self._changes[own] = _UNKNOWN if undo > 0 and own.stop - own.start > 1 else undo
            self._tried_at[own] = self._step
            self._tabu_until[i] = self._step + 1 + int(self._rng.random() * len(point) ** 0.5)
        self.point, self.value = point, value


def _change(old: float, new: float) -> float:
    """The difference, finite even where an evaluation failed."""
    return 0.0 if new == old else min(max(new - old, -1e308), 1e308)
