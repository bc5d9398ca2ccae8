"""The prior for the probabilities of several categories."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.errors import InputError
from fenbu.stats.conjugate.scalar import LOSSES, tails


class Dirichlet:
    """A belief about probabilities that sum to 1, as if from ``alpha`` sightings of each category.

    Given a dict from labels to counts, summaries are dicts. Given an array, they are arrays: its
    last axis is the categories, so the rows of a conditional table are handled at once.
    """

    def __init__(self, alpha: Any) -> None:
        self.labels = tuple(alpha) if isinstance(alpha, Mapping) else None
        self.alpha = _as_counts("alpha", list(alpha.values()) if self.labels else alpha)
        if not (self.alpha.size and self.alpha.min() > 0):
            raise InputError(f"alpha must be numbers above 0, not {checks.brief(alpha)}.")
        self.alpha.flags.writeable = False
        self._total = self.alpha.sum(axis=-1, keepdims=True)

    @classmethod
    def jeffreys(cls, categories: int | Iterable[Any]) -> "Dirichlet":
        """The non-informative prior over a number of categories, or over their labels."""
        if isinstance(categories, Iterable):
            return cls(dict.fromkeys(categories, 0.5))
        return cls(np.full(checks.whole("categories", categories), 0.5))

    def summarize(self, data: Iterable[Any]) -> Floats:
        """How often each category is in ``data``: labels, or codes from 0."""
        known = self.labels or range(self.alpha.shape[-1])
        try:
            counts = Counter([data] if np.isscalar(data) else data)
        except TypeError:
            raise InputError(f"Expected a list of labels, not {checks.brief(data)}.") from None
        return self._in_order(counts, known)

    def _in_order(self, counts: Mapping[Any, Any], known: Any) -> Floats:
        for label in set(counts) - set(known):
            raise InputError(
                f"{checks.brief(label)} is not one of the categories {checks.brief(list(known))}. "
                "Give it a place in the prior."
            )
        return _as_counts("counts", [counts.get(label, 0) for label in known])

    def _counts(self, counts: Any) -> Floats:
        if isinstance(counts, Mapping):
            return self._in_order(counts, self.labels or range(self.alpha.shape[-1]))
        array = _as_counts("counts", counts)
        if array.shape[-1] != self.alpha.shape[-1]:
            raise InputError(f"Expected {self.alpha.shape[-1]} counts, not {array.shape[-1]}.")
        return array

    def add(self, counts: Any) -> "Dirichlet":
        """The posterior, given each category's count. Counts may be fractions."""
        return Dirichlet(self._named(self.alpha + self._counts(counts)))

    def update(self, data: Iterable[Any]) -> "Dirichlet":
        """The posterior after the observations ``data``."""
        return self.add(self.summarize(data))

    def log_marginal(self, counts: Any) -> Any:
        """`log_evidence` from counts: one value for each row of a table of them."""
        after = self.alpha + self._counts(counts)
        return _log_beta(after) - _log_beta(self.alpha)

    def log_evidence(self, data: Iterable[Any]) -> Any:
        """The natural log of the probability of ``data`` in the order given."""
        return self.log_marginal(self.summarize(data))

    def divergence(self, posterior: "Dirichlet") -> Any:
        """The Kullback-Leibler divergence of ``posterior`` from this prior."""
        logs = special.digamma(posterior.alpha) - special.digamma(posterior._total)
        gained = ((posterior.alpha - self.alpha) * logs).sum(axis=-1)
        return gained - _log_beta(posterior.alpha) + _log_beta(self.alpha)

    def predictive(self, trials: int = 1) -> Any:
        """The counts in the next ``trials``, as SciPy's frozen Dirichlet-multinomial."""
        from scipy import stats

        return stats.dirichlet_multinomial(self.alpha, checks.whole("trials", trials))

    def _named(self, values: Floats) -> Any:
        return dict(zip(self.labels, values.tolist(), strict=True)) if self.labels else values

    @property
    def mean(self) -> Any:
        """Also the probabilities of the next observation."""
        return self._named(self.alpha / self._total)

    @property
    def mean_log(self) -> Any:
        """The expected log of each probability, which variational Bayes uses."""
        return self._named(special.digamma(self.alpha) - special.digamma(self._total))

    @property
    def sd(self) -> Any:
        """Each probability's standard deviation."""
        rest = self._total - self.alpha
        return self._named(np.sqrt(self.alpha * rest / (self._total + 1)) / self._total)

    @property
    def mode(self) -> Any:
        """The MAP estimate. Where no category stands out as a single peak, the mean."""
        weights = np.maximum(self.alpha - 1, 0)
        # With no count above 1 the density rises toward the corner of each count of exactly 1.
        ones = self.alpha == 1
        fallback = np.where(ones.any(axis=-1, keepdims=True), ones, self.alpha)
        weights = np.where(weights.any(axis=-1, keepdims=True), weights, fallback)
        return self._named(weights / weights.sum(axis=-1, keepdims=True))

    @property
    def median(self) -> Any:
        """Each probability's own median. They need not sum to 1."""
        return self._named(self._quantile(0.5))

    def _quantile(self, p: float) -> Floats:
        rest = self._total - self.alpha
        return np.where(rest > 0, special.betaincinv(self.alpha, np.where(rest > 0, rest, 1), p), 1)

    def interval(self, level: float = 0.95) -> Any:
        """Each probability's central interval: (low, high) by label, or two arrays."""
        low, high = map(self._quantile, tails(level))
        if self.labels is None:
            return low, high
        return dict(zip(self.labels, zip(low.tolist(), high.tolist(), strict=True), strict=True))

    def estimate(self, loss: str = "squared") -> Any:
        """The estimate of least expected loss: squared, absolute or zero-one."""
        return getattr(self, LOSSES[checks.one_of("loss", loss, LOSSES)])

    def sample(self, n: int, rng: Generator) -> Floats:
        """``n`` draws, along a new first axis."""
        shape = (checks.whole("n", n, least=0), *self.alpha.shape)
        # Gamma(a) is Gamma(a + 1) U^(1/a), whose log does not underflow where a is tiny.
        logs = np.log(rng.gamma(self.alpha + 1, size=shape))
        return special.softmax(logs - rng.exponential(size=shape) / self.alpha, axis=-1)

    def __eq__(self, other: object) -> bool:
        same_kind = isinstance(other, Dirichlet) and self.labels == other.labels
        return same_kind and np.array_equal(self.alpha, other.alpha)  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        if self.labels is None:
            return f"Dirichlet({np.array2string(self.alpha, separator=', ')})"
        pairs = (f"{label!r}: {count:.6g}" for label, count in self._named(self.alpha).items())
        return f"Dirichlet({{{', '.join(pairs)}}})"


def _as_counts(name: str, given: Any) -> Floats:
    try:
        counts = np.array(given, np.float64, ndmin=1)
        if not counts.size or 0 <= counts.min() <= counts.max() < np.inf:
            return counts
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be finite numbers, none negative, not {checks.brief(given)}.")


def _log_beta(alpha: Floats) -> Any:
    return special.gammaln(alpha).sum(axis=-1) - special.gammaln(alpha.sum(axis=-1))
