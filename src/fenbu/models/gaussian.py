"""The multivariate normal distribution."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from fenbu.arrays import Floats
from fenbu.errors import InputError
from fenbu.models.display import counted, frozen, listing
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import as_rows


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

    def sample(self, n: int, rng: Generator) -> Floats:
        z = rng.standard_normal((n, len(self.mean)))
        return self.mean + (z * self.factor if self.factor.ndim == 1 else z @ self.factor.T)

    def log_prob(self, x: ArrayLike) -> Floats:
        centred = as_rows(x, self.columns) - self.mean
        if self.factor.ndim == 1:
            z, diagonal = centred / self.factor, self.factor
        else:
            z = solve_triangular(self.factor, centred.T, lower=True).T
            diagonal = self.factor.diagonal()
        constant = np.log(diagonal).sum() + 0.5 * len(diagonal) * math.log(2 * math.pi)
        return -0.5 * (z * z).sum(axis=1) - constant

    def __repr__(self) -> str:
        size = len(self.mean)
        rows = zip(self.columns.names, self.mean, self.deviations, strict=True)
        lines = (f"{name}  {mean:.6g} ± {deviation:.2g}" for name, mean, deviation in rows)
        shape = "independent" if self.factor.ndim == 1 else "full covariance"
        return listing(f"Gaussian over {counted(size, 'variable')}, {shape}", lines, size)
