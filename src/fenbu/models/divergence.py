"""Exact Kullback-Leibler divergences between models."""

import math
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import rel_entr

from fenbu import limits
from fenbu.arrays import Floats
from fenbu.errors import InputError, LimitError
from fenbu.models.elimination import elimination_order, log_partition
from fenbu.models.factors import Factors
from fenbu.models.gaussian import Gaussian
from fenbu.models.marginals import Marginals


def kl_divergence(q: Any, p: Any) -> float:
    """KL(q‖p) in nats. It is infinite if ``q`` allows what ``p`` does not.

    Both are real (Gaussians and linear Gaussian networks) or both are discrete (marginals, Bayesian
    networks and Markov networks, of any structure), over the same variables in the same order.
    """
    q, p = getattr(q, "gaussian", q), getattr(p, "gaussian", p)
    for model in (q, p):
        if not (isinstance(model, Gaussian | Marginals) or hasattr(model, "factors")):
            raise InputError(
                f"The KL divergence of a {type(model).__name__} has no exact form. It has one for "
                "Gaussians, marginals, and Bayesian and Markov networks."
            )
    ours, theirs = q.columns, p.columns
    if ours.names != theirs.names or [*map(tuple, ours.labels)] != [*map(tuple, theirs.labels)]:
        raise InputError(
            "A KL divergence needs models over the same variables and values, in the same order."
        )
    if isinstance(q, Gaussian):
        value = _between_gaussians(q, p)
    elif isinstance(q, Marginals) and isinstance(p, Marginals):
        value = float(rel_entr(q.probabilities, p.probabilities).sum())
    else:
        value = _between_factors(_factors(q), _factors(p))
    return max(value, 0.0)


def _between_gaussians(q: Gaussian, p: Gaussian) -> float:
    with np.errstate(divide="ignore"):
        own, other = q.log_volume, p.log_volume
    if other == -math.inf:
        raise InputError("The second Gaussian has no density: a variance is zero.")
    if p.factor.ndim == 1:
        trace = ((q.deviations / p.factor) ** 2).sum()
    else:
        factor = np.diag(q.factor) if q.factor.ndim == 1 else q.factor
        trace = (solve_triangular(p.factor, factor, lower=True) ** 2).sum()
    shift = p.whiten(q.mean[None])[0]
    return float((trace - len(shift) + shift @ shift) / 2 + other - own)


def _factors(model: Any) -> Factors:
    if not isinstance(model, Marginals):
        return model.factors
    with np.errstate(divide="ignore"):
        tables = np.split(np.log(model.probabilities), model.columns.offsets[1:-1])
    return Factors(model.columns, [[i] for i in range(len(tables))], tables)


def _between_factors(q: Factors, p: Factors) -> float:
    """Variable elimination in which each table carries q's log weight, and the mean log ratio."""
    arities = q.columns.arities
    steps = elimination_order(q.scopes + p.scopes, arities.tolist(), limits.TABLE_ENTRIES)
    if len(steps) < len(arities):
        raise LimitError(
            f"This divergence needs a table past the limit of {limits.TABLE_ENTRIES:,} entries. "
            "Estimate it instead, as the mean of q.log_prob(x) - p.log_prob(x) over q's samples."
        )
    position = {step[0]: k for k, step in enumerate(steps)}
    # The last bucket gathers the tables that have no variables left.
    buckets: list[list[tuple[tuple[int, ...], Floats]]] = [[] for _ in range(len(steps) + 1)]

    def file(scope: tuple[int, ...], weight: Floats, ratio: Floats) -> None:
        pair = np.stack([weight, np.where(weight > -np.inf, ratio, 0.0)], axis=-1)
        buckets[min((position[i] for i in scope), default=-1)].append((scope, pair))

    for scope, table in zip(q.scopes, q.tables, strict=True):
        file(scope, table, table)
    for scope, table in zip(p.scopes, p.tables, strict=True):
        file(scope, np.zeros_like(table), -table)
    for step, bucket in zip(steps, buckets, strict=False):
        total = np.zeros((*arities[list(step)], 2))
        while bucket:
            scope, pair = bucket.pop()
            padded = pair.reshape(pair.shape[:-1] + (1,) * (len(step) - len(scope)) + (2,))
            total += np.moveaxis(padded, range(len(scope)), [step.index(i) for i in scope])
        weights, ratios = total[..., 0], total[..., 1]
        weight = np.logaddexp.reduce(weights, axis=0)
        with np.errstate(invalid="ignore"):
            terms = np.where(np.isinf(ratios), ratios, np.exp(weights - weight) * ratios)
        file(step[1:], weight, np.where(weights > -np.inf, terms, 0.0).sum(axis=0))
    log_total, mean_ratio = np.sum([pair for _, pair in buckets[-1]], axis=0)
    return float(mean_ratio - log_total + log_partition(p))
