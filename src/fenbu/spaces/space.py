"""A user's variables, flattened into the coordinates that methods search."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.random import Generator

from fenbu import checks, limits
from fenbu.arrays import Array, Floats
from fenbu.checks import brief
from fenbu.errors import InputError
from fenbu.spaces.variables import Permutation, Real, Variable
from fenbu.stats.columns import Columns

Kind: TypeAlias = Literal["real", "discrete", "permutation", "mixed"]


class _Bounds(Protocol):
    lb: Any
    ub: Any


SpaceLike: TypeAlias = Variable | Mapping[str, Variable] | Sequence[Any] | Array | _Bounds


class _Block(NamedTuple):
    name: str
    variable: Variable
    span: slice


class Space:
    """Variables as the columns of a (k, dimension) array of *points*.

    A point holds one coordinate (see `fenbu.spaces.variables`) for each variable that is free to
    vary. Fixed variables are left out, and come back in `decode`.

    Attributes:
        columns: the names and labels of the coordinates.
        low, high: their bounds.
        x0: the user's start as a point, or None.
        region: finite bounds within which to start. An open side ends a few times ``|x0|`` away.
        permutations: the slices of a point that hold permutations.
    """

    def __init__(self, space: SpaceLike, x0: Any = None) -> None:
        self._named = isinstance(space, Mapping)
        self._blocks = _blocks(space, x0)
        self._variable = self._blocks[0].variable
        names, labels, lows, highs = [], [], [], []
        for name, variable, _ in self._blocks:
            scalar = variable.size is None
            names += [name] if scalar else [f"{name}[{i}]" for i in range(variable.length)]
            labels += variable.labels()
            low, high = variable.box()
            lows.append(low)
            highs.append(high)
        low, high = np.concatenate(lows), np.concatenate(highs)
        self._free = np.flatnonzero(low < high)
        self._fixed = low if len(self._free) < len(low) else None
        self.columns = Columns(tuple(names), tuple(labels)).take(self._free)
        self.dimension = len(self._free)
        self.dtype = self.columns.dtype
        self.low, self.high = low[self._free], high[self._free]
        self.permutations = [
            slice(*np.searchsorted(self._free, [span.start, span.stop]).tolist())
            for _, variable, span in self._blocks
            if isinstance(variable, Permutation) and variable.length > 1
        ]
        self.x0 = None if x0 is None else self.encode(x0, "x0")
        self.region = self._region()

    def __repr__(self) -> str:
        return f"Space({self.variables})"

    @property
    def variables(self) -> Variable | dict[str, Variable]:
        """The lone variable, or the dict of named ones."""
        named = {name: variable for name, variable, _ in self._blocks}
        return named if self._named else self._variable

    @property
    def is_array(self) -> bool:
        """Whether the objective's argument is one array of numbers."""
        lone = not self._named and self._variable.size is not None
        return lone and self.decode(np.empty((0, self.dimension), self.dtype)).dtype != object

    @cached_property
    def kind(self) -> Kind:
        """Which family of methods can search this space."""
        if self.permutations:
            alone = self.permutations == [slice(0, self.dimension)]
            return "permutation" if alone else "mixed"
        real = self.columns.arities == 0
        return "discrete" if not real.any() else "real" if real.all() else "mixed"

    @cached_property
    def cardinality(self) -> float:
        """The number of points; infinite with a real variable, or past what any run can visit."""
        options = self.columns.arities.astype(np.float64)
        for span in self.permutations:
            options[span] -= np.arange(span.stop - span.start)
        countable = options.all() and np.log2(options).sum() < 50
        return float(options.prod()) if countable else math.inf

    def sample(self, n: int, rng: Generator) -> Array:
        """``n`` points, uniform over `region`."""
        arities, shape = self.columns.arities, (n, self.dimension)
        if self.dtype != np.float64:
            top = arities[0] if len(arities) and (arities == arities[0]).all() else arities
            points: Array = rng.integers(top, size=shape, dtype=self.dtype)
        else:
            low, high = self.region
            points = rng.uniform(low, high + (arities > 0), shape)
            np.floor(points, out=points, where=arities > 0)
            np.minimum(points, high, out=points)
        for span in self.permutations:
            points[:, span] = rng.random((n, span.stop - span.start)).argsort(axis=1)
        return points

    def holds(self, points: Array) -> bool:
        """Whether all ``points`` are in the space."""
        orders = (np.sort(points[:, span], axis=1) for span in self.permutations)
        inside = ((points >= self.low) & (points <= self.high)).all()
        return bool(inside) and all((order == np.arange(order.shape[1])).all() for order in orders)

    def encode(self, x: Any, called: str = "x") -> Array:
        """The point for one of the objective's arguments."""
        if self._named:
            self._check_keys(x, called)
        parts = []
        for name, variable, _ in self._blocks:
            try:
                parts.append(variable.encode(x[name] if self._named else x))
            except InputError as error:
                place = f"{called}[{name!r}]" if self._named else called
                raise InputError(f"{place} does not fit {variable}: {error}") from None
        return np.concatenate(parts)[self._free].astype(self.dtype)

    def decode(self, points: Array) -> Any:
        """A vectorised objective's argument: a new (k, d) array, or a dict of arrays of k rows."""
        if self._fixed is not None:
            exact = np.float64 if self._fixed.any() else self.dtype
            free, points = points, np.tile(self._fixed.astype(exact), (len(points), 1))
            points[:, self._free] = free
        if not self._named:
            return self._variable.decode(points)
        return {
            name: variable.decode(points[:, span])[:, 0 if variable.size is None else slice(None)]
            for name, variable, span in self._blocks
        }

    def arguments(self, points: Array) -> Sequence[Any]:
        """A plain objective's argument for each point. None shares memory with ``points``."""
        decoded = self.decode(points)
        if not self._named:
            return decoded[:, 0].tolist() if self._variable.size is None else decoded
        values = [array.tolist() if array.ndim == 1 else array for array in decoded.values()]
        return [dict(zip(decoded, row, strict=True)) for row in zip(*values, strict=True)]

    def per_coordinate(self, name: str, values: Floats) -> Floats:
        """A setting for each coordinate, from one value or one for each variable, fixed or not."""
        count = self._blocks[-1].span.stop
        if len(values) not in (1, count):
            raise InputError(f"{name} has {len(values)} values. Give one, or {count}.")
        return np.broadcast_to(values, count)[self._free]

    def _check_keys(self, x: Any, called: str) -> None:
        names = dict.fromkeys(name for name, _, _ in self._blocks)
        if not isinstance(x, Mapping):
            raise InputError(f"{called} must be a dict with keys {brief(list(names))}: {brief(x)}.")
        for key in x:
            checks.one_of(f"variable in {called}", key, names)
        if missing := [name for name in names if name not in x]:
            raise InputError(f"{called} has no value for {brief(missing)}. Give every variable.")

    def _region(self) -> tuple[Floats, Floats]:
        unbounded = np.flatnonzero(np.isinf(self.high - self.low))
        if not len(unbounded):
            return self.low, self.high
        if self.x0 is None:
            raise InputError(
                f"{self.columns.names[unbounded[0]]} has an infinite bound, so the search has no "
                "place to start. Give x0, or finite bounds."
            )
        # The size of x0 is all that is known about the scale of an open variable.
        reach = 2.0 * np.where(self.x0 == 0, 1.0, np.abs(self.x0))
        low, high = self.low.copy(), self.high.copy()
        low[unbounded] = np.maximum(low, self.x0 - reach)[unbounded]
        high[unbounded] = np.minimum(high, self.x0 + reach)[unbounded]
        return low, high


