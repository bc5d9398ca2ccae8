"""Giving idle workers something to do while a search asks for few points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.optimize.method import Search


class _Spare:
    """Hands out the batches of endless searches a few points at a time."""

    def __init__(self, start: Callable[[], Search]) -> None:
        self._start, self._search = start, start()
        self._points, self._values = next(self._search), np.empty(0)

    def take(self, count: int) -> Array:
        return self._points[len(self._values) :][:count]

    def give(self, values: Floats) -> None:
        self._values = np.concatenate((self._values, values))
        if len(self._values) == len(self._points):
            try:
                self._points = self._search.send(self._values)
            except StopIteration:
                self._search = self._start()
                self._points = next(self._search)
            self._values = np.empty(0)


def filled(search: Search, start: Callable[[], Search], least: Callable[[], int]) -> Search:
    """``search``, with its batches filled to ``least`` points from searches made by ``start``."""
    spare: _Spare | None = None
    values: Any = None
    while True:
        try:
            points = search.send(values)
        except StopIteration as end:
            return str(end.value)
        if not 0 < (count := len(points)) < least():
            values = yield points
            continue
        spare = spare or _Spare(start)
        both = yield np.concatenate((points, spare.take(least() - count)))
        spare.give(both[count:])
        values = both[:count]
