"""Variational Bayes for a mixture with a given number of components (Bishop 2006, section 10.2).

The weights and each component's categories have Dirichlet priors, and each mean a Student prior.
Precisions have the prior Wishart(ν, (νD)⁻¹), whose diagonal centre D and strength ν are learnt by
maximising the evidence, and charged for by Laplace's method. So the prior has the scale of the
clusters, whatever that is, and they borrow as much of their shape from it as the data support.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from fenbu.arrays import Floats
from fenbu.cluster.rows import Rows
from fenbu.models.mixture_steps import Components, add_log_kernels, gather, normalize
from fenbu.stats.conjugate import Dirichlet


class Family(NamedTuple):
    """Whether components have the same covariance, and whether it has correlations."""

    shared: bool
    full: bool


FAMILIES = {
    "shared-diagonal": Family(True, False),
    "diagonal": Family(False, False),
    "shared": Family(True, True),
    "full": Family(False, True),
}

# Each standardised value is uncertain by this variance, so that collinear columns are solvable.
_JITTER = 1e-7

# Degrees of freedom of the means' prior: few, so that a far cluster is not ruled out.
_TAIL = 4.0

# The prior variance of log D, and the nats charged for learning ν.
_VAGUENESS, _STRENGTH_COST = 4.0, 1.5

# The range of ν, less its least value.
_WEAKEST, _STRONGEST = 2.0, 1e5


class Wishart(NamedTuple):
    """The prior of the precisions: ν - size + 1, and D as (blocks, size)."""

    strength: float
    centre: Floats


@dataclass(frozen=True)
class Posterior:
    """The expected log joint density of a row and a component is made of these parts.

    Attributes:
        constants: the terms that are the same for all rows.
        log_tables: (k, categories), the expected log probability of each category.
        cost: the divergence from the prior.
    """

    family: str
    counts: Floats
    components: Components
    constants: Floats
    log_tables: Floats
    prior: Wishart
    cost: float


class Fit(NamedTuple):
    """A posterior, and the lower bound that it gives on the log evidence."""

    evidence: float
    posterior: Posterior


def expect(rows: Rows, posterior: Posterior) -> tuple[Floats, Floats]:
    """The (k, n) shares of the components in each row, and each row's log density."""
    logs = np.repeat(posterior.constants[:, None], len(rows), axis=1)
    if rows.marks is not None:
        logs += (rows.marks @ posterior.log_tables.T).T
    if rows.blur is not None:
        logs -= 0.5 * _diagonals(posterior.components.precisions) @ rows.blur
    add_log_kernels(rows.points, posterior.components, rows.gaps, logs)
    return logs, normalize(logs)


def improve(
    rows: Rows, family: str, shares: Floats, around: Components, prior: Wishart | None, steps: int
) -> Fit:
    """Alternate the two steps from ``shares``, until the evidence settles or ``steps`` are taken.

    ``around`` is any rough guess at the components, to fill in missing cells the first time.
    """
    around = Components(around.means, _reshaped(around.precisions, FAMILIES[family].full))
    tolerance, best = 0.02 + 2e-5 * len(rows), None
    for _ in range(steps):
        posterior = _maximize(rows, family, shares, around, prior)
        shares, densities = expect(rows, posterior)
        fit = Fit(float(densities.sum()) - posterior.cost, posterior)
        if best is not None and fit.evidence < best.evidence + tolerance:
            return max(best, fit, key=lambda one: one.evidence)
        best, around, prior = fit, posterior.components, posterior.prior
    return fit


def resume(rows: Rows, posterior: Posterior, steps: int, family: str | None = None) -> Fit:
    """Go on from ``posterior``, perhaps on other rows or in another family."""
    family = family or posterior.family
    prior = posterior.prior if family == posterior.family else None
    return improve(rows, family, expect(rows, posterior)[0], posterior.components, prior, steps)


