"""Worker processes that can be lost one at a time.

A pool breaks as a whole when one of its processes dies, and cannot end a single call. So each
worker is a pool of one, and a thread that wants an evaluation borrows a worker for it.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from multiprocessing.util import Finalize
from typing import NamedTuple

import cloudpickle
import loky
import psutil

from fenbu.arrays import Array
from fenbu.optimize.evaluation.job import Job, Lost, Outcome

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Parcel(NamedTuple):
    """A pickled `Job`, with the surroundings that it needs.

    Attributes:
        token: names the run.
        threads: for each worker's numerical libraries, unless the environment sets them.
        environment: None on a cluster, whose machines have their own.
    """

    token: str
    job: bytes
    timeout: float | None
    folder: str
    path: list[str]
    threads: int
    environment: dict[str, str] | None


class _Worker:
    def __init__(self, parcel: Parcel) -> None:
        settings = {name: os.environ.get(name, str(parcel.threads)) for name in _THREAD_SETTINGS}
        # Dask's workers are daemons, which may not have children. These end with their parent.
        multiprocessing.current_process().daemon = False
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=_start, initargs=(os.getpid(),), env=settings
        )
        # A process that multiprocessing started waits for its children before any other clean-up.
        self._finalizer = Finalize(
            self, self._pool.shutdown, kwargs={"kill_workers": True}, exitpriority=99
        )
        self._surroundings, self._token = (parcel.threads, parcel.folder, parcel.path), ""
        self._process: psutil.Process | None = None

    def serves(self, parcel: Parcel) -> bool:
        """Whether it is alive, and has imported nothing other than a new process would."""
        if (
            self._surroundings != (parcel.threads, parcel.folder, parcel.path)
            or not self._is_alive()
        ):
            return False
        return self._token == parcel.token or not self._pool.submit(_is_stale).result()

    def call(self, parcel: Parcel, points: Array) -> list[Outcome]:
        while True:
            if self._token != parcel.token:  # Starting and loading are outside the timeout.
                self._process = psutil.Process(self._pool.submit(_load, parcel).result())
                self._token = parcel.token
            try:
                outcomes = self._pool.submit(_evaluate, points).result(parcel.timeout)
            except TimeoutError:
                raise Lost(f"a timeout after {parcel.timeout:g} s") from None
            except loky.process_executor.TerminatedWorkerError:
                raise Lost("the death of its worker process") from None
            if outcomes is not None:
                return outcomes
            self._token = ""  # loky has replaced a process whose memory kept growing.

    def _is_alive(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return self._process is not None and self._process.status() != psutil.STATUS_ZOMBIE
        return False

    def end(self) -> None:
        self._finalizer.cancel()
        self._pool.shutdown(wait=False, kill_workers=True)


_idle: list[_Worker] = []
_busy: dict[_Worker, str] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def isolated(parcel: Parcel, points: Array) -> list[Outcome]:
    """Run the job in a worker process. Raises `Lost` if that dies or takes too long."""
    worker = _borrow(parcel)
    try:
        outcomes = worker.call(parcel, points)
    except BaseException:
        worker.end()
        raise
    finally:
        del _busy[worker]
    _idle.append(worker)
    return outcomes


def abandon(token: str) -> None:
    """End the processes that are working for a run, and their children."""
    for worker, owner in list(_busy.items()):
        if owner == token:
            worker.end()


def _borrow(parcel: Parcel) -> _Worker:
    while True:
        try:
            worker = _idle.pop()
        except IndexError:
            worker = _Worker(parcel)
            break
        if worker.serves(parcel):
            break
        worker.end()
    _busy[worker] = parcel.token
    return worker


# What follows runs in the workers.

_job: Job | None = None
_STARTED = time.time()


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the parent to answer.
    threading.Thread(target=_end_with_parent, args=(parent,), daemon=True).start()


def _end_with_parent(parent: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):  # It may have gone before this one started.
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            child.kill()
    os._exit(1)


def _is_stale() -> bool:
    """Whether a module has been edited since this process began."""
    files = filter(
        None,
        (
            vars(module).get("__file__")
            for module in list(sys.modules.values())
            if hasattr(module, "__dict__")
        ),
    )
    return any(os.path.exists(file) and os.path.getmtime(file) > _STARTED for file in files)


def _load(parcel: Parcel) -> int:
    global _job
    with contextlib.suppress(OSError):  # Another machine may not have the folder.
        os.chdir(parcel.folder)
    if parcel.environment is None:
        sys.path += [entry for entry in parcel.path if entry not in sys.path]
    else:
        sys.path[:] = parcel.path
        os.environ.update(parcel.environment)
    _job = cloudpickle.loads(parcel.job)
    return os.getpid()


def _evaluate(points: Array) -> list[Outcome] | None:
    return None if _job is None else _job(points)
