"""Marginals by sampling. Each method returns None if no sample agrees with the evidence."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.bayesnet.inference.answers import Accuracy
from fenbu.models.factors import Factors
from fenbu.models.gibbs import Gibbs
from fenbu.models.protocols import Model
from fenbu.stats.columns import Columns

Estimate = tuple[Floats, Accuracy] | None

# Cells drawn at a time.
_BLOCK = 2**20

# With fewer effective samples, or a larger ratio of variances, the standard error misleads.
_FEWEST_EFFECTIVE, _LARGEST_R_HAT = 100, 1.05

_CHAINS = 32

# The most joint states of variables that a Gibbs step changes together.
_BLOCK_STATES = 256

# A table is sharp if the logs of its entries are this far apart.
_SHARP = math.log(50)


def by_rejection(model: Any, codes: Array, nodes: list[int], n: int, rng: Generator) -> Estimate:
    """Logic sampling (Henrion 1988): keep the samples that agree with ``codes``."""

    def log_weights(rows: Array) -> Floats:
        return np.where(((rows == codes) | (codes < 0)).all(axis=1), 0.0, -np.inf)

    return _weigh("logic", model.columns, _blocks(model, n, len(codes), rng), log_weights, nodes)


def by_weighting(
    factors: Factors, proposal: Model, codes: Array, nodes: list[int], n: int, rng: Generator
) -> Estimate:
    """Likelihood weighting (Fung and Chang 1990), which is importance sampling."""
    blocks = _blocks(proposal, n, len(codes), rng)
    return _weigh(
        "weighting", factors.columns, blocks, lambda x: factors(x) - proposal.log_prob(x), nodes
    )


def _blocks(model: Model, n: int, size: int, rng: Generator) -> Iterator[Array]:
    step = max(1, _BLOCK // size)
    return (model.sample(min(step, n - first), rng) for first in range(0, n, step))


def _weigh(
    method: str,
    columns: Columns,
    blocks: Iterator[Array],
    log_weights: Callable[[Array], Floats],
    nodes: list[int],
) -> Estimate:
    # By plane, the sums of the weights and of their squares, relative to the largest so far.
    offsets, top = columns.offsets, -math.inf
    sums, powers = np.zeros((2, offsets[-1])), np.array([[1], [2]])
    for rows in blocks:
        logs = log_weights(rows)
        if logs.max() > top:
            sums *= np.exp(top - logs.max()) ** powers
            top = logs.max()
        if top > -math.inf:
            planes = (rows + offsets[:-1]).ravel()
            for total, weights in zip(sums, np.exp(logs - top) ** powers, strict=True):
                total += np.bincount(planes, weights.repeat(len(columns)), offsets[-1])
    if top == -math.inf:
        return None
    total, squares = sums[:, : offsets[1]].sum(axis=1)
    shares, effective = sums[0] / total, total**2 / squares
    # The delta method's variance of a ratio of sums.
    variances = (sums[1] * (1 - 2 * shares) + squares * shares**2) / total**2
    error = math.sqrt(variances[_planes(columns, nodes)].max(initial=0))
    detail = f"{effective:,.0f} effective samples, standard error up to {error:.2g}"
    return shares, Accuracy(method, bool(effective >= _FEWEST_EFFECTIVE), error, detail)


def by_gibbs(
    factors: Factors, proposal: Model, codes: Array, nodes: list[int], n: int, rng: Generator
) -> Estimate:
    """Chains from scattered starts, judged by how well their halves agree (Gelman and Rubin)."""
    columns, starts = factors.columns, np.empty((0, len(codes)), factors.columns.dtype)
    for rows in _blocks(proposal, n, len(codes), rng):
        starts = np.concatenate((starts, rows[factors(rows) > -np.inf]))[:_CHAINS]
        if len(starts) == _CHAINS:
            break
    if not len(starts):
        return None
    chains, gibbs = (
        np.resize(starts, (_CHAINS, len(codes))),
        Gibbs(factors, _groups(factors, codes)),
    )
    length = math.ceil(n / _CHAINS / 2)
    visits = np.zeros((3, _CHAINS, columns.offsets[-1]))  # The first third is burn-in.
    for sweep in range(3 * length):
        gibbs.sweep(chains, rng)
        visits[sweep // length, np.arange(_CHAINS)[:, None], chains + columns.offsets[:-1]] += 1
    means = visits[1:].reshape(2 * _CHAINS, -1) / length
    between, within = means.var(axis=0, ddof=1), (means * (1 - means)).mean(axis=0)
    r_hat = math.sqrt(1 + (between / (within + 0.1 / length)).max())
    spread = visits[1:].mean(axis=0)[:, _planes(columns, nodes)].std(axis=0, ddof=1) / length
    error = float(spread.max(initial=0)) / math.sqrt(_CHAINS)
    detail = f"{_CHAINS} chains, R-hat {r_hat:.3g}, standard error up to {error:.2g}"
    converged = r_hat <= _LARGEST_R_HAT and len(starts) == _CHAINS
    return means.mean(axis=0), Accuracy("gibbs", converged, error, detail)


def _groups(factors: Factors, codes: Array) -> list[list[int]]:
    """The unknown variables of each sharp table, which seldom move alone; then the rest."""
    groups = []
    for scope, table in zip(factors.scopes, factors.tables, strict=True):
        free = [node for node in scope if codes[node] < 0]
        small = factors.columns.arities[free].prod() <= _BLOCK_STATES
        if len(free) > 1 and small and table.min() < table.max() - _SHARP:
            groups.append(free)
    alone = set(np.flatnonzero(codes < 0).tolist()).difference(*groups)
    return groups + [[node] for node in sorted(alone)]


def _planes(columns: Columns, nodes: list[int]) -> Ints:
    return np.flatnonzero(np.isin(np.arange(len(columns)), nodes).repeat(columns.arities))
