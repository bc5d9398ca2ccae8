"""Measuring how strongly each pair of variables interacts, at the price of a point for each pair.

A few local optima say little about which variables belong together, and a measurement says much.
"""

from collections.abc import Generator as Steps

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.optimize.discrete.climbing import destinations

# A pair is half linked at this many times the median interaction, plus this share of its effects.
_STANDS_OUT, _SLIGHT = 5.0, 0.01


def survey(
    point: Array, value: float, moves: Ints, rng: Generator, lanes: int
) -> Steps[Array, Floats, Floats]:
    """A matrix from 0 for pairs whose effects on ``point`` add up, to 1 for linked ones."""
    size, codes, other = len(point), destinations(point, moves), point.copy()
    valid = rng.permutation(np.flatnonzero(codes >= 0))
    other[moves[valid, 0]] = codes[valid]
    first, second = np.triu_indices(size)
    effects = np.empty(len(first))
    for start in range(0, len(first), lanes):
        block = slice(start, start + lanes)
        trials = point[None].repeat(len(first[block]), axis=0)
        for changed in (first[block], second[block]):
            trials[np.arange(len(trials)), changed] = other[changed]
        effects[block] = yield trials
    links = np.zeros((size, size))
    with np.errstate(all="ignore"):  # A pair with a failed evaluation counts as unlinked.
        effects -= value
        singles, pair = effects[first == second], first != second
        first, second = first[pair], second[pair]
        links[first, second] = _strengths(singles[first], singles[second], effects[pair])
    return links + links.T


def _strengths(a: Floats, b: Floats, both: Floats) -> Floats:
    """A curve on top of a sum, such as a root, adds a multiple of ``a * b`` to every pair."""
    excess, scale = both - a - b, np.abs(a) + np.abs(b)
    excess -= _median(excess / (a * b)) * a * b
    relative = np.abs(excess) / (scale + _median(scale) / 2)
    strengths = relative / (relative + _STANDS_OUT * _median(relative) + _SLIGHT)
    return np.nan_to_num(strengths) ** 2


def _median(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else 0.0
