"""Decimal sizes as whole numbers, so that whether something fits is decided exactly."""

import math
from decimal import Decimal

import numpy as np

from fenbu.arrays import Floats, Ints

# A capacity has at most this many digits, so that nine of them add up within 64 bits.
_DIGITS = 18


def whole_units(sizes: Floats, capacity: float) -> tuple[Ints, int]:
    """``sizes`` and ``capacity`` in units of their last decimal place, as they are written.

    A size with too many places is rounded up. One above the capacity becomes the capacity plus 1.
    """
    distinct, indices = np.unique(sizes, return_inverse=True)
    room, *written = (Decimal(repr(x)).normalize() for x in (float(capacity), *distinct.tolist()))
    places = max(-int(x.as_tuple().exponent) for x in (room, *written) if x <= room)
    places = min(places, _DIGITS - 1 - room.adjusted())
    limit = int(room.scaleb(places))
    units = [min(math.ceil(x.scaleb(places)), limit + 1) for x in written]
    return np.array(units, np.int64)[indices], limit
