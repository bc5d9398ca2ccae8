"""Any method of a space with real variables, under constraints."""

from collections.abc import Generator as Steps
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats
from fenbu.optimize.auto import Auto
from fenbu.optimize.cmaes.methods import CMAES, SepCMAES
from fenbu.optimize.constraints.lagrangian import Lagrangian
from fenbu.optimize.constraints.ranking import feasible_first
from fenbu.optimize.constraints.sqp import descend
from fenbu.optimize.islands.method import Islands
from fenbu.optimize.method import Context, Method, Search, mapped, relayed
from fenbu.optimize.mixed.strategy import MixedCMAES
from fenbu.optimize.phases import Pausable, metered, translated
from fenbu.optimize.registry import resolve
from fenbu.optimize.restarts import BIPOP, IPOP
from fenbu.spaces import Space

# Past this many variables, full matrices cost more than they save.
_FULL = 200

# Local descents from random points get this many evaluations for each one of CMA-ES.
_LOCAL_SHARE = 0.5

# The first run of CMA-ES goes on from the first descent, with steps this much shorter than usual.
_ZOOM = 0.05

# A mixed space opens with descents for this many evaluations a variable. This share of descents
# start next to the best point.
_OPENING, _NEARBY = 250, 0.8

# There a descent is dropped if it has not beaten the best point in about this many steps.
_TRIAL = 6

# Populations double up to this factor, and a run ends after this many generations a variable.
_GROWTH, _GENERATIONS = 2**7, 150


@dataclass(frozen=True)
class Constrained:
    """``method``, with each row turned into one value. The default also makes local descents.

    CMA-ES stalls against a wall, so it gets an augmented Lagrangian. That changes as it learns,
    which would mislead the methods that compare across generations: they put feasible points first.
    """

    method: Method

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        if isinstance(self.method, Islands):  # Each island has its own multipliers.
            each = Constrained(resolve(self.method.method))
            return replace(self.method, method=each).search(space, rng, context)
        context, default = replace(context, constrained=False), isinstance(self.method, Auto)
        if space.dtype != np.float64:  # An island's region may have no real variable left.
            return mapped(self.method.search(space, rng, context), feasible_first)
        if default and not context.noisy:
            return _Alternation(space, rng).search(context)
        forgets = default or isinstance(self.method, CMAES | MixedCMAES | BIPOP | IPOP)
        convert = Lagrangian(space.dimension) if forgets else feasible_first
        return mapped(self.method.search(space, rng, context), convert)


class _Alternation:
    """SQP solves smooth problems at once. CMA-ES takes the others, and SQP finishes its answers."""

    def __init__(self, space: Space, rng: Generator) -> None:
        self._space, self._rng = space, rng
        self._real = np.flatnonzero(space.columns.arities == 0)
        self._best, self._rank = space.sample(1, rng)[0], np.inf

    def search(self, context: Context) -> Search:
        space, rng, small = self._space, self._rng, len(self._real) <= _FULL
        cma = MixedCMAES() if space.kind == "mixed" else CMAES() if small else SepCMAES()
        start, zoom = context.x0, 1.0
        if small:
            mixed = space.kind == "mixed"
            first = self._best if start is None else start
            yield from self._descents(first, _OPENING * space.dimension if mixed else 1, context)
            start, zoom = self._best, 1.0 if mixed else _ZOOM
        for turn in count():
            context = context.current()
            size = cma.base_population(space) * min(2 ** (turn // 2), _GROWTH)
            size = size if context.elastic else max(size, context.width)
            run = cma.run(space, rng, replace(context, x0=start), size, zoom)
            run = relayed(mapped(run, Lagrangian(space.dimension)), self._note)
            self._rank = np.inf
            spent = yield from metered(run, size * _GENERATIONS * space.dimension)
            if small:
                yield from self._descents(self._best, _LOCAL_SHARE * spent, context)
            start, zoom = None, 1.0
        raise AssertionError

    def _descents(
        self, point: Floats, credit: float, context: Context
    ) -> Steps[Floats, Floats, None]:
        """From ``point``, then from random points or from the best with one choice changed."""
        space, rng = self._space, self._rng
        discrete = np.flatnonzero(space.columns.arities)
        while credit > 0:
            rank, descent = self._rank, Pausable(relayed(self._descend(point, context), self._note))
            credit -= yield from descent.advance(_TRIAL * (2 + len(self._real)))
            if self._rank < rank or not len(discrete):
                credit -= yield from descent.advance(np.inf)
            point = space.sample(1, rng)[0]
            if len(discrete) and rng.random() < _NEARBY:
                j, other, point = rng.choice(discrete), point, self._best.copy()
                span = next((s for s in space.permutations if s.start <= j < s.stop), None)
                if span is not None:
                    point[span][point[span] == other[j]] = point[j]
                elif space.columns.ordered[j] and rng.random() < _NEARBY:
                    other[j] = np.clip(point[j] + rng.choice((-1, 1)), 0, space.high[j])
                point[j] = other[j]

    def _descend(self, start: Floats, context: Context) -> Search:
        """Move the real variables of ``start``."""
        space, real = self._space, self._real
        box, widths = np.array([space.low, space.high]), np.subtract(*space.region[::-1])
        lanes = 1 if context.elastic else context.width

        def embed(parts: Floats) -> Floats:
            points = np.tile(start, (len(parts), 1))
            points[:, real] = parts
            return points

        return translated(descend(start[real], box[:, real], widths[real], lanes), embed)

    def _note(self, points: Floats) -> Steps[Floats, Floats, Floats]:
        rows = yield points
        if len(ranks := feasible_first(rows)) and ranks.min() < self._rank:
            self._best, self._rank = points[ranks.argmin()], ranks.min()
        return rows
