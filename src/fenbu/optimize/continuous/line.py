"""The lowest point along a ray, by parabolas."""

import bisect
import math

import numpy as np

from fenbu.arrays import Floats
from fenbu.optimize.phases import Phase, Sample

# A search ends when it expects to add less than this share to its gain. A gradient costs many
# evaluations and a trial only one, so the line is searched closely.
_ENOUGH = 0.03
_TRIALS = 12
# How far one trial may reach past the last, or fall back from it.
_REACH = 10.0
# The most trials at once, where batches are wide.
_RUNGS = 16


def along(
    start: Sample, direction: Floats, slope: float, box: Floats, width: int
) -> Phase[tuple[float, Sample]]:
    """The best multiple of ``direction`` to add to ``start``, and where it leads in the box.

    ``slope`` is the derivative at the start. The multiple is zero if nothing was better.
    """
    steps, samples = [0.0], [start]
    trials = [1.0] if width == 1 else _ladder(min(width, _RUNGS))
    for _ in range(_TRIALS):
        points = start.point + np.multiply.outer(trials, direction)
        points = np.minimum(np.maximum(points, box[0]), box[1])
        values = yield points
        for step, point, value in zip(trials, points, values.tolist(), strict=True):
            steps.insert(place := bisect.bisect(steps, step), step)
            samples.insert(place, Sample(point, value))
        gains = np.array([sample.value - start.value for sample in samples])
        best = int(gains.argmin())
        step, hope = _next_trial(steps, gains, best, slope)
        if best and not hope > -_ENOUGH * gains[best]:
            break
        trials = [step]
    return steps[best], samples[best]


def _ladder(count: int) -> list[float]:
    """Multiples that double, with Newton's own step among them."""
    return [2.0 ** (k - 2 * count // 3) for k in range(count)]


def _next_trial(steps: list[float], gains: Floats, best: int, slope: float) -> tuple[float, float]:
    """Where a parabola through the best trial is lowest, and how much lower it is there."""
    last = len(steps) - 1
    if best == 0 or last == 1:
        at, bend = 0.0, (gains[1] / steps[1] - slope) / steps[1]
    else:
        first = min(best, last - 1) - 1
        (a, at, c), (fa, fb, fc) = steps[first : first + 3], gains[first : first + 3]
        left = (fb - fa) / (at - a)
        bend = ((fc - fb) / (c - at) - left) / (c - a)
        slope = left + bend * (at - a)
    vertex = at - slope / (2 * bend) if bend > 0 else math.inf
    here = steps[best]
    if best == 0:
        step = min(max(vertex, steps[1] / _REACH), steps[1] / 2)
    elif bend == math.inf:  # The next trial failed, so close in on the edge.
        return (here + steps[min(best + 1, last)]) / 2, 0.0
    else:
        step = min(vertex, _REACH * here)
    return step, (here - step) * (slope + bend * (here + step - 2 * at))
