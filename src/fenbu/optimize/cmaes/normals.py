"""Normal draws for search, several times cheaper than exact ones.

Each is one of 2^16 equally likely quantiles, looked up by 16 random bits. No rank-based search can
tell the difference, and exact draws would be the largest cost of a generation.
"""

from collections.abc import Iterator
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.kernels import kernel

# Draws made at once, to spread the cost of the calls over many small generations.
_BLOCK = 2**13


def normal_batches(rows: int, dimension: int, rng: Generator) -> Iterator[Floats]:
    """(rows, dimension) arrays of standard normal draws, without end."""
    count = max(1, _BLOCK // (rows * dimension))
    while True:
        normals = np.empty((count, rows, dimension))
        bits = rng.bit_generator.random_raw(normals.size // 4 + 1).view(np.uint16)
        _look_up(_quantiles(), bits, normals.reshape(-1))
        yield from normals


@cache
def _quantiles() -> Array:
    lower = np.array([*map(NormalDist().inv_cdf, (np.arange(0.5, 2**15) / 2**16).tolist())])
    return np.concatenate((lower, -lower)).astype(np.float32)


@kernel
def _look_up(table: Array, indices: Array, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = table[indices[i]]
