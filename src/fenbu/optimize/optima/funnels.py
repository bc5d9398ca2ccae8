"""Broad runs of CMA-ES, which find the bottoms of rugged funnels that a descent cannot."""

import math

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from fenbu.arrays import Floats
from fenbu.models.gaussian import Gaussian
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.phases import Phase, Sample
from fenbu.spaces import Space

# The ends of local searches that are kept as starts.
_ENDS = 400

# This share of the runs starts instead at a stranger, picked from this many random points.
_STRANGE, _STRANGERS = 0.3, 12

# A run may go this share of the way towards one of the best optima.
_FENCE = 0.6

# It is given up when, in a running mean over this many generations, this share of points is out.
_MEMORY, _PRESSING = 15, 0.3


class Funnels:
    """Where local searches have ended, and where broad runs have started."""

    def __init__(self, space: Space, rng: Generator) -> None:
        self._space, self._rng, self._widths = space, rng, np.ptp(space.region, axis=0)
        self._ends: list[Sample] = []
        self._tried = np.empty((0, space.dimension))

    def note(self, end: Sample) -> None:
        """Remember where a search ended."""
        self._ends.append(end)
        if len(self._ends) > 2 * _ENDS:
            self._ends = sorted(self._ends, key=lambda end: end.value)[:_ENDS]

    def start(self, tops: Floats, level: float) -> Phase[tuple[Gaussian, float] | None]:
        """A first distribution, and a factor on the population. The ``tops`` reach ``level``."""
        ends, size = sorted(self._ends, key=lambda end: end.value), self._space.dimension
        first = sum(end.value <= level for end in ends)
        if first == len(ends):
            return None
        if len(tops) and self._rng.random() < _STRANGE:
            point = yield from self._stranger(tops)
            isolation, tries = self._distances(point[None], tops).min(), 0
        else:
            points = np.array([end.point for end in ends])
            gaps = self._distances(points[first:], points)
            gaps[np.triu_indices(len(gaps), first, len(points))] = math.sqrt(size) / 2
            apart = gaps.min(axis=1)
            tried = (self._distances(points[first:], self._tried) < apart[:, None] / 2).sum(axis=1)
            # A good end that is far from any better one is probably low in a funnel of its own.
            chosen = (apart / np.sqrt((1 + tried) * np.arange(3, 3 + len(apart)))).argmax()
            point, isolation, tries = points[first + chosen], apart[chosen], tried[chosen]
            self._tried = np.vstack((self._tried[-_ENDS:], point))
        zoom = 10 ** self._rng.uniform(-1.1, -0.2)
        scale = zoom * max(isolation, 1e-9) / math.sqrt(size) * self._widths
        growth = 2 * 1.5 ** (min(tries, 5) * self._rng.random())
        return Gaussian(point, scale, self._space.columns), growth

    def _stranger(self, tops: Floats) -> Phase[Floats]:
        """The random point from which the way to its nearest ``tops`` is least downhill."""
        points = self._space.sample(_STRANGERS, self._rng)
        nearest = tops[self._distances(points, tops).argsort(axis=1)[:, :3]]
        ways = points[:, None] + 0.4 * (nearest - points[:, None])
        values = yield np.concatenate((points, ways.reshape(-1, points.shape[1])))
        values = values.clip(-1e300, 1e300)
        rises = values[len(points) :].reshape(len(points), -1).min(axis=1) - values[: len(points)]
        return points[rises.argmax()]

    def _distances(self, a: Floats, b: Floats) -> Floats:
        return cdist(a / self._widths, b / self._widths)

    def fenced(self, strategy: Strategy, start: Floats, tops: Floats) -> Phase[bool]:
        """Run ``strategy``, with points towards the ``tops`` ranked last and not evaluated.

        False if it was given up, since it only presses against that fence.
        """
        ways = (tops - start) / self._widths
        reach, pressure = _FENCE * (ways * ways).sum(axis=1), 0.0
        while pressure < _PRESSING:
            points = strategy.ask()
            inside = (((points - start) / self._widths) @ ways.T <= reach).all(axis=1)
            values = np.full(len(points), math.inf)
            values[inside] = yield points[inside]
            if strategy.tell(values):
                return True
            pressure += (1 - inside.mean() - pressure) / _MEMORY
        return False
