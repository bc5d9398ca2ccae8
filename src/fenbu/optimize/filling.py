"""Giving idle workers something to do while a search asks for few points."""

from collections.abc import Callable
from collections.abc import Generator as Steps
from functools import cache

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.optimize.method import Search, relayed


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
    spare = cache(lambda: _Spare(start))  # Only if needed, since it draws random numbers.

    def step(points: Array) -> Steps[Array, Floats, Floats]:
        if not 0 < (count := len(points)) < least():
            return (yield points)
        values = yield np.concatenate((points, spare().take(least() - count)))
        spare().give(values[count:])
        return values[:count]

    return relayed(search, step)
