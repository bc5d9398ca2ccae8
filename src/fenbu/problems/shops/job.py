"""The job shop, and its solver."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.kernels import kernel
from fenbu.models.display import counted, frozen
from fenbu.models.streams import new_stream
from fenbu.models.thurstone import ThurstoneLearner
from fenbu.optimize.method import Context, Search
from fenbu.problems import verify
from fenbu.problems.problem import Problem, numbers, tidy
from fenbu.problems.shops.tabu import tabu_search
from fenbu.spaces import Space

# Steps for each operation in a stretch of tabu search, and idle generations that end a population.
_STEPS, _PATIENCE = 6, 3

# Steps times operations in one stretch of tabu search at most, so that a time limit is heard.
_WORK = 10**7


class JobShop(Problem):
    """The shortest schedule in which each job visits its machines in its own order.

    Operation k of job j needs machine ``machines[j][k]`` for ``durations[j][k]``. A point orders
    the operations, numbered job by job; each entry schedules the next operation of its job.
    """

    kind, measure = "jobshop", "makespan"

    def __init__(self, machines: ArrayLike, durations: ArrayLike, *, name: str = "") -> None:
        routes, times = numbers("machines", machines, 2), numbers("durations", durations, 2)
        if routes.shape != times.shape:
            raise InputError(f"machines has shape {routes.shape}, and durations {times.shape}.")
        if (routes != np.floor(routes)).any() or routes.max() > 2**53:
            raise InputError("machines must hold whole numbers. Are the durations given first?")
        limits.require(times.size, limits.OPERATIONS, "operations", "Schedule fewer jobs at once.")
        self.name, self.size = name, times.size
        self.machines, self.durations = frozen(routes.astype(np.int64)), frozen(times)
        self._machine = np.unique(routes.ravel(), return_inverse=True)[1].astype(np.int64)
        self._time, self._length = times.flatten(), times.shape[1]

    def __repr__(self) -> str:
        jobs, machines = (
            counted(len(self.machines), "job"),
            counted(self._machine.max() + 1, "machine"),
        )
        return f"{self.name}: " * bool(self.name) + f"job shop of {jobs} on {machines}"

    @cached_property
    def bound(self) -> float:
        """The longest job, or a machine's work with the least that must come before and after."""
        done, total = self.durations.cumsum(axis=1), self.durations.sum(axis=1, keepdims=True)
        loads = np.bincount(self._machine, self._time)
        for others in (done - self.durations, total - done):
            least = np.full(len(loads), np.inf)
            np.minimum.at(least, self._machine, others.ravel())
            loads += least
        return tidy(max(loads.max(), total.max()))

    def _start_times(self, points: Array) -> Floats:
        return _schedule(
            points.astype(np.int64, copy=False), self._machine, self._time, self._length
        )

    def _values(self, points: Array) -> Floats:
        return (self._start_times(points) + self._time).max(axis=1)

    def decode(self, x: ArrayLike) -> list[list[float]]:
        return tidy(self._start_times(self._points(x))[0].reshape(self.durations.shape))

    def verify(self, solution: Sequence[Sequence[float]]) -> float:
        """The makespan of a schedule: the start times, by job and then by operation."""
        return verify.schedule_makespan(solution, self.machines.tolist(), self.durations.tolist())

    def improve(self, point: Array, rng: Generator) -> Iterator[Array]:
        """Stretches of tabu search, until one brings nothing."""
        starts, stream = self._start_times(self._points(point)), new_stream(rng)
        steps = min(_STEPS * self.size, _WORK // self.size)
        order, gained = np.argsort(starts[0], kind="stable"), True
        while gained:
            gained = tabu_search(self._machine, self._time, self._length, order, steps, stream)
            # By midpoints, an operation's rank says when it is done, which the model relies on.
            middles = self._start_times(order[None])[0] + self._time / 2
            order = order[np.argsort(middles[order], kind="stable")]
            yield order.copy()

    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Search:
        return self._with_templates(ThurstoneLearner(), size, _PATIENCE).search(space, rng, context)


@kernel
def _schedule(orders: Ints, machine: Ints, time: Floats, length: int) -> Floats:
    """The earliest start of each operation, for each of ``orders``."""
    count, size = orders.shape
    starts = np.empty((count, size))
    for r in range(count):
        done, ready, free = (
            np.zeros(size // length, np.int64),
            np.zeros(size // length),
            np.zeros(size),
        )
        for entry in orders[r]:
            job = entry // length
            operation = job * length + done[job]
            starts[r, operation] = max(ready[job], free[machine[operation]])
            ready[job] = free[machine[operation]] = starts[r, operation] + time[operation]
            done[job] += 1
    return starts
