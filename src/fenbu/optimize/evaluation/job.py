"""Calling the user's functions on some points, and checking what they return.

Worker processes import this, so it loads nothing heavy.
"""

import math
import pickle
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.checks import brief
from fenbu.errors import InputError
from fenbu.spaces import Space

#: A function of the objective's argument, or True if the objective returns them too.
Constraints: TypeAlias = Callable[[Any], Any] | Literal[True] | None

#: Only evaluations quicker than this many seconds are committed in groups.
QUICK = 1e-3


class Lost(Exception):
    """An evaluation timed out, or its process died. It fails, and the run goes on."""


class Malformed(InputError):
    """A function returned something that is not a value."""


class Outcome(NamedTuple):
    """One evaluation, in the user's sign. It failed if ``value`` is NaN.

    ``fault`` is set where the run must stop, and then the evaluation does not count.
    """

    value: float
    constraints: Floats | None = None
    seconds: float = 0.0
    error: str | None = None
    fault: "Fault | None" = None


@dataclass(frozen=True)
class Fault:
    """An exception from ``source``, in a form that can always leave its process."""

    source: str
    cause: BaseException

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            cause = pickle.loads(pickle.dumps(self.cause))
        except Exception:
            cause = RuntimeError(described(self.cause))
        cause.add_note("On a worker:\n" + "".join(traceback.format_tb(self.cause.__traceback__)))
        return Fault, (self.source, cause)


def described(error: BaseException) -> str:
    """An exception's type and message."""
    return str(error) if isinstance(error, Lost) else f"{type(error).__name__}: {error}"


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
        raise Malformed("None instead of a number. Is a return missing? For a failure, give NaN.")
    raise Malformed(f"{brief(returned)} instead of one real number.")


def as_values(returned: Any, count: int) -> Floats:
    """A new vector of ``count`` numbers, from a sequence or a single column."""
    array = returned if isinstance(returned, np.ndarray) else np.asarray(returned, dtype=object)
    if array.shape not in ((count,), (count, 1)):
        found = f"shape {array.shape}" if array.ndim else brief(returned)
        raise Malformed(f"{found} for {count} points. Give one number for each point.")
    if array.dtype.kind in "biuf":
        return np.ma.filled(array.astype(np.float64), math.nan).reshape(count)
    return np.array([as_value(item) for item in array.flat], dtype=np.float64)


def as_constraints(returned: Any, count: int | None = None) -> Floats:
    """A new vector of one point's constraint values, or a row for each of ``count`` points."""
    array = returned if isinstance(returned, np.ndarray) else np.asarray(returned, dtype=object)
    if array.dtype.kind in "bO" and any(isinstance(item, bool | np.bool_) for item in array.flat):
        # True would count as 1, and so as violated.
        raise Malformed("a truth value as a constraint. For a <= b, give a - b.")
    if not array.size or (count is not None and array.shape[:1] != (count,)):
        wanted = "at least one" if count is None else f"a row for each of the {count} points"
        raise Malformed(f"constraint values of shape {array.shape}. Give {wanted}.")
    numbers = as_values(array.ravel(), array.size)
    return numbers if count is None else numbers.reshape(count, -1)


@dataclass(frozen=True)
class Job:
    """The objective and its constraints. With ``skip``, an exception is a failed evaluation."""

    f: Callable[[Any], Any]
    g: Constraints
    space: Space  # It travels with the functions, so that choices stay the objects that they know.
    vectorized: bool
    skip: bool
    quick: float = QUICK  # Evaluations under this many seconds go to a worker in groups.

    def __call__(self, points: Array) -> list[Outcome]:
        """The outcomes of the first points. A slow one is reported without waiting for the rest."""
        if self.vectorized:
            return self._together(self.space.decode(points), len(points))
        outcomes = []
        for x in self.space.arguments(points):
            outcomes.append(outcome := self.one(x))
            if outcome.seconds >= self.quick or outcome.fault:
                break
        return outcomes

    def one(self, x: Any) -> Outcome:
        """The outcome at one point."""
        start = perf_counter()
        value, constraints, error, fault = self._call(x, None)
        return Outcome(value, constraints, perf_counter() - start, error, fault)

    def _together(self, x: Any, count: int) -> list[Outcome]:
        start = perf_counter()
        values, constraints, error, fault = self._call(x, count)
        seconds, values = (perf_counter() - start) / count, np.broadcast_to(values, count).tolist()
        rows = zip(values, [None] * count if constraints is None else constraints, strict=True)
        return [Outcome(value, row, seconds, error, fault) for value, row in rows]

    def _call(self, x: Any, count: int | None) -> tuple[Any, Any, str | None, Fault | None]:
        source, g, rows = "objective", self.g, None
        spare = _copied(x) if callable(g) else None  # The objective may overwrite its argument.
        try:
            value = self.f(x)
            if g is True:
                value, rows = _pair(value)
            if count is not None:
                value = as_values(value, count)
            elif type(value) is not float:
                value = as_value(value)
            if callable(g):
                source = "constraint function"
                rows = as_constraints(g(spare), count)
            elif rows is not None:
                rows = as_constraints(rows, count)
        except (Exception, SystemExit) as error:
            fault = self.fault(source, error)
            return math.nan, None, described(error), fault
        return value, rows, None, None

    def fault(self, source: str, error: BaseException) -> Fault | None:
        """None if ``error`` only fails its evaluation."""
        passes = isinstance(error, Lost) or (self.skip and not isinstance(error, Malformed))
        return None if passes else Fault(source, error)


def _pair(returned: Any) -> tuple[Any, Any]:
    if isinstance(returned, float) and math.isnan(returned):
        return returned, None
    if not (isinstance(returned, Sequence) and len(returned) == 2 and returned[1] is not None):
        raise Malformed(f"{brief(returned)}. With constraints=True, give (value, constraints).")
    return returned[0], returned[1]


def _copied(x: Any) -> Any:
    if type(x) is dict:
        return {name: _copied(value) for name, value in x.items()}
    return x.copy() if isinstance(x, np.ndarray) else x
