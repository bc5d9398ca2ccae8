"""Calling a user's Numba function on many points without returning to Python."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba

from fenbu.arrays import Array, Floats


@lru_cache(maxsize=16)
def over_rows(f: Any) -> Callable[[Array, Floats, int, int], None]:
    """A loop that fills ``values[first:last]``. It holds ``f``, so it is not cached on disk."""

    def loop(rows: Array, values: Floats, first: int, last: int) -> None:
        for k in range(first, last):
            values[k] = f(rows[k])

    return numba.njit(loop)
