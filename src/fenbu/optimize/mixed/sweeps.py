"""Local search of a mixed space: each discrete variable in turn, then all the real ones at once."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.optimize.box import box_of
from fenbu.optimize.cmaes.methods import SIGMA_SHARE
from fenbu.optimize.continuous.descent import Descent
from fenbu.optimize.phases import Ledger, Phase, Sample, together, translated
from fenbu.spaces import Space

# The most choices of one categorical variable that a sweep tries.
_CHOICES = 16

# Sweeps in a row before the real variables get their turn, and the most of their turns.
_SWEEPS, _ROUNDS = 6, 10


class Sweeps(Ledger):
    """Improves ``start``, which is then ``best``, until no single move helps."""

    def __init__(self, space: Space, start: Sample, rng: Generator, width: int) -> None:
        super().__init__(*start)
        self._space, self._rng, self._width = space, rng, width
        self._reals = np.flatnonzero(space.columns.arities == 0)
        singles = space.columns.arities > 0
        for span in space.permutations:
            singles[span] = False
        self._singles = np.flatnonzero(singles)

    def run(self, zoom: float, rival: float = math.inf) -> Phase[None]:
        """The first steps are multiplied by ``zoom``. For ``rival``, see `Descent.run`."""
        return self.watch(self._run(zoom, rival))

    def _run(self, zoom: float, rival: float) -> Phase[None]:
        for turn in range(_ROUNDS):
            before = self.best.value
            for sweep in range(_SWEEPS):
                value = self.best.value
                moves = self._moves(0.0 if turn or sweep else zoom)
                yield from together(moves, max(1, self._width // 2))
                if not self.best.value < value:
                    break
            if turn and not self.best.value < before:
                return
            if len(self._reals):
                yield from self._descend(zoom, rival)

    def _moves(self, zoom: float) -> Iterator[Phase[None]]:
        columns = self._space.columns
        for j in self._rng.permutation(self._singles).tolist():
            yield self._improve(j, int(columns.arities[j]), columns.ordered[j], zoom)
        for span in self._space.permutations:
            for _ in range(4 * (span.stop - span.start)):
                yield self._reorder(span)

    def _improve(self, j: int, arity: int, ordered: bool, zoom: float) -> Phase[None]:
        start = self.best
        known = {int(start.point[j]): start.value}
        if ordered:
            step = max(1, round(zoom * SIGMA_SHARE * arity))
            yield from _along_integers(start.point, j, known, step, arity - 1)
        else:
            codes = self._rng.choice(arity, min(arity, _CHOICES), replace=False).tolist()
            yield from _try(start.point, j, known, codes)
        # With several lanes, another variable may have moved meanwhile.
        code = min(known, key=known.__getitem__)
        if known[code] < start.value and self.best.point[j] != code:
            yield from _try(self.best.point, j, {}, [code])

    def _reorder(self, span: slice) -> Phase[None]:
        """Move one item elsewhere, or reverse a stretch."""
        point = self.best.point.copy()
        first, last = np.sort(self._rng.choice(span.stop - span.start, 2, replace=False))
        stretch, move = point[span][first : last + 1], self._rng.integers(-1, 2)
        stretch[:] = np.roll(stretch, move) if move else stretch[::-1]
        yield point[None]

    def _descend(self, zoom: float, rival: float) -> Phase[bool]:
        (point, value), reals, (low, high) = self.best, self._reals, self._space.region

        def completed(batch: Floats) -> Floats:
            points = np.tile(point, (len(batch), 1))
            points[:, reals] = batch
            return points

        scale, box = zoom * SIGMA_SHARE * (high - low)[reals], box_of(self._space)[:, reals]
        descent = Descent(Sample(point[reals], value), scale, box)
        return translated(descent.run(self._width, rival), completed)


def _try(point: Array, j: int, known: dict[int, float], codes: list[int]) -> Phase[None]:
    """Add to ``known`` the value of ``point`` with variable ``j`` at each new one of ``codes``."""
    if new := [code for code in dict.fromkeys(codes) if code not in known]:
        points = np.tile(point, (len(new), 1))
        points[:, j] = new
        known.update(zip(new, (yield points).tolist(), strict=True))


def _along_integers(
    point: Array, j: int, known: dict[int, float], step: int, top: int
) -> Phase[None]:
    """Steps that double while they gain and shrink when they do not, helped by parabolas."""
    if point.dtype.kind == "f" and top > 2**53:
        top = int(math.nextafter(top, 0))
    here = next(iter(known))
    while step:
        left, right = max(here - step, 0), min(here + step, top)
        yield from _try(point, j, known, [left, right])
        rises = known[left] - known[here], known[right] - known[here]
        bend = rises[0] * (right - here) + rises[1] * (here - left)
        if left < here < right and 0 < bend < math.inf:
            shift = (rises[0] * (right - here) ** 2 - rises[1] * (here - left) ** 2) / (2 * bend)
            if abs(shift) < top:
                yield from _try(point, j, known, [min(max(here + round(shift), 0), top)])
        best = min(known, key=known.__getitem__)
        onward = best != here and best in (left, right) and 0 < best < top
        step = 2 * step if onward else max(step // 8, int(step > 1 or best != here))
        here = best
