"""Random numbers inside kernels, for loops that cannot know in advance how many they need."""

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array
from fenbu.kernels import kernel


def new_stream(rng: Generator) -> Array:
    """The state of a SplitMix64 generator (Steele, Lea and Flood 2014), seeded from ``rng``."""
    return rng.bit_generator.random_raw(1)


@kernel
def uniform(stream: Array) -> float:
    """The next number in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z >> np.uint64(11)) * 2.0**-53


@kernel
def below(stream: Array, count: int) -> int:
    """One of 0 to ``count`` - 1."""
    return int(uniform(stream) * count)
