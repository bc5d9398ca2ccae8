"""Checks of users' settings, so that the same mistake gets the same message everywhere."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Collection
from typing import Any

import numpy as np

from fenbu.errors import InputError

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80
_BRIEF.maxdict = 8


def brief(value: object) -> str:
    """``repr``, cut to fit in a message."""
    return _BRIEF.repr(value)


def is_number(value: object) -> bool:
    """Whether ``value`` is a real number, and not a truth value."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def whole(name: str, value: Any, least: int = 1) -> int:
    """``value`` as an int of at least ``least``. ``1e4`` counts as whole."""
    if not (is_number(value) and least <= value < math.inf and value == int(value)):
        raise InputError(f"{name} must be a whole number of at least {least}, not {brief(value)}.")
    return int(value)


def generator(seed: Any) -> "np.random.Generator":
    """The random numbers of a user's ``seed``. None gives new ones each time."""
    return np.random.default_rng(None if seed is None else whole("seed", seed, least=0))


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """``value`` as a float from ``low`` to ``high``, both included."""
    if not (is_number(value) and low <= value <= high):
        span = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        wanted = "a number" + (span if low > -math.inf else "")
        raise InputError(f"{name} must be {wanted}, not {brief(value)}.")
    return float(value)


def positive(name: str, value: Any, high: float = math.inf) -> float:
    """``value`` as a float above zero and at most ``high``."""
    if not (is_number(value) and 0 < value <= high):
        most = f" and at most {high:g}" if high < math.inf else ""
        raise InputError(f"{name} must be a number above 0{most}, not {brief(value)}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """``value`` as a truth value. Text such as ``"false"`` is refused, since it would be true."""
    if not (isinstance(value, numbers.Integral | np.bool_) and value in (0, 1)):
        raise InputError(f"{name} must be true or false, not {brief(value)}.")
    return bool(value)


def one_of(what: str, value: Any, known: Collection[str]) -> str:
    """``value`` if it is among the ``known`` names; the error suggests the nearest."""
    if isinstance(value, str) and value in known:
        return value
    folded = {str(name).casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(value).casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(map(str, list(known)[:30])) + (", ..." if len(known) > 30 else "")
    raise InputError(f"Unknown {what} {brief(value)}.{hint} Choose from: {listed}.")
