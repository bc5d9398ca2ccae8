"""The kinds of variable. Each turns the user's values into coordinates, and back.

A coordinate is a real value (its base-10 logarithm on a log scale) or a code counted from 0.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenbu import checks, limits
from fenbu.arrays import Array, Floats
from fenbu.checks import brief
from fenbu.errors import InputError


class Variable(ABC):
    """One value, or an array of ``size`` values."""

    def __init__(self, size: int | None) -> None:
        self.size = None if size is None else checks.whole("size", size)
        self.length = self.size or 1
        limits.require(self.length, limits.VARIABLES, "variables", "Use a smaller size.")

    @abstractmethod
    def labels(self) -> list[Sequence[Any]]:
        """For each coordinate, the value of each code; nothing for a real one."""

    @abstractmethod
    def encode(self, value: Any) -> Array:
        """The coordinates of a user's value, which must lie inside the variable's range."""

    @abstractmethod
    def decode(self, coordinates: Array) -> Array:
        """A new (k, length) array of the user's values."""

    def box(self) -> tuple[Floats, Floats]:
        """The lowest and highest value of each coordinate."""
        return np.zeros(self.length), np.array([len(labels) - 1.0 for labels in self.labels()])

    def _sized(self, value: Any) -> Array:
        array = np.atleast_1d(np.asarray(value, dtype=object))
        if array.shape != (self.length,):
            raise InputError(f"expected {self.length} values, not {brief(value)}.")
        return array

    def _repr(self, *arguments: str) -> str:
        size = [] if self.size is None else [f"size={self.size}"]
        return f"{type(self).__name__}({', '.join([*arguments, *size])})"


class _Interval(Variable):
    """A variable between bounds, which may differ from one element to the next."""

    def __init__(self, low: ArrayLike, high: ArrayLike, size: int | None) -> None:
        bounds = self._numbers("low", low), self._numbers("high", high)
        lengths = {len(bound) for bound in bounds if bound.ndim}
        super().__init__(max(lengths, default=None) if size is None else size)
        if lengths - {self.length}:
            raise InputError(
                f"low, high and size disagree on the number of values: "
                f"{sorted(lengths | {self.length})}. Give each bound as one number or one each."
            )
        self.low, self.high = (np.broadcast_to(bound, self.length) for bound in bounds)
        self._refuse(self.low > self.high, "low is above high", "Swap them.")

    @abstractmethod
    def _numbers(self, name: str, given: Any) -> Array:
        """``given`` as a checked scalar or vector of this variable's number type."""

    def _refuse(self, faulty: Array, fault: str, remedy: str) -> None:
        for i in np.flatnonzero(faulty):
            place = "" if self.size is None else f" at index {i}"
            raise InputError(f"Bounds ({self.low[i]}, {self.high[i]}){place}: {fault}. {remedy}")

    def _inside(self, value: Any) -> Array:
        values = self._numbers("the value", self._sized(value))
        for i in np.flatnonzero((values < self.low) | (values > self.high) | np.isinf(values)):
            place = "" if self.size is None else f" at index {i}"
            raise InputError(f"{values[i]}{place} is outside [{self.low[i]}, {self.high[i]}].")
        return values

    def _bounds_repr(self) -> list[str]:
        return [brief((b[0] if (b == b[0]).all() else b).tolist()) for b in (self.low, self.high)]


def _real_numbers(name: str, given: Any) -> Array:
    """``given`` as a scalar or vector of the user's own numbers, none of them NaN."""
    array = np.asarray(given, dtype=object)
    if array.ndim > 1 or not all(isinstance(x, bool) or checks.is_number(x) for x in array.flat):
        raise InputError(f"{name} must be a number or a flat list of numbers, not {brief(given)}.")
    if np.any(array != array):
        raise InputError(f"{name} holds NaN: {brief(array.tolist())}. Give a number.")
    return array


class Real(_Interval):
    """Real numbers from ``low`` to ``high``. Infinite bounds need an ``x0``.

    With ``log=True`` the search moves by factors, which suits rates and tolerances.
    """

    def __init__(
        self, low: ArrayLike, high: ArrayLike, size: int | None = None, log: bool = False
    ) -> None:
        super().__init__(low, high, size)
        self.log = checks.flag("log", log)
        empty = (self.low == math.inf) | (self.high == -math.inf)
        self._refuse(empty, "no finite number lies between them", "Give finite bounds.")
        if self.log:
            self._refuse(self.low <= 0, "a log scale needs low above 0", "Raise low, or drop log.")

    def _numbers(self, name: str, given: Any) -> Array:
        array = _real_numbers(name, given)
        if any(limits.REAL_MAGNITUDE < abs(float(x)) < math.inf for x in array.flat):
            raise InputError(
                f"{name} is past ±{limits.REAL_MAGNITUDE}: {brief(given)}. "
                "For no bound, use infinity and give x0."
            )
        return array.astype(np.float64)

    def labels(self) -> list[Sequence[Any]]:
        return [()] * self.length

    def box(self) -> tuple[Floats, Floats]:
        if self.log:
            return np.log10(self.low), np.log10(np.minimum(self.high, limits.REAL_MAGNITUDE))
        return self.low, self.high

    def encode(self, value: Any) -> Array:
        return np.log10(self._inside(value)) if self.log else self._inside(value)

    def decode(self, coordinates: Array) -> Array:
        if not self.log:
            return coordinates.astype(np.float64)
        values: Array = np.power(10.0, np.ascontiguousarray(coordinates))
        low, high = self.box()  # A power of ten may miss a bound by its last digit.
        values = np.where(coordinates <= low, self.low, values)
        values = np.where((coordinates >= high) & np.isfinite(self.high), self.high, values)
        return values.clip(self.low, self.high, out=values)

    def __repr__(self) -> str:
        return self._repr(*self._bounds_repr(), *["log=True"] * self.log)


