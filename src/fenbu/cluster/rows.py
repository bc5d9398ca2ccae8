"""A table as the mixture sees it: free of units, with rounding and ties made harmless."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.tables import Table

# Standardised values stop here, so that a code such as 999999999 leaves the others their digits.
_FARTHEST = 1e4

# Categories that guide where to start. The fit itself uses all.
_GUIDING_CATEGORIES = 64


@dataclass(frozen=True)
class Rows:
    """Standardised numbers and categories.

    Attributes:
        points: (d, n), with NaN where missing.
        blur: (d, n) variances of what rounding hides, or None if no value is tied.
        marks: a sparse (n, categories) matrix, 1 where a row has a category; None without any.
        priors: the Dirichlet counts of each categorical column.
    """

    points: Floats
    gaps: bool
    blur: Floats | None
    marks: Any
    priors: tuple[Floats, ...]

    def __len__(self) -> int:
        return self.points.shape[1]

    def take(self, chosen: Ints) -> "Rows":
        """The rows at these indices."""
        points = self.points.take(chosen, axis=1)
        blur = None if self.blur is None else self.blur.take(chosen, axis=1)
        marks = None if self.marks is None else self.marks[chosen]
        return Rows(points, self.gaps, blur, marks, self.priors)

    def filled(self) -> Floats:
        """The points, with a missing cell at its column's centre."""
        return np.nan_to_num(self.points) if self.gaps else self.points

    def coordinates(self) -> Floats:
        """Numbers, then categories, in one space where distance is a rough guide."""
        if self.marks is None:
            return self.filled()
        common = np.argsort(-self.marks.sum(axis=0), kind="stable")[:_GUIDING_CATEGORIES]
        return np.vstack([self.filled(), self.marks[:, common].toarray().T])


class Encoding:
    """What the fitted table showed of each column, so that new rows are read alike."""

    def __init__(self, table: Table, numeric: list[str], categorical: list[str]) -> None:
        self.numeric, self.categorical = numeric, categorical
        self.labels = {name: table[name].labels for name in categorical}
        self._scales = [_Scale(table.numbers([name], missing=True)[:, 0]) for name in numeric]
        self._priors = tuple(
            _prior(table[name].codes, len(self.labels[name])) for name in categorical
        )

    @property
    def log_units(self) -> Floats:
        """What standardising adds to the log density, for each cell of each numeric column."""
        return np.log([scale.unit for scale in self._scales])

    def rows(self, table: Table) -> Rows:
        """A label that the fitted table did not have counts as missing."""
        points, blur = np.empty((len(self.numeric), table.rows)), None
        for j, (name, scale) in enumerate(zip(self.numeric, self._scales, strict=True)):
            values = table.numbers([name], missing=True)[:, 0]
            if len(scale.ties):
                blur = np.zeros(points.shape) if blur is None else blur
                values, blur[j] = scale.untie(values)
            points[j] = np.clip((values - scale.centre) / scale.unit, -_FARTHEST, _FARTHEST)
        marks = self._marks(table) if self.categorical else None
        return Rows(points, bool(np.isnan(points).any()), blur, marks, self._priors)

    def codes(self, table: Table, name: str) -> Ints:
        """Each cell's place among the fitted labels, or -1."""
        places = {label: i for i, label in enumerate(self.labels[name])}
        return np.array([*(places.get(x, -1) for x in table[name].labels), -1])[table[name].codes]

    def _marks(self, table: Table) -> Any:
        from scipy.sparse import csr_array

        codes = np.stack([self.codes(table, name) for name in self.categorical], axis=1)
        offsets = np.cumsum([0, *map(len, self._priors)])
        seen = codes >= 0
        starts = np.concatenate(([0], seen.sum(axis=1).cumsum()))
        entries = np.ones(starts[-1]), (codes + offsets[:-1])[seen], starts
        return csr_array(entries, shape=(table.rows, offsets[-1]))

    def originals(self, table: Table) -> Ints | None:
        """The first of each set of copied rows, or None if there are no copies.

        Equal rows are copies if they agree in a column so finely measured that chance would not do
        it. Counted again, each would look like a tight little cluster.
        """
        fine = [scale for scale in self._scales if scale.fine]
        if not fine or not all(len(scale.ties) for scale in fine):
            return None
        codes = [table[name].codes for name in self.categorical]
        cells = np.column_stack([table.numbers(self.numeric, missing=True), *codes])
        keys = np.where(np.isnan(cells), np.inf, cells).view(f"V{8 * cells.shape[1]}")
        _, first, places = np.unique(keys[:, 0], return_index=True, return_inverse=True)
        measured = ~np.isnan(cells[:, [j for j, s in enumerate(self._scales) if s.fine]]).all(
            axis=1
        )
        kept = np.flatnonzero((first[places] == np.arange(table.rows)) | ~measured)
        return kept if len(kept) < table.rows else None


class _Scale:
    """One numeric column's centre and unit, and the width that each tied value stands for."""

    def __init__(self, values: Floats) -> None:
        ordered = np.sort(values[~np.isnan(values)])
        low, self.centre, high = ordered[
            [len(ordered) // 10, len(ordered) // 2, ~(len(ordered) // 10)]
        ]
        # Either is one deviation for a normal. The first is not moved by outliers.
        self.unit = (high - low) / 2.56 or np.abs(ordered - self.centre).max() / 3 or 1.0
        steps = np.diff(ordered)
        gaps = steps[steps > 1e-9 * self.unit]
        self.fine = len(gaps) > 1 and np.median(gaps) > 10 * gaps.min()
        edges = np.concatenate(([0], np.flatnonzero(steps) + 1, [len(ordered)]))
        tied = np.diff(edges) > 1
        first, end = edges[:-1][tied], edges[1:][tied]
        self.ties = ordered[first]
        # A tie is as wide as it takes to pass half as many other rows. On a grid that is one step,
        # and a heap of zeros or capped values becomes about as dense as what lies beside it.
        down = np.minimum(end - first, first + 1) // 2
        up = np.minimum(end - first, len(ordered) - end + 1) // 2
        below = np.where(down > 0, self.ties - ordered[first - down], np.inf)
        above = np.where(up > 0, ordered[end - 1 + up] - self.ties, np.inf)
        widths = np.minimum(np.minimum(below, above), _FARTHEST * self.unit)
        # A heap at either end is values cut off there. It continues the column outward.
        outward = (end == len(ordered)).astype(float) - (first == 0)
        beside = np.where(first == 0, ordered[end % len(ordered)], ordered[first - 1])
        outward *= widths > 2.5 * np.abs(beside - self.ties)
        self._middles = self.ties + outward * widths
        self._variances = (widths * (1 + np.abs(outward)) / self.unit) ** 2 / 12

    def untie(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean and the standardised variance of a uniform draw over each value's width."""
        places = np.minimum(self.ties.searchsorted(values), len(self.ties) - 1)
        tied = self.ties[places] == values
        return np.where(tied, self._middles[places], values), tied * self._variances[places]


def _prior(codes: Array, arity: int) -> Floats:
    """One row for each category, spread as in the whole table."""
    counts = np.bincount(codes[codes >= 0], minlength=arity) + 0.5
    return arity * counts / counts.sum()
