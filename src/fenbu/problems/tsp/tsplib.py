"""TSPLIB's files (Reinelt 1995)."""

import math
import re
from collections.abc import Callable
from functools import partial

import numpy as np

from fenbu import limits
from fenbu.arrays import Floats, Ints
from fenbu.checks import brief
from fenbu.problems.lines import Line, Lines
from fenbu.problems.tsp.distances import METRICS
from fenbu.problems.tsp.problem import TSP, require_matrix

_ENTRY = re.compile(r"(\w+)\s*:?\s*(.*)")
_KEYS = re.compile(r"(DIMENSION|EDGE_WEIGHT_TYPE|NODE_COORD_SECTION)\b", re.I)

# A triangle by columns lists the same numbers as the other triangle by rows.
_TRIANGLES: dict[str, Callable[[int], tuple[Ints, Ints]]] = {
    "UPPER_ROW": partial(np.triu_indices, k=1),
    "LOWER_COL": partial(np.triu_indices, k=1),
    "LOWER_ROW": partial(np.tril_indices, k=-1),
    "UPPER_COL": partial(np.tril_indices, k=-1),
    "UPPER_DIAG_ROW": np.triu_indices,
    "LOWER_DIAG_COL": np.triu_indices,
    "LOWER_DIAG_ROW": np.tril_indices,
    "UPPER_DIAG_COL": np.tril_indices,
}

_SUPPORTED = {
    "TYPE": ("TSP", "ATSP"),
    "EDGE_WEIGHT_TYPE": ("EXPLICIT", *filter(str.isupper, METRICS)),
    "EDGE_WEIGHT_FORMAT": ("FUNCTION", "FULL_MATRIX", *_TRIANGLES),
}


def is_tsplib(lines: Lines) -> bool:
    """Whether the file has TSPLIB's keywords."""
    return any(_KEYS.match(line.text) for line in lines.all[:100])


def tsplib(lines: Lines) -> list[TSP]:
    """The one problem in a file of type TSP or ATSP."""
    header: dict[str, str] = {}
    sections: dict[str, Floats] = {}
    while lines.ahead and lines.ahead.text.upper() != "EOF":
        entry = _ENTRY.match(lines.take("EOF").text)
        key, value = (entry[1].upper(), entry[2]) if entry else ("", "")
        if key[:1].isdigit():
            raise lines.error("these numbers come before any section, such as NODE_COORD_SECTION.")
        if key.endswith("_SECTION"):
            sections[key] = _section(lines, key, header)
        elif key in _SUPPORTED:
            header[key] = value.upper().partition(" ")[0]
            if header[key] not in _SUPPORTED[key]:
                choices = ", ".join(_SUPPORTED[key])
                raise lines.error(f"{key} {brief(value)} is not supported. Use one of: {choices}.")
        elif key == "DIMENSION":
            header[key] = str(lines.count([*lines.parse(value, key), 0][0], "cities"))
        else:
            header[key] = value
    metric = _needed(lines, header, "EDGE_WEIGHT_TYPE")
    wanted = "EDGE_WEIGHT_SECTION" if metric == "EXPLICIT" else "NODE_COORD_SECTION"
    if wanted not in sections:
        raise lines.error(f"the file ends without its {wanted}.")
    coordinates = sections.get("NODE_COORD_SECTION", sections.get("DISPLAY_DATA_SECTION"))
    name, matrix = header.get("NAME", ""), sections[wanted]
    if metric == "EXPLICIT":
        return [lines.build(partial(TSP, coordinates, distances=matrix, name=name))]
    return [lines.build(partial(TSP, coordinates, metric=metric, name=name))]


def _needed(lines: Lines, header: dict[str, str], key: str) -> str:
    if key not in header:
        raise lines.error(f"a line '{key}: ...' must come before this one.")
    return header[key]


def _section(lines: Lines, key: str, header: dict[str, str]) -> Floats:
    size = int(_needed(lines, header, "DIMENSION"))
    limits.require(size, limits.CITIES, "cities", "Split the problem into regions.")
    if key == "EDGE_WEIGHT_SECTION":
        found = _matrix(lines, size, _needed(lines, header, "EDGE_WEIGHT_FORMAT"))
    elif key in ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION"):
        solid = "3D" in header.get("EDGE_WEIGHT_TYPE", "") and key == "NODE_COORD_SECTION"
        found = _coordinates(lines, size, 3 if solid else 2)
    else:
        raise lines.error(f"{key} is not supported.")
    lines.finish(f"DIMENSION {size}")
    return found


def _matrix(lines: Lines, size: int, layout: str) -> Floats:
    require_matrix(size)
    what = f"the {layout} of DIMENSION {size}"
    if layout not in _TRIANGLES:
        return lines.block(what, size * size, least=-math.inf).reshape(size, size)
    matrix, (rows, columns) = np.zeros((size, size)), _TRIANGLES[layout](size)
    matrix[rows, columns] = matrix[columns, rows] = lines.block(what, len(rows), least=-math.inf)
    return matrix


def _coordinates(lines: Lines, size: int, axes: int) -> Floats:
    """The cities in the order of their numbers."""
    cities: dict[float, tuple[Line, list[float]]] = {}
    for k in range(size):
        if not lines.numbers_ahead:
            fault = f"there are {k:,} cities, and DIMENSION is {size:,}."
            raise lines.error(f"{fault} The file is cut short, or the count is wrong.", lines.ahead)
        number, *place = lines.row("a city's number and coordinates", 1 + axes, least=-math.inf)
        if number in cities:
            raise lines.error(f"city {number:g} is already on line {cities[number][0].number}.")
        cities[number] = lines.all[lines.place - 1], place
    return np.array([cities[number][1] for number in sorted(cities)])
