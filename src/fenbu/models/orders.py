"""What the models of permutations share. An *order* lists items; its *ranks* say where each is."""

import numpy as np
from numpy.typing import ArrayLike

from fenbu.arrays import Array, Ints
from fenbu.checks import brief
from fenbu.errors import InputError


def as_orders(x: ArrayLike, size: int | None = None) -> Ints:
    """``x`` as a new, checked (k, size) array of permutations. One may come as a vector."""
    given = np.atleast_2d(x)
    size = given.shape[-1] if size is None else size
    if given.shape[1:] != (size,) or given.dtype.kind not in "iuf":
        raise InputError(f"Expected orderings of {size} items, not {brief(x)}.")
    for row in given[(np.sort(given, axis=1) != np.arange(size)).any(axis=1)]:
        raise InputError(f"{brief(row.tolist())} is not an ordering of 0 to {size - 1}.")
    return np.array(given, np.int64, order="C")


def ranks_of(orders: Array) -> Ints:
    """For each of the (k, n) ``orders``, the position of each item."""
    ranks = np.empty(orders.shape, np.int64)
    np.put_along_axis(ranks, orders, np.arange(orders.shape[1]), axis=1)
    return ranks


def spelled(order: Array) -> str:
    """The first items of ``order``, for a ``repr``."""
    return " ".join(map(str, order[:30])) + (" ..." if len(order) > 30 else "")
