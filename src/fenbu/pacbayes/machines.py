"""Support vector machines over a grid of C, and forecasts of their error from their own rows."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import ndtr
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from fenbu import limits
from fenbu.arrays import Floats, Ints
from fenbu.pacbayes.functions import Expansion, Kernel

# Errors are counted softly, over this share of a typical margin, which steadies their ranking.
_SOFTNESS = 0.15

# Leave-one-out margins cost a matrix inverse. Past this many rows, three folds are cheaper.
_MOST_LEFT_OUT = 3000

# A solver is stopped after this many steps for each row. Any solution is a valid one to certify.
_STEPS = 200


def require_gram(kernel: Kernel, rows: int) -> None:
    """Refuse a Gram matrix that would not fit in memory."""
    remedy = (
        'Lower prior_share, or use random features: kernel="linear", scale=None and '
        "preprocessor=make_pipeline(StandardScaler(), Nystroem(n_components=500))."
    )
    if not kernel.linear:
        limits.require(rows, limits.GRAM_ROWS, "rows in a Gram matrix", remedy)


def fit_machines(kernel: Kernel, costs: Sequence[float], X: Floats, y: Floats) -> Expansion:
    """One SVM for each of the rising ``costs``, as the columns of an expansion."""
    return _fit(kernel, costs, X, y, None)


def forecast_machines(
    kernel: Kernel, costs: Sequence[float], X: Floats, y: Floats, folds: Ints, independent: bool
) -> tuple[Expansion, Floats]:
    """`fit_machines`, and an estimate of each one's error on new rows."""
    margins = np.zeros((len(y), len(costs)))
    if independent and (min(X.shape) if kernel.linear else len(y)) <= _MOST_LEFT_OUT:
        return _fit(kernel, costs, X, y, margins), smooth_error(margins)
    for fold in np.unique(folds) if folds.any() else ():
        out = folds == fold
        margins[out] = y[out, None] * fit_machines(kernel, costs, X[~out], y[~out])(X[out])
    return fit_machines(kernel, costs, X, y), smooth_error(margins)


def smooth_error(margins: Floats) -> Floats:
    """About the share of negative margins in each column."""
    typical = np.quantile(np.abs(margins), 0.6, axis=0)
    return ndtr(-margins / (_SOFTNESS * typical + 1e-100)).mean(axis=0)


def inverse_diagonal(matrix: Floats) -> tuple[Floats, Floats]:
    """R with R'R the inverse of a positive definite ``matrix``, and that inverse's diagonal."""
    root = dtrtri(dpotrf(matrix, lower=1, clean=1)[0], lower=1, overwrite_c=1)[0]
    return root, np.einsum("ij,ij->j", root, root)


def _fit(
    kernel: Kernel, costs: Sequence[float], X: Floats, y: Floats, left_out: Floats | None
) -> Expansion:
    """Also fills ``left_out`` with each row's margin under a machine fitted without it."""
    if (y == y[0]).all():  # Drawing the split again would make it depend on the labels.
        if left_out is not None:
            left_out[:] = 1
        return kernel.expand(X[:1], np.zeros((1, len(costs))), np.full(len(costs), y[0]))
    unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return (_fit_linear if kernel.linear else _fit_dual)(kernel, costs, X, y, left_out)


def _fit_linear(
    kernel: Kernel, costs: Sequence[float], X: Floats, y: Floats, left_out: Floats | None
) -> Expansion:
    weights, intercepts = np.empty((X.shape[1], len(costs))), np.empty(len(costs))
    constant = np.sqrt(kernel.intercept)
    for j, cost in enumerate(costs):
        machine = LinearSVC(
            C=cost, dual=False, intercept_scaling=constant, tol=1e-3, random_state=0
        )
        machine.fit(X, y)
        weights[:, j], intercepts[j] = machine.coef_[0], machine.intercept_[0]
        if left_out is not None:
            # On the rows inside the margin, the squared hinge is ridge regression.
            margins = y * (X @ weights[:, j] + intercepts[j])
            if (inside := margins < 1).any():
                rows = np.column_stack([X[inside], np.full(inside.sum(), constant)])
                margins[inside] = 1 - (1 - margins[inside]) / _unexplained(rows, 0.5 / cost)
            left_out[:, j] = margins
    return Expansion(kernel, None, weights, intercepts)


def _unexplained(X: Floats, ridge: float) -> Floats:
    """One minus each row's leverage in ridge regression."""
    wide = len(X) < X.shape[1]
    gram = X @ X.T if wide else X.T @ X
    ridge = max(ridge, 1e-12 * gram.trace())
    root, diagonal = inverse_diagonal(gram + ridge * np.eye(len(gram)))
    return ridge * diagonal if wide else np.maximum(1 - ((X @ root.T) ** 2).sum(axis=1), 1e-12)


def _fit_dual(
    kernel: Kernel, costs: Sequence[float], X: Floats, y: Floats, left_out: Floats | None
) -> Expansion:
    gram = kernel(X, X)
    weights, intercepts = np.zeros((len(y), len(costs))), np.empty(len(costs))
    for j, cost in enumerate(costs):
        # Once no weight is held down by C, a larger C changes nothing.
        if j and np.abs(weights[:, j - 1]).max() < costs[j - 1]:
            weights[:, j], intercepts[j] = weights[:, j - 1], intercepts[j - 1]
            if left_out is not None:
                left_out[:, j] = left_out[:, j - 1]
            continue
        machine = SVC(C=cost, kernel="precomputed", max_iter=_STEPS * len(y), random_state=0)
        machine.fit(gram, y)
        weights[machine.support_, j], intercepts[j] = machine.dual_coef_[0], machine.intercept_[0]
        if left_out is not None:
            margins = y * (gram @ weights[:, j] + intercepts[j])
            left_out[:, j] = margins - _influence(gram, np.abs(weights[:, j]), cost)
    return kernel.expand(X, weights, intercepts)


def _influence(gram: Floats, alphas: Floats, cost: float) -> Any:
    """What each row adds to its own margin: alpha times its span (Vapnik and Chapelle 2000)."""
    free, held = np.flatnonzero((alphas > 0) & (alphas < cost)), np.flatnonzero(alphas >= cost)
    spans = gram.diagonal().copy()
    if len(free):
        constant = 10 * spans.mean() or 1.0  # It stands for an intercept that is free to move.
        inner = gram[np.ix_(free, free)] + constant
        inner[np.diag_indices_from(inner)] *= 1 + 1e-7
        root, diagonal = inverse_diagonal(inner)
        spans[free] = 1 / diagonal
        spans[held] += constant - (((gram[np.ix_(held, free)] + constant) @ root.T) ** 2).sum(1)
    return alphas * spans
