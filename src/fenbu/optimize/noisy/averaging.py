"""Any search under noise: it gets averages, over as many repeats as its rankings need.

Now and then, and just before the budget ends, some candidates race. The winner is recommended, and
evaluated afresh for an honest estimate.
"""

import math
from collections import deque
from collections.abc import Generator as Steps

import numpy as np
from numpy.random import Generator

from fenbu import limits
from fenbu.arrays import Array, Floats
from fenbu.optimize.constraints.ranking import ranks
from fenbu.optimize.method import Context, Search, relayed
from fenbu.optimize.noisy.race import candidates, mean_rows, race
from fenbu.optimize.record import NoisyRecord
from fenbu.spaces import Space

# Repeats adapt until two halves of them rank the points alike by this Kendall's tau. A search needs
# little agreement, and does better with many rough generations than with a few exact ones.
_AGREEMENT = 0.3

# Points behind each measure of that agreement, and the share that is repeated only to measure it.
_BLOCK, _SAMPLED = 24, 0.1

# Repeats are kept low enough for this many batches while the evaluations double.
_BATCHES = 100

# The search's spending grows by this factor between races. Candidates come from this last part.
_INTERVAL, _RECENT = 1.5, 0.5

# A race, and the estimate after it, may each cost this share of the evaluations since the last.
_RACE = 0.04

# With fewer evaluations than this, a race could only lose a good recommendation.
_LEAST_RACE = 7


class Averager:
    """Stands between a search and the noisy objective."""

    def __init__(self, space: Space, rng: Generator, context: Context, record: NoisyRecord) -> None:
        self._space, self._rng, self._context, self._record = space, rng, context, record
        self._repeats, self._spent, self._due, self._closed_for = 1.0, 0, 60.0, 0
        self._pairs: list[Floats] = []
        self._recent: deque[tuple[int, Array, Floats]] = deque()
        self._entries = 0
        self._blur = np.zeros(1)  # The variance of each column of a row, where values are rows.

    def around(self, search: Search) -> Search:
        """``search``, with its points repeated and races in between."""
        reason = yield from relayed(search, self._step)
        yield from self._recommend(max(12, round(_RACE * self._spent)), exactly=False)
        return reason

    def _step(self, points: Array) -> Steps[Array, Floats, Floats]:
        values = yield from self._average(points) if len(points) else self._spend(points)
        if self._spent >= self._due and self._room() > 0.2 * self._spent:
            yield from self._recommend(max(8, round(_RACE * self._spent)), exactly=False)
            self._due = _INTERVAL * self._spent
        return values

    def _average(self, points: Array) -> Steps[Array, Floats, Floats]:
        count, room = len(points), self._room()
        most = min(
            self._spent / _BATCHES, room, limits.POPULATION_ENTRIES / max(1, points.shape[1])
        )
        repeats = max(1, min(round(self._repeats), int(most / count)))
        again = np.flatnonzero(self._rng.random(count) < _SAMPLED * (repeats == 1))
        trials, first = np.concatenate((np.tile(points, (repeats, 1)), points[again])), []
        if room < len(trials):
            first = [(yield from self._spend(trials[: int(room)]))]
            self._remember(trials[: min(count, int(room))], first[0][:count])
            yield from self._close()
        values = yield from self._spend(trials[int(room) :] if first else trials)
        if first and first[0].shape[1:] == values.shape[1:]:
            values = np.concatenate((first[0], values))
        elif first:  # The number of constraints was not yet known, so all of the first part failed.
            values = np.concatenate((np.full((int(room), *values.shape[1:]), math.inf), values))
        draws = values[: count * repeats].reshape(repeats, count, *values.shape[1:])
        if repeats > 1:
            self._adapt(mean_rows(draws[::2]), mean_rows(draws[1::2]), repeats)
        else:
            self._adapt(values[again], values[count:], repeats)
        self._remember(points, means := mean_rows(draws))
        return means

    def _adapt(self, first: Floats, second: Floats, repeats: int) -> None:
        if (
            first.ndim == 2
            and (usable := (np.abs(first) + np.abs(second) < 1e150).all(axis=1)).any()
        ):
            seen = ((first[usable] - second[usable]) ** 2).mean(axis=0) * max(1, repeats // 2) / 2
            self._blur = 0.9 * self._blur + 0.1 * seen if self._blur.any() else seen
        self._pairs += list(np.column_stack((ranks(first), ranks(second))))
        if len(self._pairs) < _BLOCK:
            return
        pairs, self._pairs = np.array(self._pairs[-4 * _BLOCK :]), []
        order = (pairs[:, None] > pairs).astype(int) - (pairs[:, None] < pairs)
        votes = order[..., 0] * order[..., 1]
        agreement = votes.sum() / np.abs(votes).sum() if votes.any() else 1.0
        wanted = min(self._repeats, repeats + 0.5) * math.exp(_AGREEMENT - agreement)
        self._repeats = max(1.0, wanted)

    def _remember(self, points: Array, values: Floats) -> None:
        if not (ranks(values) < math.inf).any():
            return
        self._recent.append((self._spent, points, values.reshape(len(values), -1)))
        self._entries += points.size + 100
        while len(self._recent) > 1 and (
            self._recent[0][0] < (1 - _RECENT) * self._spent or self._entries > 2**22
        ):
            self._entries -= self._recent.popleft()[1].size + 100

    def _room(self) -> float:
        """The evaluations left before the last race."""
        budget = self._context.current().budget
        if budget is None or budget == self._closed_for:
            return math.inf
        return max(0, budget - self._spent - min(budget // 3, 10 + round(1.5 * _RACE * budget)))

    def _close(self) -> Steps[Array, Floats, None]:
        self._closed_for = self._context.current().budget or 0
        yield from self._recommend((self._closed_for - self._spent) // 2, exactly=True)

    def _recommend(self, allowance: int, exactly: bool) -> Steps[Array, Floats, None]:
        """Race, then estimate: with the rest of the budget if ``exactly``."""
        winner = self._record.point
        if self._recent and (winner is None or allowance >= _LEAST_RACE):
            points, rows = (np.concatenate([entry[i] for entry in self._recent]) for i in (1, 2))
            blur = np.zeros(rows.shape[1])
            blur[1 : len(self._blur)] = np.sqrt(self._blur[1:])
            # Until a fresh search has spent as much as the last, the old choice is the favourite.
            young = self._context.known is not None and self._spent < len(
                self._context.known.points
            )
            rivals = candidates(
                points, rows, blur, self._space, winner, young and self._record.margin > 0
            )
            self._record.choose(winner := (yield from race(rivals, blur, allowance, self._spend)))
        if winner is None:
            return
        count = self._closed_for - self._spent if exactly else max(8, allowance // 2)
        largest = max(1, 2**20 // max(1, len(winner)))
        for first in range(0, count, largest):
            yield from self._spend(np.tile(winner, (min(largest, count - first), 1)))

    def _spend(self, points: Array) -> Steps[Array, Floats, Floats]:
        self._spent += len(points)
        return (yield points)