def _maximize(
    rows: Rows, family: str, shares: Floats, around: Components, prior: Wishart | None
) -> Posterior:
    counts, means, squares = gather(rows.points, shares, around, rows.gaps)
    k, d = means.shape
    weights = Dirichlet(counts + 1)
    constants, cost = weights.mean_log, Dirichlet(np.ones(k)).divergence(weights)
    log_tables, precisions = np.empty((k, 0)), around.precisions
    if rows.marks is not None:
        log_tables, table_cost = _categories(rows, shares)
        cost += table_cost
    if d:
        hidden = _JITTER * counts[:, None] + (0 if rows.blur is None else shares @ rows.blur.T)
        hidden = (hidden + 1e-12 * _diagonals(squares)).reshape(squares.shape[:3])
        squares += hidden[..., None] * np.eye(squares.shape[-1])
        sizes = np.maximum(counts, 1)
        shape = _shape(FAMILIES[family], squares, sizes - 1, prior, len(rows))
        precisions, prior = np.repeat(shape.precisions, k // len(shape.precisions), 0), shape.prior
        constants = constants + 0.5 * (
            shape.log_determinants
            - d * (math.log(2 * math.pi) + 1 / sizes)
            - _JITTER * _diagonals(precisions).sum(axis=1)
        )
        cost += shape.cost + _mean_costs(means, sizes, shape).sum()
    prior = prior or Wishart(_WEAKEST, np.empty((0, 1)))
    components = Components(means, precisions)
    return Posterior(family, counts, components, constants, log_tables, prior, float(cost))


def _categories(rows: Rows, shares: Floats) -> tuple[Floats, float]:
    """Every categorical column's Dirichlet update at once, for columns laid end to end."""
    prior, arities = np.concatenate(rows.priors), list(map(len, rows.priors))
    starts, counts = np.cumsum([0, *arities[:-1]]), (rows.marks.T @ shares.T).T
    before, after = np.add.reduceat(prior, starts), np.add.reduceat(prior + counts, starts, axis=1)
    logs = digamma(prior + counts) - np.repeat(digamma(after), arities, axis=1)
    evidence = (gammaln(prior + counts) - gammaln(prior)).sum()
    evidence -= (gammaln(after) - gammaln(before)).sum()
    return logs, (counts * logs).sum() - evidence


class _Shape(NamedTuple):
    """Expected precisions and log determinants, total variances, and the next step's prior."""

    precisions: Floats
    log_determinants: Floats
    variances: Floats
    cost: float
    prior: Wishart


def _shape(
    family: Family, squares: Floats, freedom: Floats, prior: Wishart | None, n: int
) -> _Shape:
    if family.shared:
        squares, freedom = squares.sum(axis=0, keepdims=True), freedom.sum(keepdims=True)
    # Beside a pass over many rows, more rounds of learning the prior cost nothing.
    rounds = 6 if prior is None or n > 10_000 else 1
    if prior is None:
        pooled = squares.diagonal(0, 2, 3).sum(axis=0) / max(freedom.sum(), 1)
        prior = Wishart(squares.shape[-1] + 5.0, pooled)
    for _ in range(rounds):
        shape = _wishart_update(squares, freedom, prior)
        prior = shape.prior
    return shape._replace(cost=shape.cost + _STRENGTH_COST * (family.full + (not family.shared)))


def _wishart_update(squares: Floats, freedom: Floats, prior: Wishart) -> _Shape:
    groups, blocks, size, _ = squares.shape
    nu, d = prior.strength + size - 1, blocks * size
    base, degrees = nu * prior.centre, nu + freedom
    scales = squares + base[..., None] * np.eye(size)
    if size == 1:
        inverses, log_scales = 1 / scales, np.log(scales).sum(axis=(1, 2, 3))
    else:
        inverses, log_scales = np.linalg.inv(scales), np.linalg.slogdet(scales)[1][:, 0]
    halves = (np.append(degrees, nu)[:, None] - np.arange(size)) / 2
    psi, log_gamma = blocks * digamma(halves).sum(axis=1), blocks * gammaln(halves).sum(axis=1)
    # The prior's share in each variance, and in each determinant.
    pull, log_pull = base * inverses.diagonal(0, 2, 3), np.log(base).sum() - log_scales
    traces = degrees * pull.sum(axis=(1, 2))
    divergence = (freedom * psi[:-1] - nu * log_pull + traces - degrees * d) / 2
    divergence += log_gamma[-1] - log_gamma[:-1]
    information = (nu * freedom / degrees).sum() / 2
    cost = divergence.sum() + d / 2 * math.log1p(_VAGUENESS * information)

    # MacKay's fixed points: each sets a derivative of the evidence to zero, as a ratio.
    centre = nu * (groups - pull.sum(axis=0)) + 1e-9
    centre *= prior.centre / ((freedom[:, None, None] * pull).sum(axis=0) + 1e-9)
    growth = d * np.log(degrees / nu)
    learnt = (psi[:-1] - psi[-1] - growth).sum()
    misfit = (traces / nu - log_pull - growth - d).sum()
    ratio = min(max(learnt / max(misfit, 1e-300), 0.25), 4.0)
    strength = min(max(prior.strength * ratio, _WEAKEST), _STRONGEST)
    return _Shape(
        degrees[:, None, None, None] * inverses,
        psi[:-1] + d * math.log(2) - log_scales,
        _diagonals(scales).sum(axis=1) / degrees,
        cost,
        Wishart(strength, np.maximum(centre, _JITTER)),
    )


def _mean_costs(means: Floats, sizes: Floats, shape: _Shape) -> Floats:
    """The divergence of N(mean, covariance / size) from the Student prior about the centre."""
    d = means.shape[1]
    entropy = d / 2 * np.log(2 * math.pi * math.e / sizes) - shape.log_determinants / 2
    reach = (means * means).sum(axis=1) + shape.variances / sizes
    peak = math.lgamma((_TAIL + d) / 2) - math.lgamma(_TAIL / 2) - d / 2 * math.log(_TAIL * math.pi)
    return (_TAIL + d) / 2 * np.log1p(reach / _TAIL) - peak - entropy


def _diagonals(blocks: Floats) -> Floats:
    return blocks.diagonal(0, 2, 3).reshape(len(blocks), blocks.shape[1] * blocks.shape[2])


def covariances(components: Components) -> Floats:
    """(k, d, d), whatever the family."""
    return _reshaped(np.linalg.inv(components.precisions).astype(float), full=True)[:, 0]


def _reshaped(blocks: Floats, full: bool) -> Floats:
    """The matrices as one block, or their diagonals as blocks of 1."""
    if not full:
        return np.ascontiguousarray(_diagonals(blocks))[:, :, None, None]
    if blocks.shape[1] == 1:
        return blocks
    return (_diagonals(blocks)[:, :, None] * np.eye(blocks.shape[1]))[:, None]