class Integer(_Interval):
    """Whole numbers from ``low`` to ``high``, both included."""

    def __init__(self, low: ArrayLike, high: ArrayLike, size: int | None = None) -> None:
        super().__init__(low, high, size)

    def _numbers(self, name: str, given: Any) -> Array:
        array = _real_numbers(name, given)
        for x in array.flat:
            if abs(x) > limits.INTEGER_MAGNITUDE or x != int(x):
                raise InputError(f"{name} must be whole and within ±2^62, not {x}.")
        return array.astype(np.int64)

    def labels(self) -> list[Sequence[Any]]:
        return [range(a, b + 1) for a, b in zip(self.low.tolist(), self.high.tolist(), strict=True)]

    def encode(self, value: Any) -> Array:
        return self._inside(value) - self.low

    def decode(self, coordinates: Array) -> Array:
        values = coordinates.astype(np.int64)
        values += self.low
        if coordinates.dtype.kind == "f":  # A float may round a very large code upwards.
            np.minimum(values, self.high, out=values)
        return values

    def __repr__(self) -> str:
        return self._repr(*self._bounds_repr())


class Binary(Integer):
    """``size`` values, each 0 or 1; without a size, one."""

    def __init__(self, size: int | None = None) -> None:
        super().__init__(0, 1, size)

    def decode(self, coordinates: Array) -> Array:
        return coordinates.astype(np.int64)

    def __repr__(self) -> str:
        return self._repr()


class Categorical(Variable):
    """One of ``choices``, which have no order and may be any objects."""

    def __init__(self, choices: Iterable[Any], size: int | None = None) -> None:
        super().__init__(size)
        if isinstance(choices, Set | Mapping) or not isinstance(choices, Iterable):
            raise InputError(
                f"choices must be a list, in a fixed order so that runs repeat: {brief(choices)}."
            )
        self.choices = tuple(_plain(choices))
        if not self.choices:
            raise InputError("choices is empty. Give at least one.")
        seen = set()
        for choice in self.choices:
            if isinstance(choice, str | int | float | None):
                if (type(choice), choice) in seen:
                    raise InputError(f"choices holds {brief(choice)} twice. List each once.")
                seen.add((type(choice), choice))
        # Numbers of one type come as a numeric array; everything else stays the user's object.
        self._table: Array = np.fromiter(self.choices, dtype=object)
        if {type(choice) for choice in self.choices} in ({int}, {float}, {bool}):
            numeric = np.array(self.choices)
            if numeric.dtype in (np.int64, np.float64, np.bool_):
                self._table = numeric

    def labels(self) -> list[Sequence[Any]]:
        return [self.choices] * self.length

    def encode(self, value: Any) -> Array:
        values = [value] if self.size is None else value
        if not isinstance(values, Sequence | np.ndarray) or len(values) != self.length:
            raise InputError(f"expected {self.length} values, not {brief(value)}.")
        return np.array([self._code(item) for item in values])

    def _code(self, item: Any) -> int:
        equal = [i for i, c in enumerate(self.choices) if c is item or _equal(c, item)]
        if not equal:
            raise InputError(f"{brief(item)} is not among {brief(list(self.choices))}.")
        # 1 and True are equal, and may both be choices.
        return next((i for i in equal if type(self.choices[i]) is type(item)), equal[0])

    def decode(self, coordinates: Array) -> Array:
        return self._table[coordinates.astype(np.intp)]

    def __repr__(self) -> str:
        return self._repr(brief(list(self.choices)))


def _plain(choices: Iterable[Any]) -> Iterable[Any]:
    """A vector's elements as Python numbers, since small NumPy integers overflow in arithmetic."""
    is_vector = isinstance(choices, np.ndarray) and choices.ndim == 1
    return np.asarray(choices).tolist() if is_vector else choices


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    return bool(a == b)


class Permutation(Variable):
    """An ordering of 0, 1, ..., ``size`` - 1."""

    def __init__(self, size: int) -> None:
        super().__init__(checks.whole("size", size))

    def labels(self) -> list[Sequence[Any]]:
        return [tuple(range(self.length))] * self.length

    def encode(self, value: Any) -> Array:
        items = _real_numbers("the value", self._sized(value))
        if sorted(items) != list(range(self.length)):
            raise InputError(f"{brief(value)} is not an ordering of 0 to {self.length - 1}.")
        return items.astype(np.int64)

    def decode(self, coordinates: Array) -> Array:
        return coordinates.astype(np.int64)

    def __repr__(self) -> str:
        return self._repr()
