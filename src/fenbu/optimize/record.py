"""What a run keeps of its evaluations: the best point, or under noise the best estimate."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.optimize.constraints.ranking import ranks, violations

# History keeps one improvement for each such factor in the number of evaluations.
_HISTORY_STEP = 1.005


class Record:
    """The best feasible point. Lower is better, and ``best`` is NaN until there is one.

    Attributes:
        point, row: that point, or else the one nearest to feasible; its value and constraints.
        model: gives the model that was published when it was found.
        margin: by how much ``best`` must pass a target.
    """

    stderr: float | None = None
    margin = 0.0

    def __init__(self) -> None:
        self.best, self.failures, self.improved_at = math.nan, 0, 0
        self.point: Array | None = None
        self.row: Floats = np.full(1, math.nan)
        self.history: list[tuple[int, float]] = []
        self.model: Callable[[], Any] | None = None
        self.latest_model: Callable[[], Any] | None = None
        self._next_entry, self._violation = -1.0, math.inf

    def publish(self, source: Callable[[], Any]) -> None:
        """See `Context.publish`."""
        self.latest_model = source
        self.model = self.model or source

    def note(self, points: Array, values: Floats, nfev: int) -> None:
        """Take the evaluations that follow number ``nfev``. NaN becomes infinity, in place."""
        if values.ndim == 1:
            lowest = values.item(index := int(values.argmin()))  # The first NaN, if there is one.
            if lowest >= self.best:
                return
            if lowest == lowest:
                self._improve(points[index], values[index : index + 1], nfev + index + 1)
                return
        failed = self._mark_failures(rows := values.reshape(len(values), -1))
        excess = violations(rows)
        if failed[index := int(np.lexsort((rows[:, 0], excess, failed))[0])]:
            return
        if not excess[index] and not rows.item(index, 0) >= self.best:
            self._improve(points[index], rows[index], nfev + index + 1)
        elif 0 < excess[index] < self._violation:
            self.point, self.row = points[index], rows[index]
            self._violation, self.improved_at = excess[index], nfev + index + 1

    def stretches(self, points: Array, values: Floats) -> Iterator[slice]:
        """Cut stored evaluations so that noting them in turn gives the record that the run had."""
        scores = np.where(np.isnan(scores := ranks(values)), np.inf, scores)
        gains = np.flatnonzero(scores[1:] < np.minimum.accumulate(scores)[:-1]) + 1
        return starmap(slice, pairwise([0, *gains.tolist(), len(points)]))

    def _mark_failures(self, rows: Floats) -> Array:
        missing = np.isnan(rows)
        failed: Array = np.any(missing, axis=1)
        self.failures += int(failed.sum())
        rows[missing], rows[failed, 0] = math.inf, math.inf
        return failed

    def _improve(self, point: Array, row: Floats, nfev: int) -> None:
        self.point, self.row, self.best, self._violation = point, row, row.item(0), 0.0
        self.improved_at, self.model = nfev, self.latest_model
        if nfev > self._next_entry or not self.history:
            self.history.append((nfev, self.best))
            self._next_entry = nfev * _HISTORY_STEP
        else:
            self.history[-1] = nfev, self.best


class NoisyRecord(Record):
    """A chosen point, with the mean of the evaluations that it has had since it was chosen.

    None of those influenced the choice, so their mean is not biased by it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stderr = math.nan
        self._chosen: Array | None = None
        self._draws: list[Floats] = []
        self._lowest_bound, self._spread = math.inf, 0.0

    def choose(self, point: Array) -> None:
        """Recommend ``point``, from its next evaluation on."""
        self._chosen, self._draws = point, []

    def stretches(self, points: Array, values: Floats) -> Iterator[slice]:
        """A recommended point shows by being evaluated many times in a row."""
        starts = np.flatnonzero(np.append(True, (points[1:] != points[:-1]).any(axis=1)))
        chosen = starts[np.diff(starts, append=len(points)) >= 3].tolist()
        for k, (first, last) in enumerate(pairwise([0, *chosen, len(points)])):
            if k:
                self.choose(points[first])
            yield slice(first, last)

    def note(self, points: Array, values: Floats, nfev: int) -> None:
        rows = values.reshape(len(values), -1)
        usable = ~self._mark_failures(rows) & np.isfinite(rows).all(axis=1)
        if usable.any() and (lowest := rows[usable, 0].min()) < (highest := rows[usable, 0].max()):
            self._spread = highest / 2 - lowest / 2
        if self._chosen is None and usable.any():
            self.choose(points[usable.argmax()])
        if self._chosen is None:
            return
        if not (own := usable & (points[: len(rows)] == self._chosen).all(axis=1)).any():
            return
        self._draws = [draws := np.concatenate((*self._draws, rows[own]))]
        mean, count, gained_at = draws.mean(axis=0), len(draws), self.improved_at
        self.stderr = float(draws[:, 0].std(ddof=1)) / count**0.5 if count > 1 else math.nan
        # A streak of equal draws, as from passes and fails, allows for one unlike them.
        self.stderr = self.stderr or float(2 * self._spread / count)
        # The target is tested again and again, and few draws give a poor standard error.
        self.margin = (3 + 20 / count) * self.stderr
        if violations(mean[None])[0]:
            self.point, self.row, self.best = self._chosen, mean, math.nan
            return
        self._improve(self._chosen, mean, nfev + len(rows))
        # For patience, only a gain that noise cannot explain counts.
        if self.best + 2 * self.stderr < self._lowest_bound:
            self._lowest_bound = self.best - 2 * self.stderr
        else:
            self.improved_at = gained_at
