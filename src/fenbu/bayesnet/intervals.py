"""Numbers as states. A state such as ``(1.5,3]`` spells out its interval, so any file keeps it."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fenbu.arrays import Floats, Ints
from fenbu.tables.cells import label

_END = r"\s*([+-]?(?:inf|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?))\s*"
_INTERVAL = re.compile(rf"([(\[\]]){_END}[,;]{_END}([)\[\]])")


def equal_counts(values: Floats, bins: int) -> tuple[str, ...]:
    """At most ``bins`` intervals that cover every number, and share ``values`` about equally."""
    distinct, counts = np.unique(values, return_counts=True)
    below, ends = np.cumsum(counts)[:-1], [-1]
    for left in range(bins, 1, -1):
        if ends[-1] + 1 < len(below):
            # A value that fills more than its share leaves the other bins to share the rest.
            used = below[ends[-1]] if ends[-1] >= 0 else 0
            miss = np.abs(below[ends[-1] + 1 :] - used - (len(values) - used) / left)
            ends.append(ends[-1] + 1 + int(miss.argmin()))
    return between([_short(*distinct[end : end + 2].tolist()) for end in ends[1:]])


def between(cuts: Sequence[float]) -> tuple[str, ...]:
    """The intervals into which rising ``cuts`` divide the numbers."""
    ends = pairwise(["-inf", *map(label, cuts), "inf"])
    return tuple(f"({low},{high}{')' if high == 'inf' else ']'}" for low, high in ends)


def _short(low: float, high: float) -> float:
    """A number of few digits, from ``low`` to below ``high``."""
    if math.isinf(low):
        return math.nextafter(high, low)
    middle = low if math.isinf(high) else low / 2 + high / 2
    tries = (float(f"{x:.{digits}g}") for digits in range(1, 17) for x in (middle, low))
    return next((x for x in tries if low <= x < high), low)


def locate(values: Floats, states: Sequence[str]) -> Ints:
    """For each number, the first of ``states`` that equals or holds it, or -1."""
    codes = np.full(len(values), -1)
    for code, state in reversed(list(enumerate(states))):
        if match := _INTERVAL.fullmatch(state):
            low, high = float(match[2]), float(match[3])
            above = values >= low if match[1] == "[" or low == -math.inf else values > low
            below = values <= high if match[4] == "]" or high == math.inf else values < high
            codes[above & below] = code
        else:
            codes[values == number_in(state)] = code
    return codes


def number_in(text: str) -> float:
    """The number that ``text`` is in plain digits, or NaN."""
    return float(text) if re.fullmatch(_END, text) else math.nan
