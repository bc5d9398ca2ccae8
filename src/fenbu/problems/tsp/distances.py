"""Distances between cities, and each city's near neighbours, without a dense matrix."""

import math
from typing import NamedTuple

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel

#: How to read a table of numbers. The first three index a matrix; the others hold coordinates.
MATRIX, DOUBLED, EUCLIDEAN, ROUNDED, CEILING, ATT, MANHATTAN, MAXIMUM, GEO, SPHERE = range(10)

#: The metrics by name. Those in capitals are TSPLIB's, and give whole numbers.
METRICS = {
    "euclidean": EUCLIDEAN,
    "great-circle": SPHERE,
    "EUC_2D": ROUNDED,
    "EUC_3D": ROUNDED,
    "CEIL_2D": CEILING,
    "ATT": ATT,
    "MAN_2D": MANHATTAN,
    "MAN_3D": MANHATTAN,
    "MAX_2D": MAXIMUM,
    "MAX_3D": MAXIMUM,
    "GEO": GEO,
}

# Up to this many cities, looking a distance up is quicker than computing it.
_TABULATED = 1200

# Nearest neighbours that a city tries to join. A matrix has no geometry to add others from.
_NEAREST, _NEAREST_IN_MATRIX = 7, 12


class Roads(NamedTuple):
    """A symmetric instance as the kernels take it.

    The neighbours of node a, nearest first, are ``near[starts[a] : starts[a + 1]]``, and
    ``lengths`` holds their distances. A gain counts if it is above ``tolerance``.

    An asymmetric instance is ``DOUBLED`` (Jonker and Volgenant 1983): city c is entered at node 2c
    and left at node 2c + 1. Infinite distances keep the two together, and the direction right.
    """

    metric: int
    table: Floats
    starts: Ints
    near: Ints
    lengths: Floats
    tolerance: float


def as_table(coordinates: Floats, metric: int) -> Floats:
    """Coordinates as `distance` takes them: three columns, and angles in radians."""
    if metric == GEO:  # Degrees, then minutes after the point. TSPLIB has its own value of π.
        degrees = np.trunc(coordinates)
        coordinates = 3.141592 * (degrees + 5.0 * (coordinates - degrees) / 3.0) / 180.0
    elif metric == SPHERE:
        coordinates = np.radians(coordinates)
    return np.ascontiguousarray(np.pad(coordinates, ((0, 0), (0, 3 - coordinates.shape[1]))))


@kernel
def distance(metric: int, table: Floats, a: int, b: int) -> float:
    """The distance from node ``a`` to node ``b``."""
    if metric == MATRIX:
        return table[a, b]
    if metric == DOUBLED:
        if (a ^ b) == 1 or not (a ^ b) & 1:
            return -math.inf if (a ^ b) == 1 else math.inf
        return table[a >> 1, b >> 1] if a & 1 else table[b >> 1, a >> 1]
    x, y, z = table[a, 0] - table[b, 0], table[a, 1] - table[b, 1], table[a, 2] - table[b, 2]
    return _between(metric, x, y, z, table[a, 0] + table[b, 0])


@kernel
def _between(metric: int, x: float, y: float, z: float, x_sum: float) -> float:
    if metric <= ATT:
        square = x * x + y * y + z * z
        if metric == ATT:
            return np.ceil(math.sqrt(square / 10.0))
        exact = math.sqrt(square)
        return (
            np.floor(exact + 0.5)
            if metric == ROUNDED
            else np.ceil(exact)
            if metric == CEILING
            else exact
        )
    if metric == MANHATTAN:
        return np.floor(abs(x) + abs(y) + abs(z) + 0.5)
    if metric == MAXIMUM:
        return np.floor(max(abs(x), abs(y), abs(z)) + 0.5)
    # The haversine of the angle between two latitudes and longitudes.
    half = math.sin(x / 2) ** 2 + (math.cos(x) + math.cos(x_sum)) / 2 * math.sin(y / 2) ** 2
    angle = 2 * math.asin(math.sqrt(min(max(half, 0.0), 1.0)))
    return np.floor(6378.388 * angle + 1.0) if metric == GEO else 6371.0088 * angle


@kernel
def distances(metric: int, table: Floats, origins: Ints, ends: Ints) -> Floats:
    """The distance from each of ``origins`` to its entry of ``ends``."""
    found = np.empty(len(origins))
    for k in range(len(origins)):
        found[k] = distance(metric, table, origins[k], ends[k])
    return found


def find_roads(metric: int, table: Floats) -> Roads:
    """The neighbour lists of the instance with this ``table``."""
    size = len(table)
    if metric > DOUBLED:
        a, b = _near_in_space(metric, table)
    elif metric == MATRIX:
        a, b = _near_in_matrix(table)
    else:
        (leave, enter), (entered, left) = _near_in_matrix(table), _near_in_matrix(table.T)
        a, b = np.append(2 * leave + 1, 2 * entered), np.append(2 * enter, 2 * left + 1)
        size *= 2
    pairs = np.sort((a * size + b)[a != b])  # Far quicker than the hashing of np.unique.
    a, b = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], size)
    lengths = distances(metric, table, a, b)
    order = np.lexsort((lengths, a))
    if metric > DOUBLED and size <= _TABULATED:
        cells = np.divmod(np.arange(size * size), size)
        metric, table = MATRIX, distances(metric, table, *cells).reshape(size, size)
    if metric <= DOUBLED:  # A huge entry forbids a road, and must not drown the others' digits.
        table = np.minimum(table, 1e9 * np.median(np.append(np.abs(lengths[lengths != 0]), 1.0)))
        lengths = distances(metric, table, a, b)
    extent = np.abs(table).max() if metric <= DOUBLED else 10 * lengths.max()
    starts = np.searchsorted(a, np.arange(size + 1))
    return Roads(metric, table, starts, b[order], lengths[order], 1e-14 * float(extent))


def _near_in_matrix(matrix: Floats) -> tuple[Ints, Ints]:
    size = len(matrix)
    count = min(_NEAREST_IN_MATRIX, size - 1)
    nearest = []
    for a, row in enumerate(matrix):
        # Starting from the next city spreads the ties, which would all go to the first cities.
        onward = np.roll(row, -a)[1:]
        nearest.append((np.argpartition(onward, count - 1)[:count] + a + 1) % size)
    return np.repeat(np.arange(size), count), np.concatenate(nearest)


def _near_in_space(metric: int, table: Floats) -> tuple[Ints, Ints]:
    """The nearest cities, and in a plane Delaunay's neighbours, which also link the clusters."""
    from scipy.spatial import Delaunay, KDTree

    size, points = len(table), table - table.mean(axis=0)
    flat = points[:, :2] if not table[:, 2].any() else None
    if metric in (GEO, SPHERE):
        north, east = table[:, 0], table[:, 1]
        points = np.stack(
            [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 1
        )
    # A slight shake parts the cities that coincide or stand in line.
    shake: Array = np.random.default_rng(0).normal(size=(size, 3))
    count = min(size, 1 + (_NEAREST if flat is not None else _NEAREST_IN_MATRIX))
    shaken = points + shake * (1e-9 * np.abs(points).max() or 1.0)
    nearest = KDTree(shaken).query(shaken, count)[1]
    a, b = np.repeat(np.arange(size), count), nearest.ravel()
    if flat is not None and size > count:
        flat = flat / (np.abs(flat).max() or 1.0) + 1e-7 * shake[:, :2]
        starts, others = Delaunay(flat).vertex_neighbor_vertices
        a, b = np.append(a, np.repeat(np.arange(size), np.diff(starts))), np.append(b, others)
    return a, b
