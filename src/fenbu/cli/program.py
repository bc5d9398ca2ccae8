"""An external program as the objective. It is started directly, never through a shell."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from fenbu import checks
from fenbu.cli.output import plain
from fenbu.errors import InputError
from fenbu.optimize.evaluation.job import Lost

# How much of the end of a program's output is read for its answer, and of its errors is kept.
_OUTPUT_BYTES, _ERROR_BYTES = 2**20, 4000

# A name in braces, or a doubled brace.
_PLACE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")


class ProgramError(Exception):
    """The program ended in failure, or printed no answer."""


@dataclass(frozen=True)
class Program:
    """Runs ``command`` in ``folder``, with ``{name}`` filled in and the point as JSON on its input.

    The last line of its output is the value, followed by any constraints; or a JSON object with
    ``value`` and ``constraints``.
    """

    command: list[str]
    folder: Path
    timeout: float | None
    constrained: bool

    @classmethod
    def checked(
        cls, command: Any, folder: Path, names: Collection[str], timeout: Any, constrained: bool
    ) -> "Program":
        """The program for a problem file's settings."""
        parts = command if isinstance(command, list) else []
        if not parts or not all(isinstance(p, str) or checks.is_number(p) for p in parts):
            raise InputError(
                'command must be a list such as ["./simulate", "--rate", "{rate}"], since no '
                f"shell splits it: {checks.brief(command)}."
            )
        first, *arguments = map(str, parts)
        for name in (name for argument in arguments for name in _PLACE.findall(argument) if name):
            checks.one_of("variable in command", name, names)
        folder = folder.resolve()
        # The program itself is never taken from a variable.
        if not (
            found := shutil.which(folder / first)
            or shutil.which(first if os.sep not in first else "")
        ):
            raise InputError(f"command names {first!r}, which is not an executable program.")
        seconds = None if timeout is None else min(checks.positive("timeout", timeout), 1e6)
        return cls([os.path.abspath(found), *arguments], folder, seconds, constrained)

    def __call__(self, x: dict[str, Any]) -> Any:
        values = plain(x)
        arguments = [word for part in self.command[1:] for word in _filled(part, values)]
        # Files, unlike pipes, neither fill up nor wait for a child that outlives the program.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            given.write(json.dumps(values, default=str).encode() + b"\n")
            given.seek(0)
            status = self._run([self.command[0], *arguments], given, output, errors)
            printed, complaint = _tail(output, _OUTPUT_BYTES), _tail(errors, _ERROR_BYTES)
        said = f". Its error output:\n{complaint}" if complaint else "."
        if status is None:
            raise Lost(f"a timeout after {self.timeout:g} s{said}")
        if status:
            ending = f"signal {-status}" if status < 0 else f"exit status {status}"
            raise ProgramError(f"the program ended with {ending}{said}")
        try:
            return self._answer(printed)
        except (ValueError, LookupError, TypeError):
            wanted = "the value and then the constraints" if self.constrained else "one number"
            last = checks.brief(printed.rpartition("\n")[2])
            raise ProgramError(f"the program's last line is {last}, not {wanted}{said}") from None

    def _run(self, command: list[str], *streams: IO[bytes]) -> int | None:
        """The exit status, or None after a timeout."""
        files = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
        process = subprocess.Popen(command, cwd=self.folder, start_new_session=True, **files)  # type: ignore[call-overload]
        try:
            return process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.returncode is None:
                _end_with_children(process)

    def _answer(self, printed: str) -> Any:
        if printed.endswith("}"):
            answer = json.loads(printed[printed.rfind("\n{") + 1 :])
            value = float("nan" if answer["value"] is None else answer["value"])
            return (value, answer["constraints"]) if self.constrained else value
        # Fortran writes 1.0D-3.
        line = re.sub(r"(?<=[0-9.])[dD](?=[-+0-9])", "e", printed.rpartition("\n")[2])
        value, *rest = map(float, line.split())
        if bool(rest) != self.constrained and value == value:
            raise ValueError
        return (value, rest) if rest else value


def _filled(part: str, values: dict[str, Any]) -> list[str]:
    """An array that stands alone becomes several arguments; within one, it is joined by commas."""

    def words(name: str) -> list[str]:
        items = values[name] if isinstance(values[name], list) else [values[name]]
        return [item if isinstance(item, str) else json.dumps(item, default=str) for item in items]

    if (whole := _PLACE.fullmatch(part)) and whole[1]:
        return words(whole[1])
    return [
        _PLACE.sub(
            lambda m: ",".join(words(m[1])) if m[1] else m[0] if m[1] == "" else m[0][0], part
        )
    ]


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - size))
    return file.read().decode(errors="replace").strip()


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    """The tree holds those that left its group, and the group those whose parents have gone."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    if os.name == "posix":
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
