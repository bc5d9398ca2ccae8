"""Global search of a sum of one-variable terms, a variable at a time.

Each line is searched by Brent-STEP (Baudiš and Pošík 2015): parabolas where they promise a gain,
and otherwise halving the interval in which a better value is easiest to imagine.
"""

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats
from fenbu.optimize.phases import ROUNDING, Phase, Sample, better, quiet, vary

# Variables count as separate while changing them together is the sum of changing them apart, to
# within this share of the changes.
_INTERACTION = 1e-9

# The search ends after this many rounds without a gain, or at the latest after the second number.
# More would find narrower basins, and delay whatever comes next.
_PATIENCE, _ROUNDS = 60, 400

# Parabolas close in from one side only, so every so many rounds an interval is halved instead.
_HALVING = 4

# Halving looks for a gain of this share of the typical loss, so that it does not just refine.
_AIM = 0.02


def is_separable(a: Sample, b: Sample, rng: Generator) -> Phase[bool]:
    """Whether exchanging half the variables of two points keeps the sum of their values."""
    half = rng.permutation(len(a.point)) % 2 == 0
    crossed = (yield np.where([half, ~half], a.point, b.point)).tolist()
    values = [a.value, b.value, *crossed]
    return _adds_up(a.value + b.value - sum(crossed), max(values) - min(values), a.value)


def _adds_up(error: float, change: float, value: float) -> bool:
    return abs(error) < _INTERACTION * change + 10 * ROUNDING * abs(value) < np.inf and change > 0


def search_lines(start: Sample, region: Floats, width: int = 1) -> Phase[Sample]:
    """The best point of ``region``, or the best found before the variables proved to interact."""
    return quiet(_search_lines(start, region, width))


def _search_lines(here: Sample, region: Floats, width: int) -> Phase[Sample]:
    size, rows = len(here.point), np.arange(len(here.point))
    # Row j holds the settings tried for variable j, in order, and how much worse than here each is.
    settings, losses = here.point[:, None], np.zeros((size, 1))
    trials = np.linspace(region[0], region[1], max(2, -(-width // size)), axis=1)
    idle, largest = 0, 0.0
    for turn in range(1, _ROUNDS):
        values = yield from vary(here.point, rows.repeat(trials.shape[1]), trials.ravel())
        changes = values.reshape(size, -1) - here.value
        largest = max(largest, np.abs(changes).max(where=np.isfinite(changes), initial=0.0))
        settings, losses = np.hstack((settings, trials)), np.hstack((losses, changes))
        order = rows[:, None], settings.argsort(axis=1, kind="stable")
        settings, losses = settings[order], losses[order]
        gains, noise = -losses.min(axis=1), ROUNDING * max(abs(here.value), 1e-15 * largest)
        idle = 0 if gains.max() > 10 * noise else idle + 1
        if not idle:
            point = settings[rows, losses.argmin(axis=1)]
            there = Sample(point, (yield point[None]).item())
            if not _adds_up(there.value - here.value + gains.sum(), largest, here.value):
                return better(here, there)
            here, losses = there, losses + gains[:, None]
        if idle > _PATIENCE:
            break
        trials = _next_trials(settings, losses, 10 * noise, turn % _HALVING > 0)[:, None]
    return here


def _next_trials(x: Floats, f: Floats, least: float, parabolas: bool) -> Floats:
    """For each row, where to look for a value ``least`` below zero."""
    rows, gaps = np.arange(len(x)), np.diff(x) / (x[:, -1:] - x[:, :1])
    roots = np.sqrt(f + least + _AIM * np.median(f, axis=1, keepdims=True))
    easiest = np.fmin((roots[:, 1:] + roots[:, :-1]) / gaps, 1e300 / gaps).argmin(axis=1)
    trials = (x[rows, easiest] + x[rows, easiest + 1]) / 2
    if not parabolas:
        return trials
    slopes = np.diff(f) / gaps
    bends = np.diff(slopes) / (gaps[:, 1:] + gaps[:, :-1])
    shifts = -(slopes[:, :-1] / bends + gaps[:, :-1]) / 2
    depths = f[:, 1:-1] - bends * shifts**2
    inside = (bends > 0) & (-gaps[:, :-1] < shifts) & (shifts < gaps[:, 1:])
    if x.shape[1] > 3:
        inside &= (slopes[:, :-1] <= 0) & (slopes[:, 1:] >= 0)
    depths = np.where(inside & (depths < -least), depths, np.inf)
    deepest = depths.argmin(axis=1)
    vertices = x[rows, deepest + 1] + shifts[rows, deepest] * (x[:, -1] - x[:, 0])
    return np.where(depths[rows, deepest] < 0, vertices, trials)
