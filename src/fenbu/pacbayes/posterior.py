"""A Gaussian posterior over a kernel's functions, its margin loss, and minimising its bound."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from fenbu.arrays import Floats
from fenbu.pacbayes.functions import Expansion, Kernel, blocks, total

# The posterior departs from the prior in the span of at most this many rows, or features.
_LANDMARKS = 1000

# The search looks at no more rows than fill a matrix of this size. The bound uses them all.
_ENTRIES = 2**22

# A row this many prior deviations from the threshold has a loss that no affordable step changes.
_REACH = 6.0

# Rounds of choosing axes, and quasi-Newton steps in each.
_ROUNDS, _STEPS = 4, 30


@dataclass(frozen=True)
class Posterior:
    """The prior process moved to ``mean``, and narrowed along some orthonormal ``axes``.

    ``mean`` is a sum of functions. ``deviations`` along the axes are at most the prior's 1.
    ``kl`` is the divergence from the prior, in nats.
    """

    kernel: Kernel
    mean: tuple[Expansion, ...]
    kl: float
    axes: Expansion | None = None
    deviations: Floats | None = None

    def narrowing(self, X: Floats) -> Floats:
        """N such that the covariance of the rows is the prior's minus N N'."""
        if self.axes is None or self.deviations is None:
            return np.zeros((len(X), 0))
        return self.axes(X) * np.sqrt(1 - self.deviations**2)

    def moments(self, X: Floats) -> tuple[Floats, Floats, Floats]:
        """At each row: the mean, the deviation, and the prior's deviation."""
        prior = self.kernel.variances(X)
        width = 0 if self.deviations is None else len(self.deviations)
        lost = [(self.narrowing(X[rows]) ** 2).sum(axis=1) for rows in blocks(len(X), width)]
        return total(self.mean, X), deviation(prior, np.concatenate(lost)), np.sqrt(prior)

    def answers(self, X: Floats) -> Floats:
        """The chance that a draw is negative, and that it is positive, at each row."""
        mean, deviations, _ = self.moments(X)
        return ndtr(np.outer(mean / deviations, [-1, 1]))

    def losses(self, X: Floats, y: Floats, threshold: float) -> Floats:
        """Each row's chance of a margin below ``threshold`` prior deviations."""
        mean, deviations, unit = self.moments(X)
        return ndtr((threshold * unit - y * mean) / deviations)


def deviation(prior: Floats, lost: Floats) -> Floats:
    """The root of a ``prior`` variance less the part ``lost``, kept clear of rounding error."""
    return np.sqrt(np.maximum(prior - lost, 1e-12 * prior + 1e-300))


def vote_factor(threshold: float) -> float:
    """The most that the mean's error can be, as a multiple of the margin loss at ``threshold``.

    Where the mean errs, a draw's margin is centred at or below 0, with a deviation no wider than
    the prior's. So it falls below the threshold with probability at least Φ(threshold).
    """
    return float(1 / ndtr(threshold))


def vote_argument(threshold: float) -> str:
    """`vote_factor` in words."""
    if not threshold:
        return "Where predict errs, so do half the posterior's draws, so its bound is twice theirs."
    return (
        f"A draw from the posterior counts as wrong unless its margin is above {threshold:g} "
        f"deviations. Where predict errs, at least {ndtr(threshold):.4f} of the draws do, so its "
        f"bound is {vote_factor(threshold):.4f} times theirs."
    )


def minimise_bound(
    prior: Posterior,
    start: Expansion | None,
    X: Floats,
    y: Floats,
    weights: Floats,
    threshold: float,
    price: Callable[[float, float], float],
) -> Posterior:
    """Lower price(risk, kl) * risk + kl, from the ``prior`` with ``start`` added to its mean.

    The best covariance is diagonal along the eigenvectors of the loss's curvature. So each round
    turns the axes to those, then moves the mean and the deviations.
    """
    kernel = prior.kernel
    unit = np.sqrt(kernel.variances(X))
    gaps = y * total(prior.mean, X) / unit - threshold
    shifts = 0.0 if start is None else y * start(X) / unit
    near = (np.abs(gaps) < _REACH) | (np.abs(gaps + shifts) < _REACH)
    if not near.any():
        return prior
    settled, rows = float(weights[~near] @ ndtr(-gaps[~near])), np.flatnonzero(near)
    if kernel.linear and X.shape[1] < min(len(rows), _LANDMARKS):
        basis = kernel.coordinates(X.shape[1])
    else:
        basis = kernel.basis(X[rows[np.argsort((gaps + shifts)[rows])[:_LANDMARKS]]])
    size = len(basis.intercept)
    rows = rows[: _ENTRIES // size]
    shares = weights[rows] * (weights[near].sum() / weights[rows].sum())
    features, gaps = basis(X[rows]) * (y / unit)[rows, None], gaps[rows]
    mean, covariance = np.zeros(size), np.eye(size)
    if start is not None:
        mean = basis.inner(replace(start, weights=start.weights[:, None]))
    margins, variances = gaps + features @ mean, np.ones(len(rows))
    kl = float(mean @ mean) / 2
    for _ in range(_ROUNDS):
        z = margins / np.sqrt(variances)
        costs = shares * price(settled + float(shares @ ndtr(-z)), kl)
        curvature = costs * _density(z) * z / variances
        values, axes = np.linalg.eigh((features.T * curvature) @ features)
        deviations = np.sqrt(np.minimum(1, ((covariance @ axes) * axes).sum(axis=0)))
        turned = features @ axes
        along, deviations = _descend(turned, gaps, costs, mean @ axes, deviations, values)
        mean, covariance = axes @ along, (axes * deviations**2) @ axes.T
        margins = gaps + turned @ along
        variances = deviation(np.ones(len(rows)), turned**2 @ (1 - deviations**2)) ** 2
        before, kl = kl, _divergence(along, deviations)
        if abs(kl - before) < 0.01:
            break
    return Posterior(kernel, (*prior.mean, basis @ mean), kl, basis @ axes, deviations)


def _descend(
    features: Floats,
    gaps: Floats,
    costs: Floats,
    mean: Floats,
    deviations: Floats,
    curvatures: Floats,
) -> tuple[Floats, Floats]:
    """Lower Σ costs Φ(-margin / deviation) + KL over a diagonal Gaussian."""
    squares, size, ones = features**2, len(mean), np.ones(len(gaps))
    steps = 1 / np.sqrt(1 + np.abs(curvatures))  # In these units, each axis is about as steep.

    def objective(point: Floats) -> tuple[float, Floats]:
        mean, deviations = steps * point[:size], np.exp(point[size:])
        widths = deviation(ones, squares @ (1 - deviations**2))
        z = (gaps + features @ mean) / widths
        pull = costs * _density(z) / widths
        by_mean = mean - pull @ features
        by_log = deviations**2 * (1 + (pull * z / widths) @ squares) - 1
        value = costs @ ndtr(-z) + _divergence(mean, deviations)
        return value, np.concatenate([steps * by_mean, by_log])

    start = np.concatenate([mean / steps, np.log(deviations)])
    box = [(None, None)] * size + [(-12.0, 0.0)] * size
    options = {"maxiter": _STEPS, "ftol": 1e-5}
    point = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=box, options=options).x
    return steps * point[:size], np.exp(point[size:])


def _divergence(mean: Floats, deviations: Floats) -> float:
    """From the standard normal."""
    return float(mean @ mean + (deviations**2 - 1 - 2 * np.log(deviations)).sum()) / 2


def _density(z: Floats) -> Floats:
    return np.exp(-np.minimum(z * z, 200) / 2) / np.sqrt(2 * np.pi)
