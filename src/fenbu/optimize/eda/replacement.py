"""Merging the offspring into the population."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel


class Population(NamedTuple):
    """(k, d) points and their k values."""

    points: Array
    values: Floats


class Replacement(Protocol):
    def offspring(self, size: int) -> int:
        """How many new points a population of ``size`` needs in a generation."""

    def replace(self, parents: Population, offspring: Population, rng: Generator) -> Population:
        """The next population, as large as ``parents``. Neither argument is changed."""


@dataclass(frozen=True)
class Generational:
    """The offspring replace every parent."""

    def offspring(self, size: int) -> int:
        return size

    def replace(self, parents: Population, offspring: Population, rng: Generator) -> Population:
        return offspring


@dataclass(frozen=True)
class Elitist:
    """The best ``share`` of the parents stay, at least one, and offspring replace the rest."""

    share: float = 0.5

    def __post_init__(self) -> None:
        checks.number("share", self.share, 0, 1)

    def offspring(self, size: int) -> int:
        return max(1, size - max(1, round(self.share * size)))

    def replace(self, parents: Population, offspring: Population, rng: Generator) -> Population:
        elite = np.argsort(parents.values, kind="stable")[: -len(offspring.values)]
        # Offspring go first, so that they win ties and the search can drift across a plateau.
        return Population(
            np.concatenate((offspring.points, parents.points[elite])),
            np.concatenate((offspring.values, parents.values[elite])),
        )


@dataclass(frozen=True)
class RestrictedTournament:
    """Each offspring challenges the nearest of ``window`` random members, which keeps niches alive.

    The default window is the number of variables, but at most a twentieth of the population.
    """

    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            object.__setattr__(self, "window", checks.whole("window", self.window))

    def offspring(self, size: int) -> int:
        return max(1, size // 2)

    def replace(self, parents: Population, offspring: Population, rng: Generator) -> Population:
        size, dimension = parents.points.shape
        window = self.window or max(2, min(dimension, size // 20))
        points, values = parents.points.copy(), parents.values.copy()
        # Codes either match or differ. Real coordinates count by the population's extent.
        real = points.dtype.kind == "f"
        weights = 1 / np.maximum(np.ptp(points, axis=0), 1e-300) if real else np.empty(0)
        step = max(1, _COMPARISONS // (window * dimension))
        for first in range(0, len(offspring.values), step):
            block = slice(first, first + step)
            new_points, new_values = offspring.points[block], offspring.values[block]
            rivals = rng.integers(size, size=(len(new_values), window))
            _challenge(points, values, new_points, new_values, rivals, weights)
        return Population(points, values)


# Coordinates compared in one kernel call, so that Ctrl-C is heard.
_COMPARISONS = 10**8


@kernel
def _challenge(
    points: Array, values: Floats, new: Array, new_values: Floats, rivals: Ints, weights: Floats
) -> None:
    for k in range(len(new)):
        nearest, shortest = 0, np.inf
        for rival in rivals[k]:
            distance = 0.0
            if len(weights):
                for j in range(len(weights)):
                    distance += abs(points[rival, j] - new[k, j]) * weights[j]
            else:
                differences = 0
                for j in range(new.shape[1]):
                    differences += points[rival, j] != new[k, j]
                distance = float(differences)
            if distance < shortest:
                nearest, shortest = rival, distance
        if new_values[k] <= values[nearest]:
            values[nearest] = new_values[k]
            for j in range(new.shape[1]):
                points[nearest, j] = new[k, j]
