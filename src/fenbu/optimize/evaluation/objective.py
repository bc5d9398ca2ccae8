"""Evaluating a run's batches: directly where that is all there is to do, or else by outcomes."""

import math
from collections.abc import Callable, Iterator
from time import monotonic, perf_counter
from typing import Any

import numpy as np

from fenbu.arrays import Array
from fenbu.checks import brief
from fenbu.errors import ObjectiveError
from fenbu.optimize.evaluation.batches import Batches, Finished
from fenbu.optimize.evaluation.job import Fault, Job, Malformed, as_value, as_values, described
from fenbu.optimize.evaluation.workers import Workers

_FLOAT = np.dtype(np.float64)

# A compiled objective gets as many points as take about this many seconds, between looks at Ctrl-C.
_STINT = 0.02


class Objective:
    """Evaluates batches and tells the run their values, however the evaluation ends.

    With ``eager``, a batch is cut short at the target. Otherwise it is finished, as it would be on
    workers or by a vectorised objective, so that all three give the same result.
    """

    def __init__(
        self, job: Job, batches: Batches, workers: Workers | None, deadline: float, eager: bool
    ) -> None:
        self._job, self._batches, self._workers, self._run = job, batches, workers, batches.run
        self._deadline, self._enough = deadline, self._run.target if eager else math.nan
        self._values: list[float] = []
        self._stint = 1
        self.ask = self._run.ask
        self.evaluate: Callable[[Array], None] = self._one_by_one
        if workers is not None or job.g is not None or batches.journalled:
            self.ask, self.evaluate = batches.ask, self._by_outcomes
        elif job.vectorized:
            self.evaluate = self._all_at_once
        elif is_compiled(job.f, self._run.space.is_array):
            from fenbu.optimize.evaluation.compiled import over_rows

            self._over_rows, self.evaluate = over_rows(job.f), self._compiled

    @property
    def pending(self) -> list[float]:
        """For each finished evaluation that the run has not been told yet, its score or NaN."""
        return list(self._values) or self._batches.scores()

    def _one_by_one(self, points: Array, values: list[float] | None = None) -> None:
        f, run, deadline, enough = self._job.f, self._run, self._deadline, self._enough
        sign, timed = run.sign, deadline < math.inf
        self._values = values = values or []
        try:
            for x in run.space.arguments(points[len(values) :] if values else points):
                try:
                    value = f(x)
                    if not isinstance(value, float):
                        value = as_value(value)
                except (Exception, SystemExit) as error:
                    value = self._failure(error, points[len(values)])
                value = sign * float(value)
                values.append(value)
                if value <= enough or (timed and monotonic() >= deadline):
                    break
        finally:
            self._values = []
            run.tell(points, np.array(values, _FLOAT))

    def _all_at_once(self, points: Array) -> None:
        run, count = self._run, len(points)
        if not count:
            return run.tell(points, np.empty(0))
        try:
            values = self._job.f(run.space.decode(points))
            ready = type(values) is np.ndarray and values.dtype is _FLOAT
            if not (ready and values.shape == (count,)):
                values = as_values(values, count)
        except (Exception, SystemExit) as error:
            values = np.full(count, self._failure(error, None))
        # A new array either way: the objective may reuse its own.
        return run.tell(points, values.copy() if run.sign > 0 else -values)

    def _compiled(self, points: Array) -> None:
        if not self._stint:
            return self._one_by_one(points)
        run, values, done = self._run, np.empty(len(points)), 0
        rows = run.space.decode(points)
        try:
            while done < len(points) and not (done and monotonic() >= self._deadline):
                start, last = perf_counter(), min(len(points), done + self._stint)
                self._over_rows(rows, values, done, last)
                pace = (last - done) * _STINT / (perf_counter() - start + 1e-7)
                done, self._stint = last, max(1, min(int(pace), 4 * self._stint))
        except Exception:  # Plain calls find the point that raised, or take what Numba cannot.
            self._stint = 0
            return self._one_by_one(points, (run.sign * values[:done]).tolist())
        except BaseException:
            run.tell(points, run.sign * values[:done])
            raise
        return run.tell(points, run.sign * values[:done])

    def _by_outcomes(self, points: Array) -> None:
        """After a fault or the deadline nothing new starts, but what is running is kept."""
        batches, faults = self._batches, list[tuple[int, Fault]]()
        stop = any(score <= self._enough for score in batches.scores())
        stream = (self._workers or self).outcomes(points, lambda: stop)
        try:
            for finished in stream:
                faults += [(i, outcome.fault) for i, outcome in finished if outcome.fault]
                batches.add(
                    [pair for pair in finished if not pair[1].fault] if faults else finished
                )
                met = self._enough == self._enough and batches.score(finished[0][1]) <= self._enough
                stop = met or bool(faults) or monotonic() >= self._deadline
        finally:
            batches.settle()
        if faults:
            index, fault = min(faults, key=lambda pair: pair[0])
            raise self._error(fault, None if self._job.vectorized else points[index])

    def outcomes(self, points: Array, stopped: Callable[[], bool]) -> Iterator[Finished]:
        """`Workers.outcomes`, in this process."""
        job, space = self._job, self._run.space
        if job.vectorized and len(points):
            yield list(enumerate(job(points)))
        elif not job.vectorized:
            for index, x in enumerate(space.arguments(points)):
                if stopped():
                    return
                yield [(index, job.one(x))]

    def _failure(self, error: BaseException, point: Array | None) -> float:
        if fault := self._job.fault("objective", error):
            raise self._error(fault, point)
        self._run.last_error = described(error)
        return math.nan

    def _error(self, fault: Fault, point: Array | None) -> ObjectiveError:
        if isinstance(fault.cause, Malformed):
            error = ObjectiveError(f"The {fault.source} returned {fault.cause}")
            error.__suppress_context__ = True
            return error
        x = None if point is None else self._run.space.arguments(point[None])[0]
        error = ObjectiveError(
            f"The {fault.source} raised {described(fault.cause)}"
            + ("" if point is None else f"\n  at x = {brief(x)}")
            + '\nTo count such an error as a failed evaluation, set on_error="skip".'
        )
        error.__cause__ = fault.cause
        return error


def is_compiled(f: Any, takes_array: bool) -> bool:
    """Whether ``f`` is a Numba function of one array, which a kernel can call."""
    return takes_array and hasattr(f, "nopython_signatures")
