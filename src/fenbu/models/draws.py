"""Turning random numbers into draws, for every model that samples."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.kernels import kernel

# Random numbers per block: few enough to stay in the processor's cache and to let Ctrl-C through.
_BLOCK = 2**16


def uniform_blocks(rows: Array, rng: Generator) -> Iterator[tuple[Array, Floats]]:
    """Slices of ``rows`` to fill, each with a uniform number for every entry."""
    step = max(1, _BLOCK // max(1, rows.shape[1]))
    for first in range(0, len(rows), step):
        block = rows[first : first + step]
        yield block, rng.random(block.shape)


@kernel
def pick(probabilities: Floats, start: int, arity: int, uniform: float) -> int:
    """The code that ``uniform`` selects from the ``arity`` probabilities at ``start``."""
    # Counting, rather than stopping early, spares a mispredicted branch for each draw.
    total = probabilities[np.uint64(start)]
    code = np.int64(total <= uniform)
    for k in range(1, arity - 1):
        total += probabilities[np.uint64(start + k)]
        code += total <= uniform
    return min(int(code), arity - 1)
