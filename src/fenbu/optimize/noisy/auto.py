"""The default searches under noise. They select from large populations and keep no lucky point."""

import math

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats
from fenbu.models.gaussian import Gaussian
from fenbu.optimize.box import box_of
from fenbu.optimize.cmaes.rates import default_population, rates_for
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.eda.recipes import UMDA
from fenbu.optimize.method import Context, Search
from fenbu.optimize.mixed.strategy import MixedCMAES
from fenbu.optimize.noisy.race import mean_rows
from fenbu.spaces import Space

# Populations are up to this many times the usual size, if that leaves this many generations.
_LARGER, _GENERATIONS = 3.0, 100

# Steps are kept long enough for a generation's `_gap` to be this many times that of the noise.
# More shows the slopes better, but pulls the consensus off an optimum that is lopsided.
_CONTRAST = 1.8

# So that the pull fades, points get one more repeat for each so many generations at that limit.
_HELD = 100

# Both gaps are running means that give the latest generation this weight.
_RATE = 0.15

# Past this many variables, a full covariance cannot be learnt through noise.
_FULL = 100


def noisy_search(space: Space, rng: Generator, context: Context) -> Search:
    """Search any space."""
    if space.kind == "discrete":
        return UMDA().search(space, rng, context)
    usual = default_population(space.dimension)
    room = (context.budget or math.inf) / _GENERATIONS
    size = max(usual, int(min(_LARGER * usual, room)), 0 if context.elastic else context.width)
    if space.kind == "real":
        return _keep_wide(space, rng, context, size)
    return MixedCMAES().run(space, rng, context, size, 1.0)


def _keep_wide(space: Space, rng: Generator, context: Context, size: int) -> Search:
    """CMA-ES, with steps that do not sink into the noise.

    Around an optimum it then keeps sampling where the slopes show, and the consensus of those
    samples is far nearer than any of them. The noise is measured at the mean, so that noise which
    vanishes at the optimum does not hold the steps back.
    """
    low, high = space.region
    mean = space.sample(1, rng)[0] if context.x0 is None else context.x0
    rates = rates_for(space.dimension, size, diagonal=space.dimension > _FULL)
    model, reason = Gaussian(mean, 0.2 * (high - low), space.columns), ""
    held = 0
    while not reason or "improving" in reason:  # At a steady width, values are meant to stay.
        strategy = Strategy(box_of(space), model, rates, rng)
        context.publish(strategy.model)
        levels, reason = np.zeros(2), ""
        while not reason:
            points, repeats = np.vstack((strategy.ask(), model.mean, model.mean)), 1 + held // _HELD
            values = mean_rows((yield np.tile(points, (repeats, 1))).reshape(repeats, -1))
            reason = strategy.tell(values[:-2])
            model = strategy.model()
            levels += _RATE * (np.array([_gap(values[:-2]), _gap(values[-2:])]) - levels)
            if 0 < levels[0] < _CONTRAST * levels[1]:
                held += 1
                strategy.widen(
                    model.deviations * min(_CONTRAST * levels[1] / levels[0], 1.5) ** 0.5
                )
    return reason


def _gap(values: Floats) -> float:
    """The mean root of the difference between two of ``values``. The root tames outliers."""
    usable = values[np.abs(values) < 1e300]
    return float(np.sqrt(np.abs(np.diff(usable))).mean()) if len(usable) > 1 else 0.0
