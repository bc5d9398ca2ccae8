"""Feasible points by their value, then the others by their violation (Deb 2000).

A *row* is a point's value followed by its constraint values.
"""

import numpy as np

from fenbu.arrays import Floats

# Violations are scaled past any value in use. A product keeps their digits, as a sum would not.
_INFEASIBLE, _LEAST, _MOST = 1e200, 1e-50, 1e100


def violations(rows: Floats) -> Floats:
    """By how much each row's constraints exceed zero, in all."""
    return rows[:, 1:].clip(0, _MOST).sum(axis=1)


def feasible_first(rows: Floats) -> Floats:
    """One number for each row, which no later row can change."""
    excess = violations(rows)
    ranks = np.where(excess > 0, _INFEASIBLE * excess.clip(_LEAST, _MOST), rows[:, 0])
    # Where the objective fails outside the feasible region, the constraints still point the way.
    return np.where(np.isposinf(rows).all(axis=1), np.inf, ranks)


def ranks(values: Floats) -> Floats:
    """Plain values as they are, and rows by `feasible_first`."""
    return values if values.ndim == 1 else feasible_first(values)
