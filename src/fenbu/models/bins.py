"""Integers with wide ranges, modelled through bins that close in on the data.

A table over a billion values would be neither affordable nor learnable. So a model learns which
bin a value falls in, and the value is uniform within its bin.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu.arrays import Array, Floats, Ints
from fenbu.models.protocols import Learner, Model
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import Dataset, as_rows

# Bins for a lone marginal, and the widest range that needs none.
_FINE = 64

# Tables over several variables grow as a power of the bins, so those get five, past this range.
_WIDEST_UNBINNED = 12


class Bins:
    """Column ``wide[k]`` is cut at the codes ``edges[k]``. The other columns stay as they are.

    In ``binned``, a bin's label is the range of its values.
    """

    def __init__(self, columns: Columns, wide: Ints, edges: Ints) -> None:
        self.columns, self.wide, self.binned = columns, wide, columns
        # Move edges apart, upwards and then downwards, until every bin holds a value.
        steps = np.arange(edges.shape[1])
        room = columns.arities[wide, None] - steps[-1]
        self.edges = np.maximum.accumulate(np.clip(edges - steps, 0, room), axis=1) + steps
        if len(wide):
            labels = list(columns.labels)
            for i, cuts in zip(wide.tolist(), self.edges.tolist(), strict=True):
                values = columns.labels[i]
                labels[i] = tuple(values[a:b] for a, b in pairwise(cuts))
            self.binned = Columns(columns.names, tuple(labels))

    @classmethod
    def fine(cls, data: Dataset) -> "Bins":
        """Bins over the whole range: narrow near the data, ever wider away from it."""
        arities = data.columns.arities
        wide = np.flatnonzero(data.columns.ordered & (arities > _FINE))
        if not len(wide):
            return cls(data.columns, wide, np.empty((0, 1), np.int64))
        values = np.sort(data.rows[:, wide].astype(np.int64), axis=0)
        centre, top = values[len(values) // 2, :, None], arities[wide, None]
        scale = np.maximum((values - centre.T).std(axis=0), 1.0)[:, None]
        u = np.linspace(-1, 1, _FINE + 1)
        reach = np.arcsinh(np.where(u < 0, centre, top - centre) / scale)
        offsets = scale * np.sinh(reach * (0.15 * u + 0.85 * u**3))
        edges = centre + np.clip(np.round(offsets), -(2.0**63), 2.0**63 - 1024).astype(np.int64)
        edges[:, 0], edges[:, -1] = 0, top[:, 0]
        return cls(data.columns, wide, edges)

    @classmethod
    def coarse(cls, data: Dataset) -> "Bins":
        """Three bins of equal count, and on each side an empty one as wide as the three."""
        arities = data.columns.arities
        wide = np.flatnonzero(data.columns.ordered & (arities > _WIDEST_UNBINNED))
        if not len(wide):
            return cls(data.columns, wide, np.empty((0, 1), np.int64))
        values = np.sort(data.rows[:, wide].astype(np.int64), axis=0)
        first, last, count = values[0], values[-1] + 1, len(values)
        below, above = (
            np.minimum(last - first, first),
            np.minimum(last - first, arities[wide] - last),
        )
        cuts = first - below, first, values[count // 3], values[2 * count // 3], last, last + above
        return cls(data.columns, wide, np.column_stack(cuts))

    def assign(self, rows: Array) -> Dataset:
        """``rows``, with each wide value replaced by its bin, or by the nearest."""
        if len(self.wide):
            rows = rows.astype(np.int64)
            for i, cuts in zip(self.wide, self.edges, strict=True):
                rows[:, i] = np.searchsorted(cuts[1:-1], rows[:, i], side="right")
        return Dataset(rows, self.binned)

    def spans(self, codes: Array) -> tuple[Ints, Ints]:
        """The first and past-the-last value of the bins of the wide columns in ``codes``."""
        which = np.arange(len(self.wide))
        return self.edges[which, codes[:, self.wide]], self.edges[which, codes[:, self.wide] + 1]

    def around(self, model: Model) -> Model:
        """A model of the original columns, from one of the binned columns."""
        return Binned(self, model) if len(self.wide) else model


@dataclass(frozen=True, repr=False)
class Binned:
    """``inner`` chooses the bins, and values are uniform within them."""

    bins: Bins
    inner: Any

    def sample(self, n: int, rng: Generator) -> Array:
        codes = self.inner.sample(n, rng)
        rows = codes.astype(self.bins.columns.dtype)
        rows[:, self.bins.wide] = rng.integers(*self.bins.spans(codes))
        return rows

    def log_prob(self, x: ArrayLike) -> Floats:
        rows = as_rows(x, self.bins.columns)
        codes, values = self.bins.assign(rows).rows, rows[:, self.bins.wide]
        first, last = self.bins.spans(codes)
        within = np.where((first <= values) & (values < last), -np.log(last - first), -np.inf)
        return self.inner.log_prob(codes) + within.sum(axis=1)

    def __repr__(self) -> str:
        return repr(self.inner)


@dataclass(frozen=True)
class BinnedLearner:
    """Lets any discrete ``learner`` take wide integers, through `Bins.coarse`."""

    learner: Learner

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> Model:
        bins = Bins.coarse(data)
        if not len(bins.wide):
            return self.learner.fit(data, previous, rng)
        return bins.around(
            self.learner.fit(bins.assign(data.rows), previous and previous.inner, rng)
        )
