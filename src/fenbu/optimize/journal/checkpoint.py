"""Reading a checkpoint, finished or running."""

import json
from bisect import bisect_left
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fenbu.arrays import Floats
from fenbu.errors import CheckpointError
from fenbu.files import PathLike, as_path, write_whole
from fenbu.optimize.evaluation.batches import Batches
from fenbu.optimize.journal.format import Reader
from fenbu.optimize.registry import resolve
from fenbu.optimize.result import Result
from fenbu.optimize.run import Plan, Run, Task
from fenbu.spaces.description import rebuild

if TYPE_CHECKING:
    from fenbu.tables import Table


class Checkpoint:
    """Everything in a checkpoint at the moment of reading. It never changes the file.

    Attributes:
        space: as stored. A choice that is not text or a number comes back as its text.
        goal: "minimize" or "maximize".
        constrained, noisy: as the run was told.
        method, seed: of the latest search.
        positions: each evaluation's place in the run; negative for those from a table.
        points: their coordinates, which ``space.decode`` turns into values.
        values: in the user's sign; NaN where failed.
        constraints: a row for each point, or None.
        seconds, errors: how long each took, and why it failed, or None.
        models: summaries, each with the position at which it was stored.
    """

    def __init__(self, path: PathLike) -> None:
        if not (file := as_path(path)).is_file():
            raise CheckpointError(f"There is no checkpoint at {file}.")
        with closing((reader := Reader(file)).db), reader.guarded():
            reader.query("BEGIN")  # One moment, though a run goes on writing.
            if (header := reader.header()) is None or not (stages := reader.stages()):
                raise CheckpointError(f"{file} holds no run yet.")
            self.space, self.goal = rebuild(header["space"]), str(header["goal"])
            self.constrained, self.noisy = bool(header["constrained"]), bool(header["noisy"])
            self.method, self.seed = stages[-1].method, stages[-1].seed
            self._entries = self.positions, self.points, outcomes = reader.entries(self.space)
            rows = reader.query("SELECT position, summary FROM models ORDER BY position")
            self.models: list[tuple[int, dict[str, Any]]] = [(n, json.loads(s)) for n, s in rows]
        self._name = file.name
        self.values = np.array([outcome.value for outcome in outcomes], np.float64)
        self.seconds = np.array([outcome.seconds for outcome in outcomes], np.float64)
        self.errors = [outcome.error for outcome in outcomes]
        self.constraints = self._batches().signed(outcomes)[:, 1:] if self.constrained else None

    def _batches(self) -> Batches:
        sign, plan = 1.0 if self.goal == "minimize" else -1.0, Plan(None, 1, False, False)
        kind = self.constrained, self.noisy
        return Batches(Run(Task(self.space, resolve("auto"), plan, self.seed, None, sign, *kind)))

    @cached_property
    def result(self) -> Result:
        """The best point, or under noise the latest recommended, and the history. No model."""
        batches = self._batches()
        run, rows = batches.run, batches.signed(self._entries[2])
        earlier = bisect_left(self.positions, 0)
        run.recall(self.points[:earlier], rows[:earlier], counted=False)
        run.recall(self.points[earlier:], rows[earlier:], counted=True)
        run.reason = "the checkpoint ends here"
        return run.result()

    def violations(self) -> Floats:
        """By how much each point's constraints exceed zero, in all; NaN where they failed."""
        if self.constraints is None:
            return np.zeros(len(self.values))
        return self.constraints.clip(0).sum(axis=1)

    @property
    def model(self) -> dict[str, Any]:
        """The latest summary: for a finished run, of the model that found the best point."""
        return self.models[-1][1] if self.models else {}

    def report(self, path: PathLike, title: str | None = None) -> None:
        """Write one self-contained HTML page about the run."""
        from fenbu.plot.report import page

        write_whole(path, page(self, title or self._name))

    def table(self) -> "Table":
        """A row for each evaluation. Its ``write`` saves it, and ``warm_start`` takes it."""
        from fenbu.optimize.journal.tabular import as_table

        return as_table(
            self.space, *self._entries[:2], self.values, self.constraints, self.seconds, self.errors
        )

    def __repr__(self) -> str:
        return f"Checkpoint of {len(self.values):,} evaluations, to {self.goal} over {self.space}"
