"""Variable elimination: exact sums and maxima over all rows of a sum of tables."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fenbu import limits
from fenbu.arrays import Array, Floats
from fenbu.errors import LimitError
from fenbu.models.factors import Factors, ragged
from fenbu.models.triangulation import triangulate


def elimination_order(
    scopes: Sequence[Sequence[int]], arities: Sequence[int], limit: float = math.inf
) -> list[tuple[int, ...]]:
    """For each step, the variable to eliminate and then its neighbours at that time.

    It ends early if every choice needs a table of over ``limit`` entries.
    """
    sizes = np.array(arities, np.float64)
    order, lists, pool, _ = triangulate(*ragged(scopes), sizes, np.ones(len(sizes)), float(limit))
    spans = lists[order].tolist()
    return [
        (i, *sorted(pool[start : start + count].tolist()))
        for i, (start, count, _) in zip(order.tolist(), spans, strict=True)
    ]


def log_partition(factors: Factors) -> float:
    """The log of the sum of exp(``factors``) over all rows."""
    arities = factors.columns.arities.tolist()
    steps = elimination_order(factors.scopes, arities, limits.TABLE_ENTRIES)
    if len(steps) < len(arities):
        raise LimitError(
            f"Normalising this network needs a table past the limit of {limits.TABLE_ENTRIES:,} "
            "entries. Its factors give log-probabilities up to a constant."
        )
    buckets = _eliminate(factors, steps, np.logaddexp)
    return sum(float(np.logaddexp.reduce(table)) for step, table in buckets if len(step) == 1)


def best_row(factors: Factors, limit: int = limits.TABLE_ENTRIES) -> Array | None:
    """A row at which ``factors`` is highest, or None if that needs a table past ``limit``."""
    steps = elimination_order(factors.scopes, factors.columns.arities.tolist(), limit)
    if len(steps) < len(factors.columns):
        return None
    row = np.zeros(len(steps), factors.columns.dtype)
    buckets = _eliminate(factors, steps, np.maximum)
    choices = [(step, table.argmax(axis=0).astype(row.dtype)) for step, table in buckets]
    for step, choice in reversed(choices):
        row[step[0]] = choice[tuple(row[list(step[1:])])]
    return row


def _eliminate(
    factors: Factors, steps: list[tuple[int, ...]], combine: np.ufunc
) -> Iterator[tuple[tuple[int, ...], Floats]]:
    """Each step with the sum of its tables, whose first axis ``combine`` then reduces away."""
    position = {step[0]: k for k, step in enumerate(steps)}
    arities = factors.columns.arities
    buckets: list[list[tuple[tuple[int, ...], Floats]]] = [[] for _ in steps]

    def file(scope: tuple[int, ...], table: Floats) -> None:
        if scope:
            buckets[min(position[i] for i in scope)].append((scope, table))

    for scope, table in zip(factors.scopes, factors.tables, strict=True):
        file(scope, table)
    for step, bucket in zip(steps, buckets, strict=True):
        total = np.zeros(arities[list(step)])
        while bucket:
            scope, table = bucket.pop()
            padded = table.reshape(table.shape + (1,) * (len(step) - len(scope)))
            total += np.moveaxis(padded, range(len(scope)), [step.index(i) for i in scope])
        yield step, total
        file(step[1:], combine.reduce(total, axis=0))
