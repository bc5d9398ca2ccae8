"""A run's batches with a journal: what is stored is replayed, and what is new is written."""

import json
from bisect import bisect_left
from collections import deque
from dataclasses import replace
from importlib.metadata import version
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

from fenbu.arrays import Array
from fenbu.errors import CheckpointError
from fenbu.optimize.evaluation.batches import Batches, Finished
from fenbu.optimize.evaluation.job import Outcome
from fenbu.optimize.journal.format import Entries, Stage, packed, row_of
from fenbu.optimize.journal.summary import summary
from fenbu.optimize.journal.writer import Writer
from fenbu.optimize.method import nothing
from fenbu.optimize.run import Run, Task
from fenbu.spaces.description import describe, shown

# A replay reads about this many coordinates at a time.
_BLOCK = 2**18

# A summary of the model is stored once the run has grown by this factor, and this many seconds.
_SUMMARY_GROWTH, _SUMMARY_SECONDS = 1.25, 1.0


def open_journal(path: Path, task: Task) -> Writer:
    """The checkpoint for ``task``. One for any other problem is refused."""
    goal = "minimize" if task.sign > 0 else "maximize"
    kind = {"goal": goal, "constrained": task.constrained, "noisy": task.noisy}
    for entry in (space := describe(task.space)):
        choices = [json.dumps(choice) for choice in entry.get("choices", ())]
        if len(set(choices)) < len(choices):
            raise CheckpointError(
                f"Some choices of {entry['name'] or 'x'!r} print alike, so a checkpoint could not "
                "tell them apart. Use names as the choices, and look the objects up."
            )
    return Writer(path, {"space": space, **kind})


class Journalled(Batches):
    """Continues the run in ``journal``, or begins it.

    The latest search is replayed, without calling the objective. If it does not ask for the stored
    points, or ``earlier`` holds new ones, a fresh search starts from everything that is known.
    """

    journalled = True

    def __init__(self, task: Task, journal: Writer, earlier: Entries | None = None) -> None:
        self.journal, stages = journal, journal.stages()
        self._task = (
            task if task.seed is not None or not stages else replace(task, seed=stages[-1].seed)
        )
        self._position, self._packed = 0, list[bytes]()
        self._summarised, self._summary_due = 0, 0.0
        news = self._news(earlier) if earlier else []
        end = journal.span()[1]
        # Stages that nothing has followed are forgotten, so that a look at a run changes nothing.
        stages = [stage for stage in stages if stage.position < end]
        latest = max((k for k, stage in enumerate(stages) if stage.fresh), default=None)
        if news or latest is None or not self._replay(stages[latest:], end):
            if news:
                journal.replace("evaluations", news)
            self._start(end, None)
            stages.append(self._stage(end, fresh=True))
        elif stages[-1].plan != task.plan:
            stages.append(self._stage(end, fresh=False))
        if stages != journal.stages():
            journal.set_stages(stages)
        stored = journal.query("SELECT count(*) FROM evaluations WHERE position >= 0")[0][0]
        if stored > (task.plan.budget or stored):
            self.run.remark = f"The checkpoint holds {stored:,}; raise the budget to use them all."

    def _stage(self, position: int, fresh: bool) -> Stage:
        method, plan = shown(self._task.method), self._task.plan
        return Stage(position, fresh, self.run.seed, method, plan, version("fenbu"))

    def _news(self, earlier: Entries) -> list[tuple[Any, ...]]:
        """Rows for those of ``earlier`` that the journal lacks."""
        stored = self.journal.entries(self._task.space)
        seen = {row[1:4] for row in map(row_of, count(), packed(stored.points), stored.outcomes)}
        pairs = zip(packed(earlier.points), earlier.outcomes, strict=True)
        new = [pair for pair in pairs if row_of(0, *pair)[1:4] not in seen]
        first = self.journal.span()[0] - len(new)
        return [row_of(first + k, *pair) for k, pair in enumerate(new)]

    def _start(self, position: int, stage: Stage | None) -> None:
        """Begin a search at ``position``, knowing every evaluation before it."""
        super().__init__(run := Run(self._task))
        for counted, first, last in ((False, -(2**62), 0), (True, 0, position)):
            stored = self.journal.entries(run.space, first, last)
            run.recall(stored.points, self.signed(stored.outcomes), counted)
        run.start(stage.plan if stage else self._task.plan)
        self._position = position

    def _replay(self, stages: list[Stage], end: int) -> bool:
        """Feed the stored values to the search. Returns whether it asked for just those points."""
        if self._task.seed != stages[0].seed:
            return False
        self._start(stages[0].position, stages[0])
        run, changes = self.run, deque(stages[1:])
        if stages[-1].plan != self._task.plan:
            changes.append(self._stage(end, fresh=False))
        stored, read = Entries([], nothing(run.space), []), self._position
        asked = self.journal.asked(run.space)
        while self._position < end and run.reason is None:
            while changes and changes[0].position <= self._position:
                run.replan(changes.popleft().plan)
            first, points = self._position, run.ask()
            if run.reason is not None:
                return False
            if (last := first + len(points)) > read:
                read = last + _BLOCK // (10 + run.space.dimension)
                stored = self.journal.entries(run.space, first, read)
            span = slice(bisect_left(stored.positions, first), bisect_left(stored.positions, last))
            outcomes = stored.outcomes[span]
            if len(outcomes) == len(points):
                if stored.points[span].tobytes() != points.astype(run.space.dtype).tobytes():
                    return False
                run.tell(points, self.signed(outcomes))
                self._position = last
                continue
            # Only the last batch can be unfinished, or one that a smaller budget has cut.
            places = [position - first for position in stored.positions[span]]
            waiting = [k for k, position in enumerate(asked[0]) if first <= position < last]
            if (last < end and run.nfev + len(points) != run.budget) or not (
                (points[places] == stored.points[span]).all()
                and (points[[asked[0][k] - first for k in waiting]] == asked[1][waiting]).all()
            ):
                return False
            self._points, self._outcomes = points, dict(zip(places, outcomes, strict=True))
            break
        for change in changes:
            run.replan(change.plan)
        return True

    def ask(self) -> Array:
        points = super().ask()
        self._packed = packed(points.astype(self.run.space.dtype, copy=False))
        return points

    def positions(self) -> list[int]:
        """Where the journal keeps the points that `ask` gave."""
        return [self._position + k for k in self._wanted]

    def add(self, finished: Finished) -> None:
        super().add(finished)
        first, wanted, points = self._position, self._wanted, self._packed
        rows, seconds = [], 0.0
        for index, outcome in finished:
            rows.append(row_of(first + wanted[index], points[index], outcome))
            seconds += outcome.seconds
        self.journal.add(rows, seconds)

    def settle(self) -> None:
        self._position += 0 if self._points is None else len(self._points)
        super().settle()
        if self._position > _SUMMARY_GROWTH * self._summarised and monotonic() > self._summary_due:
            self.summarise(self.run.record.latest_model)

    def summarise(self, source: Any) -> None:
        """Store a summary of the model that ``source`` gives, if any."""
        if (model := source and source()) is not None:
            self.journal.replace("models", [(self._position, json.dumps(summary(model)))])
            self._summarised, self._summary_due = self._position, monotonic() + _SUMMARY_SECONDS


def store(journal: Writer, positions: list[int], points: Array, outcomes: list[Outcome]) -> None:
    """Write all of the outcomes, or none."""
    rows = zip(positions, packed(points), outcomes, strict=True)
    journal.replace("evaluations", [row_of(*row) for row in rows])
