"""From a file to its problems, with the kind told from the layout."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fenbu import checks
from fenbu.errors import InputError
from fenbu.files import PathLike, as_path, extension
from fenbu.problems import formats
from fenbu.problems.lines import Lines
from fenbu.problems.problem import Problem
from fenbu.problems.shops.job import JobShop
from fenbu.problems.tsp.problem import TSP
from fenbu.problems.tsp.tsplib import is_tsplib, tsplib

_READERS: dict[str, Callable[[Lines], Sequence[Problem]]] = {
    "tsp": tsplib,
    "jobshop": formats.job_shops,
    "flowshop": formats.flow_shops,
    "binpacking": formats.bin_packings,
    "knapsack": formats.knapsacks,
}

_TABLES = (".csv", ".tsv", ".parquet", ".pq", ".xlsx", ".xls")


def read(path: PathLike, kind: str | None = None, instance: str | int | None = None) -> Problem:
    """The problem in a file. Of several, ``instance`` gives its name, or its number from 1.

    ``kind`` is tsp, jobshop, flowshop, binpacking or knapsack. The layout usually tells.
    """
    found = read_all(path, kind)
    names = [problem.name for problem in found]
    if instance is None and len(found) > 1:
        raise InputError(
            f"{path} holds {len(found)} instances, {names[0]} to {names[-1]}. Choose one by its "
            "name or its number."
        )
    if instance is None:
        return found[0]
    if str(instance) not in names and str(instance) in map(str, range(1, len(found) + 1)):
        return found[int(instance) - 1]
    return found[names.index(checks.one_of("instance", instance, names))]


def read_all(path: PathLike, kind: str | None = None) -> list[Problem]:
    """Every problem in a file."""
    file = as_path(path)
    kind = kind and checks.one_of("kind", kind, _READERS)
    found = list(_problems(file, kind))
    stem = Path(file.name.removesuffix(".gz")).stem
    for k, problem in enumerate(found, 1):
        problem.name = problem.name or (stem if len(found) == 1 else f"{stem}#{k}")
    return found


def _problems(file: Path, kind: str | None) -> Sequence[Problem]:
    tabular = extension(file) in _TABLES and not file.name.startswith("knapPI")
    if tabular and kind in (None, "tsp"):
        if (tour := TSP.from_table(file)).guessed and kind is None:
            raise InputError(
                f"{file} has no columns x and y, or latitude and longitude. If its numbers are "
                "cities, give the kind tsp. The other kinds are read from their standard files."
            )
        return [tour]
    lines = Lines(file)
    if kind in (None, "tsp") and is_tsplib(lines):
        return tsplib(lines)
    if kind == "tsp":
        spaced = all(line.numeric and not set(",;") & set(line.text) for line in lines.all)
        return [formats.cities(lines) if spaced else TSP.from_table(file)]
    return _READERS[kind](lines) if kind else _recognised(lines)


def _recognised(lines: Lines) -> Sequence[Problem]:
    """The problems of the one reader that accepts the file, or the error of the closest."""
    readings, failures = {}, []
    for kind in list(_READERS)[1:]:
        lines.place = 0
        try:
            readings[kind] = _READERS[kind](lines)
        except InputError as error:
            failures.append((lines.place, kind, error))
    if len(readings) > 1:
        shop = readings.get("jobshop", [None])[0]
        one_route = isinstance(shop, JobShop) and (np.diff(shop.machines) == 1).all()
        raise InputError(
            f"{lines.path} could be a {' or a '.join(readings)} file"
            + (", since every job takes the same route" if one_route else "")
            + ". Say which with --kind."
        )
    if readings:
        return readings.popitem()[1]
    furthest = max(place for place, _, _ in failures)
    closest = [(kind, error) for place, kind, error in failures if place == furthest]
    if len(closest) == 1:
        raise InputError(f"{closest[0][1]} (It was read as a {closest[0][0]} file.)")
    causes = "".join(f"\n  as {kind}: {error}" for kind, error in closest)
    raise InputError(
        f"{lines.path} fits no kind of instance. Say which with --kind: "
        f"{', '.join(_READERS)}.{causes}"
    )
