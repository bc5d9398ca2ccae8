"""Which rows the prior may see, and how much the others count for.

A split depends on the number of rows, their groups and the seed, and never on their values.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.arrays import Floats, Ints
from fenbu.errors import InputError
from fenbu.tables import read_table

#: Fewer rows than this are refused.
FEWEST_ROWS = 10

#: And fewer groups, or stretches of a series, than this.
FEWEST_UNITS = 4

# With no learnt prior, a tenth of the rows, up to this many, are set aside for preprocessing.
_MOST_FOR_SCALING = 200

# The prior's default share. The bound is tightest near a half, and the model gains from more.
_PRIOR_SHARE = 0.6

# By default it takes no more rows than this, since more would only cost time.
_MOST_FOR_PRIOR = 100_000


@dataclass(frozen=True)
class Split:
    """The rows for preprocessing and the prior, and the rows for the bound.

    Attributes:
        units: for every row, a number that it shares with its group or its stretch of a series.
        weights: of the bound's rows in the empirical risk. They add up to 1.
        size: the number of independent rows that the bound's rows count as.
        kind: iid, groups or series.
    """

    prior: Ints
    bound: Ints
    units: Ints
    weights: Floats
    size: float
    kind: str
    assumption: str

    def folds(self, rows: Ints) -> Ints:
        """A fold, of three, for each of ``rows``. Units stay whole, and neighbours together."""
        distinct, ranks = np.unique(self.units[rows], return_inverse=True)
        return 3 * ranks // len(distinct)

    def holdout(self, learnt: bool) -> tuple[Ints, Ints]:
        """Rows to train a model on, and rows to test it on: the prior's, if ``learnt``, or half."""
        rows = np.concatenate([self.prior, self.bound])
        cut = len(self.prior) if learnt else min(len(rows) // 2, _MOST_FOR_PRIOR)
        cut = max(cut, len(self.prior))
        return rows[:cut], rows[cut:]


def divide(n: int, groups: Any, dependence: Any, share: float | None, rng: Generator) -> Split:
    """Give the prior its ``share`` of ``n`` rows: 0 for a few, None for the default."""
    if n < FEWEST_ROWS:
        raise InputError(
            f"A certificate needs at least {FEWEST_ROWS} rows, and hundreds to be useful. Got "
            f"{n} sample{'s' * (n != 1)}."
        )
    if share is not None:
        checks.number("prior_share", share, 0, 0.95)
    if dependence is not None and groups is not None:
        raise InputError(
            "Give groups or dependence, not both. For several independent series, give each its "
            "own group."
        )
    if dependence is not None:
        return _series(n, checks.whole("dependence", dependence, 0), share)
    if groups is not None:
        return _groups(_group_codes(groups, n), share, rng)
    order, cut = rng.permutation(n), _count(share, n)
    assumption = "The rows are independent draws from one distribution, and so are new rows."
    weights = np.full(n - cut, 1 / (n - cut))
    return Split(order[:cut], order[cut:], np.argsort(order), weights, n - cut, "iid", assumption)


def _count(share: float | None, total: int) -> int:
    """The prior's part of ``total`` rows or groups."""
    if share is None:
        share = min(_PRIOR_SHARE, _MOST_FOR_PRIOR / total)
    share = share or min(0.1, _MOST_FOR_SCALING / total)
    return min(max(2, round(share * total)), total - 1)


def _group_codes(groups: Any, n: int) -> Ints:
    if np.shape(groups) != (n,):
        raise InputError(
            f"groups must have one label for each of the {n:,} rows, not {checks.brief(groups)}."
        )
    codes = read_table({"groups": groups}, types={"groups": "categorical"})["groups"].codes
    if (codes < 0).any():
        raise InputError(f"Row {np.argmin(codes) + 1} has no group. Give every row one.")
    return np.unique(codes, return_inverse=True)[1]


def _groups(codes: Ints, share: float | None, rng: Generator) -> Split:
    # A group's mean loss lies in [0, 1], so each group is one independent row. That is never looser
    # than the chromatic bound, which divides the rows by the size of the largest group.
    count = int(codes.max()) + 1
    if count < FEWEST_UNITS:
        raise InputError(f"A certificate needs at least {FEWEST_UNITS} groups, not {count}.")
    units, cut = rng.permutation(count)[codes], _count(share, count)
    order = rng.permutation(len(codes))
    prior, bound = order[units[order] < cut], order[units[order] >= cut]
    weights = 1 / (np.bincount(units)[units[bound]] * (count - cut))
    assumption = (
        "The groups are independent draws from one distribution; rows in a group may depend on "
        "each other in any way. A new row is a random row of a new group, so groups count equally "
        "whatever their size."
    )
    return Split(prior, bound, units, weights, count - cut, "groups", assumption)


def _series(n: int, reach: int, share: float | None) -> Split:
    cut = _count(share, n)
    rows = np.arange(n)
    bound = rows[min(n, cut + reach) :]
    if n < FEWEST_UNITS * (reach + 1) or len(bound) <= reach:
        raise InputError(
            f"{n:,} rows are too few for a series with dependence {reach:,}. A certificate needs "
            f"at least {FEWEST_UNITS} stretches of {reach + 1:,} rows, one of them for the bound."
        )
    assumption = (
        f"The rows are in time order, from a stationary series whose past and future are "
        f"independent when more than {reach:,} rows apart. New rows come at least that long after "
        "the last one."
    )
    weights, size = np.full(len(bound), 1 / len(bound)), len(bound) / (reach + 1)
    return Split(rows[:cut], bound, rows // (reach + 1), weights, size, "series", assumption)
