"""Quasi-Newton descent on finite differences, inside a box."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats
from fenbu.models.gaussian import Gaussian
from fenbu.optimize.box import box_of
from fenbu.optimize.cmaes.methods import SIGMA_SHARE
from fenbu.optimize.continuous.curvature import Axes, Memory
from fenbu.optimize.continuous.line import along
from fenbu.optimize.method import Context, Search, require_kind
from fenbu.optimize.phases import ROUNDING, Phase, Sample, best_of, quiet
from fenbu.optimize.populations import first_points
from fenbu.spaces import Space
from fenbu.stats.columns import Columns

# The first differences as a share of the scale, and later ones as a share of the last step. Longer
# ones would withstand more rounding in the objective, but feel its curvature.
_FIRST_DIFFERENCE, _DIFFERENCE = 1e-6, 1e-5

# The first trial, in units of the scale. BFGS mends steps that are too long sooner than short ones.
_FIRST_STEP = 3.0

# A descent is given up when three steps gain less than this share of its distance from the rival.
_HOPELESS = 1e-2

# Past this many variables the curvature has limited memory, which is linear in time and space.
_MOST_FOR_AXES = 150


class Curvature(Protocol):
    """A running estimate of the gradient and the inverse Hessian."""

    def measure(self, here: Sample, difference: float) -> Phase[float]:
        """Find the slopes, by steps that gain about ``difference`` squared. Returns their norm."""

    def stretch(self, factor: float) -> None:
        """Multiply the inverse Hessian by the square of ``factor``."""

    def newton_step(self, point: Floats) -> tuple[Floats, float]:
        """The step from ``point``, and the gain that the slopes promise over it."""

    def learn(self, there: Sample, length: float, difference: float) -> Phase[None]:
        """`measure` after ``length`` times that step, and update the Hessian."""

    def factor(self) -> Floats:
        """A root of the inverse Hessian, as in `Gaussian`."""


class Descent:
    """Goes downhill from ``start``, with a first step of about ``scale``. It is now ``here``."""

    def __init__(self, start: Sample, scale: Floats, box: Floats) -> None:
        self.here, self._scale, self._box, self._reach = start, scale, box, 1.0
        self._curvature: Curvature = (Axes if len(scale) <= _MOST_FOR_AXES else Memory)(scale, box)

    def run(self, width: int = 1, rival: float = math.inf) -> Phase[bool]:
        """True once nothing is left to gain here; False if the gradient has stopped helping.

        It also ends, with True, once it is settling on a value worse than ``rival``.
        """
        return quiet(self._run(width, rival))

    def model(self, columns: Columns | None = None) -> Gaussian:
        """The shape of the valley, at the length of the latest steps."""
        with np.errstate(all="ignore"):
            model = Gaussian(self.here.point, self._reach * self._curvature.factor(), columns)
            if np.isfinite(model.log_volume) and np.isfinite(model.factor).all():
                return model
        return Gaussian(self.here.point, self._scale, columns)

    def _run(self, width: int, rival: float) -> Phase[bool]:
        curvature, top = self._curvature, self.here.value
        gains: list[float] = []
        if top == math.inf:
            return False
        steepness = yield from curvature.measure(self.here, _FIRST_DIFFERENCE)
        unit = np.sqrt(np.divide(_FIRST_STEP, steepness))
        if not 0 < unit * self._scale.max() < math.inf:
            return False
        curvature.stretch(unit)
        self._reach = 1 / unit
        for _ in range(100 + 30 * len(self._scale)):
            here = self.here
            direction, promise = curvature.newton_step(here.point)
            noise = ROUNDING * max(abs(here.value), 1e-15 * (top - here.value))
            if promise <= 10 * noise:
                return True
            if not np.isfinite(direction).all():
                break
            length, self.here = yield from along(here, direction, -promise, self._box, width)
            if not length:
                return promise < max(1e4 * noise, 1e-20 * (top - here.value))
            gains = [*gains[-2:], here.value - self.here.value]
            self._reach = math.sqrt(max(gains))
            if len(gains) == 3 and sum(gains) < _HOPELESS * (self.here.value - rival):
                return True
            difference = max(_DIFFERENCE * math.sqrt(gains[-1]), math.sqrt(noise))
            yield from curvature.learn(self.here, length, difference)
        return False


@dataclass(frozen=True)
class QuasiNewton:
    """One `Descent`, from x0 or a random point. Choose it for a smooth objective with one basin."""

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        require_kind(self, space, "real")
        return self._descend(space, rng, context)

    def _descend(self, space: Space, rng: Generator, context: Context) -> Search:
        start = yield from best_of(first_points(1, space, rng, context))
        descent = Descent(start, SIGMA_SHARE * np.ptp(space.region, axis=0), box_of(space))
        context.publish(lambda: descent.model(space.columns))
        converged = yield from descent.run()
        return "the gradient has vanished" if converged else "the gradient no longer helps"