def _blocks(space: Any, x0: Any) -> list[_Block]:
    variables = space if isinstance(space, Mapping) else {"x": _variable(space, x0)}
    if not variables:
        raise InputError("The space is empty. Give at least one variable.")
    blocks, start = [], 0
    for name, variable in variables.items():
        if not isinstance(name, str):
            raise InputError(f"A variable's name must be text, not {brief(name)}.")
        if not isinstance(variable, Variable):
            raise InputError(
                f"Variable {name!r} is {brief(variable)}. Describe it with fenbu.Real, Integer, "
                "Binary, Categorical or Permutation."
            )
        blocks.append(_Block(name, variable, slice(start, start + variable.length)))
        start += variable.length
    limits.require(start, limits.VARIABLES, "variables", "Use fewer.")
    return blocks


def _variable(space: Any, x0: Any) -> Variable:
    """A lone variable, or SciPy's bounds as one."""
    if isinstance(space, Variable):
        return space
    if hasattr(space, "lb") and hasattr(space, "ub"):
        if np.size(space.lb) == np.size(space.ub) == 1 and isinstance(x0, Sequence | np.ndarray):
            return Real(np.ravel(space.lb)[0], np.ravel(space.ub)[0], size=len(x0))
        return Real(space.lb, space.ub)
    pairs = np.asarray(space, dtype=object)
    if pairs.size == 0:
        raise InputError("The space is empty. Give at least one (low, high) pair.")
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(
            f"{brief(space)} is not a space. Give a variable such as fenbu.Real(0, 1, size=3), a "
            "dict of named variables, or a list of (low, high) pairs."
        )
    low = [-math.inf if bound is None else bound for bound in pairs[:, 0]]
    high = [math.inf if bound is None else bound for bound in pairs[:, 1]]
    return Real(low, high)
