"""Box bounds without rejection: a smooth map from all of space onto the box.

It is the identity except within a margin of each bound. There it bends as a parabola that just
touches the bound, and beyond it mirrors. An optimum on a bound becomes an ordinary smooth minimum.
"""

import numpy as np

from fenbu import limits
from fenbu.arrays import Floats
from fenbu.kernels import kernel
from fenbu.spaces import Space

# The margin's share of the width. A thin one leaves most optima undistorted, but makes the basin of
# an optimum on a bound narrow.
_MARGIN = 0.05


def box_of(space: Space) -> Floats:
    """A (3, d) array of low bounds, high bounds and margins, all finite."""
    low, high = space.region
    bounds = np.clip([space.low, space.high], -limits.REAL_MAGNITUDE, limits.REAL_MAGNITUDE)
    return np.vstack((bounds, _MARGIN * (high - low)))


def unfold(point: Floats, box: Floats) -> Floats:
    """The nearest position that `fold` maps to ``point``."""
    low, high, margin = box
    root = 2 * np.sqrt(margin)
    position = np.where(point < low + margin, low - margin + root * np.sqrt(point - low), point)
    return np.where(point > high - margin, high + margin - root * np.sqrt(high - point), position)


@kernel
def fold(positions: Floats, box: Floats) -> None:
    """Turn (k, d) positions into points of the box, in place."""
    for k in range(len(positions)):
        outside = False
        for j in range(box.shape[1]):
            x = positions[k, j]
            outside |= not ((x >= box[0, j] + box[2, j]) & (x <= box[1, j] - box[2, j]))
        if outside:
            for j in range(box.shape[1]):
                positions[k, j] = _folded(positions[k, j], box[0, j], box[1, j], box[2, j])


@kernel
def mirrored(x: float, low: float, high: float, margin: float) -> bool:
    """Whether `fold` runs backwards at the position ``x``."""
    return (x - (low - margin)) // (high - low + 2 * margin) % 2 == 1


@kernel
def _folded(x: float, low: float, high: float, margin: float) -> float:
    if low + margin <= x <= high - margin:
        return x
    left, right = low - margin, high + margin
    if x < left:
        x = left + (left - x)
    if x > right:
        beyond = (x - right) % (2 * (right - left))
        x = right - beyond if beyond <= right - left else left + (beyond - (right - left))
    if x < low + margin:
        x = low + (x - left) * ((x - left) / (4 * margin))
    elif x > high - margin:
        x = high - (right - x) * ((right - x) / (4 * margin))
    return min(x, high) if x >= low else low  # Also what rounding or overflow left outside.
