"""The hook for repair and local search, around any method."""

from collections.abc import Callable, Iterator
from collections.abc import Generator as Steps
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.checks import brief
from fenbu.errors import InputError, ObjectiveError
from fenbu.optimize.method import Context, Method, Search, relayed
from fenbu.optimize.registry import resolve
from fenbu.spaces import Space


@runtime_checkable
class LocalSearch(Protocol):
    """A hook that works on the coordinates of a space, as the problems of `fenbu.problems` do."""

    def require_space(self, space: Space) -> None:
        """Refuse a space whose points this cannot take."""

    def improve(self, point: Array, rng: Generator) -> Iterator[Array]:
        """Yield what becomes of ``point``; in a long search, also the best so far now and then."""


@dataclass(frozen=True)
class Improved:
    """``method``, with each point repaired or improved before it is evaluated.

    ``improve`` is a function from the objective's argument to a better one, or a `LocalSearch`,
    such as a ready problem. Its work is outside ``nfev``. An EDA learns from the improved points.
    Other methods keep their own points, with the values of the improved ones.
    """

    method: str | Method
    improve: Callable[[Any], Any] | LocalSearch

    def __post_init__(self) -> None:
        resolve(self.method)
        if not (isinstance(self.improve, LocalSearch) or callable(self.improve)):
            raise InputError(f"improve must be a function, not {brief(self.improve)}.")

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        if isinstance(self.improve, LocalSearch):
            self.improve.require_space(space)
        hook = _Hook(self.improve, space, rng)
        inner = replace(context, evaluated=hook.evaluated)
        return relayed(resolve(self.method).search(space, rng, inner), hook.step)


class _Hook:
    def __init__(self, improve: Any, space: Space, rng: Generator) -> None:
        self._improve, self._space, self._rng = improve, space, rng
        self._apply = self._searched if isinstance(improve, LocalSearch) else self._called
        self._batch = self._points = np.empty(0)

    def evaluated(self, batch: Array) -> Array:
        return self._points if batch is self._batch else batch

    def step(self, batch: Array) -> Steps[Array, Floats, Floats]:
        self._batch, self._points = batch, np.empty(batch.shape, self._space.dtype)
        return self._apply() if len(batch) else self._called()

    def _searched(self) -> Steps[Array, Floats, Floats]:
        """Each point is evaluated at once, so that a run that is stopped has lost little work."""
        values = np.empty(len(self._batch))
        for k, point in enumerate(self._batch):
            for improved in self._improve.improve(point, self._rng):
                self._points[k] = improved
                values[k] = (yield self._points[None, k].copy())[0]
        return values

    def _called(self) -> Steps[Array, Floats, Floats]:
        for k, x in enumerate(self._space.arguments(self._batch)):
            try:
                improved = self._improve(x)
            except Exception as error:
                raise ObjectiveError(f"improve raised {type(error).__name__}: {error}") from error
            try:
                self._points[k] = self._space.encode(improved, "What improve returned")
            except InputError as error:
                raise ObjectiveError(str(error)) from None
            yield self._points[:0]
        return (yield self._points)
