"""Independent categorical distributions: the model of UMDA and PBIL."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.kernels import kernel
from fenbu.models.display import counted, frozen, listing
from fenbu.models.draws import pick, uniform_blocks
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import as_rows


class Marginals:
    """One distribution for each variable. ``model[name]`` maps its values to probabilities.

    ``probabilities`` holds every variable's, laid end to end; by default they are uniform.
    """

    def __init__(self, columns: Columns, probabilities: ArrayLike | None = None) -> None:
        if probabilities is None:
            probabilities = np.repeat(1 / columns.arities, columns.arities)
        self.columns = columns
        self.probabilities = frozen(np.array(probabilities, dtype=np.float64).ravel())
        if len(self.probabilities) != columns.offsets[-1] or not columns.arities.all():
            raise InputError("Give one probability for each value of each discrete variable.")

    def __getitem__(self, name: str) -> dict[Any, float]:
        return self._marginal(self.columns.index(name))

    def _marginal(self, i: int) -> dict[Any, float]:
        start, stop = self.columns.offsets[i : i + 2]
        return dict(
            zip(self.columns.labels[i], self.probabilities[start:stop].tolist(), strict=True)
        )

    def sample(self, n: int, rng: Generator) -> Array:
        rows = np.empty((n, len(self.columns)), self.columns.dtype)
        for block, uniforms in uniform_blocks(rows, rng):
            _fill(self.probabilities, self.columns.offsets, uniforms, block)
        return rows

    def log_prob(self, x: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            logs = np.log(self.probabilities)
        return logs[self.columns.offsets[:-1] + as_rows(x, self.columns)].sum(axis=1)

    def __repr__(self) -> str:
        def line(i: int) -> str:
            start, stop = self.columns.offsets[i : i + 2]
            p, labels = self.probabilities[start:stop], self.columns.labels[i]
            likeliest = np.sort(np.argsort(-p, kind="stable")[:5])
            shown = ", ".join(f"{labels[k]!r}: {p[k]:.2f}" for k in likeliest)
            return f"{self.columns.names[i]}  {shown}"

        size = len(self.columns)
        return listing(f"Marginals of {counted(size, 'variable')}", map(line, range(size)), size)


def bounded(columns: Columns, probabilities: Floats, margin: float | None) -> Marginals:
    """Marginals in which no value is much rarer than its share of ``margin`` (by default 1/d)."""
    margin = min(0.25, 1 / len(columns)) if margin is None else margin
    _raise_floors(probabilities, columns.offsets, float(margin))
    return Marginals(columns, probabilities)


@kernel
def _raise_floors(p: Floats, offsets: Ints, margin: float) -> None:
    for i in range(len(offsets) - 1):
        start, stop = offsets[i], offsets[i + 1]
        floor, above = margin / max(1, stop - start - 1), 0.0
        for k in range(start, stop):
            above += max(p[k] - floor, 0.0)
        scale = (1 - floor * (stop - start)) / above if above else 0.0
        for k in range(start, stop):
            p[k] = floor + scale * max(p[k] - floor, 0.0)


@kernel
def _fill(probabilities: Floats, offsets: Ints, uniforms: Floats, rows: Array) -> None:
    for r in range(len(rows)):
        for i in range(rows.shape[1]):
            arity = offsets[i + 1] - offsets[i]
            rows[r, i] = pick(probabilities, offsets[i], arity, uniforms[r, i])
