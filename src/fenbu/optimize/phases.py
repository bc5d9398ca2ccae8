"""Parts of a search that return what they found, and ways to run them."""

import math
from collections.abc import Callable, Iterable
from collections.abc import Generator as Steps
from itertools import islice
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.optimize.threads import one_thread

T = TypeVar("T")

#: Part of a search: it yields batches and receives values, and then returns what it found.
Phase: TypeAlias = Steps[Array, Floats, T]

#: The error of a value, as a share of it, that rounding alone explains.
ROUNDING = 1e-15

# Points times variables in one batch of probes, which bounds the memory of a gradient.
_BATCH_ENTRIES = 2**21


class Sample(NamedTuple):
    """A point and its value."""

    point: Array
    value: float


def best_of(points: Array) -> Phase[Sample]:
    """Evaluate ``points``, and return the best."""
    values = yield points
    return Sample(points[index := values.argmin()], values.item(index))


def better(a: Sample, b: Sample) -> Sample:
    """The one with the lower value; ``a`` in a tie."""
    return b if b.value < a.value else a


def vary(point: Floats, variables: Ints, settings: Floats) -> Phase[Floats]:
    """The value of ``point`` with each of ``variables`` alone changed to its setting."""
    step, values = max(1, _BATCH_ENTRIES // len(point)), np.empty(len(variables))
    for first in range(0, len(variables), step):
        part = slice(first, first + step)
        points = np.empty((len(variables[part]), len(point)))
        points[:] = point
        points[np.arange(len(points)), variables[part]] = settings[part]
        values[part] = yield points
    return values


def quiet(phase: Phase[T]) -> Phase[T]:
    """``phase`` on `one_thread` and without NumPy's warnings, since it computes with infinity.

    The objective runs between its steps, and keeps the user's settings.
    """
    send: Callable[..., Array] = one_thread(np.errstate(all="ignore")(phase.send))
    values = None
    while True:
        try:
            batch = send(values)
        except StopIteration as end:
            return end.value
        values = yield batch


def translated(phase: Phase[T], translate: Callable[[Array], Array]) -> Phase[T]:
    """``phase``, which works in other coordinates, with each batch turned into points."""
    values: Any = None
    while True:
        try:
            batch = phase.send(values)
        except StopIteration as end:
            return end.value
        values = yield translate(batch)


def together(phases: Iterable[Phase[Any]], lanes: int) -> Phase[None]:
    """Run all the ``phases``, up to ``lanes`` at a time, with their batches joined."""
    waiting = iter(phases)
    if lanes == 1:
        for phase in waiting:
            yield from phase
    running: list[tuple[Phase[Any], Any]] = []
    while running := running + [(phase, None) for phase in islice(waiting, lanes - len(running))]:
        asked = [(p, batch) for p, values in running if (batch := _next(p, values)) is not None]
        running = []
        if asked:
            values = yield np.concatenate([batch for _, batch in asked])
            for phase, batch in asked:
                running.append((phase, values[: len(batch)]))
                values = values[len(batch) :]


def _next(phase: Phase[Any], values: Any) -> Array | None:
    try:
        return phase.send(values)
    except StopIteration:
        return None


class Ledger:
    """The ``best`` point that some phases have found, and the evaluations they have ``spent``.

    ``gains`` counts the improvements that were more than polish.
    """

    def __init__(self, point: Array, value: float = math.inf) -> None:
        self.best, self.spent, self.gains = Sample(point, value), 0, 0

    def watch(self, phase: Phase[T]) -> Phase[T]:
        """``phase``, with everything that it evaluates entered here."""
        values: Any = None
        while True:
            try:
                points = phase.send(values)
            except StopIteration as end:
                return end.value
            values = yield points
            self.spent += len(values)
            if len(values) and values.item(index := values.argmin()) < self.best.value:
                before, self.best = self.best.value, Sample(points[index], values.item(index))
                self.gains += before - self.best.value > 1e-9 * abs(self.best.value)


class Pausable:
    """A phase that runs a stretch at a time, until it is ``done``."""

    def __init__(self, phase: Phase[Any]) -> None:
        self._send, self.done = phase.send, False
        self._values: Any = None

    def advance(self, most: float) -> Phase[int]:
        """Go on until it has asked for ``most`` more points. Returns how many it asked for."""
        spent, send, values = 0, self._send, self._values
        try:
            while spent < most:
                batch = send(values)
                spent += len(batch)
                values = yield batch
        except StopIteration:
            self.done, values = True, None
        self._values = values
        return spent


def metered(phase: Phase[Any], most: float = math.inf) -> Phase[int]:
    """``phase``, cut off once it has asked for ``most`` points. Returns how many it asked for."""
    return Pausable(phase).advance(most)
