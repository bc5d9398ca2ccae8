"""Means and correlations of real columns, and the regressions that follow from them."""

import math
from typing import NamedTuple

import numpy as np

from fenbu import limits
from fenbu.arrays import Floats, Ints
from fenbu.errors import InputError
from fenbu.kernels import kernel

#: The share of a variance that no regression explains. It is above the rounding error of a
#: correlation, so that columns which repeat each other stay solvable.
LEAST_RESIDUAL = 1e-13

# The deviation of a column of zeros: positive, and its square too.
_LEAST_DEVIATION = 1e-150


class Moments(NamedTuple):
    """Deviations divide by the number of rows. A constant column has a tiny one."""

    mean: Floats
    deviations: Floats
    correlations: Floats


def moments(rows: Floats) -> Moments:
    """The moments of (n, d) ``rows``, on any scale."""
    limits.require(rows.shape[1], limits.PAIRWISE_VARIABLES, "columns", "Use fewer columns.")
    mean, deviations, standard = spread(rows)
    correlations = standard.T @ standard
    np.fill_diagonal(correlations, 1 + LEAST_RESIDUAL)
    return Moments(mean, deviations, correlations)


def spread(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The means and deviations of `moments`, and the centred columns at length 1."""
    mean, deviations = np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
    standard = np.empty(rows.shape)
    if not (len(rows) and np.isfinite(rows).all()):
        raise InputError("Fitting a Gaussian needs at least one row, and only finite numbers.")
    _standardize(rows, mean, deviations, standard)
    return mean, deviations, standard


@kernel
def _standardize(rows: Floats, mean: Floats, deviations: Floats, out: Floats) -> None:
    """Fill ``out`` with the centred columns at length 1."""
    count, size = rows.shape
    shift, reach = np.zeros(size), np.zeros(size)
    # Distances from the first row are exactly zero in a constant column.
    for r in range(count):
        for j in range(size):
            out[r, j] = rows[r, j] - rows[0, j]
            shift[j] += out[r, j] / count
            reach[j] = max(reach[j], abs(out[r, j]), _LEAST_DEVIATION)
    for r in range(count):
        for j in range(size):
            out[r, j] = (out[r, j] - shift[j]) / reach[j]
            deviations[j] += out[r, j] ** 2
    for j in range(size):
        mean[j], length = rows[0, j] + shift[j], math.sqrt(deviations[j])
        least = max(abs(mean[j]) * 1e-16, _LEAST_DEVIATION)
        deviations[j] = max(reach[j] * length / math.sqrt(count), least)
        shift[j] = 1 / length if length else 0.0
    for r in range(count):
        for j in range(size):
            out[r, j] *= shift[j]


@kernel
def partial_out(matrix: Floats, given: Ints, target: int) -> tuple[Floats, Floats, Floats]:
    """Take the columns ``given`` out of a covariance ``matrix``, by steps of Cholesky's method.

    Returns each step's row of the factor, then what is left of each column's variance, and of its
    covariance with ``target``.
    """
    size = len(matrix)
    solved, variances, covariances = np.zeros((len(given), size)), np.zeros(size), np.zeros(size)
    for v in range(size):
        variances[v], covariances[v] = matrix[v, v], matrix[target, v]
    for i in range(len(given)):
        pivot = math.sqrt(variances[given[i]])
        for v in range(size):
            solved[i, v] = matrix[given[i], v]
        for j in range(i):
            for v in range(size):
                solved[i, v] -= solved[j, given[i]] * solved[j, v]
        for v in range(size):
            # Rounding must not let a step explain more than is left.
            most = math.sqrt(variances[v])
            solved[i, v] = min(max(solved[i, v] / pivot, -most), most)
        solved[i, given[i]] = pivot
        for v in range(size):
            variances[v] = max(variances[v] - solved[i, v] ** 2, LEAST_RESIDUAL)
            covariances[v] -= solved[i, target] * solved[i, v]
    return solved, variances, covariances


@kernel
def regress(solved: Floats, given: Ints, target: int) -> tuple[Floats, Floats]:
    """From `partial_out`: ``target``'s slopes, and the diagonal of the inverse of ``given``."""
    slopes, inflations, column = np.zeros(len(given)), np.zeros(len(given)), np.zeros(len(given))
    for first in range(len(given)):
        for i in range(first, len(given)):
            column[i] = 1.0 if i == first else 0.0
            for j in range(first, i):
                column[i] -= solved[j, given[i]] * column[j]
            column[i] /= solved[i, given[i]]
            slopes[first] += column[i] * solved[i, target]
            inflations[first] += column[i] ** 2
    return slopes, inflations
