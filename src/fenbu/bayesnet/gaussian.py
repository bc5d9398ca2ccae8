"""Linear Gaussian networks: each variable is a regression on its parents, plus normal noise."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.special import gammaln

from fenbu import checks, limits
from fenbu.arrays import Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.inference.normal import NormalReasoning
from fenbu.bayesnet.named import Directed
from fenbu.bayesnet.network import describe
from fenbu.bayesnet.scores import parameter_price
from fenbu.errors import InputError
from fenbu.kernels import kernel
from fenbu.models.display import frozen
from fenbu.models.gaussian import Gaussian
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import Dataset, as_rows
from fenbu.stats.moments import LEAST_RESIDUAL, partial_out, regress

GAUSSIAN_SCORES = ("loglik", "aic", "bic", "bge")


class GaussianScore:
    """A score of real ``data``, by ``name``: loglik, aic, bic or bge.

    The first three use the unbiased residual variance. ``penalty`` is as in `DiscreteScore`.

    The rest is bge's prior (Kuipers, Moffa and Heckerman 2014): ``sample_size`` rows' worth of
    belief in ``prior_mean`` (the columns' means), and a Wishart with ``freedom`` degrees (the
    number of columns plus 2). Its scale is each column's own deviation, so that units do not
    matter, or without ``standardize`` the 1 of the textbook.
    """

    def __init__(
        self,
        data: Dataset,
        name: str = "bic",
        penalty: float | None = None,
        sample_size: float = 1,
        *,
        freedom: float | None = None,
        prior_mean: ArrayLike | None = None,
        standardize: bool = True,
    ) -> None:
        checks.one_of("score for numeric columns", name, GAUSSIAN_SCORES)
        rows, size = data.rows.shape
        self.price = price = parameter_price(name, penalty, rows)
        mean, deviations, self._matrix = data.moments
        # With k parents, a score is the child's own term + constants[k]
        # - powers[k] log(residual share of its variance) - weight log det(the parents' matrix).
        k = np.arange(size + 1.0)
        self._own = -rows * np.log(deviations)
        if name == "bge":
            weight = checks.positive("sample_size", sample_size)
            extra = checks.positive("freedom - columns - 1", (freedom or size + 2) - size - 1) + 1
            t = weight * (extra - 1) / (weight + 1)
            shift = (mean - (mean if prior_mean is None else np.asarray(prior_mean))) / deviations
            prior = np.full(size, t) if standardize else t / deviations**2
            posterior = np.diag(prior) + rows * self._matrix
            posterior += rows * weight / (rows + weight) * np.outer(shift, shift)
            self._matrix = posterior
            self._units = np.log(prior)
            constants = gammaln((rows + extra + k + 1) / 2) - gammaln((extra + k + 1) / 2)
            constants += (math.log(weight / (rows + weight)) - rows * math.log(math.pi)) / 2
            powers, self._weight = (rows + extra + k + 1) / 2, 0.5
        else:
            spare = np.maximum(rows - k - 1, 1)
            constants = -rows / 2 * np.log(2 * math.pi * rows / spare) - spare / 2
            # So many parents fit any rows exactly, which says nothing about them.
            constants[max(1, rows - 1) :] = -np.inf
            self._units = np.zeros(size)
            powers, self._weight = np.full(size + 1, rows / 2), 0.0
        self._formula = (constants - price * (k + 2), powers, rows / 2)

    def local(self, child: int, parents: Sequence[int]) -> float:
        return float(self.toggled(child, np.arange(len(self._own))[list(parents)])[child])

    def toggled(self, child: int, parents: Ints) -> Floats:
        """See `fenbu.bayesnet.scores.toggled`."""
        scores = np.empty(len(self._own))
        arguments = (self._matrix, self._own, self._units, self._weight, *self._formula)
        _toggle(*arguments, child, parents, scores)
        return scores


@kernel
def _toggle(
    matrix: Floats,
    own: Floats,
    units: Floats,
    weight: float,
    constants: Floats,
    powers: Floats,
    half_rows: float,
    child: int,
    parents: Ints,
    scores: Floats,
) -> None:
    solved, variances, covariances = partial_out(matrix, parents, child)
    slopes, inflations = regress(solved, parents, child)
    volume = 0.0
    for i in range(len(parents)):
        volume += 2 * math.log(solved[i, parents[i]]) - units[parents[i]]
    for v in range(len(scores)):
        k, residual, change = len(parents), variances[child], 0.0
        place = -1
        for i in range(len(parents)):
            if parents[i] == v:
                place = i
        if place >= 0:
            k, residual = k - 1, residual + slopes[place] ** 2 / inflations[place]
            change = math.log(inflations[place]) + units[v]
        elif v != child:
            k, residual = k + 1, residual - covariances[v] ** 2 / variances[v]
            change = math.log(variances[v]) - units[v] if weight else 0.0
        scores[v] = own[child] + constants[k] - weight * (volume + change)
        scores[v] += (powers[k] - half_rows) * units[child]
        scores[v] -= powers[k] * math.log(max(residual, LEAST_RESIDUAL))


class Regression(NamedTuple):
    """A variable is ``intercept``, plus its parents times their ``slopes``, plus normal noise."""

    intercept: float
    sd: float
    slopes: dict[str, float]


class GaussianNetwork(Directed, NormalReasoning):
    """A graph, and each variable's regression on its parents.

    Variable i is ``mean[i]``, plus ``slopes[i, j]`` times its j-th parent's distance from that
    parent's mean, plus normal noise of deviation ``noise[i]``.
    """

    def __init__(
        self, columns: Columns, graph: Graph, mean: Floats, slopes: Floats, noise: Floats
    ) -> None:
        limits.require(len(graph), limits.PAIRWISE_VARIABLES, "numeric variables", "Use fewer.")
        self.columns, self.graph = columns, graph
        self.mean, self.slopes, self.noise = frozen(mean), frozen(slopes), frozen(noise)
        if slopes.shape != graph.table.shape or not mean.shape == noise.shape == (len(graph),):
            raise InputError("A Gaussian network needs a mean, slopes and a noise for each node.")

    @classmethod
    def fit(cls, graph: Graph, data: Dataset) -> "GaussianNetwork":
        """Least squares, with unbiased residual variances."""
        mean, deviations, correlations = data.moments
        if len(graph) != len(mean):
            raise InputError("A network needs one column for each node of its graph.")
        slopes, noise = np.zeros(graph.table.shape), np.empty(len(graph))
        _estimate(correlations, deviations, len(data), graph.table, graph.degrees, slopes, noise)
        return cls(data.columns, graph, mean, slopes, noise)

    def regression(self, name: str) -> Regression:
        """A variable's intercept, the deviation of its noise, and each parent's slope."""
        node = self.columns.index(name)
        parents = self.graph.parents(node)
        slopes = self.slopes[node, : len(parents)]
        named = dict(zip(self.parents(name), slopes.tolist(), strict=True))
        intercept = self.mean[node] - slopes @ self.mean[parents]
        return Regression(float(intercept), float(self.noise[node]), named)

    @cached_property
    def whitening(self) -> Floats:  # type: ignore[override]
        """The matrix that turns distances from the mean into standard noises."""
        for node in np.flatnonzero(~(self.noise > 1e-12 * np.hypot.reduce(self._mixing, axis=1))):
            raise InputError(
                f"The noise of {self.columns.names[node]} is lost in the rounding of its parents' "
                "effect. Raise it to at least 1e-12 of the variable's deviation."
            )
        matrix = np.eye(len(self.mean))
        np.subtract.at(matrix, (np.arange(len(matrix))[:, None], self.graph.table), self.slopes)
        return matrix / self.noise[:, None]

    @cached_property
    def gaussian(self) -> Gaussian:
        """The joint distribution."""
        factor = self._mixing.copy()
        _triangulate(factor)
        return Gaussian(self.mean, factor, self.columns)

    @cached_property
    def _mixing(self) -> Floats:
        """How much of each variable's standardised noise (column) reaches each variable (row)."""
        graph, mixing = self.graph, np.diag(self.noise)
        _pass_down(graph.table, graph.degrees, graph.order, self.slopes, mixing)
        return mixing

    def sample(self, n: int, rng: Generator) -> Floats:
        return self.mean + rng.standard_normal((n, len(self.mean))) @ self._mixing.T

    def log_prob(self, x: ArrayLike) -> Floats:
        centred = as_rows(x, self.columns) - self.mean
        z = centred.copy()
        for parents, slopes in zip(self.graph.table.T, self.slopes.T, strict=True):
            z -= centred[:, parents] * slopes
        z /= self.noise
        return -0.5 * (z * z).sum(axis=1) - np.log(self.noise * math.sqrt(2 * math.pi)).sum()

    def __repr__(self) -> str:
        return "\n".join(
            [describe(self.graph, self.columns.names, ", linear Gaussian"), *self.notes]
        )


