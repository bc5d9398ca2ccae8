"""A mixture of normal distributions, and its learner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.errors import InputError
from fenbu.models.display import counted, frozen, listing
from fenbu.models.gaussian import Gaussian
from fenbu.models.mixture_steps import (
    Components,
    Scatter,
    add_log_kernels,
    as_shares,
    gather,
    k_means,
    normalize,
)
from fenbu.stats.dataset import Dataset, as_rows

# A component needs more than one row to have a spread.
_FEWEST_ROWS = 1.5

# The least variance, as a share of the data's: the square of a float's precision.
_LEAST_VARIANCE = 1e-30

# Added to each correlation matrix's diagonal, so that points on a line stay solvable.
_RIDGE = 1e-12


class Mixture:
    """Each row comes from one of the ``components``, chosen with the probabilities ``weights``."""

    def __init__(self, weights: ArrayLike, components: Sequence[Gaussian]) -> None:
        given = np.array(weights, np.float64, ndmin=1)
        sizes = {len(component.mean) for component in components}
        if given.shape != (len(components),) or len(sizes) != 1 or not (given > 0).all():
            raise InputError("A mixture needs Gaussians of one size, each with a weight above 0.")
        self.weights = frozen(given / given.sum())
        self.components = tuple(components)
        self.columns = components[0].columns

    def sample(self, n: int, rng: Generator) -> Floats:
        counts = rng.multinomial(n, self.weights)
        parts = [part.sample(k, rng) for part, k in zip(self.components, counts, strict=True)]
        return np.concatenate(parts)[rng.permutation(n)]

    def log_prob(self, x: ArrayLike) -> Floats:
        return np.logaddexp.reduce(self._log_joint(x), axis=0)

    def responsibilities(self, x: ArrayLike) -> Floats:
        """(n, k): the probability that each row of ``x`` came from each component."""
        shares = self._log_joint(x)
        normalize(shares)
        return shares.T

    def _log_joint(self, x: ArrayLike) -> Floats:
        rows = as_rows(x, self.columns)
        with np.errstate(over="ignore"):  # Too many deviations away to square.
            logs = np.array([component.log_prob(rows) for component in self.components])
        return np.maximum(logs, -1e300) + np.log(self.weights)[:, None]

    def __repr__(self) -> str:
        def line(weight: float, component: Gaussian) -> str:
            cells = zip(self.columns.names[:4], component.mean, component.deviations, strict=False)
            shown = ", ".join(f"{name} {mean:.6g} ± {sd:.2g}" for name, mean, sd in cells)
            return f"{weight:6.1%}  {shown}" + ", ..." * (len(self.columns) > 4)

        count = len(self.components)
        title = f"Mixture of {counted(count, 'Gaussian')} over "
        title += counted(len(self.columns), "variable")
        return listing(title, map(line, self.weights, self.components), count)


@dataclass(frozen=True)
class MixtureLearner:
    """EM, from the previous mixture where all its components still hold rows, else from k-means.

    Attributes:
        components: the most to fit. One that is left with fewer than two rows is dropped.
        diagonal: fit independent variables within each component.
        prior: rows' worth of pull toward the shape, but not the size, that the components share.
            It keeps a component with few rows from going flat. 0 is maximum likelihood.
        iterations, tolerance: EM ends after so many steps, or once the mean log density moves less.
    """

    components: int = 4
    diagonal: bool = False
    prior: float = 1.0
    iterations: int = 30
    tolerance: float = 1e-3

    def __post_init__(self) -> None:
        checks.whole("components", self.components)
        checks.flag("diagonal", self.diagonal)
        checks.number("prior", self.prior, 0, 1e300)
        checks.whole("iterations", self.iterations)
        checks.number("tolerance", self.tolerance, 0)

    def fit(self, data: Dataset, previous: Mixture | None, rng: Generator) -> Mixture:
        centre, unit, _ = data.moments
        points = np.ascontiguousarray(((data.rows - centre) / unit).T)
        shares = self._start(data, points, previous, rng)
        before = -np.inf
        for _ in range(int(self.iterations)):
            scatter = self._scatter(points, shares)
            factors = np.linalg.cholesky(self._covariances(scatter))
            roots = np.linalg.inv(factors)
            volumes = np.log(factors.diagonal(0, 2, 3)).sum(axis=(1, 2))
            shares = np.repeat((np.log(scatter.counts) - volumes)[:, None], len(data), axis=1)
            add_log_kernels(points, Components(scatter.means, roots.mT @ roots), False, shares)
            now = normalize(shares).mean()
            if abs(now - before) <= self.tolerance:
                break
            before = now
        scaled = factors[:, :, 0, 0] * unit if self.diagonal else factors[:, 0] * unit[:, None]
        parts = zip(centre + scatter.means * unit, scaled, strict=True)
        return Mixture(scatter.counts, [Gaussian(*part, data.columns) for part in parts])

    def _start(
        self, data: Dataset, points: Floats, previous: Mixture | None, rng: Generator
    ) -> Floats:
        count = min(int(self.components), max(len(data) // 2, 1))
        if previous is not None and len(previous.components) == count:
            shares = np.ascontiguousarray(previous.responsibilities(data.rows).T)
            if shares.sum(axis=1).min() >= _FEWEST_ROWS:
                return shares
        return as_shares(k_means(points, count, rng)[0], count)

    def _scatter(self, points: Floats, shares: Floats) -> Scatter:
        counts = shares.sum(axis=1)
        kept = counts >= min(_FEWEST_ROWS, counts.max())
        # Squares about the new means lose no digits, however tight a component has become.
        means = shares[kept] @ points.T / counts[kept, None]
        size = 1 if self.diagonal else len(points)
        unused = np.empty((len(means), len(points) // size, size, size))
        return gather(points, shares[kept], Components(means, unused), gaps=False)

    def _covariances(self, scatter: Scatter) -> Floats:
        counts = scatter.counts[:, None, None, None]
        own = _solvable(scatter.squares / counts)
        shared = (counts * own).sum(axis=0) / counts.sum()
        # Too few rows for even the shared shape: lean toward independent variables.
        lean = self.prior * (counts.sum() - len(counts) < shared.shape[-1]) / counts.sum()
        shared = shared * (1 + lean * np.eye(shared.shape[-1]))
        sizes = (np.linalg.inv(shared) * own).sum(axis=(1, 2, 3), keepdims=True)
        target = shared * np.maximum(sizes, 0) / scatter.means.shape[1]
        return (counts * own + self.prior * target) / (counts + self.prior)


def _solvable(covariances: Floats) -> Floats:
    variances = np.abs(covariances.diagonal(0, 2, 3))
    ridge = (variances * _RIDGE + _LEAST_VARIANCE)[..., None] * np.eye(covariances.shape[-1])
    return covariances + ridge
