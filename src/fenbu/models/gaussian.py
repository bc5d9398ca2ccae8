"""The multivariate normal distribution, and its maximum-likelihood fit."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.errors import InputError
from fenbu.models.display import counted, frozen, listing
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import Dataset, as_rows
from fenbu.stats.moments import LEAST_RESIDUAL, spread


class Gaussian:
    """A normal distribution, given by its mean and a square root of its covariance.

    ``factor`` is the lower Cholesky factor, or a vector of deviations for independent variables.
    """

    def __init__(self, mean: ArrayLike, factor: ArrayLike, columns: Columns | None = None) -> None:
        self.mean = frozen(np.array(mean, dtype=np.float64, ndmin=1))
        self.factor = frozen(np.array(factor, dtype=np.float64, ndmin=1))
        size = len(self.mean)
        self.columns = Columns.numbered([0] * size) if columns is None else columns
        if self.factor.shape not in ((size,), (size, size)):
            raise InputError(f"A factor of shape {self.factor.shape} does not fit {size} means.")

    @property
    def deviations(self) -> Floats:
        """Each variable's standard deviation."""
        # hypot neither overflows nor underflows on variables of extreme scale.
        return self.factor if self.factor.ndim == 1 else np.hypot.reduce(self.factor, axis=1)

    @property
    def covariance(self) -> Floats:
        """The (d, d) covariance matrix."""
        return np.diag(self.factor**2) if self.factor.ndim == 1 else self.factor @ self.factor.T

    @property
    def log_volume(self) -> float:
        """Half the log determinant of the covariance."""
        return np.log(self.factor if self.factor.ndim == 1 else self.factor.diagonal()).sum()

    def colour(self, z: Floats) -> Floats:
        """The points that rows of standard normal draws stand for."""
        return self.mean + (z * self.factor if self.factor.ndim == 1 else z @ self.factor.T)

    def whiten(self, x: Floats) -> Floats:
        """The inverse of `colour`."""
        if self.factor.ndim == 1:
            return (x - self.mean) / self.factor
        return dtrsm(1.0, self.factor, (x - self.mean).T, lower=1).T

    def sample(self, n: int, rng: Generator) -> Floats:
        return self.colour(rng.standard_normal((n, len(self.mean))))

    def log_prob(self, x: ArrayLike) -> Floats:
        return self.log_density(self.whiten(as_rows(x, self.columns)))

    def log_density(self, z: Floats) -> Floats:
        """`log_prob` of the points that `whiten` turned into ``z``."""
        return -0.5 * ((z * z).sum(axis=1) + z.shape[1] * math.log(2 * math.pi)) - self.log_volume

    def __repr__(self) -> str:
        size = len(self.mean)
        rows = zip(self.columns.names, self.mean, self.deviations, strict=True)
        lines = (f"{name}  {mean:.6g} ± {deviation:.2g}" for name, mean, deviation in rows)
        shape = "independent" if self.factor.ndim == 1 else "full covariance"
        return listing(f"Gaussian over {counted(size, 'variable')}, {shape}", lines, size)


@dataclass(frozen=True)
class GaussianLearner:
    """The maximum-likelihood Gaussian, or a step towards it from the previous one.

    Attributes:
        full: fit a full covariance, and not independent variables.
        rate, mean_rate: the step of the covariance, and of the mean. 1 keeps nothing. With None,
            the covariance moves as far as the rows can support (Bosman 2009).
    """

    full: bool = False
    rate: float | None = 1.0
    mean_rate: float = 1.0

    def __post_init__(self) -> None:
        checks.positive("rate", 1 if self.rate is None else self.rate, 1)
        checks.positive("mean_rate", self.mean_rate, 1)

    def fit(self, data: Dataset, previous: Gaussian | None, rng: Generator) -> Gaussian:
        count, size = data.rows.shape
        rate = self.rate or -math.expm1(-1.1 * count**1.2 / size**1.6)
        mean, new = data.moments[:2] if self.full else spread(data.rows.astype(np.float64))[:2]
        if previous is None and rate < 1:  # Too few rows for correlations, so start with none.
            return Gaussian(mean, np.diag(new) if self.full else new, data.columns)
        if previous is None:
            deviations, old = new, None
        else:
            mean = mean + (1 - self.mean_rate) * (previous.mean - mean)
            new, keep = math.sqrt(rate) * new, math.sqrt(1 - rate)
            deviations, old = np.hypot(new, keep * previous.deviations), keep * previous.factor
        if not self.full:
            return Gaussian(mean, deviations, data.columns)
        # As correlations, variables of any scale keep their precision.
        share = new / deviations
        correlations = data.moments.correlations * share * share[:, None]
        if old is not None and rate < 1:
            old /= deviations[:, None]
            correlations += old @ old.T
        return Gaussian(mean, deviations[:, None] * _root(correlations), data.columns)


def _root(correlations: Floats) -> Floats:
    """The Cholesky factor, after adding as little to the diagonal as makes one exist."""
    ridge = LEAST_RESIDUAL
    while True:
        factor, failed = dpotrf(correlations, 1)
        if not failed:
            return factor
        correlations, ridge = correlations + ridge * np.eye(len(factor)), 10 * ridge
