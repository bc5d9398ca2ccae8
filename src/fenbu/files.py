"""Opening users' files, and writing output whole or not at all. A ``.gz`` name means gzip."""

import gzip
import io
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from fenbu.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: object) -> Path:
    """``path`` as a `Path`, with ``~`` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not a {type(path).__name__}.")
    return Path(os.path.expanduser(path))


def extension(path: Path) -> str:
    """The suffix that names the file's format, in lower case: ``.bif`` for ``Asia.BIF.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: Path) -> Iterator[io.BufferedIOBase]:
    """The file's bytes, as a stream."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Replace the file at ``path`` in one step, so that a failure leaves it as it was.

    Text is written as UTF-8.
    """
    given = as_path(path)
    data = content.encode() if isinstance(content, str) else content
    if given.suffix.lower() == ".gz":
        data = gzip.compress(data, mtime=0)
    try:
        if given.exists() and not given.is_file():  # A device or a pipe must not be replaced.
            given.write_bytes(data)
        else:
            _replace(given.resolve(), data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
