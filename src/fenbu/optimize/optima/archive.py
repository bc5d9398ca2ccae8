"""The optima found so far: each is confirmed, and a hill separates it from its neighbours."""

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats, Ints
from fenbu.optimize.phases import ROUNDING, Phase, Sample
from fenbu.spaces import Space

#: The deviation of the samples that confirm an optimum, as a share of each variable's range.
RESOLUTION = 1e-6

# A newcomer is compared with this many of the nearest optima.
_NEIGHBOURS = 3

# Where to look for a hill, from the worse end: first the middle, then the rest. A shallow basin's
# rim may be very near its bottom.
_STATIONS = (np.array([0.5]), np.array([0.001, 0.01, 0.05, 0.15, 0.3, 0.7, 0.9]))

# Between points this near, as a share of the range, a hill must also exceed single precision.
_NEAR, _SINGLE = 1e-3, 3e-7


class Archive:
    """Distinct optima. One that a better point of its basin has replaced gets infinite entries."""

    def __init__(self, space: Space, rng: Generator) -> None:
        self._space, self._rng, self.widths = space, rng, np.ptp(space.region, axis=0)
        self._points, self._values = np.empty((0, space.dimension)), np.empty(0)
        self._roughness: list[float] = []

    def __len__(self) -> int:
        return len(self._values)

    @property
    def found(self) -> tuple[Floats, Floats]:
        """The points and their values, best first."""
        order = self._values.argsort(kind="stable")[: np.isfinite(self._values).sum()]
        return self._points[order], self._values[order]

    def nearest(self, point: Floats, count: int) -> tuple[Ints, Floats]:
        """Up to ``count`` of the optima, nearest first, and their distances in ranges."""
        steps = (self._points - point) / self.widths
        squares = np.einsum("ij,ij->i", steps, steps)
        order = squares.argpartition(count)[:count] if len(squares) > count else squares.argsort()
        order = order[squares[order].argsort()][: np.isfinite(squares[order]).sum()]
        return order, np.sqrt(squares[order])

    def covers(self, sample: Sample) -> Phase[bool]:
        """Whether ``sample`` lies in the basin of the nearest optimum, and is no better."""
        for index, distance in zip(*self.nearest(sample.point, 1), strict=True):
            if distance < RESOLUTION / 100:
                return True
            if self._values[index] <= sample.value:
                return (yield from self._joined(sample, 0.0, index, distance))
        return False

    def confirm(self, sample: Sample) -> Phase[float | None]:
        """None if a tiny step from ``sample`` gains, and else the *roughness*: a typical loss."""
        size, space = len(self.widths), self._space
        # Steps along the axes see past a kink or a bound in another variable.
        directions = np.concatenate((np.eye(size), self._rng.standard_normal((size + 1, size))))
        # Far out on an open variable, a step must still change the point.
        steps = np.maximum(RESOLUTION * self.widths, 1e-13 * np.abs(sample.point)) * directions
        points = (sample.point + np.concatenate((steps, -steps))).clip(space.low, space.high)
        values = yield points
        if values.min() < sample.value - 4 * ROUNDING * abs(sample.value):
            return None
        rises = np.sort(values[np.isfinite(values) & (points != sample.point).any(axis=1)])
        return max(0.0, rises[len(rises) // 4] - sample.value) if len(rises) else 0.0

    def admit(self, sample: Sample, roughness: float) -> Phase[bool]:
        """Enter a confirmed optimum, in place of worse ones in its basin. True if it is new."""
        compared: set[int] = set()
        new = True
        # The nearest are looked up afresh each time, since other searches enter theirs meanwhile.
        while others := [
            pair
            for pair in zip(*self.nearest(sample.point, _NEIGHBOURS), strict=True)
            if pair[0] not in compared
        ]:
            index, distance = others[0]
            compared.add(index)
            if (yield from self._joined(sample, roughness, index, distance)):
                if self._values[index] <= sample.value:
                    return False
                self._points[index] = self._values[index] = np.inf
                new = False
        self._points = np.concatenate((self._points, sample.point[None]))
        self._values = np.append(self._values, sample.value)
        self._roughness.append(roughness)
        return new

    def _joined(self, sample: Sample, roughness: float, index: int, distance: float) -> Phase[bool]:
        """The hill-valley test (Ursem 1999): whether no hill lies on the way to an optimum."""
        if distance < RESOLUTION:
            return True
        other = Sample(self._points[index].copy(), self._values.item(index))
        worse, best = (sample, other) if sample.value >= other.value else (other, sample)
        rounding = _SINGLE if distance < _NEAR else 100 * ROUNDING
        level = worse.value + rounding * abs(worse.value)
        level += 4 * min(roughness, self._roughness[index])
        for shares in _STATIONS:
            points = worse.point + shares[:, None] * (best.point - worse.point)
            if (yield points).max() > level:
                return False
        return True
