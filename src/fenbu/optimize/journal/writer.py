"""Writing a checkpoint: one writer at a time, and every slow evaluation as it finishes."""

import contextlib
import json
import sqlite3
import threading
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from fenbu.checks import brief
from fenbu.errors import CheckpointError
from fenbu.optimize.evaluation.job import QUICK
from fenbu.optimize.journal.format import SCHEMA, Reader, Stage

# Rows in one INSERT. A statement for each row would wait for the interpreter lock as often.
_ROWS = 512

# Seconds between the background's rounds. Each commits what waits, and syncs the file to disk.
_ROUND = 0.4


class Writer(Reader):
    """Opens or creates the checkpoint of a run with this ``header``, and locks it until `close`."""

    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        super().__init__(path, "rwc")
        self._rows: list[tuple[Any, ...]] = []
        self._guard, self._closed = threading.RLock(), threading.Event()
        with contextlib.ExitStack() as undo:
            undo.callback(self.db.close)
            self._lock(undo)
            self._prepare(header)
            self._undo = undo.pop_all()
        self._background = threading.Thread(target=self._keep_up, daemon=True)
        self._background.start()

    def _lock(self, undo: contextlib.ExitStack) -> None:
        """A lock on the checkpoint itself would keep readers out too. A kill releases this one."""
        path = Path(f"{self.path.resolve()}-lock")
        with self.guarded():
            lock = undo.enter_context(
                contextlib.closing(sqlite3.connect(path, timeout=0.2, check_same_thread=False))
            )
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise
                raise CheckpointError(
                    f"Another run is writing {self.path}. Wait for it, or give another file."
                ) from None
        undo.callback(_remove, path)
        undo.callback(self.db.close)  # Before the lock goes.

    def _prepare(self, header: dict[str, Any]) -> None:
        stored = self.header()
        with self.guarded():
            if stored is None:
                self.db.executescript(f"BEGIN; {SCHEMA}")
                rows = [(key, json.dumps(value)) for key, value in header.items()]
                self.db.executemany("INSERT INTO run VALUES (?, ?)", rows)
                self.db.commit()
            elif difference := _difference(stored, header):
                raise CheckpointError(
                    f"{self.path} belongs to a different problem: {difference}. Restore that, or "
                    "give another file."
                )

    @cached_property
    def _writable(self) -> sqlite3.Connection:
        """With a log, a commit outlives the process without waiting for the disk.

        Turning it on changes the file, so that waits until the file has been read and found sound.
        """
        self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        return self.db

    def add(self, rows: list[tuple[Any, ...]], seconds: float) -> None:
        """Take evaluations that took ``seconds`` together. Only quick ones wait for company."""
        with self._guard:
            self._rows += rows
            if seconds >= QUICK:
                self.commit()
            elif len(self._rows) >= _ROWS:
                self.commit(len(self._rows) // _ROWS * _ROWS)

    def commit(self, count: int | None = None) -> None:
        """Write the first ``count`` of the rows that wait, or all."""
        with self._guard, self.guarded():
            for first in range(0, total := count or len(self._rows), _ROWS):
                size = min(_ROWS, total - first)
                self._writable.execute(_insert(size), list(chain.from_iterable(self._rows[:size])))
                del self._rows[:size]

    def replace(self, table: str, rows: list[tuple[Any, ...]], clear: bool = False) -> None:
        """Write all of ``rows`` or none, after emptying the table if ``clear``."""
        with self._guard, self.guarded(), self._writable:
            self.db.execute("BEGIN")
            if clear:
                self.db.execute(f"DELETE FROM {table}")
            for row in rows:
                self.db.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def set_stages(self, stages: list[Stage]) -> None:
        """Rewrite the list of stages."""
        rows = [
            (position, fresh, str(seed), method, json.dumps(plan._asdict()), release)
            for position, fresh, seed, method, plan, release in stages
        ]
        self.replace("stages", rows, clear=True)

    def _keep_up(self) -> None:
        changes = 0
        while not self._closed.wait(_ROUND):
            # What fails here fails again in the run's own thread, which reports it.
            with self._guard, contextlib.suppress(CheckpointError):
                self.commit()
                if changes != (changes := self.db.total_changes):
                    self.query("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        """Commit the rest and release the file."""
        self._closed.set()
        with self._undo:
            self._background.join()
            self.commit()
            # At rest it is then one plain file, which a read-only folder can serve too.
            with contextlib.suppress(sqlite3.Error):
                self.db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


@cache
def _insert(count: int) -> str:
    # Ctrl-C may come between writing rows and forgetting them.
    return "INSERT OR IGNORE INTO evaluations VALUES " + ", ".join(["(?,?,?,?,?,?,?)"] * count)


def _difference(stored: dict[str, Any], given: dict[str, Any]) -> str | None:
    for key in ("goal", "constrained", "noisy"):
        if stored[key] != given[key]:
            return f"it has {key} = {stored[key]!r}, and this run {given[key]!r}"
    old, new = ([entry["name"] or "x" for entry in side["space"]] for side in (stored, given))
    if old != new:
        return f"its variables are {brief(old)}, in that order, and not {brief(new)}"
    for name, before, now in zip(old, stored["space"], given["space"], strict=True):
        for key in ("type", *now):
            if json.dumps(before[key]) != json.dumps(now[key]):
                return f"variable {name!r} has {key} = {brief(before[key])}, not {brief(now[key])}"
    return None
