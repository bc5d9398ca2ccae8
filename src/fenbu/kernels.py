"""The one decorator for compiled loops.

Kernels check no bounds, so callers validate arrays first. Ctrl-C waits for a kernel, so each call
stays short.
"""

import contextlib
import hashlib
import inspect
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops use vector instructions. NaN and infinity keep their
# meaning, because failed evaluations and open bounds rely on them.
_FAST_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Function) -> Function:
    """Compile ``function`` on first call, and keep the machine code on disk.

    A kernel names the kernels and constants it uses directly (``from module import name``).
    """
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled._cache = _SourceCache(function)
    return cast(Function, compiled)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause, the first time that a process has to compile."""

    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].__module__.startswith("fenbu"):
            self.said = True
            logging.getLogger("fenbu").info("Compiling. Later runs start at once.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


class _SourceCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, which by itself misses a change to a callee in another file."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return *super()._index_key(sig, codegen), *sorted(_ingredients(self._py_func, set()))


def _ingredients(function: Any, seen: set[Any]) -> set[str]:
    """Digests of the source files, and values of the constants, compiled into ``function``."""
    seen.add(function)
    found = {_digest(inspect.getfile(function)), _digest(__file__)}
    for name in function.__code__.co_names:
        used = function.__globals__.get(name)
        if isinstance(used, int | float | tuple):
            found.add(f"{name}={used!r}")
        elif hasattr(used, "py_func") and used.py_func not in seen:
            found |= _ingredients(used.py_func, seen)
    return found


@cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
