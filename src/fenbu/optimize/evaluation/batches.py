"""Collecting a batch's outcomes in any order, and telling them to the run."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.errors import ObjectiveError
from fenbu.optimize.evaluation.job import Outcome
from fenbu.optimize.method import nothing
from fenbu.optimize.run import Run

#: Outcomes, each with the index of its point among those asked for.
Finished: TypeAlias = list[tuple[int, Outcome]]


class Batches:
    """Each batch goes through `ask`, any number of `add`, and `settle`."""

    journalled = False

    def __init__(self, run: Run) -> None:
        self.run = run
        self._points: Array | None = None
        self._outcomes: dict[int, Outcome] = {}
        self._wanted: Sequence[int] = ()
        self._constraints = 0

    def ask(self) -> Array:
        """The points of the batch that have no outcome yet."""
        if self._points is None:
            self._points = nothing(self.run.space) if self.run.reason else self.run.ask()
        self._wanted = range(len(self._points))
        if not self._outcomes:
            return self._points
        self._wanted = [k for k in self._wanted if k not in self._outcomes]
        return self._points[self._wanted]

    def add(self, finished: Finished) -> None:
        """Take outcomes of the points that `ask` gave."""
        for index, outcome in finished:
            if outcome.constraints is not None:
                self._require_count(len(outcome.constraints))
            self._outcomes[self._wanted[index]] = outcome

    def settle(self) -> None:
        """Tell the run what has come in. If that is not the whole batch, the run is over."""
        points, order = self._points, sorted(self._outcomes)
        assert points is not None
        outcomes = [self._outcomes[k] for k in order]
        self._points, self._outcomes = None, {}
        self.run.tell(points if len(order) == len(points) else points[order], self.signed(outcomes))

    def signed(self, outcomes: Sequence[Outcome]) -> Floats:
        """``outcomes`` as `Run.tell` takes them. The last error among them is noted."""
        run = self.run
        run.last_error = next((o.error for o in reversed(outcomes) if o.error), run.last_error)
        values = run.sign * np.array([outcome.value for outcome in outcomes], np.float64)
        if not run.constrained:
            return values
        known = {k: o.constraints for k, o in enumerate(outcomes) if o.constraints is not None}
        for constraints in known.values():
            self._require_count(len(constraints))
        rows = np.full((len(values), 1 + max(1, self._constraints)), math.nan)
        rows[:, 0] = values
        if known:
            rows[list(known), 1:] = list(known.values())
        return rows

    def score(self, outcome: Outcome) -> float:
        """The signed value of a feasible outcome, or else NaN."""
        feasible = outcome.constraints is None or (outcome.constraints <= 0).all()
        return self.run.sign * outcome.value if feasible else math.nan

    def scores(self) -> list[float]:
        """The `score` of each outcome that has come in."""
        return [self.score(outcome) for outcome in list(self._outcomes.values())]

    def _require_count(self, count: int) -> None:
        self._constraints = self._constraints or count
        if count != self._constraints:
            raise ObjectiveError(
                f"A point has {count} constraint values, and earlier ones had "
                f"{self._constraints}. Give the same number for every point."
            )
