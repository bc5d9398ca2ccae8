"""What a model and a learner are."""

from typing import Any, Protocol

from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu.arrays import Array, Floats
from fenbu.stats.dataset import Dataset


class Model(Protocol):
    """An immutable distribution over rows. Its ``repr`` shows what was learnt."""

    def sample(self, n: int, rng: Generator) -> Array:
        """(n, d) rows: codes for discrete columns, numbers for real ones."""

    def log_prob(self, x: ArrayLike) -> Floats:
        """The natural log of the probability, or density, of each row of ``x``."""


class Learner(Protocol):
    """Frozen settings that fit a model."""

    def fit(self, data: Dataset, previous: Any, rng: Generator) -> Model:
        """Fit ``data``. ``previous`` is this learner's last model, or None: a warm start."""
