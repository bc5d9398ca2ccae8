"""Which components make one cluster.

A skewed, flat or heavy-tailed cluster takes several normals. They are joined where no valley parts
them, in the spirit of Hennig (2010), "Methods for merging Gaussian mixture components".
"""

import itertools
import math
from collections import Counter
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy.special import ndtr

from fenbu.arrays import Array, Floats
from fenbu.cluster.rows import Rows
from fenbu.cluster.variational import Posterior, covariances, expect

# Groups stay apart if the density between them falls below this share of the lower peak. Two equal
# normals do so from 2.4 deviations apart.
_VALLEY = 0.9

# A row of normals makes ripples even on a flat density, down to about this share of the peaks. A
# valley no deeper must also show in the rows, as must one beside a component with so few of them.
_RIPPLE, _SMALL = 0.4, 20

# Fewer rows than this are outliers, and join the nearest cluster.
_FEWEST_ROWS = 2.5

# A rounded value's variance is widened this much: then normals one step apart leave no valley.
_SMOOTHING = 3.0

_GRID = np.linspace(0, 1, 41)

Group: TypeAlias = tuple[int, ...]


def join(rows: Rows, posterior: Posterior) -> list[list[int]]:
    """The components of each cluster."""
    counts, landscape = posterior.counts, _Landscape(rows, posterior)
    outliers = np.flatnonzero(counts < min(_FEWEST_ROWS, counts.max())).tolist()
    groups: list[Group] = [(k,) for k in range(len(counts)) if k not in outliers]
    modelled = {pair: landscape.closeness(*pair) for pair in itertools.combinations(groups, 2)}
    touching = Counter(k for pair, value in modelled.items() if value > _RIPPLE for (k,) in pair)

    @cache
    def closeness(pair: tuple[Group, Group]) -> float:
        if pair in modelled:
            alone = all(touching[k] <= 1 and counts[k] >= _SMALL for (k,) in pair)
            if alone or modelled[pair] <= _RIPPLE:
                return modelled[pair]
        return landscape.closeness(*pair, doubt=True)

    while len(groups) > 1:
        first, second = pair = max(itertools.combinations(groups, 2), key=closeness)
        if closeness(pair) < _VALLEY:
            break
        groups = [group for group in groups if group not in pair] + [first + second]
    clusters = [list(group) for group in groups]
    for k in outliers:
        lengths = [landscape.line((k,), group)[2] for group in groups]
        clusters[int(np.argmin(lengths))].append(k)
    return clusters


class _Landscape:
    def __init__(self, rows: Rows, posterior: Posterior) -> None:
        self._rows, self._posterior = rows, posterior
        self._counts, self._means = posterior.counts + 1e-9, posterior.components.means
        self._shapes = covariances(posterior.components)
        if rows.blur is not None:
            blur = self._shares @ rows.blur.T / self._counts[:, None]
            self._shapes += (_SMOOTHING - 1) * blur[:, :, None] * np.eye(len(rows.points))

    @cached_property
    def _shares(self) -> Floats:
        return expect(self._rows, self._posterior)[0]

    def _moments(self, group: list[int]) -> tuple[Floats, Floats, Floats]:
        weights = self._counts[group] / self._counts[group].sum()
        centre = weights @ self._means[group]
        offsets = self._means[group] - centre
        spread = np.tensordot(weights, self._shapes[group], 1) + weights * offsets.T @ offsets
        return centre, spread, weights @ np.exp(self._posterior.log_tables[group])

    def _apart(self, first: Floats, second: Floats) -> float:
        """The squared distance of two unit normals that overlap as these categories do."""
        if not len(first):
            return 0.0
        starts = np.cumsum([0, *map(len, self._rows.priors[:-1])])
        both, one, other = np.add.reduceat([np.sqrt(first * second), first, second], starts, axis=1)
        return max(-8 * np.log(both / np.sqrt(one * other) + 1e-300).sum(), 0.0)

    def line(self, first: Group, second: Group) -> tuple[Array, Any, Any, float]:
        """Fisher's direction between two groups, and along it their start and squared distance.

        Categories count as one more coordinate. Last comes their part of the distance.
        """
        (start, *one), (end, *other) = self._moments([*first]), self._moments([*second])
        direction = np.linalg.solve((one[0] + other[0]) / 2, end - start)
        apart = self._apart(one[1], other[1])
        return direction, start @ direction, direction @ (end - start) + apart, apart

    def closeness(self, first: Group, second: Group, doubt: bool = False) -> float:
        """The valley's share of the lower peak. Nearer groups get a little more, to join first."""
        (direction, start, length, apart), both = self.line(first, second), [*first, *second]
        places = self._means[both] @ direction + apart * np.isin(both, second)
        widths = np.sqrt(self._shapes[both] @ direction @ direction + apart + 1e-200)
        widths *= self._optimism(first, second, length)
        x = np.sort(np.concatenate([start + length * _GRID, places]))
        z = np.clip((x[:, None] - places) / widths, -30, 30)
        density = np.exp(-z * z / 2) @ (self._counts[both] / widths)
        rims = np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
        ratios = density / np.minimum(*rims)
        low = int(ratios.argmin())
        ratio = ratios[low]
        if doubt and _RIPPLE < ratio < _VALLEY and apart < length / 10:
            stops = x[[density[:low].argmax(), low, low + density[low:].argmax()]]
            ratio = max(ratio, self._seen(both, direction, stops))
        return float(min(ratio, 1) + 1e-3 / (1 + length))

    def _optimism(self, first: Group, second: Group, length: float) -> float:
        """By how much a direction that was fitted to these very rows overstates their distance.

        This is the bias of a sample's Mahalanobis distance, with the prior counted as rows.
        """
        sizes = np.array([self._counts[[*group]].sum() for group in (first, second)])
        d, size = self._means.shape[1], self._posterior.components.precisions.shape[-1]
        known = sizes.sum() + self._posterior.prior.strength + size
        fair = length * (1 - size / known) - d * (1 / sizes).sum()
        return math.sqrt(length / fair) if fair > length / 100 else 10.0

    def _seen(self, both: list[int], direction: Floats, stops: Floats) -> float:
        """Rows at the valley, plus a standard error, over rows at the lower peak."""
        weights = self._shares[both].sum(axis=0)
        kept = np.flatnonzero(weights > 1e-3)
        rows, weights = self._rows.take(kept), weights[kept]
        expected = self._means[both].T @ self._shares[both][:, kept] / weights
        along = direction @ np.where(np.isnan(rows.points), expected, rows.points)
        blur = 1e-9 if rows.blur is None else np.sqrt(_SMOOTHING * direction**2 @ rows.blur) + 1e-9
        left, right = np.diff(stops) / 3
        below, above = np.array([left, left, right]), np.array([left, right, right])
        ends = ndtr((np.array([stops - below, stops + above])[..., None] - along) / blur)
        counts = (ends[1] - ends[0]) @ weights + 0.5
        densities = counts / (below + above)
        peak = 2 * int(densities[2] < densities[0])
        return densities[1] / densities[peak] * (1 + math.sqrt(1 / counts[1] + 1 / counts[peak]))
