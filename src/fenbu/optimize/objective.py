"""Calling the user's objective, and checking what it returns."""

import math
from collections.abc import Callable
from time import monotonic
from typing import Any

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.checks import brief
from fenbu.errors import InputError, ObjectiveError
from fenbu.optimize.run import Run

_FLOAT = np.dtype(np.float64)


def as_value(returned: Any) -> float:
    """One real number, from any type that holds exactly one."""
    if isinstance(returned, np.ndarray | np.generic) and returned.size == 1:
        returned = returned.item()
    if not isinstance(returned, str | bytes | np.ndarray):
        try:
            return float(returned)
        except (TypeError, ValueError, OverflowError):
            pass
    if returned is None:
        raise InputError("None instead of a number. Is a return missing? For a failure, give NaN.")
    raise InputError(f"{brief(returned)} instead of one real number.")


def as_values(returned: Any, count: int) -> Floats:
    """A new vector of ``count`` numbers, from a sequence or a single column."""
    array = returned if isinstance(returned, np.ndarray) else np.asarray(returned, dtype=object)
    if array.shape not in ((count,), (count, 1)):
        found = f"shape {array.shape}" if array.ndim else brief(returned)
        raise InputError(f"{found} for {count} points. Give one number for each point.")
    if array.dtype.kind in "biuf":
        return np.ma.filled(array.astype(np.float64), math.nan).reshape(count)
    return np.array([as_value(item) for item in array.flat], dtype=np.float64)


class Objective:
    """Evaluates batches and tells the run their values, however the evaluation ends."""

    def __init__(self, f: Callable[[Any], Any], run: Run, skip: bool, deadline: float) -> None:
        self._f, self._run, self._skip, self._deadline = f, run, skip, deadline
        #: Values of the batch in hand that the run has not been told yet.
        self.pending: list[float] = []

    def one_by_one(self, points: Array) -> None:
        """Call the objective on each point, until the target or the deadline is reached."""
        f, run, deadline = self._f, self._run, self._deadline
        sign, target, timed = run.sign, run.target, deadline < math.inf
        values = self.pending
        try:
            for x in run.space.arguments(points):
                try:
                    value = f(x)
                except Exception as error:
                    value = self._failure(error, points[len(values)])
                if not isinstance(value, float):
                    value = self._checked(as_value, value)
                value = sign * float(value)
                values.append(value)
                if value <= target or (timed and monotonic() >= deadline):
                    break
        finally:
            self.pending = []
            run.tell(points, np.array(values, _FLOAT))

    def all_at_once(self, points: Array) -> None:
        """Call a vectorised objective on the whole batch."""
        run, count = self._run, len(points)
        if not count:
            return run.tell(points, np.empty(0))
        try:
            values = self._f(run.space.decode(points))
        except Exception as error:
            values = np.full(count, self._failure(error, None))
        if not (type(values) is np.ndarray and values.dtype is _FLOAT and values.shape == (count,)):
            values = self._checked(as_values, values, count)
        # A new array either way: the objective may reuse its own.
        return run.tell(points, values.copy() if run.sign > 0 else -values)

    def _failure(self, error: Exception, point: Array | None) -> float:
        described = f"{type(error).__name__}: {error}"
        if self._skip:
            self._run.last_error = described
            return math.nan
        x = None if point is None else self._run.space.arguments(point[None])[0]
        raise ObjectiveError(
            f"The objective raised {described}"
            + ("" if point is None else f"\n  at x = {brief(x)}")
            + '\nTo count such an error as a failed evaluation, set on_error="skip".'
        ) from error

    @staticmethod
    def _checked(convert: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return convert(*arguments)
        except InputError as error:
            raise ObjectiveError(f"The objective returned {error}") from None
