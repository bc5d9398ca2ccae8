"""The stream of points for a whole run: x0, then the method, restarted as often as needed."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array
from fenbu.optimize.cache import Cache, sweep
from fenbu.optimize.method import Context, Method, Search
from fenbu.spaces import Space

_EXHAUSTED = "every point of the space has been evaluated"


def proposals(
    method: Method, space: Space, rng: Generator, context: Context, restart: bool
) -> Search:
    """Start ``method``, which may refuse the space now, before anything is paid for.

    Without ``restart``, the stream ends when the method does.
    """

    def stream(search: Search) -> Search:
        cache = None if space.dtype == np.float64 else Cache(space, context.budget)
        while True:
            reason = yield from search if cache is None else cache.filter(search)
            if cache is not None and cache.size == space.cardinality:
                return _EXHAUSTED
            if not restart:
                return reason
            if cache is not None and 2 * cache.size >= space.cardinality:
                search = sweep(space, rng)
            else:
                # One random point ensures progress, even if the method only repeats itself.
                again = method.search(space, rng, replace(context, x0=None))
                search = _after(space.sample(1, rng), again)

    if space.dimension == 0:
        return stream(sweep(space, rng))
    search = method.search(space, rng, context)
    return stream(search if space.x0 is None else _after(space.x0[None], search))


def _after(points: Array, search: Search) -> Search:
    yield points
    return (yield from search)
