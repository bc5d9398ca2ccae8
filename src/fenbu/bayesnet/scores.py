"""Decomposable scores of a network's structure: natural logs, and higher is better."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.special import gammaln

from fenbu import checks, limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.stats.counts import crosstab
from fenbu.stats.dataset import Dataset

SCORES = ("loglik", "aic", "bic", "k2", "bdeu")

# How a family's counts become its fit to the data.
_LIKELIHOOD, _K2, _BDEU = 0, 1, 2


class Score(Protocol):
    """All that a structure search knows about the data.

    A score may also offer ``toggled(child, parents)``, a faster way to what `toggled` returns,
    and ``ceiling(child, parents)``, a bound that spares an exact search the larger sets.
    """

    def local(self, child: int, parents: Sequence[int]) -> float:
        """The term of the score that belongs to ``child``."""


def toggled(score: Score, child: int, parents: Ints, size: int) -> Floats:
    """For each node, ``child``'s score once that node joins or leaves ``parents``.

    The child's own entry is its score with ``parents`` as they are.
    """
    if hasattr(score, "toggled"):
        return score.toggled(child, parents)
    now = set(parents.tolist())
    return np.array([score.local(child, sorted((now ^ {v}) - {child})) for v in range(size)])


def parameter_price(name: str, penalty: float | None, rows: float) -> float:
    """What the score called ``name`` charges for a parameter. See `DiscreteScore`."""
    penalty = int(name in ("aic", "bic")) if penalty is None else penalty
    return checks.number("penalty", penalty, 0) * (1 if name == "aic" else math.log(rows) / 2)


class DiscreteScore:
    """A score of discrete ``data``, by ``name``: loglik, aic, bic (also known as MDL), k2 or bdeu.

    ``penalty`` multiplies the price of a parameter: 1 in aic, and half the log of the number of
    rows in bic. The other scores have no such price unless given a penalty, which is then of bic's.
    ``sample_size`` is the weight of bdeu's prior, in rows. If ``data`` holds several ``copies`` of
    each row, with its missing cells filled in differently, they count as one together.
    """

    def __init__(
        self,
        data: Dataset,
        name: str = "bic",
        penalty: float | None = None,
        sample_size: float = 1,
        copies: int = 1,
    ) -> None:
        checks.one_of("score", name, SCORES)
        self.price = parameter_price(name, penalty, len(data) / copies)
        form = {"k2": _K2, "bdeu": _BDEU}.get(name, _LIKELIHOOD)
        table = data.xlogx / copies
        if form == _K2:
            table = gammaln(np.arange(len(data) + copies * data.columns.arities.max()) / copies + 1)
        self._data = data
        self._formula = (
            table,
            form,
            self.price,
            checks.positive("sample_size", sample_size),
            copies,
        )

    def ceiling(self, child: int, parents: Sequence[int]) -> float:
        """No score of ``child`` with these parents, or more, is higher."""
        arities = self._data.columns.arities
        return -self.price * (arities[child] - 1) * math.prod(float(arities[v]) for v in parents)

    def local(self, child: int, parents: Sequence[int]) -> float:
        counts, score = self._data.counts([*parents, child]), np.empty(1)
        _score_columns(counts.reshape(-1, 1), np.arange(2), counts.shape[-1], *self._formula, score)
        return float(score[0])

    def toggled(self, child: int, parents: Ints, within: Array | None = None) -> Floats:
        """See `toggled`. With the bit set ``within``, only those rows count."""
        data = self._data
        scores = np.empty(len(data.columns))
        rows = data.everything if within is None else within
        arguments = (*data.packed, rows, *self._formula)
        _toggle(*arguments, child, parents, scores)
        return scores


_LARGEST_TABLE = limits.TABLE_ENTRIES


@kernel
def _toggle(
    rows: Array,
    planes: Array,
    offsets: Ints,
    within: Array,
    table: Floats,
    form: int,
    price: float,
    sample_size: float,
    copies: int,
    child: int,
    parents: Ints,
    scores: Floats,
) -> None:
    family = np.empty(len(parents) + 1, np.int64)
    for i in range(len(family)):
        family[i] = parents[i] if i < len(parents) else child
    counts = crosstab(rows, planes, offsets, family, within)
    arity = offsets[child + 1] - offsets[child]
    _score_columns(counts, offsets, arity, table, form, price, sample_size, copies, scores)
    # A parent is ruled out if the enlarged family could not be counted in its turn.
    for v in range(len(scores)):
        if counts.size * (offsets[v + 1] - offsets[v]) > _LARGEST_TABLE:
            scores[v] = -np.inf
    # Each member leaves in turn. The child's turn merges no cells, and gives the present score.
    stride, whole = len(counts), np.empty(2, np.int64)
    whole[0], whole[1] = 0, 1
    for member in family:
        v = int(member)
        codes = 1 if v == child else offsets[v + 1] - offsets[v]
        stride //= codes
        merged = np.zeros((len(counts) // codes, 1), np.int64)
        for cell in range(len(counts)):
            target = cell // (stride * codes) * stride + cell % stride
            merged[target, 0] += counts[cell, offsets[child] + cell % arity]
        _score_columns(merged, whole, arity, table, form, price, sample_size, copies, scores[v:])


@kernel
def _score_columns(
    counts: Ints,
    offsets: Ints,
    arity: int,
    table: Floats,
    form: int,
    price: float,
    sample_size: float,
    copies: int,
    scores: Floats,
) -> None:
    """Score each column's planes of ``counts``. Each ``arity`` rows of a plane are one context.

    ``table`` holds k log k for the likelihood, and log k! for K2.
    """
    groups, shift = len(counts) // arity, np.uint64((arity - 1) * copies if form == _K2 else 0)
    fits, totals = np.zeros(counts.shape[1]), np.zeros(counts.shape[1], np.uint64)
    for group in range(0 if form == _BDEU else groups):
        for row in range(np.uint64(group * arity), np.uint64((group + 1) * arity)):
            for plane in range(len(fits)):
                totals[plane] += np.uint64(counts[row, plane])
                fits[plane] += table[np.uint64(counts[row, plane])]
        for plane in range(len(fits)):
            fits[plane] -= table[totals[plane] + shift]
            totals[plane] = 0
    for v in range(len(offsets) - 1):
        contexts = groups * (offsets[v + 1] - offsets[v])
        score = contexts * (table[shift] - price * (arity - 1))
        for plane in range(np.uint64(offsets[v]), np.uint64(offsets[v + 1])):
            score += fits[plane]
            if form == _BDEU:
                score += _bdeu(counts, plane, arity, sample_size / contexts, copies)
        scores[v] = score


@kernel
def _bdeu(counts: Ints, plane: int, arity: int, weight: float, copies: int) -> float:
    """The evidence of a plane's contexts, each under a Dirichlet prior of this total ``weight``."""
    score, each, both = 0.0, math.lgamma(weight / arity), math.lgamma(weight)
    for first in range(0, len(counts), arity):
        total = 0
        for row in range(first, first + arity):
            if counts[row, plane]:
                total += counts[row, plane]
                score += math.lgamma(weight / arity + counts[row, plane] / copies) - each
        if total:
            score -= math.lgamma(weight + total / copies) - both
    return score
