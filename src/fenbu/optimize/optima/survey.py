"""Ever denser samples, clustered into basins by hill-valley tests (Maree et al. 2018)."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from fenbu.arrays import Bools, Floats, Ints
from fenbu.optimize.optima.archive import Archive
from fenbu.optimize.phases import Phase, Sample
from fenbu.spaces import Space

# A point is tested against this many better ones, among this many nearest, at up to so many places.
_ATTEMPTS, _NEAREST, _STATIONS = 3, 16, 4

# Up to this many variables, evenly spread points cover a space better than random ones, and a tree
# finds neighbours quickly, so the survey keeps more points.
_LOW = 5
_KEPT_IF_LOW, _KEPT = 2**16, 2**12

# Settings closer than this share of the range count as one line of a grid.
_CELL = 1e-4


class Survey:
    """Each round adds points, and picks those that lead a basin.

    ``share`` of a round's points, the best, are looked at. That share doubles for each round that a
    point has waited, so good basins come first and every basin gets its turn.
    """

    def __init__(self, space: Space, archive: Archive, rng: Generator, share: float) -> None:
        self._space, self._archive, self._rng, self._share = space, archive, rng, share
        self._points, self.values = np.empty((0, space.dimension)), np.empty(0)
        # The share of the best points that each must be among, or zero once it has been looked at.
        self._claims = np.empty(0)
        self._shift, self._drawn = rng.random(space.dimension), 0
        self.capacity = _KEPT_IF_LOW if space.dimension <= _LOW else _KEPT

    @property
    def spacing(self) -> float:
        """The typical distance between neighbouring points, in ranges."""
        return len(self.values) ** (-1 / self._space.dimension)

    def round(self, count: int) -> Phase[list[Sample]]:
        """Add ``count`` points. Returns the leaders of new basins, best first."""
        points = self._spread(count)
        values = yield points
        self._points = np.concatenate((self._points, points))[-self.capacity :]
        self.values = np.concatenate((self.values, values))[-self.capacity :]
        self._claims = np.append(2 * self._claims, [self._share] * len(values))[-self.capacity :]
        ranks = self.values.argsort(kind="stable").argsort()
        due = np.flatnonzero((ranks < self._claims * len(ranks)) & np.isfinite(self.values))
        self._claims[due] = 0.0
        if not len(due):
            return []
        due = due[self.values[due].argsort(kind="stable")]
        leaders = due[(yield from self._lead(due))]
        return list(map(Sample, self._points[leaders], self.values[leaders].tolist()))

    def _spread(self, count: int) -> Floats:
        """The next points of Roberts's additive sequence, whose steps are powers of one root."""
        size, (low, high) = self._space.dimension, self._space.region
        if size > _LOW:
            return self._space.sample(count, self._rng)
        root = np.roots([1, *[0] * (size - 1), -1, -1]).real.max()
        indices, self._drawn = self._drawn + np.arange(count), self._drawn + count
        shares = (self._shift + np.outer(indices, root ** -np.arange(1.0, size + 1))) % 1
        return np.minimum(low + shares * (high - low), high)

    def _lead(self, due: Ints) -> Phase[Bools]:
        """Which of the points ``due`` a hill separates from their nearest better neighbours."""
        known, levels = self._archive.found
        points, values = np.concatenate((known, self._points)), np.append(levels, self.values)
        ranks, due = values.argsort(kind="stable").argsort(), due + len(known)
        scaled = (points - self._space.region[0]) / self._archive.widths
        distances, nearest = KDTree(scaled).query(
            scaled[due], [*range(1, 1 + min(_NEAREST, len(points)))]
        )
        better = ranks[nearest] < ranks[due, None]
        turns, leads = better.cumsum(axis=1) * better, np.ones(len(due), bool)
        for attempt in range(1, 1 + min(_ATTEMPTS, 1 + self._space.dimension)):
            rows, columns = np.nonzero((turns == attempt) & leads[:, None])
            if not len(rows):
                break
            counts = np.minimum(1 + distances[rows, columns] / self.spacing, _STATIONS).astype(int)
            starts = counts.cumsum() - counts
            shares = (np.arange(counts.sum()) - starts.repeat(counts) + 1) / (counts + 1).repeat(
                counts
            )
            a, b = points[due[rows].repeat(counts)], points[nearest[rows, columns].repeat(counts)]
            hills = np.maximum.reduceat((yield a + shares[:, None] * (b - a)), starts)
            leads[rows] = hills > values[due[rows]]
        return leads


class Grid:
    """Guesses that optima form a grid, as they do where variables barely interact."""

    def __init__(self, space: Space, rng: Generator) -> None:
        self._low, self._cell = space.region[0], _CELL * np.ptp(space.region, axis=0)
        self._rng = rng
        self._seen: set[bytes] = set()

    def guesses(self, optima: Floats, count: int) -> Floats:
        """Up to ``count`` new points, each variable of which is set as in one of the ``optima``."""
        cells = np.rint((optima - self._low) / self._cell) + 0.0  # One zero, of one sign.
        self._seen.update(map(bytes, cells))
        lines = [np.unique(column, return_index=True)[1] for column in cells.T]
        picks = np.column_stack([self._rng.choice(rows, 200 + 4 * count) for rows in lines])
        drawn = dict(zip(map(bytes, np.take_along_axis(cells, picks, 0)), picks, strict=True))
        new = [name for name in drawn if name not in self._seen][:count]
        self._seen.update(new)
        return (
            np.take_along_axis(optima, np.array([drawn[name] for name in new]), 0)
            if new
            else optima[:0]
        )
