"""Choosing a point to recommend, from noisy evaluations."""

from collections.abc import Callable
from collections.abc import Generator as Steps

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.optimize.constraints.ranking import feasible_first
from fenbu.spaces import Space

# The consensus is that of this best share of the recent points.
_SELECTED = 0.2

# This many of the points with the best values run too.
_LUCKY = 3

# A rival must beat the favourite by this many standard errors, since a consensus of many points is
# usually better than a few evaluations can show.
_EVIDENCE = 2.5

_ROUNDS = 4

# Margins inside a noisy constraint: in its deviations for a consensus, and in standard errors for
# the winner of a race.
_MARGINS, _SAFETY = (0.5, 1.0, 2.0, 4.0), 1.5


def mean_rows(draws: Floats) -> Floats:
    """The mean over the first axis of the draws that succeeded; infinity if none did."""
    good = np.isfinite(draws)
    counts = good.sum(axis=0)
    return np.where(counts, (np.where(good, draws, 0) / counts.clip(1)).sum(axis=0), np.inf)


def candidates(
    points: Array, rows: Floats, blur: Floats, space: Space, incumbent: Array | None, trusted: bool
) -> Array:
    """Distinct points, the likeliest first: the consensus of ``points``, then single ones.

    ``blur`` is the noise in each constraint. It lets infeasible points look best, so there is then
    a consensus for each of several margins. A ``trusted`` incumbent comes first.
    """
    listed = []
    for margin in _MARGINS if blur.any() else [0]:
        values = feasible_first(rows + margin * blur)
        order = values.argsort(kind="stable")[: np.count_nonzero(values < np.inf)]
        listed.append(_consensus(points[order[: 1 + int(_SELECTED * len(order))]], space))
    if incumbent is not None:
        listed.insert(0 if trusted else len(listed), incumbent)
    listed += list(points[order[: 20 * _LUCKY]])
    return np.array(list({point.tobytes(): point for point in listed}.values())[: 2 + _LUCKY])


def _consensus(points: Array, space: Space) -> Array:
    """Means of real variables, medians of integers, commonest choices, and mean positions."""
    centre = points[0].copy()
    for j, arity in enumerate(space.columns.arities.tolist()):
        column = points[:, j]
        if arity == 0:
            centre[j] = np.clip((column / len(column)).sum(), space.low[j], space.high[j])
        elif space.columns.ordered[j]:
            centre[j] = np.sort(column)[len(column) // 2]
        else:
            centre[j] = np.bincount(column.astype(np.intp)).argmax()
    for span in space.permutations:
        centre[span] = points[:, span].argsort(axis=1).mean(axis=0).argsort(kind="stable")
    return centre


def race(
    rivals: Array,
    blur: Floats,
    allowance: int,
    spend: Callable[[Array], Steps[Array, Floats, Floats]],
) -> Steps[Array, Floats, Array]:
    """The first of ``rivals``, unless another proves better within ``allowance`` evaluations."""
    rivals, draws = rivals[: max(1, allowance // 2)], None
    for rounds in range(1 if blur.any() else _ROUNDS, 0, -1):
        each = min(max(allowance // rounds // len(rivals), 2), allowance // len(rivals))
        if len(rivals) == 1 or not each:
            break
        values = yield from spend(np.tile(rivals, (each, 1)))
        allowance, new = allowance - len(values), values.reshape(each, len(rivals), -1)
        draws = new if draws is None else np.concatenate((draws, new))
        means = feasible_first(mean_rows(draws) + _SAFETY * blur / len(draws) ** 0.5)
        objective = draws[..., 0]
        usable = np.isfinite(objective)
        with np.errstate(all="ignore"):
            spreads = np.where(usable, objective - mean_rows(objective), 0) ** 2
            error = np.sqrt(
                2 * np.median(spreads.sum(axis=0)) / max(1, len(draws) - 1) / len(draws)
            )
        # Out go those that are clearly worse than the best, and those behind the favourite.
        kept = np.flatnonzero(means <= means.min() + _EVIDENCE * np.nan_to_num(error))
        kept = kept[(kept == kept[0]) | (means[kept] < means[kept[0]])]
        rivals, draws = rivals[kept], draws[:, kept]
    return rivals[0]
