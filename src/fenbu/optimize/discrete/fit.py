"""Whether a discrete space is small enough to count every pair of its variables."""

import numpy as np

from fenbu import limits
from fenbu.models.bins import Bins
from fenbu.optimize.method import require_kind, require_pairwise
from fenbu.spaces import Space
from fenbu.stats.dataset import Dataset


def pairs_fit(space: Space) -> bool:
    """Whether `require_pairs` would accept the size of ``space``."""
    return space.dimension <= limits.PAIRWISE_VARIABLES and _cells(space) <= limits.TABLE_ENTRIES


def require_pairs(method: object, space: Space) -> None:
    """Refuse a space that is not discrete, or too large for ``method`` to relate every pair."""
    require_kind(method, space, "discrete")
    require_pairwise(method, space, '"umda" or "auto"')
    remedy = 'The variables have too many choices to relate. Use "umda" or "auto".'
    limits.require(_cells(space), limits.TABLE_ENTRIES, "cells in a table of counts", remedy)


def _cells(space: Space) -> int:
    any_point = np.zeros((1, space.dimension), space.dtype)
    arities = Bins.coarse(Dataset(any_point, space.columns)).binned.arities
    return int(arities.max() * arities.sum())
