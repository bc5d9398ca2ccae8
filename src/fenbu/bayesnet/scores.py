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
        counts = self._data.counts([*parents, child])
        return _family_score(counts.reshape(-1, 1), 0, 1, counts.shape[-1], *self._formula)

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
    family = np.full(len(parents) + 1, child)
    for i in range(len(parents)):
        family[i] = parents[i]
    counts = crosstab(rows, planes, offsets, family, within)
    arity = offsets[child + 1] - offsets[child]
    for v in range(len(scores)):
        first, last = offsets[v], offsets[v + 1]
        # A parent is ruled out if the enlarged family could not be counted in its turn.
        if counts.size * (last - first) > _LARGEST_TABLE:
            scores[v] = -np.inf
        else:
            scores[v] = _family_score(
                counts, first, last, arity, table, form, price, sample_size, copies
            )
    # Each member leaves in turn. The child's turn merges no cells, and gives the present score.
    stride = len(counts)
    for v in family:
        codes = 1 if v == child else offsets[v + 1] - offsets[v]
        stride //= codes
        merged = np.zeros((len(counts) // codes, 1), np.int64)
        for cell in range(len(counts)):
            target = cell // (stride * codes) * stride + cell % stride
            merged[target, 0] += counts[cell, offsets[child] + cell % arity]
        scores[v] = _family_score(merged, 0, 1, arity, table, form, price, sample_size, copies)


@kernel
def _family_score(
    counts: Ints,
    first: int,
    last: int,
    arity: int,
    table: Floats,
    form: int,
    price: float,
    sample_size: float,
    copies: int,
) -> float:
    """Score ``counts[:, first:last]``, where each ``arity`` rows of a column are one context.

    ``table`` holds k log k for the likelihood, and log k! for K2.
    """
    contexts = len(counts) // arity * (last - first)
    score = -price * contexts * (arity - 1)
    shift = (arity - 1) * copies if form == _K2 else 0
    for context in range(len(counts) // arity):
        for column in range(first, last):
            total = 0
            for row in range(context * arity, (context + 1) * arity):
                count = counts[np.uint64(row), np.uint64(column)]
                total += count
                if form == _BDEU:
                    score += _log_rising(sample_size / (contexts * arity), count / copies)
                else:
                    score += table[np.uint64(count)]
            if form == _BDEU:
                score -= _log_rising(sample_size / contexts, total / copies)
            else:
                score -= table[np.uint64(total + shift)] - table[np.uint64(shift)]
    return score


@kernel
def _log_rising(alpha: float, count: float) -> float:
    """The log of the rising factorial, of which Dirichlet evidence is made."""
    return math.lgamma(alpha + count) - math.lgamma(alpha) if count else 0.0
