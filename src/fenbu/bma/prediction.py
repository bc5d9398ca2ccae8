"""Intervals of a prediction that is a mixture, over models, of Student distributions."""

import math

import numpy as np
from scipy import special

from fenbu.arrays import Floats
from fenbu.bma.design import Design
from fenbu.bma.evidence import Posterior, Prior, score
from fenbu.stats.conjugate.normal import student_cdf
from fenbu.stats.conjugate.scalar import tails

# Rows handled together, and the weight below which a model cannot move an interval.
_BATCH, _NEGLIGIBLE = 512, 1e-10


class Predictor:
    """Works on centred columns of length 1, like the posterior."""

    def __init__(self, design: Design, prior: Prior, posterior: Posterior) -> None:
        marks, weights, rests = posterior.draws
        kept = weights > _NEGLIGIBLE
        marks, weights, rests = marks[kept], weights[kept], rests[kept]
        self._rows, self._posterior, self._weights = design.rows, posterior, weights / weights.sum()
        self._columns = [design.columns(model) for model in marks]
        sizes = np.array(list(map(len, self._columns)))
        self._scores = score(prior, design.rows, rests, sizes, marks.sum(axis=1))
        self._spreads = self._scores.spread(rests, design.rows)
        self._noises = (1 - self._scores.shrinkage * (1 - rests)) / (design.rows - 3)
        self._gram = design.gram

    @property
    def noise(self) -> float:
        """The expected variance of an observation about the regression."""
        return float(self._weights @ self._noises)

    def summarize(self, x: Floats, level: float, observed: bool) -> tuple[Floats, ...]:
        """Means, deviations and both ends of the intervals: of an observation, or of its mean."""
        ends, share = tails(level), observed + 1 / self._rows
        mean = x @ self._posterior.mean
        covariance = self._posterior.second - np.outer(self._posterior.mean, self._posterior.mean)
        sd = np.sqrt(np.maximum((x @ covariance * x).sum(axis=1), 0) + share * self.noise)
        roots = [np.linalg.inv(np.linalg.cholesky(self._gram[np.ix_(c, c)])) for c in self._columns]
        bounds = np.empty((2, len(x)))
        for first in range(0, len(x), _BATCH):
            batch = slice(first, first + _BATCH)
            locations, scales = self._students(x[batch], roots, share)
            # The models are a sample, but the mean is known exactly.
            locations += mean[batch] - self._weights @ locations
            for side, p in enumerate(ends):
                bounds[side, batch] = self._quantile(p, locations, scales)
        return mean, sd, *bounds

    def _students(self, x: Floats, roots: list[Floats], share: float) -> tuple[Floats, Floats]:
        fits, leverages = np.empty((2, len(roots), len(x)))
        for m, (columns, root) in enumerate(zip(self._columns, roots, strict=True)):
            white = x[:, columns] @ root.T
            fits[m], leverages[m] = white @ (root @ self._gram[-1, columns]), (white**2).sum(axis=1)
        _, s, squared = (part[:, None] for part in self._scores)
        variances = share * self._noises[:, None] + self._spreads[:, None] * leverages
        variances += np.maximum(squared - s * s, 0) * fits**2
        return s * fits, np.sqrt(variances * (self._rows - 3) / (self._rows - 1))

    def _quantile(self, p: float, locations: Floats, scales: Floats) -> Floats:
        """Newton's method, which bisects where a step would leave the bracket."""
        df, weights = self._rows - 1, self._weights
        own = locations + scales * special.stdtrit(df, p)
        low, high, x = own.min(axis=0), own.max(axis=0), weights @ own
        peak, unit = math.exp(-special.betaln(df / 2, 0.5)) / math.sqrt(df), weights @ scales
        for _ in range(60):
            excess = weights @ student_cdf(x, df, locations, scales) - p
            decay = np.exp(-(df + 1) / 2 * np.log1p(((x - locations) / scales) ** 2 / df))
            step = excess / (peak * weights @ (decay / scales) + 1e-300)
            low, high = np.where(excess < 0, x, low), np.where(excess > 0, x, high)
            settled = np.abs(step) < 1e-4 * unit  # Newton's next error is about this one squared.
            x = np.where(
                settled | ((low < x - step) & (x - step < high)), x - step, (low + high) / 2
            )
            if settled.all():
                break
        return x
