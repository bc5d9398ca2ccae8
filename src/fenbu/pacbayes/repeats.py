"""Noticing rows that are copies of each other, which would make a bound for IID rows false."""

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.errors import InputError
from fenbu.pacbayes.functions import blocks

# Standard deviations by which each count is given the benefit of the doubt.
_DOUBT = 3.0


def review_repeats(X: Floats) -> list[str]:
    """Refuse repeats that independent rows cannot explain, and return a note on any others.

    Whatever the distribution, if f[k] distinct rows are expected to occur k times each, then
    k! f[k] is about log-convex. A file that holds every row five times is far from that.
    """
    counts = np.unique(_hashes(X), return_counts=True)[1]
    f = np.bincount(counts, minlength=counts.max() + 2).astype(np.float64)
    low, high = np.maximum(f - _DOUBT * np.sqrt(f), 0), f + _DOUBT * (np.sqrt(f) + 2)
    k = np.arange(2, len(f) - 1)
    if len(peaks := k[k * low[k] ** 2 > (k + 1) * high[k - 1] * high[k + 1]]):
        raise InputError(
            f"{f[peaks[0]]:,.0f} rows each occur exactly {peaks[0]} times, which independent rows "
            "would not do. Remove the copies, or give the copies of a row one label in groups."
        )
    if (repeats := len(X) - len(counts)) <= 0.01 * len(X):
        return []
    return [
        f"{repeats:,} rows repeat the features of another. That is fine if they arose "
        "independently. If they are copies, the bound is false: pass groups."
    ]


def _hashes(X: Floats) -> Array:
    """Equal for equal rows. Integer sums, unlike those of floats, do not depend on their order."""
    odd = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | np.uint64(1)
    bits = (np.ascontiguousarray(X[rows]).view(np.uint64) for rows in blocks(*X.shape))
    return np.concatenate([(part ^ (part >> np.uint64(32))) @ odd for part in bits])
