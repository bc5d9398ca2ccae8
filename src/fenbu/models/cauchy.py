"""The multivariate Cauchy distribution, whose heavy tails give occasional long jumps."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu.arrays import Floats
from fenbu.models.gaussian import Gaussian, GaussianLearner
from fenbu.stats.dataset import Dataset, as_rows


class Cauchy:
    """A draw from ``gaussian``, with its distance from the mean divided by a normal draw."""

    def __init__(self, gaussian: Gaussian) -> None:
        self.gaussian, self.columns = gaussian, gaussian.columns

    def sample(self, n: int, rng: Generator) -> Floats:
        z = rng.standard_normal((n, len(self.columns) + 1))
        return self.gaussian.colour(z[:, 1:] / z[:, :1])

    def log_prob(self, x: ArrayLike) -> Floats:
        z, power = self.gaussian.whiten(as_rows(x, self.columns)), (len(self.columns) + 1) / 2
        constant = math.lgamma(power) - power * math.log(math.pi) - self.gaussian.log_volume
        return constant - power * np.log1p((z * z).sum(axis=1))

    def __repr__(self) -> str:
        return (
            repr(self.gaussian).replace("Gaussian", "Cauchy", 1).replace("covariance", "shape", 1)
        )


@dataclass(frozen=True)
class CauchyLearner:
    """Takes the centre and the shape from the Gaussian that ``shape`` fits (Pošík 2009).

    That suits selected points, whose tails the selection has cut off.
    """

    shape: GaussianLearner = field(default_factory=lambda: GaussianLearner(full=True, rate=None))

    def fit(self, data: Dataset, previous: Cauchy | None, rng: Generator) -> Cauchy:
        return Cauchy(self.shape.fit(data, previous.gaussian if previous else None, rng))
