"""The standard benchmark problems on bit strings. All are to be maximised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.models.elimination import best_row
from fenbu.models.factors import Factors
from fenbu.spaces import Binary
from fenbu.stats.columns import Columns


@dataclass(frozen=True)
class BinaryProblem:
    """A function of ``size`` bits. Call it on one point, or on a (k, size) array of them.

    ``optimum`` is its highest value, or None where that cannot be computed.
    """

    name: str
    size: int
    function: Callable[[Array], Array]
    optimum: float | None

    @property
    def space(self) -> Binary:
        """The space to search."""
        return Binary(self.size)

    def __call__(self, x: ArrayLike) -> Any:
        bits = np.asarray(x)
        if bits.shape[-1:] != (self.size,):
            raise InputError(f"{self.name} takes {self.size} bits, not shape {bits.shape}.")
        return self.function(bits) if bits.ndim == 2 else self.function(bits[None]).item()

    def disguised(self, seed: int) -> "BinaryProblem":
        """The same problem with its bits shuffled, and a random half of them flipped."""
        rng = np.random.default_rng(seed)
        order, mask = rng.permutation(self.size), rng.integers(2, size=self.size)
        return replace(self, function=partial(_disguised, self.function, order, mask))

    def __repr__(self) -> str:
        return f"{self.name} on {self.size} bits, optimum {self.optimum}"


def _disguised(function: Callable[[Array], Array], order: Ints, mask: Ints, x: Array) -> Array:
    return function(x[:, order] ^ mask)


def onemax(size: int) -> BinaryProblem:
    """The number of ones."""
    return BinaryProblem("OneMax", checks.whole("size", size), partial(np.sum, axis=1), size)


def trap(size: int, k: int = 5) -> BinaryProblem:
    """Blocks of ``k`` bits. Each scores k for all ones, and otherwise more for fewer ones."""
    if checks.whole("size", size) % checks.whole("k", k):
        raise InputError(f"size must be a multiple of k = {k}, not {size}.")
    return BinaryProblem(f"trap-{k}", size, partial(_trap, k), size)


def _trap(k: int, x: Array) -> Array:
    ones = x.reshape(len(x), x.shape[1] // k, k).sum(axis=2, dtype=np.int64)
    return np.where(ones == k, k, k - 1 - ones).sum(axis=1)


def chain(size: int) -> BinaryProblem:
    """The number of neighbours that are equal: an Ising model on a line."""
    return BinaryProblem("chain", checks.whole("size", size), _equal_neighbours, size - 1)


def _equal_neighbours(x: Array) -> Array:
    return (x[:, 1:] == x[:, :-1]).sum(axis=1)


def hiff(size: int) -> BinaryProblem:
    """Hierarchical if-and-only-if: each aligned block of 2^k equal bits scores its length."""
    if checks.whole("size", size) & (size - 1):
        raise InputError(f"size must be a power of two, not {size}.")
    return BinaryProblem("HIFF", size, _hiff, size * size.bit_length())


def _hiff(x: Array) -> Array:
    ones, length, total = x.astype(np.int64), 1, np.full(len(x), x.shape[1])
    while ones.shape[1] > 1:
        ones, length = ones[:, ::2] + ones[:, 1::2], 2 * length
        total += length * (ones % length == 0).sum(axis=1)
    return total


def nk(size: int, k: int = 4, seed: int = 0) -> BinaryProblem:
    """A random table for each bit and the ``k`` after it, around a ring. Entries are whole."""
    if checks.whole("size", size) <= checks.whole("k", k, least=0):
        raise InputError(f"size must be above k = {k}, not {size}.")
    scopes = (np.arange(size)[:, None] + np.arange(k + 1)) % size
    tables = np.random.default_rng(seed).integers(10**6, size=(size, *[2] * (k + 1)))
    return _additive(f"NK, k = {k}", size, scopes.tolist(), list(tables))


def ising(side: int, seed: int = 0) -> BinaryProblem:
    """A spin glass on a ``side`` by ``side`` torus: minus its energy, with couplings of ±1."""
    grid = np.arange(checks.whole("side", side, least=3) ** 2).reshape(side, side)
    pairs = np.stack([np.stack((grid, np.roll(grid, -1, axis)), axis=2) for axis in (0, 1)])
    couplings = np.random.default_rng(seed).choice([-1, 1], size=2 * grid.size)
    tables = couplings[:, None, None] * np.array([[1, -1], [-1, 1]])
    return _additive("Ising", grid.size, pairs.reshape(-1, 2).tolist(), list(tables))


def maxsat(size: int, ratio: float = 4.27, seed: int = 0) -> BinaryProblem:
    """The number of satisfied 3-literal clauses, ``ratio`` per bit. A hidden point meets all."""
    rng, count = np.random.default_rng(seed), round(checks.positive("ratio", ratio) * size)
    hidden = rng.integers(2, size=checks.whole("size", size, least=3))
    scopes = [rng.choice(size, 3, replace=False) for _ in range(count)]
    tables = np.ones((count, 2, 2, 2))
    for scope, table in zip(scopes, tables, strict=True):
        table[tuple(hidden[scope] ^ ((rng.integers(1, 8) >> np.arange(3)) & 1))] = 0
    return BinaryProblem("MAX-SAT", size, _factors(size, scopes, list(tables)), count)


def labs(size: int) -> BinaryProblem:
    """Low-autocorrelation binary sequences: the merit factor. Every bit affects every other."""
    small = checks.whole("size", size, least=2) <= 16
    optimum = _merit((np.arange(2**size)[:, None] >> np.arange(size)) & 1).max() if small else None
    return BinaryProblem("LABS", size, _merit, optimum and float(optimum))


def _merit(x: Array) -> Floats:
    size = x.shape[1]
    power = np.abs(np.fft.rfft(2.0 * x - 1, 2 * size)) ** 2
    correlations = np.round(np.fft.irfft(power)[:, 1:size])
    return size**2 / (2 * (correlations**2).sum(axis=1))


def _factors(size: int, scopes: Sequence[Any], tables: Sequence[Array]) -> Factors:
    return Factors(Columns.numbered([2] * size), scopes, tables)


def _additive(
    name: str, size: int, scopes: Sequence[Any], tables: Sequence[Array]
) -> BinaryProblem:
    factors = _factors(size, scopes, tables)
    best = best_row(factors)
    return BinaryProblem(name, size, factors, None if best is None else factors(best).item())