@kernel
def _estimate(
    correlations: Floats,
    deviations: Floats,
    rows: int,
    table: Ints,
    degrees: Ints,
    slopes: Floats,
    noise: Floats,
) -> None:
    for node in range(len(degrees)):
        parents = table[node, : degrees[node]]
        solved, variances, _ = partial_out(correlations, parents, node)
        standard, _ = regress(solved, parents, node)
        for i in range(len(parents)):
            slopes[node, i] = standard[i] * (deviations[node] / deviations[parents[i]])
        spare = max(rows - len(parents) - 1, 1)
        noise[node] = deviations[node] * math.sqrt(variances[node] * rows / spare)


@kernel
def _pass_down(table: Ints, degrees: Ints, order: Ints, slopes: Floats, mixing: Floats) -> None:
    for node in order:
        for i in range(degrees[node]):
            for source in range(len(mixing)):
                mixing[node, source] += slopes[node, i] * mixing[table[node, i], source]


@kernel
def _triangulate(root: Floats) -> None:
    """Rotate the columns of a covariance's square root until it is the Cholesky factor."""
    # Givens rotations never form the covariance, which would square its condition number.
    for i in range(len(root)):
        for j in range(i + 1, len(root)):
            if root[i, j] or (j == i + 1 and root[i, i] < 0):
                length = math.hypot(root[i, i], root[i, j])
                cos, sin = root[i, i] / length, root[i, j] / length
                for r in range(i, len(root)):
                    a, b = root[r, i], root[r, j]
                    root[r, i], root[r, j] = cos * a + sin * b, cos * b - sin * a
                root[i, j] = 0.0
        root[i, i] = abs(root[i, i])
