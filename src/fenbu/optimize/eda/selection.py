"""Choosing the points that the next model learns from."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.arrays import Floats, Ints


class Selection(Protocol):
    def select(self, values: Floats, rng: Generator) -> Ints:
        """Indices of the chosen points, which may repeat. Lower values are better."""


@dataclass(frozen=True)
class Truncation:
    """The best ``share`` of the population, best first, and at least one point."""

    share: float = 0.5

    def __post_init__(self) -> None:
        checks.number("share", self.share, 0, 1)

    def select(self, values: Floats, rng: Generator) -> Ints:
        count = max(1, math.floor(self.share * len(values) + 1e-9))
        return np.argsort(values, kind="stable")[:count]


@dataclass(frozen=True)
class Tournament:
    """As many winners as there are points. Each point enters ``size`` tournaments of ``size``."""

    size: int = 2

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", checks.whole("size", self.size))

    def select(self, values: Floats, rng: Generator) -> Ints:
        count = len(values)
        entrants = rng.permuted(np.tile(np.arange(count), (self.size, 1)), axis=1)
        entrants = entrants.reshape(count, self.size)
        return entrants[np.arange(count), values[entrants].argmin(axis=1)]
