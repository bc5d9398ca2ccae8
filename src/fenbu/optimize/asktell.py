"""Ask for points, evaluate them yourself, and tell their values."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Array
from fenbu.errors import CheckpointError, InputError
from fenbu.files import PathLike
from fenbu.optimize.evaluation.batches import Batches
from fenbu.optimize.evaluation.job import Malformed, Outcome, as_constraints, as_values
from fenbu.optimize.journal.format import packed
from fenbu.optimize.journal.replay import Journalled, open_journal, store
from fenbu.optimize.method import Method
from fenbu.optimize.opening import open_batches
from fenbu.optimize.registry import resolve
from fenbu.optimize.result import Result
from fenbu.optimize.run import Plan, Task
from fenbu.spaces import Space, SpaceLike


class Optimizer:
    """A minimisation that you drive. Make one with `optimizer`.

    Its checkpoint is locked only during a call, so days may pass in between.
    """

    def __init__(self, task: Task, checkpoint: PathLike | None, warm_start: Any) -> None:
        self._task, self._asked = task, False
        self._batch: Array | None = None
        self._inherited: list[int] = []  # The positions of points that another process asked for.
        with ExitStack() as stack:
            self._batches = batches = open_batches(task, checkpoint, warm_start, stack)
            if isinstance(batches, Journalled):
                self._path = batches.journal.path.resolve()
                self._inherited, points = batches.journal.asked(task.space)
                self._batch, self._asked = (points, True) if len(points) else (None, False)
                self._seen = batches.journal.revision()

    def ask(self) -> Sequence[Any]:
        """The points to evaluate next: the same ones until `tell`, and none once `done`."""
        points, batches = self._upcoming(), self._batches
        if isinstance(batches, Journalled) and not self._asked and len(points):
            with self._locked(batches):
                rows = list(zip(batches.positions(), packed(points), strict=True))
                batches.journal.replace("asked", rows, clear=True)
        self._asked = True
        return self._task.space.arguments(points)

    def tell(self, values: ArrayLike, constraints: ArrayLike | None = None) -> None:
        """Give the value of each point from the last `ask`, in order. NaN marks a failure.

        Under ``constrained=True``, also give each point's constraint values.
        """
        if not self._asked:
            raise InputError("tell() has no points to match its values to. Call ask() first.")
        points, batches = self._upcoming(), self._batches
        outcomes = self._outcomes(values, constraints, len(points))
        if not isinstance(batches, Journalled):
            self._settle(outcomes)
        elif outcomes:
            with self._locked(batches):
                store(batches.journal, self._inherited or batches.positions(), points, outcomes)
                if self._inherited:
                    self._batches, self._inherited = Journalled(self._task, batches.journal), []
                else:
                    self._settle(outcomes)
        self._batch, self._asked = None, False

    @property
    def done(self) -> bool:
        """Whether the budget is used, or every point of the space has been evaluated."""
        return not len(self._upcoming())

    @property
    def result(self) -> Result:
        """The run so far."""
        return self._batches.run.result()

    def _outcomes(self, values: Any, constraints: Any, count: int) -> list[Outcome]:
        if (constraints is not None) != self._task.constrained:
            raise InputError("Give tell() constraints if, and only if, constrained=True was set.")
        try:
            numbers = as_values(values, count).tolist()
            rows = as_constraints(constraints, count) if count and constraints is not None else None
        except Malformed as error:
            raise InputError(f"tell() was given {error}") from None
        outcomes = list(map(Outcome, numbers, [None] * count if rows is None else rows))
        self._batches.signed(outcomes)  # Refuses a changed number of constraints.
        return outcomes

    def _settle(self, outcomes: list[Outcome]) -> None:
        self._batches.add(list(enumerate(outcomes)))
        self._batches.settle()

    def _upcoming(self) -> Array:
        batches = self._batches
        while self._batch is None:
            batch = batches.ask()
            if len(batch) or batches.run.reason is not None:
                self._batch = np.asarray(batch, self._task.space.dtype)
            else:
                Batches.settle(batches)  # An empty batch leaves nothing to write.
        return self._batch

    @contextmanager
    def _locked(self, batches: Journalled) -> Iterator[None]:
        with closing(journal := open_journal(self._path, self._task)):
            if journal.revision() != self._seen:
                raise CheckpointError(
                    f"Another run has written {self._path} since this one read it. Call "
                    "fenbu.optimizer() again, to go on from there."
                )
            batches.journal = journal
            yield
            self._seen = journal.revision()


def optimizer(
    space: SpaceLike,
    method: str | Method = "auto",
    seed: int | None = None,
    checkpoint: PathLike | None = None,
    *,
    x0: Any = None,
    budget: int | None = None,
    width: int = 1,
    noisy: bool = False,
    constrained: bool = False,
    warm_start: Any = None,
) -> Optimizer:
    """Start a minimisation in which you evaluate the points, or go on with ``checkpoint``.

    ``width`` is how many points you can evaluate at once, a hint to the method. With
    ``constrained``, `Optimizer.tell` takes constraint values too. The other arguments are those of
    `minimize`.
    """
    budget = None if budget is None else checks.whole("budget", budget)
    plan = Plan(budget, checks.whole("width", width), elastic=False, restart=True)
    kind = checks.flag("constrained", constrained), checks.flag("noisy", noisy)
    task = Task(Space(space, x0), resolve(method), plan, seed, None, 1.0, *kind)
    return Optimizer(task, checkpoint, warm_start)
