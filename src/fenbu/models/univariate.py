"""Learning independent marginals, at once or a little at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.models.bins import Binned, Bins
from fenbu.models.marginals import Marginals, bounded
from fenbu.models.ordinal import smoothed_frequencies
from fenbu.models.protocols import Model
from fenbu.stats.dataset import Dataset


@dataclass(frozen=True)
class MarginalLearner:
    """Moves each marginal towards the frequencies in the data.

    Attributes:
        rate: how far: the forgetting factor. 1 keeps nothing (UMDA); less is incremental (PBIL).
        margin: the probability that a variable keeps for values other than its likeliest, so that
            none is lost for good. By default 1/d, at most 1/4; 0 gives the plain frequencies.
        bandwidth: how far an integer's frequency spreads to its neighbours. By default it follows
            the spread of the data; 0 treats integers as categories.
        mutation: the chance that a marginal is then shifted towards a random distribution.
        shift: how far it is shifted.
    """

    rate: float = 1.0
    margin: float | None = None
    bandwidth: float | None = None
    mutation: float = 0.0
    shift: float = 0.05

    def __post_init__(self) -> None:
        checks.positive("rate", self.rate, 1)
        checks.number("margin", self.margin or 0, 0, 0.5)
        checks.number("bandwidth", self.bandwidth or 0, 0, 1e18)
        checks.number("mutation", self.mutation, 0, 1)
        checks.number("shift", self.shift, 0, 1)

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> Model:
        bins = Bins.fine(data)
        p = self.rate * smoothed_frequencies(data, bins, self.bandwidth)
        if self.rate < 1:
            p += (1 - self.rate) * carried_over(previous, bins)
        if self.mutation:
            arities, offsets = bins.binned.arities, bins.binned.offsets
            shifts = self.shift * (rng.random(len(arities)) < self.mutation)
            # Normalised exponentials are uniform over distributions: for a bit, u in [0, 1).
            random = rng.standard_exponential(len(p))
            random /= np.repeat(np.add.reduceat(random, offsets[:-1]), arities)
            p += np.repeat(shifts, arities) * (random - p)
        return bins.around(bounded(bins.binned, p, self.margin))


def carried_over(previous: Marginals | Binned | None, bins: Bins) -> Floats:
    """The probability of each of ``bins`` under ``previous``, or under the uniform distribution."""
    if isinstance(previous, Marginals) and not len(bins.wide):
        return previous.probabilities
    old = previous.inner if isinstance(previous, Binned) else Marginals(bins.binned)
    p = old.probabilities.copy()
    for k, i in enumerate(bins.wide):
        span, edges = slice(*bins.binned.offsets[i : i + 2]), bins.edges[k]
        if isinstance(previous, Binned):
            # Measured from the middle, so that floats keep the small bins of large values apart.
            middle, cumulative = edges[len(edges) // 2], np.append(0, np.cumsum(p[span]))
            p[span] = np.diff(
                np.interp(edges - middle, previous.bins.edges[k] - middle, cumulative)
            )
        else:
            p[span] = np.diff(edges) / edges[-1]
    return p
