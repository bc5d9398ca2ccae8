"""The stream of points for a whole run: x0, then the method, restarted as often as needed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array
from fenbu.optimize.cache import Cache, sweep
from fenbu.optimize.constraints.handling import Constrained
from fenbu.optimize.constraints.ranking import feasible_first
from fenbu.optimize.improve import Improved
from fenbu.optimize.method import Context, Method, Search, mapped
from fenbu.optimize.noisy.averaging import Averager
from fenbu.optimize.record import NoisyRecord, Record
from fenbu.spaces import Space

_EXHAUSTED = "every point of the space has been evaluated"

# Behind a hook, a run ends once this many restarts in a row have brought no new point.
_IDLE_RESTARTS = 3


def proposals(
    method: Method,
    space: Space,
    rng: Generator,
    context: Context,
    first: Array | None,
    restart: Callable[[], bool],
    record: Record,
) -> Search:
    """Start ``method``, which may refuse the space now, before anything is paid for.

    The stream begins with the point ``first``. Unless ``restart``, it ends when the method does.
    """
    countable, constrained = space.dtype != np.float64, context.constrained
    hooked = isinstance(method, Improved)
    if constrained and countable:
        context = replace(context, constrained=False)
    elif constrained:
        method = Constrained(method)

    def stream(search: Search) -> Search:
        cache = Cache(space) if countable and not context.noisy else None
        if cache is not None and context.known is not None:
            cache.remember(*context.known)
        idle, seen = 0, 0
        while True:
            reason = yield from search if cache is None else cache.filter(search)
            if cache is not None and cache.size == space.cardinality:
                return _EXHAUSTED
            if not restart():
                return reason
            if hooked:  # Random points would miss their repair.
                if cache is not None:
                    idle, seen = idle + 1 if cache.size == seen else 0, cache.size
                if idle == _IDLE_RESTARTS:
                    return "improve returns only points that have been evaluated"
                search = method.search(space, rng, replace(context.current(), x0=None))
            elif cache is not None and 2 * cache.size >= space.cardinality:
                search = sweep(space, rng)
            else:
                # One random point ensures progress, even if the method only repeats itself.
                again = method.search(space, rng, replace(context.current(), x0=None))
                search = _after(space.sample(1, rng), again)

    if space.dimension == 0:
        search = stream(sweep(space, rng))
    else:
        search = method.search(space, rng, context)
        search = stream(search if first is None else _after(first[None], search))
    if constrained and countable:
        search = mapped(search, feasible_first)
    if isinstance(record, NoisyRecord):
        search = Averager(space, rng, context, record).around(search)
    return search


def _after(points: Array, search: Search) -> Search:
    yield points
    return (yield from search)
