"""Checks of answers, in plain Python. They import nothing that the searches use.

Each returns the answer's objective, or raises `InputError` with what is wrong.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from fenbu.errors import InputError

Numbers = Sequence[float]


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise InputError(f"The answer is not feasible: {fault}.")


def _require_each_once(listed: Sequence[int], count: int, what: str) -> None:
    _require(
        sorted(listed) == list(range(count)), f"it must list each {what} once, counting from 0"
    )


def _written(number: float) -> Fraction | int:
    """The decimal that the user wrote, so that 0.1 + 0.2 fits into 0.3."""
    return int(number) if number == int(number) else Fraction(repr(number))


def _plain(number: float | Fraction) -> float:
    return int(number) if number == int(number) else float(number)


def tour_length(tour: Sequence[int], cities: Any, metric: str | None) -> float:
    """``cities`` holds coordinates or, without a ``metric``, the rows of a distance matrix."""
    _require_each_once(tour, len(cities), "city")
    steps = [(a, b) for a, b in pairwise([*tour, tour[0]]) if a != b]
    if metric is None:
        return _plain(math.fsum(cities[a][b] for a, b in steps))
    return _plain(math.fsum(_distance(cities[a], cities[b], metric) for a, b in steps))


def _distance(p: Numbers, q: Numbers, metric: str) -> float:
    """As TSPLIB's documentation defines it (Reinelt 1995)."""
    gaps = [abs(a - b) for a, b in zip(p, q, strict=True)]
    square = sum(gap * gap for gap in gaps)
    match metric[:3]:
        case "EUC":
            return int(math.sqrt(square) + 0.5)
        case "CEI":
            return math.ceil(math.sqrt(square))
        case "MAN":
            return int(sum(gaps) + 0.5)
        case "MAX":
            return max(int(gap + 0.5) for gap in gaps)
        case "ATT":
            return math.ceil(math.sqrt(square / 10))
        case "GEO":
            a, b, c, d = (3.141592 * (int(x) + 5 * (x - int(x)) / 3) / 180 for x in (*p, *q))
            q1, q2, q3 = math.cos(b - d), math.cos(a - c), math.cos(a + c)
            return int(6378.388 * math.acos(min(1, ((1 + q1) * q2 - (1 - q1) * q3) / 2)) + 1)
        case "gre":
            chord = math.dist(_on_sphere(*p), _on_sphere(*q))
            return 2 * 6371.0088 * math.asin(min(1, chord / 2))
    return math.sqrt(square)


def _on_sphere(latitude: float, longitude: float) -> Numbers:
    north, east = math.radians(latitude), math.radians(longitude)
    return math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)


def schedule_makespan(
    starts: Sequence[Numbers], machines: Sequence[Sequence[int]], durations: Sequence[Numbers]
) -> float:
    """All three are indexed by job, then operation."""
    shaped = [len(job) for job in starts] == [len(job) for job in durations]
    _require(shaped, "it must give a start time for each operation of each job")
    busy: dict[int, list[tuple[float, float]]] = {}
    makespan = 0.0
    for j, job in enumerate(zip(starts, machines, durations, strict=True)):
        ready = 0.0
        for k, (start, machine, duration) in enumerate(zip(*job, strict=True)):
            _require(start >= ready, f"operation {k} of job {j} starts before time {ready:g}")
            ready = start + duration
            busy.setdefault(machine, []).append((start, ready))
        makespan = max(makespan, ready)
    for machine, spans in busy.items():
        for (_, end), (start, _) in pairwise(sorted(spans)):
            _require(start >= end, f"machine {machine} has two operations at time {start:g}")
    return _plain(makespan)


def sequence_makespan(order: Sequence[int], durations: Sequence[Numbers]) -> float:
    """``durations`` is indexed by job, then machine."""
    _require_each_once(order, len(durations), "job")
    free = [0.0] * len(durations[0])
    for job in order:
        done = 0.0
        for machine, duration in enumerate(durations[job]):
            done = free[machine] = max(done, free[machine]) + duration
    return _plain(free[-1])


def bin_count(bins: Sequence[Sequence[int]], sizes: Numbers, capacity: float) -> int:
    """``bins`` lists the items in each."""
    _require_each_once([item for items in bins for item in items], len(sizes), "item")
    for k, items in enumerate(bins):
        load = sum(_written(sizes[item]) for item in items)
        _require(load <= _written(capacity), f"bin {k} holds {_plain(load)}")
    return len(bins)


def knapsack_profit(
    chosen: Sequence[int], profits: Numbers, weights: Sequence[Numbers], capacities: Numbers
) -> float:
    """``weights`` is indexed by constraint, then item."""
    known = len(set(chosen)) == len(chosen) and set(chosen) <= set(range(len(profits)))
    _require(known, "it must list items at most once, counting from 0")
    for k, (row, capacity) in enumerate(zip(weights, capacities, strict=True)):
        load = sum(_written(row[item]) for item in chosen)
        _require(load <= _written(capacity), f"the load on constraint {k} is {_plain(load)}")
    return _plain(sum(_written(profits[item]) for item in chosen))


def network_outputs(layers: Sequence[dict[str, Any]], rows: Any) -> Any:
    """The last layer's outputs for an array of ``rows``, one unit at a time."""
    import numpy as np

    signals = list(np.transpose(rows))
    for k, layer in enumerate(layers):
        signals = [np.tanh(signal) for signal in signals] if k else signals
        _require(len(layer["weights"]) == len(signals), f"layer {k} has {len(signals)} inputs")
        signals = [
            bias + sum(row[unit] * x for row, x in zip(layer["weights"], signals, strict=True))
            for unit, bias in enumerate(layer["biases"])
        ]
    return np.transpose(signals)
