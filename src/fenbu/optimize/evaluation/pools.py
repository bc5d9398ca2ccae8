"""The three kinds of ``workers``: a number of processes, the user's Executor, and Dask."""

import math
import os
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import lru_cache, partial
from time import monotonic
from typing import Any

import cloudpickle
import loky

from fenbu import checks, limits
from fenbu.arrays import Array
from fenbu.errors import InputError
from fenbu.optimize.evaluation.job import Job, Outcome, described
from fenbu.optimize.evaluation.processes import Parcel, abandon, isolated

# Seconds of work that are kept waiting on a cluster for each of its threads.
_ROUND_TRIP = 0.12


class Pool:
    """Runs ``task`` on ``executor``, which has ``count`` workers.

    Attributes:
        losses: the exceptions by which the executor says that a task's worker died.
        client: a Dask client, if that is what does the work.
    """

    losses: tuple[type[BaseException], ...] = ()
    client: Any = None

    def __init__(self, executor: Executor, task: Callable[..., list[Outcome]], count: int) -> None:
        self._executor, self._task, self.count = executor, task, count
        self._open: set[Future[Any]] = set()

    def submit(self, points: Array) -> "Future[list[Outcome]]":
        """Start a `Job` on ``points``."""
        self._open.add(future := self._start(points))
        future.add_done_callback(self._open.discard)
        return future

    def _start(self, points: Array) -> "Future[list[Outcome]]":
        return self._executor.submit(self._task, points)

    def window(self, seconds: float) -> float:
        """The most tasks to hand over at once, if an evaluation takes ``seconds``."""
        return math.inf

    def withdraw(self, futures: Iterable["Future[Any]"]) -> None:
        """Take back those that have not started."""
        for future in list(futures):
            future.cancel()

    def close(self) -> None:
        """Give up whatever is unfinished."""
        Pool.withdraw(self, self._open.copy())


class _Processes(Pool):
    def __init__(self, job: Job, count: int, timeout: float | None) -> None:
        parcel = _parcel(job, timeout, max(1, loky.cpu_count() // count), dict(os.environ))
        super().__init__(ThreadPoolExecutor(count), partial(isolated, parcel), count)
        self._token = parcel.token

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        abandon(self._token)


class _Cluster(Pool):
    """Each Dask thread evaluates in a process of its own, which a timeout or a crash can end."""

    def __init__(self, job: Job, client: Any, timeout: float | None) -> None:
        from distributed import KilledWorker

        client.wait_for_workers(1)
        # No worker's death must take the job with it, so the scheduler keeps it.
        self._parcel = client.submit(Parcel, *_parcel(job, timeout, 1, None))
        self._threads: dict[str, int] = client.nthreads()
        self._homes: dict[Future[Any], str] = {}
        self._census = monotonic() + 1  # When to ask again which workers there are.
        super().__init__(client.get_executor(), isolated, sum(self._threads.values()))
        self.client, self.losses = client, (KilledWorker,)

    def _start(self, points: Array) -> "Future[list[Outcome]]":
        """Left to itself, Dask heaps tasks on the worker that holds the parcel."""
        if not self._open and monotonic() > self._census:
            self._threads, self._census = self.client.nthreads() or self._threads, monotonic() + 1
        self._homes = {task: home for task, home in self._homes.items() if not task.done()}
        loads = Counter(self._homes.values())
        home = min(self._threads, key=lambda worker: (loads[worker] + 1) / self._threads[worker])
        executor = self.client.get_executor(pure=False, workers=[home], allow_other_workers=True)
        self._homes[future := executor.submit(isolated, self._parcel, points)] = home
        return future

    def window(self, seconds: float) -> float:
        """Tasks that wait on the cluster hide the round trip, but cannot be taken back."""
        return int(self.count * (1 + _ROUND_TRIP / seconds))

    def withdraw(self, futures: Iterable["Future[Any]"]) -> None:
        """Dask would also drop the results of those that have started."""


class _Portable:
    """A job that any executor can send to another process, lambdas included."""

    def __init__(self, job: Job) -> None:
        self._job, self._pickled = job, b""

    def __call__(self, points: Array) -> list[Outcome]:
        return self._job(points)

    def __reduce__(self) -> tuple[Any, ...]:
        self._pickled = self._pickled or _pickled(self._job)
        return _unpickled, (self._pickled,)


@lru_cache(maxsize=1)
def _unpickled(job: bytes) -> Job:
    return cloudpickle.loads(job)


def _pickled(job: Job) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise InputError(
            f"The objective cannot be sent to another process: {described(error)}. Open files "
            "and connections inside it, or give a ThreadPoolExecutor as workers."
        ) from None


def _parcel(
    job: Job, timeout: float | None, threads: int, environment: dict[str, str] | None
) -> Parcel:
    token, folder = uuid.uuid4().hex, os.getcwd()
    return Parcel(token, _pickled(job), timeout, folder, list(sys.path), threads, environment)


def open_pool(workers: Any, job: Job, timeout: float | None) -> Pool:
    """The pool for `minimize`'s ``workers`` and ``timeout``."""
    if timeout is not None:
        timeout = min(checks.positive("timeout", timeout), 1e9)
    if isinstance(workers, Executor):
        if timeout is not None:
            raise InputError(
                "An Executor cannot end a call, so timeout needs a worker count or a Dask client."
            )
        return Pool(workers, _Portable(job), getattr(workers, "_max_workers", loky.cpu_count()))
    if hasattr(workers, "get_executor") and hasattr(workers, "nthreads"):
        return _Cluster(job, workers, timeout)
    if not checks.is_number(workers):
        raise InputError(
            f"workers must be a count, an Executor or a Dask client, not {checks.brief(workers)}."
        )
    count = loky.cpu_count() if workers == -1 else checks.whole("workers", workers)
    limits.require(count, limits.PROCESSES, "worker processes", "Use a Dask cluster.")
    return _Processes(job, count, timeout)
