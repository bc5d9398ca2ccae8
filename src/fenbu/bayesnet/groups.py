"""ECGA's marginal product model: disjoint groups of variables, each with one joint table."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.arrays import Array, Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.network import Network
from fenbu.kernels import kernel
from fenbu.models.display import counted, listing
from fenbu.stats.dataset import Dataset
from fenbu.stats.information import mutual_information


class MarginalProduct(Network):
    """Independent groups, fitted to ``data``. Within a group, every variable depends on the rest.

    With ``crossover``, a sample takes each group whole from a row of the data, and the rows are
    dealt out evenly, so that no building block is lost to chance.
    """

    def __init__(
        self, members: list[list[int]], data: Dataset, prior: float, crossover: bool = False
    ) -> None:
        parents = {i: group[:k] for group in members for k, i in enumerate(group)}
        graph = Graph.of([parents[i] for i in range(len(data.columns))])
        fitted = Network.fit(graph, data, 0.0 if crossover else prior)
        super().__init__(data.columns, graph, fitted.probabilities)
        self._members, self._donors = members, data.rows.copy() if crossover else None

    @property
    def groups(self) -> list[tuple[str, ...]]:
        """The names in each group."""
        return [tuple(self.columns.names[i] for i in group) for group in self._members]

    def sample(self, n: int, rng: Generator) -> Array:
        if self._donors is None:
            return super().sample(n, rng)
        rows, count = np.empty((n, len(self.columns)), self.columns.dtype), len(self._donors)
        for group in self._members:
            dealt = rng.permutation(-(-n // count) * count)[:n] % count
            rows[:, group] = self._donors[:, group][dealt]
        return rows

    def __repr__(self) -> str:
        groups = sorted(self.groups, key=len, reverse=True)
        sizes = f"{counted(len(self.columns), 'variable')} in {counted(len(groups), 'group')}"
        return listing(f"Marginal product of {sizes}", map(", ".join, groups), len(groups))


@dataclass(frozen=True)
class MarginalProductLearner:
    """Merges groups while that shortens the description of the model and the data (Harik 1999)."""

    prior: float = 0.1
    crossover: bool = False

    def __post_init__(self) -> None:
        checks.number("prior", self.prior, 0)
        checks.flag("crossover", self.crossover)

    def fit(self, data: Dataset, previous: Network | None, rng: Generator) -> MarginalProduct:
        return MarginalProduct(_merge_groups(data), data, self.prior, self.crossover)


def _merge_groups(data: Dataset) -> list[list[int]]:
    # A group lives at the index of one member. Its rows are coded by cell, and ``lengths`` is the
    # cost of describing them. A merged-away group has no cells.
    price, cells = math.log(len(data) + 1), data.columns.arities.copy()
    gains = len(data) * mutual_information(data)
    lengths = gains.diagonal().copy()
    gains -= price * np.outer(cells - 1, cells - 1)
    np.fill_diagonal(gains, 0.0)
    codes, ceilings = np.array(data.rows.T, np.int32, order="C"), gains.max(axis=1)
    groups = {i: [i] for i in range(len(cells))}
    while ceilings[a := int(ceilings.argmax())] > 0:
        b = int(gains[a].argmax())
        if gains[a, b] < ceilings[a]:
            ceilings[a] = gains[a, b]
        else:
            groups[a] += groups.pop(b)
            _merge(a, b, codes, cells, lengths, gains, ceilings, data.xlogx, price)
    return sorted(sorted(group) for group in groups.values())


@kernel
def _merge(
    a: int,
    b: int,
    codes: Array,
    cells: Ints,
    lengths: Floats,
    gains: Floats,
    ceilings: Floats,
    xlogx: Floats,
    price: float,
) -> None:
    lengths[a] = _joint_length(codes, cells, a, b, xlogx)
    for r in range(codes.shape[1]):
        codes[a, r] = codes[a, r] * cells[b] + codes[b, r]
    cells[a], cells[b], ceilings[a], ceilings[b] = cells[a] * cells[b], 0, 0.0, 0.0
    for c in range(len(cells)):
        gain, cost = 0.0, price * (cells[a] - 1) * (cells[c] - 1)
        # The saving is at most the shorter of the two descriptions.
        if c != a and cells[c] and cost < min(lengths[a], lengths[c]):
            gain = lengths[a] + lengths[c] - _joint_length(codes, cells, a, c, xlogx) - cost
        gains[a, c] = gains[c, a] = gain
        gains[b, c] = gains[c, b] = 0.0
        ceilings[a], ceilings[c] = max(ceilings[a], gain), max(ceilings[c], gain)


@kernel
def _joint_length(codes: Array, cells: Ints, a: int, b: int, xlogx: Floats) -> float:
    counts, width = np.zeros(cells[a] * cells[b], np.int64), cells[b]
    for r in range(codes.shape[1]):
        counts[np.uint64(codes[a, r] * width + codes[b, r])] += 1
    length = xlogx[-1]
    for count in counts:
        length -= xlogx[count]
    return length
