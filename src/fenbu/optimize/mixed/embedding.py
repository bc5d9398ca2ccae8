"""Any space as real coordinates and categories."""

import numpy as np

from fenbu.arrays import Array, Floats
from fenbu.optimize.box import box_of
from fenbu.spaces import Space


class Embedding:
    """Splits a point into ``numeric`` coordinates and ``categorical`` codes.

    An integer is a real coordinate, rounded. A permutation has a *key* from 0 to 1 for each item,
    and lists the items in the order of their keys (Bean 1994).

    Attributes:
        box, widths: the bounds (see `box_of`) and the starting range of the numeric coordinates.
        grain: the least step that changes each of them; zero for a real variable.
    """

    def __init__(self, space: Space) -> None:
        self.space, real = space, space.columns.arities == 0
        box, grain = box_of(space), space.columns.ordered.astype(np.float64)
        self.region = np.array(space.region)
        for span in space.permutations:
            box[1, span] = self.region[1, span] = 1.0
            grain[span] = 1 / (span.stop - span.start)
        # Without a margin, the end values have as wide a plateau as the others.
        box[2] *= real
        self.numeric = np.flatnonzero(real | (grain > 0))
        self.categorical = np.flatnonzero(~real & (grain == 0))
        self.box, self.grain = box.take(self.numeric, axis=1), grain[self.numeric]
        self.region = self.region[:, self.numeric]
        self.widths = self.region[1] - self.region[0]
        self._whole = ~real
        # A float may round a very large code upwards.
        self._top = np.where(~real & (space.high > 2**53), np.nextafter(space.high, 0), space.high)

    def coordinates(self, points: Array) -> Floats:
        """The numeric coordinates of (k, d) ``points``."""
        rows = points.astype(np.float64)
        for span in self.space.permutations:
            rows[:, span] = (rows[:, span].argsort(axis=1) + 0.5) / (span.stop - span.start)
        return rows.take(self.numeric, axis=1)

    def points(self, coordinates: Floats, codes: Array) -> Array:
        """The points nearest to ``coordinates``, with the categories ``codes``."""
        rows = np.empty((len(coordinates), self.space.dimension))
        rows[:, self.numeric], rows[:, self.categorical] = coordinates, codes
        for span in self.space.permutations:
            rows[:, span] = rows[:, span].argsort(axis=1, kind="stable")
        np.rint(rows, out=rows, where=self._whole)
        rows = np.minimum(np.maximum(rows, self.space.low), self._top)
        return rows.astype(self.space.dtype, copy=False)
