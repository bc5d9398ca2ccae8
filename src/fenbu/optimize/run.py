"""The state of one run, shared by the driver and by ask/tell."""

import math
import secrets
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fenbu import checks
from fenbu.arrays import Array, Floats
from fenbu.optimize.constraints.ranking import ranks
from fenbu.optimize.method import Context, Known, Method, nothing
from fenbu.optimize.record import NoisyRecord, Record
from fenbu.optimize.result import Improvement, Result
from fenbu.spaces import Space


class Plan(NamedTuple):
    """What may change when a run is resumed. Without ``restart``, it ends when its method does."""

    budget: int | None
    width: int
    elastic: bool
    restart: bool


@dataclass(frozen=True)
class Task:
    """What a run is to do. ``sign`` is -1 when maximising."""

    space: Space
    method: Method
    plan: Plan
    seed: int | None
    target: float | None = None
    sign: float = 1.0
    constrained: bool = False
    noisy: bool = False
    client: Any = None

    def __post_init__(self) -> None:
        if self.seed is not None:
            checks.whole("seed", self.seed, least=0)
        if self.target is not None:
            checks.number("target", self.target)


class Run:
    """Hands out batches and takes their values. Inside, lower is better.

    `recall` earlier evaluations, if any, then `start`. ``reason`` is set when the run ends.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.space, self.sign = task, task.space, task.sign
        self.budget, self.constrained, self.noisy = task.plan.budget, task.constrained, task.noisy
        self.seed = secrets.randbits(32) if task.seed is None else int(task.seed)
        # No value compares as at or below NaN.
        self.target = math.nan if task.target is None else task.sign * task.target
        self.record = NoisyRecord() if task.noisy else Record()
        self.nfev, self.last_error, self.remark = 0, "", ""
        self.reason: str | None = None
        self._recalled: list[Known] = []
        self._values: Any = None

    def recall(self, points: Array, values: Floats, counted: bool) -> None:
        """Take evaluations from before the search: ``counted`` ones of this run, or a table's."""
        if counted and self.budget is not None:
            points, values = points[: self.budget - self.nfev], values[: self.budget - self.nfev]
        if not len(points):
            return
        if counted:
            for stretch in self.record.stretches(points, values):
                self.tell(points[stretch], values[stretch])
        else:
            self.record.note(points, values, -len(values))  # As evaluations up to number 0.
            self.record.failures = self.record.improved_at = 0
            self.record.history[:] = [(0, value) for _, value in self.record.history[-1:]]
            self._check_the_end()
        self._recalled.append(Known(points, ranks(values)))

    def start(self, plan: Plan) -> None:
        """Begin the search, which may refuse the space. ``plan`` is what it was first told."""
        from fenbu.optimize.proposals import proposals  # Imports Numba.

        known, x0, task = self._known(), self.space.x0, self.task
        if known is not None and (x0 is None or self.nfev):
            x0 = known.points[0]
        self._restart, self._values, self._first = plan.restart, None, self.nfev
        self._context = Context(
            x0=x0,
            budget=self._left(plan),
            width=plan.width,
            elastic=plan.elastic,
            publish=self.record.publish,
            constrained=task.constrained,
            noisy=task.noisy,
            known=known,
            client=task.client,
        )
        # With the same stream, the search would ask again for the points that were recalled.
        rng = np.random.default_rng(self.seed if known is None else [self.seed, len(known.points)])
        first = None if self.nfev else self.space.x0
        stream = proposals(
            task.method, self.space, rng, self._context, first, lambda: self._restart, self.record
        )
        self._send = stream.send

    def replan(self, plan: Plan) -> None:
        """Tell the search of a change, from the next batch on."""
        self._restart = plan.restart
        self._context.changes.update(
            budget=self._left(plan), width=plan.width, elastic=plan.elastic
        )

    def _left(self, plan: Plan) -> int | None:
        return plan.budget and max(1, plan.budget - self._first)

    def _known(self) -> Known | None:
        if not self._recalled:
            return None
        points, values = map(np.concatenate, zip(*self._recalled, strict=True))
        order, self._recalled = values.argsort(kind="stable"), []
        return Known(points[order], values[order])

    def ask(self) -> Array:
        """The next batch, cut to the budget. It may be empty."""
        try:
            points = self._send(self._values)
        except StopIteration as end:
            self.reason = end.value
            return nothing(self.space)
        if self.budget is not None and self.nfev + len(points) > self.budget:
            return points[: self.budget - self.nfev]
        return points

    def tell(self, points: Array, values: Floats) -> None:
        """Record the signed ``values`` of the batch, or of its first points if the run is over."""
        self._values = values
        if len(values):
            self.record.note(points, values, self.nfev)
            self.nfev += len(values)
            if self.record.best <= self.target or self.nfev == self.budget:
                self._check_the_end()

    def _check_the_end(self) -> None:
        if self.record.best + self.record.margin <= self.target:
            self.reason = "the target was reached"
        elif self.nfev == self.budget:
            self.reason = f"the budget of {self.budget:,} evaluations was used"

    def result(self) -> Result:
        """The run so far."""
        record = self.record
        found = record.point is not None
        return Result(
            x=None if record.point is None else self.space.arguments(record.point[None])[0],
            fun=self.sign * record.row.item(0),
            nfev=self.nfev,
            failures=record.failures,
            success=record.best < math.inf and not record.best > self.target,
            message=self._message(),
            seed=self.seed,
            history=[Improvement(nfev, self.sign * value) for nfev, value in record.history],
            model=record.model and record.model(),
            space=self.space,
            constraints=record.row[1:].copy() if self.constrained and found else None,
            stderr=record.stderr,
        )

    def _message(self) -> str:
        record = self.record
        parts = [f"Stopped because {self.reason}." if self.reason else "Still running."]
        if record.point is not None and math.isnan(record.best):
            parts.append("No feasible point was found; x is the one that came nearest.")
        elif self.nfev and not record.best < math.inf:
            parts.append("No evaluation succeeded with a finite value.")
        elif self.reason and record.best > self.target:
            parts.append("The target was not reached.")
        if record.failures:
            parts.append(f"{record.failures:,} of {self.nfev:,} evaluations failed.")
        if self.last_error:
            parts.append(f"The last error was {self.last_error}")
        return " ".join([*parts, self.remark]).strip()
