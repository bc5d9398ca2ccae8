"""Spreading a batch over workers, and taking the outcomes as they finish."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from fenbu.arrays import Array
from fenbu.checks import brief
from fenbu.errors import ObjectiveError
from fenbu.optimize.evaluation.batches import Finished
from fenbu.optimize.evaluation.job import Job, Lost, Outcome, described

if TYPE_CHECKING:
    from fenbu.optimize.evaluation.pools import Pool

# Quick evaluations go to a worker in groups that take up to this many seconds.
_GROUP_SECONDS = 0.06


class Workers:
    """Evaluates batches on ``pool``."""

    def __init__(self, pool: "Pool", job: Job) -> None:
        self._pool, self._job = pool, job
        self._seconds = math.inf  # A running mean over the evaluations.

    def outcomes(self, points: Array, stopped: Callable[[], bool]) -> Iterator[Finished]:
        """Yield outcomes as they finish. Once ``stopped``, only those that are under way."""
        size, indices = self._group_size(len(points)), range(len(points))
        waiting = deque(indices[first : first + size] for first in indices[::size])
        running: dict[Future[list[Outcome]], range] = {}
        ended: SimpleQueue[Future[list[Outcome]]] = SimpleQueue()
        while True:
            if stopped():
                waiting.clear()
                self._pool.withdraw(running)
            while waiting and len(running) < self._pool.window(self._seconds):
                future = self._submit(points, group := waiting.popleft())
                running[future] = group
                future.add_done_callback(ended.put)
            if not running:
                return
            group = running.pop(future := ended.get())
            outcomes = [] if future.cancelled() else self._collect(future, len(group))
            # What a group left undone goes singly: one of its points may be slow, or fatal.
            waiting += [range(index, index + 1) for index in group[len(outcomes) :]]
            if outcomes:
                yield list(zip(group, outcomes, strict=False))

    def _group_size(self, count: int) -> int:
        even = max(1, math.ceil(count / self._pool.count))
        if self._job.vectorized:
            return even
        return (
            1
            if self._seconds >= self._job.quick
            else min(even, int(_GROUP_SECONDS / self._seconds))
        )

    def _submit(self, points: Array, group: range) -> "Future[list[Outcome]]":
        try:
            return self._pool.submit(points[group.start : group.stop])
        except RuntimeError as error:
            raise _broken(error) from error

    def _collect(self, future: "Future[list[Outcome]]", count: int) -> list[Outcome]:
        if (error := future.exception()) is None:
            outcomes = future.result()
            seconds = 1e-7 + sum(outcome.seconds for outcome in outcomes) / len(outcomes)
            self._seconds = seconds if self._seconds == math.inf else (self._seconds + seconds) / 2
            return outcomes
        if not isinstance(error, (Lost, *self._pool.losses)):
            raise _broken(error) from error
        return [Outcome(math.nan, error=described(error))] if count == 1 else []


def _broken(error: Any) -> ObjectiveError:
    return ObjectiveError(
        f"The workers could not run the objective: {brief(error)}. Check that they can import "
        "what it uses. A worker count, unlike an Executor, survives an objective that crashes."
    )
