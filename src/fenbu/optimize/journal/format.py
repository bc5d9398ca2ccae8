"""The checkpoint's file format, which docs/checkpoints.md describes. Version 1 is for ever."""

import json
import math
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from fenbu.arrays import Array
from fenbu.errors import CheckpointError
from fenbu.optimize.evaluation.job import Outcome
from fenbu.optimize.run import Plan
from fenbu.spaces import Space

APPLICATION, VERSION = int.from_bytes(b"fenb"), 1

SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE run (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE stages (
    position INTEGER NOT NULL, fresh INTEGER NOT NULL, seed TEXT NOT NULL, method TEXT NOT NULL,
    plan TEXT NOT NULL, release TEXT NOT NULL
);
CREATE TABLE evaluations (
    position INTEGER PRIMARY KEY, point BLOB NOT NULL, value REAL, constraints BLOB, seconds REAL,
    error TEXT, checksum INTEGER NOT NULL
);
CREATE TABLE asked (position INTEGER PRIMARY KEY, point BLOB NOT NULL);
CREATE TABLE models (position INTEGER PRIMARY KEY, summary TEXT NOT NULL);
"""

_FLOAT, _NUMBER = np.dtype("<f8"), struct.Struct("<d").pack


class Stage(NamedTuple):
    """From ``position`` on, the run has this plan. At a ``fresh`` one, a new search starts."""

    position: int
    fresh: bool
    seed: int
    method: str
    plan: Plan
    release: str


class Entries(NamedTuple):
    """Evaluations in the order in which they were asked for. Those of a table come below 0."""

    positions: list[int]
    points: Array
    outcomes: list[Outcome]


def packed(points: Array) -> list[bytes]:
    """Each point's coordinates, little-endian."""
    data = points.astype(points.dtype.newbyteorder("<"), copy=False).tobytes()
    size = len(data) // max(1, len(points))
    return [data[k * size : (k + 1) * size] for k in range(len(points))]


def row_of(position: int, point: bytes, outcome: Outcome) -> tuple[Any, ...]:
    """A row of the table of evaluations."""
    value, constraints, seconds, error, _ = outcome
    blob = None if constraints is None else constraints.astype(_FLOAT, copy=False).tobytes()
    # SQLite takes only well-formed text, and an error may quote a file name that is not.
    error = error and error.encode(errors="replace").decode()
    number = value if value == value else None
    return position, point, number, blob, seconds, error, _checksum(point, number, blob)


def _checksum(point: bytes, value: float | None, constraints: bytes | None) -> int:
    number = b"" if value is None else _NUMBER(value + 0.0)  # SQLite may drop the sign of a zero.
    return crc32(point + number + (constraints or b""))


class Reader:
    """An open checkpoint. Whatever is wrong with the file becomes a `CheckpointError`."""

    def __init__(self, path: Path, mode: str = "rw") -> None:
        self.path = path
        with self.guarded():
            self.db = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode={mode}",
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Explain a failure in the block."""
        try:
            yield
        except sqlite3.Error as error:
            raise self._explained(error) from None
        except (TypeError, ValueError, LookupError, AttributeError, struct.error) as error:
            raise self.damaged(f"{type(error).__name__}: {error}") from None

    def _explained(self, error: sqlite3.Error) -> CheckpointError:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_NOTADB":
            return self._foreign()
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return CheckpointError(
                f"Cannot write {self.path}: {error}. If the disk is full, make room and run "
                "again. Every committed evaluation is intact."
            )
        if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY", "SQLITE_PERM")):
            return CheckpointError(
                f"Cannot use {self.path}: {error}. Check that it is a file, in a folder that "
                "exists and is writable, and that no other program holds it."
            )
        return self.damaged(str(error))

    def damaged(self, how: str) -> CheckpointError:
        """The error for a file that is not as it was written."""
        return CheckpointError(
            f"{self.path} is damaged ({how}), and was left as it is. Restore a copy, or give "
            "another file."
        )

    def _foreign(self) -> CheckpointError:
        return CheckpointError(
            f"{self.path} is not a fenbu checkpoint, and was left as it is. Give another file."
        )

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        """The rows of one statement."""
        with self.guarded():
            return self.db.execute(sql, parameters).fetchall()

    def header(self) -> dict[str, Any] | None:
        """What kind of run the file holds, once it is found sound. None if the file is empty."""
        application, version = (self.query(f"PRAGMA {p}")[0][0] for p in _IDENTITY)
        kinds = {kind for (kind,) in self.query("SELECT type FROM sqlite_master")}
        if not kinds and not application and self.path.stat().st_size != 1:
            return None
        # A view or a trigger would run the file's own SQL.
        if application != APPLICATION or kinds - {"table", "index"}:
            raise self._foreign()
        if version > VERSION:
            raise CheckpointError(f"{self.path} has format {version}. Upgrade fenbu to open it.")
        if (verdict := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self.damaged(" ".join(str(verdict).split()))
        with self.guarded():
            stored = {key: json.loads(value) for key, value in self.query("SELECT * FROM run")}
            return {key: stored[key] for key in ("space", "goal", "constrained", "noisy")}

    def stages(self) -> list[Stage]:
        """Every stage, in order."""
        rows = self.query("SELECT * FROM stages ORDER BY rowid")
        with self.guarded():
            return [
                Stage(int(at), bool(fresh), int(seed), method, Plan(**json.loads(plan)), release)
                for at, fresh, seed, method, plan, release in rows
            ]

    def entries(self, space: Space, first: float = -math.inf, last: float = math.inf) -> Entries:
        """The evaluations from position ``first`` up to, but without, ``last``."""
        where = "position >= ? AND position < ?"
        rows = self.query(f"SELECT * FROM evaluations WHERE {where} ORDER BY position", first, last)
        with self.guarded():
            for position, point, value, blob, _, _, checksum in rows:
                if checksum != _checksum(point, value, blob):
                    raise self.damaged(f"evaluation {position} fails its checksum")
            outcomes = [
                Outcome(math.nan if v is None else v, blob and np.frombuffer(blob, _FLOAT), s, e)
                for _, _, v, blob, s, e, _ in rows
            ]
        return Entries([row[0] for row in rows], self._points(rows, space), outcomes)

    def asked(self, space: Space) -> tuple[list[int], Array]:
        """The positions and points that were handed out and have no value yet."""
        told = "SELECT 1 FROM evaluations WHERE evaluations.position = asked.position"
        rows = self.query(f"SELECT * FROM asked WHERE NOT EXISTS ({told}) ORDER BY position")
        return [row[0] for row in rows], self._points(rows, space)

    def span(self) -> tuple[int, int]:
        """The lowest position in use, or 0, and the one after the highest."""
        ends = [
            self.query(f"SELECT {end}(position) FROM {table}")[0][0]
            for table in ("evaluations", "asked")
            for end in ("min", "max")
        ]
        used = [position for position in ends if position is not None]
        return min([0, *used]), max([-1, *used]) + 1

    def revision(self) -> tuple[Any, ...]:
        """Something that changes whenever the run moves on."""
        told = "SELECT count(*) FROM asked JOIN evaluations USING (position)"
        return self.query("SELECT max(position) FROM evaluations"), self.query(told), self.stages()

    def _points(self, rows: list[Any], space: Space) -> Array:
        with self.guarded():
            data = np.frombuffer(b"".join([row[1] for row in rows]), space.dtype.newbyteorder("<"))
            points = data.reshape(len(rows), space.dimension).astype(space.dtype)
        if not space.holds(points):
            raise self.damaged("a point is outside the space")
        return points


_IDENTITY = ("application_id", "user_version")
