"""The permutation flow shop, and its solver."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.display import counted, frozen
from fenbu.models.streams import below, new_stream, uniform
from fenbu.models.thurstone import ThurstoneLearner
from fenbu.optimize.method import Context, Search
from fenbu.problems import verify
from fenbu.problems.problem import Problem, numbers, tidy
from fenbu.problems.shops.job import JobShop
from fenbu.spaces import Space

# Insertions for each job in a stretch of local search, and idle generations that end a population.
_INSERTIONS, _PATIENCE = 200, 5

# Ruiz and Stützle's settings: jobs taken out in a round, and the temperature over the mean time.
_REMOVED, _HEAT = 4, 0.04

# Insertions times operations in one stretch of local search at most, so that a time limit is heard.
_WORK = 5 * 10**7


class FlowShop(Problem):
    """The order of jobs, the same on every machine, that finishes soonest.

    Job j needs ``durations[j][k]`` on machine k, and takes the machines in order.
    """

    kind, measure = "flowshop", "makespan"

    def __init__(self, durations: ArrayLike, *, name: str = "") -> None:
        self._times = numbers("durations", durations, 2)
        limits.require(self._times.size, limits.OPERATIONS, "operations", "Schedule fewer jobs.")
        self.name, self.size, self.durations = name, len(self._times), frozen(self._times)

    def __repr__(self) -> str:
        jobs, machines = counted(self.size, "job"), counted(self._times.shape[1], "machine")
        return f"{self.name}: " * bool(self.name) + f"flow shop of {jobs} on {machines}"

    @cached_property
    def as_job_shop(self) -> JobShop:
        """The same shop, where one job may overtake another."""
        return JobShop(np.indices(self._times.shape)[1], self._times)

    @property
    def bound(self) -> float:
        """That of `as_job_shop`."""
        return self.as_job_shop.bound

    def schedule(self, order: ArrayLike) -> list[list[float]]:
        """The start times that ``order`` gives, by job and then by machine."""
        machines = self._times.shape[1]
        operations = self._points(order)[0][:, None] * machines + np.arange(machines)
        return self.as_job_shop.decode(operations.ravel())

    def _values(self, points: Array) -> Floats:
        return _makespans(self._times, points.astype(np.int64, copy=False))

    def decode(self, x: ArrayLike) -> list[int]:
        return tidy(self._points(x)[0])

    def verify(self, solution: Sequence[int]) -> float:
        """The makespan of an order of the jobs, counted from 0."""
        return verify.sequence_makespan(solution, self._times.tolist())

    def improve(self, point: Array, rng: Generator) -> Iterator[Array]:
        """Stretches of iterated greedy (Ruiz and Stützle 2007), until one brings nothing."""
        order, stream = self._points(point)[0], new_stream(rng)
        insertions = min(_INSERTIONS * self.size, 4 * self.size**2, _WORK // self._times.size)
        temperature, gained = _HEAT * float(self._times.mean()), True
        while gained:
            gained = _iterated_greedy(self._times, order, insertions, temperature, stream)
            yield order.copy()

    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Search:
        return self._with_templates(ThurstoneLearner(), size, _PATIENCE).search(space, rng, context)


@kernel
def _makespans(times: Floats, orders: Ints) -> Floats:
    ends, found = np.zeros((len(times) + 1, times.shape[1])), np.empty(len(orders))
    for r in range(len(orders)):
        _complete(times, orders[r], len(times), ends)
        found[r] = ends[-1, -1]
    return found


@kernel
def _complete(times: Floats, order: Ints, count: int, ends: Floats) -> None:
    """``ends[k]`` becomes when each machine has done the first k jobs, for k up to ``count``."""
    for k in range(count):
        job, done = np.uint64(order[k]), 0.0
        for m in range(times.shape[1]):
            done = ends[np.uint64(k + 1), m] = max(done, ends[k, m]) + times[job, m]


@kernel
def _iterated_greedy(
    times: Floats, best: Ints, insertions: int, temperature: float, stream: Array
) -> bool:
    """Improve ``best``: take a few jobs out, put each in its best place, and descend; repeat."""
    size, machines = times.shape
    paths, mirrored = np.zeros((2, size + 1, machines)), np.empty((size, machines))
    for job in range(size):
        for m in range(machines):
            mirrored[job, m] = times[job, machines - 1 - m]
    current, trial, spare = best.copy(), best.copy(), best.copy()
    _complete(times, best, size, paths[0])
    start = record = value = paths[0, -1, -1]
    removed = 0
    while insertions > 0:
        for k in range(size):
            trial[k] = current[k]
        for k in range(removed):
            _shift(trial, below(stream, size - k), size - 1 - k)
        makespan = value
        for count in range(size - removed, size):
            makespan = _insert(times, mirrored, trial, count, paths, spare, stream)
        job, idle = below(stream, size), 0
        while idle < size and insertions > 0:
            place = 0
            while trial[place] != best[job]:
                place += 1
            _shift(trial, place, size - 1)
            shorter = _insert(times, mirrored, trial, size - 1, paths, spare, stream)
            idle = 0 if shorter < makespan * (1 - 1e-12) else idle + 1
            makespan, job, insertions = shorter, (job + 1) % size, insertions - 1
        if makespan <= value - temperature * math.log(1 - uniform(stream)):
            current, trial, value = trial, current, makespan
        if value <= record:
            record = value
            for k in range(size):
                best[k] = current[k]
        removed = min(_REMOVED, size - 1)
    return record < start * (1 - 1e-12)


@kernel
def _insert(
    times: Floats,
    mirrored: Floats,
    order: Ints,
    count: int,
    paths: Floats,
    backwards: Ints,
    stream: Array,
) -> float:
    """Move ``order[count]`` to its best place among the jobs before it (Taillard 1990)."""
    for k in range(count):
        backwards[k] = order[count - 1 - k]
    _complete(times, order, count, paths[0])
    _complete(mirrored, backwards, count, paths[1])
    job, last = np.uint64(order[count]), times.shape[1] - 1
    shortest, chosen, ties = np.inf, 0, 0
    for place in range(count + 1):
        done = makespan = 0.0
        for m in range(last + 1):
            done = max(done, paths[0, place, m]) + times[job, m]
            makespan = max(makespan, done + paths[1, np.uint64(count - place), np.uint64(last - m)])
        if makespan <= shortest:
            ties, shortest = ties + 1 if makespan == shortest else 1, makespan
            chosen = place if below(stream, ties) == 0 else chosen
    _shift(order, count, chosen)
    return shortest


@kernel
def _shift(order: Ints, origin: int, end: int) -> None:
    stride = 1 if origin < end else -1
    for k in range(origin, end, stride):
        order[k], order[k + stride] = order[k + stride], order[k]
