"""Printing results, for people and as JSON."""

import json
import math
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from fenbu.errors import InputError
from fenbu.files import extension


def plain(value: Any) -> Any:
    """``value`` in Python's own types. A number that JSON cannot hold becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(fields: Mapping[str, Any]) -> None:
    """Print one JSON object."""
    print(json.dumps(plain(fields), default=str))


def aligned(fields: Mapping[str, Any]) -> str:
    """Indented lines of names and values, with the values in one column."""
    width = max(map(len, fields), default=0)
    return "\n".join(f"  {name:<{width}}  {value}" for name, value in fields.items())


@contextmanager
def running_users_code() -> Iterator[None]:
    """What it and its children print goes to standard error, so that the result stands alone.

    Being told to end counts as Ctrl-C, so that programs and workers end too.
    """
    sys.stdout.flush()
    with ExitStack() as stack:
        stack.callback(os.close, saved := os.dup(1))
        stack.callback(os.dup2, saved, 1)
        os.dup2(2, 1)
        stack.enter_context(redirect_stdout(sys.stderr))
        for number in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
            if number and signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup.
                stack.callback(signal.signal, number, signal.SIG_DFL)
                signal.signal(number, signal.default_int_handler)
        yield


def require_replaceable(output: Path | None, *kinds: str) -> None:
    """Refuse to write over a file unless its extension is one of ``kinds``."""
    if output is not None and output.is_file() and extension(output) not in kinds:
        raise InputError(
            f"Writing {output} would replace a file of another kind. End it in {kinds[0]}."
        )
    if output is not None and not output.resolve().parent.is_dir():
        raise InputError(f"Cannot write {output}: its folder does not exist.")
