"""The two forms in which a descent learns its Hessian by BFGS: in full, and from recent steps."""

import math
from collections import deque

import numpy as np

from fenbu.arrays import Floats
from fenbu.optimize.phases import Phase, Sample, vary

# A difference is at least this share of the coordinate, so that it changes many last digits.
_DIGITS = 1e-13


class Axes:
    """The inverse Hessian as a sum of outer products (Brodlie, Gourlay and Greenstadt 1973).

    Differences are taken along these axes. Each has curvature near 1, so the differences stay
    accurate however badly the variables are scaled or correlated. A variable on a bound is *held*:
    it has the axis of its own index to itself.
    """

    def __init__(self, scale: Floats, box: Floats) -> None:
        self._axes, self._box, self._held = np.diag(scale), box, np.zeros(len(scale), bool)

    def measure(self, here: Sample, difference: float) -> Phase[float]:
        x, axes, (low, high, _) = here.point, self._axes, self._box
        self._hold(x)
        steps = np.fmax(difference, _DIGITS / np.fmax.reduce(np.abs(axes / x), axis=1))
        probes = x + steps[:, None] * axes
        if not (inside := (probes >= low) & (probes <= high)).all():
            steps[~inside.all(axis=1)] *= -1
            probes = np.fmin(np.fmax(x + steps[:, None] * axes, low), high)
        self._slopes = _finite(((yield probes) - here.value) / steps)
        return np.hypot.reduce(self._slopes, initial=0.0)

    def stretch(self, factor: float) -> None:
        self._axes *= factor
        self._slopes *= factor

    def newton_step(self, point: Floats) -> tuple[Floats, float]:
        self._free = ~self._held
        if self._held.any():
            inward = np.sign(self._axes.diagonal()) * np.where(point == self._box[1], -1, 1)
            self._free |= self._slopes * inward < 0
        self._step = -self._slopes * self._free
        return self._step @ self._axes, float(self._step @ self._step)

    def learn(self, there: Sample, length: float, difference: float) -> Phase[None]:
        old, step, free = self._slopes, length * self._step, self._free
        self._held = ~free
        yield from self.measure(there, difference)
        change = (self._slopes - old) * free
        curvature, squared = step @ change, step @ step
        if (self._held & free).any() or not curvature > 1e-10 * squared:
            return
        # Where the step met less curvature than expected, all axes grow (Al-Baali 1998).
        grow = max(1.0, math.sqrt(squared / curvature))
        v = step / (grow * np.sqrt(squared * curvature)) - change / curvature
        growth = np.where(free, grow, 1.0)
        self._axes = (self._axes + v[:, None] * (step @ self._axes)) * growth[:, None]
        self._slopes = (self._slopes + v * (step @ self._slopes)) * growth

    def factor(self) -> Floats:
        factor = np.asarray(np.linalg.qr(self._axes, mode="r")).T
        return factor * np.sign(factor.diagonal())

    def _hold(self, point: Floats) -> None:
        axes, bound = self._axes, (point == self._box[0]) | (point == self._box[1])
        for j in (bound & ~self._held).nonzero()[0]:
            # Householder's reflection gathers variable j in axis j, and keeps the Hessian.
            v, length = axes[:, j].copy(), np.hypot.reduce(axes[:, j], initial=0.0)
            if np.count_nonzero(v) > 1 or not v[j]:
                v[j] += math.copysign(length, v[j])
                v /= np.hypot.reduce(v)
                axes -= np.outer(2 * v, v @ axes)
            axes[:, j] = axes[j] = 0.0
            axes[j, j] = length
        self._held = bound


class Memory:
    """L-BFGS (Nocedal 1980): the latest steps and changes of slope, in units of ``scale``."""

    def __init__(self, scale: Floats, box: Floats) -> None:
        self._scale, self._box, self._unit = scale, box, 1.0
        self._pairs: deque[tuple[Floats, Floats]] = deque(maxlen=12)

    def measure(self, here: Sample, difference: float) -> Phase[float]:
        x, (low, high, _) = here.point, self._box
        steps = np.fmax(difference * self._unit * self._scale, _DIGITS * np.abs(x))
        settings = np.fmin(np.fmax(np.where(x + steps <= high, x + steps, x - steps), low), high)
        changes = (yield from vary(x, np.arange(len(x)), settings)) - here.value
        self._point, self._slopes = x, _finite(changes / ((settings - x) / self._scale))
        return np.hypot.reduce(self._slopes, initial=0.0)

    def stretch(self, factor: float) -> None:
        self._unit *= factor

    def newton_step(self, point: Floats) -> tuple[Floats, float]:
        self._free = point != np.where(self._slopes > 0, self._box[0], self._box[1])
        step, shares = -self._slopes * self._free, []
        for s, y in reversed(self._pairs):
            shares.append((s @ step) / (s @ y))
            step -= shares[-1] * y
        step *= self._unit * self._unit
        for s, y in self._pairs:
            step += (shares.pop() - (y @ step) / (s @ y)) * s
        step *= self._free
        return step * self._scale, -(step @ self._slopes)

    def learn(self, there: Sample, length: float, difference: float) -> Phase[None]:
        s, old = (there.point - self._point) / self._scale, self._slopes
        yield from self.measure(there, difference)
        y = (self._slopes - old) * self._free
        if 1e-10 * np.sqrt((s @ s) * (y @ y)) < s @ y < math.inf:
            self._pairs.append((s, y))
            self._unit = np.sqrt((s @ y) / (y @ y))

    def factor(self) -> Floats:
        return self._unit * self._scale


def _finite(slopes: Floats) -> Floats:
    """A direction in which the objective fails is left alone."""
    return np.where(np.isfinite(slopes), slopes, 0.0)
