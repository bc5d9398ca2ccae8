"""The travelling salesman problem, and its solver."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks, limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.models.display import counted, frozen, listing
from fenbu.models.streams import new_stream
from fenbu.optimize.method import Context, Search, nothing
from fenbu.problems import verify
from fenbu.problems.problem import Problem, numbers, tidy
from fenbu.problems.tsp import assembly
from fenbu.problems.tsp.distances import (
    DOUBLED,
    MATRIX,
    METRICS,
    Roads,
    as_table,
    distances,
    find_roads,
)
from fenbu.problems.tsp.three_opt import greedy_walk, optimise
from fenbu.spaces import Space

if TYPE_CHECKING:
    from fenbu.problems.tsp.assignment import Assignment
    from fenbu.tables import Table

# Kicks for each city in a local search, and in the very first, which gives a good answer early.
_KICKS, _FIRST_KICKS = 1, 10

# Samples for each member in a generation, and idle generations that end a population.
_WALKS, _PATIENCE = 20, 5

# Kicks in one call of the kernel, so that a time limit is heard.
_KICKS_AT_ONCE = 1000

# The names of a table's columns that hold coordinates, and the metric that they imply.
_AXES = [
    *((("x", "y", "z")[:count], "euclidean") for count in (3, 2)),
    *(
        ((a, b), "great-circle")
        for a in ("latitude", "lat")
        for b in ("longitude", "lon", "lng", "long")
    ),
]


def require_matrix(size: int) -> None:
    """Refuse a distance matrix that is too large."""
    limits.require(size, limits.PAIRWISE_VARIABLES, "cities in a matrix", "Give coordinates.")


class TSP(Problem):
    """The shortest round trip through all cities.

    Args:
        coordinates: two or three for each city. With ``distances``, they serve only for drawing.
        distances: ``distances[a, b]`` from a to b, which may differ from the way back.
        metric: ``"euclidean"``, ``"great-circle"`` for kilometres between (latitude, longitude) in
            degrees, or one of TSPLIB's, such as ``"EUC_2D"``.
    """

    kind, measure, _smallest = "tsp", "length", 32

    #: Whether `from_table` took columns of other names for the coordinates.
    guessed = False

    def __init__(
        self,
        coordinates: ArrayLike | None = None,
        *,
        distances: ArrayLike | None = None,
        metric: str = "euclidean",
        name: str = "",
    ) -> None:
        self.name, self.metric = name, checks.one_of("metric", metric, METRICS)
        self.coordinates = None if coordinates is None else _places(coordinates, metric)
        self.distances = None if distances is None else _matrix(distances)
        if self.distances is not None:
            self._metric, self._table = MATRIX, self.distances.copy()
        elif self.coordinates is not None:
            self._metric = METRICS[metric]
            self._table = as_table(self.coordinates, self._metric)
        else:
            raise InputError("Give the cities' coordinates, or distances=.")
        self.size = len(self._table)
        if self.coordinates is not None and len(self.coordinates) != self.size:
            raise InputError(
                f"There are {len(self.coordinates)} coordinates for {self.size} cities."
            )

    @classmethod
    def from_table(cls, table: Any) -> "TSP":
        """A city for each row, from the columns x and y (and z), or latitude and longitude.

        Other names serve if there are only two columns of numbers.
        """
        from fenbu.tables import read_table

        table = read_table(table)
        axes, metric = _axes(table)
        problem = cls(table.numbers(axes), metric=metric)
        problem.guessed = axes[0].casefold() not in ("x", "lat", "latitude")
        problem.notes = table.notes + [f"The coordinates are taken from {axes}."] * problem.guessed
        return problem

    def __repr__(self) -> str:
        return f"{self.name}: " * bool(self.name) + f"tour of {self.size:,} cities"

    def decode(self, x: ArrayLike) -> list[int]:
        order = self._points(x)[0]
        return np.roll(order, -order.argmin()).tolist()

    def verify(self, solution: Sequence[int]) -> float:
        """The length of a tour: a list of the cities, counted from 0."""
        if self.distances is not None:
            return verify.tour_length(solution, self.distances, None)
        return verify.tour_length(solution, np.asarray(self.coordinates).tolist(), self.metric)

    def _values(self, points: Array) -> Floats:
        here = points.astype(np.int64, copy=False)
        steps = distances(self._metric, self._table, here.ravel(), np.roll(here, -1, 1).ravel())
        return steps.reshape(here.shape).sum(axis=1) * (self.size > 1)

    @cached_property
    def _assignment(self) -> "Assignment | None":
        if self._metric != MATRIX or np.array_equal(self._table, self._table.T):
            return None
        from fenbu.problems.tsp.assignment import Assignment  # SciPy's solver is slow to import.

        return Assignment(self._table)

    @property
    def bound(self) -> float | None:
        """For an asymmetric instance, the length of its assignment relaxation."""
        return None if self._assignment is None else tidy(self._assignment.length)

    @cached_property
    def _roads(self) -> Roads:
        if self._assignment is None:
            return find_roads(self._metric, self._table)
        return find_roads(DOUBLED, self._assignment.reduced())

    def _nodes(self, cities: Ints) -> Ints:
        return (
            cities
            if self._assignment is None
            else np.stack((2 * cities, 2 * cities + 1), 1).ravel()
        )

    def starts(self, count: int, rng: Generator) -> Array:
        """Tours that go to the nearest unvisited city, each from a random one."""
        if self.size <= 2:
            return super().starts(count, rng)
        return np.array([self._cities(self._greedy(rng)) for _ in range(count)])

    def _greedy(self, rng: Generator) -> Ints:
        nodes_per_city = 2 if self._roads.metric == DOUBLED else 1
        return greedy_walk(self._roads, nodes_per_city * int(rng.integers(self.size)))[0]

    def improve(self, point: Array, rng: Generator) -> Iterator[Array]:
        """3-opt, then a kick for each city."""
        cities = self._points(point)[0]
        if self.size <= 2:
            return iter([cities])
        return map(self._cities, self._descents(self._nodes(cities), _KICKS, rng))

    def _descents(self, nodes: Ints, kicks_per_city: int, rng: Generator) -> Iterator[Ints]:
        """Ever better orders of the nodes of `_roads`."""
        tour, stream = np.stack((nodes, np.argsort(nodes))), new_stream(rng)
        active, waiting = rng.permutation(len(nodes)), len(nodes)
        kicks = kicks_per_city * self.size
        while waiting or kicks:
            now = 0 if waiting else min(kicks, _KICKS_AT_ONCE)
            waiting, kicks = optimise(self._roads, tour, active, waiting, now, stream), kicks - now
            yield tour[0]

    def _cities(self, nodes: Ints) -> Ints:
        """The tour of these nodes, from city 0."""
        nodes = np.roll(nodes, -nodes.argmin())
        if len(nodes) == self.size:
            return nodes
        return (nodes if nodes[1] == 1 else np.roll(nodes[::-1], 1))[::2] // 2

    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Search:
        if self.size <= 3:
            yield space.sample(8, rng)
            return "the tours are few"
        roads, stream = self._roads, new_stream(rng)
        count = len(roads.starts) - 1
        links = np.empty((count, 2 * size), np.int32)
        for member in range(size):
            kicks = _FIRST_KICKS if size == self._smallest and not member else _KICKS
            patched = self._assignment.patched() if self._assignment and not member else None
            start = self._greedy(rng) if patched is None else self._nodes(patched)
            for nodes in self._descents(start, kicks, rng):
                yield self._cities(nodes)[None]
            links[nodes, 2 * member], links[nodes, 2 * member + 1] = (
                np.roll(nodes, 1),
                np.roll(nodes, -1),
            )
        context.show(SharedEdges(links, count // self.size))
        idle = 0
        while idle < _PATIENCE:
            idle += 1
            for member in rng.permutation(size).tolist():
                if assembly.vary(roads, links, member, _WALKS, stream):
                    idle = 0
                    yield self._cities(assembly.listed(links, member))[None]
                else:
                    yield nothing(space)
        return "the population has converged"


class SharedEdges:
    """The edge histogram of a population of tours. ``model[city]`` maps neighbours to shares."""

    def __init__(self, links: Array, nodes_per_city: int) -> None:
        self._links, self._step = links, nodes_per_city

    def __getitem__(self, city: int) -> dict[int, float]:
        row = self._links[self._step * city + self._step - 1] // self._step
        others, counts = np.unique(row[row != city], return_counts=True)
        return dict(zip(others.tolist(), (2 * counts / len(row)).tolist(), strict=True))

    def __repr__(self) -> str:
        size = len(self._links) // self._step
        lines = (
            f"{city}  " + ", ".join(f"{other}: {share:.2f}" for other, share in self[city].items())
            for city in range(size)
        )
        return listing(
            f"Edge histogram of {counted(self._links.shape[1] // 2, 'tour')}", lines, size
        )


def _axes(table: "Table") -> tuple[list[str], str]:
    """The columns that hold the coordinates, and their metric."""
    names = {name.casefold(): name for name in table}
    for axes, metric in _AXES:
        if names.keys() >= set(axes):
            return [names[axis] for axis in axes], metric
    numeric = [name for name in table if table[name].holds_numbers]
    if len(numeric) > 2:
        numeric = [name for name in numeric if table[name].kind != "identifier"]
    if len(numeric) != 2:
        raise InputError(
            f"Which two columns of numbers in {table.source} hold the coordinates? It has "
            f"{checks.brief(list(table))}. Call them x and y, or latitude and longitude."
        )
    return numeric, "euclidean"


def _places(coordinates: ArrayLike, metric: str) -> Floats:
    places = numbers("coordinates", coordinates, 2, -math.inf)
    limits.require(len(places), limits.CITIES, "cities", "Split the problem into regions.")
    if places.shape[1] not in ((2,) if metric in ("GEO", "great-circle") else (2, 3)):
        raise InputError(
            f"coordinates has {places.shape[1]} columns. Give a row (x, y) for each city, or pass "
            "a matrix as distances=."
        )
    if metric == "great-circle" and np.abs(places[:, 0]).max() > 90:
        city = np.abs(places[:, 0]).argmax()
        raise InputError(f"The latitude of city {city} is {places[city, 0]:g}, not from -90 to 90.")
    return frozen(places)


def _matrix(given: ArrayLike) -> Floats:
    with contextlib.suppress(TypeError, ValueError):  # The diagonal is often infinite or missing.
        given = np.array(given, np.float64)
        np.fill_diagonal(given, 0)
    matrix = numbers("distances", given, 2, -math.inf)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"distances must be a square matrix, not of shape {matrix.shape}.")
    require_matrix(len(matrix))
    return frozen(matrix)
