"""Guesses at a mixture with one component more, or one fewer."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats, Ints
from fenbu.cluster.rows import Rows
from fenbu.cluster.variational import Posterior
from fenbu.models.mixture_steps import Components, as_shares, k_means

# Rows that choose where to cut a component; ill-fitting rows among which to look for a new one.
_CUT_ROWS, _STRAY_ROWS = 1000, 400

# Nats a row that cutting a normal in halves seems to lose.
_NORMAL_LOSS = math.log(2) + 0.5 * math.log(1 - 2 / math.pi)


class Start(NamedTuple):
    """(k, n) shares, and a rough guess at the components that they make."""

    shares: Floats
    around: Components


def fresh(rows: Rows, k: int, rng: Generator) -> Start:
    """By k-means."""
    labels, centres = k_means(rows.coordinates(), k, rng)
    d = len(rows.points)
    around = Components(np.ascontiguousarray(centres[:, :d]), np.full((k, d, 1, 1), float(k)))
    return Start(as_shares(labels, k), around)


def splits(rows: Rows, posterior: Posterior, shares: Floats, rng: Generator) -> Iterator[Start]:
    """Each component cut in two, the most promising first."""
    labels, cuts = shares.argmax(axis=0), []
    for k in range(len(shares)):
        members = np.flatnonzero(labels == k)
        if len(members) >= 4:
            cuts.append((*_best_cut(rows.take(members), rng), k, members))
    for _, beyond, k, members in sorted(cuts, key=lambda cut: -cut[0]):
        yield _moved(rows, posterior, shares, members[beyond], k)


def birth(rows: Rows, posterior: Posterior, shares: Floats, densities: Floats) -> Start:
    """A new component for the rows that are least well explained and lie closest together."""
    count = min(_STRAY_ROWS, max(len(rows) // 25, 1))
    strays = np.sort(np.argpartition(densities, count - 1)[:count])
    points = rows.take(strays).coordinates()
    lengths = (points * points).sum(axis=0)
    distances = np.maximum(lengths[:, None] + lengths - 2 * points.T @ points, 1e-9)
    # Each stray with its nearest few makes a normal. Compare its density with theirs at present.
    order = np.argsort(distances, axis=1, kind="stable")[:, :8]
    variances = np.take_along_axis(distances, order, 1).mean(axis=1) / len(points)
    gains = -len(points) / 2 * np.log(variances) - densities[strays][order].mean(axis=1)
    chosen = strays[order[gains.argmax()]]
    return _moved(rows, posterior, shares, chosen, int(shares[:, chosen].sum(axis=1).argmax()))


def without(posterior: Posterior, k: int) -> Posterior:
    """The same, less component ``k``."""
    kept = np.arange(len(posterior.counts)) != k
    components = Components(*(part[kept] for part in posterior.components))
    parts = (
        posterior.counts[kept],
        components,
        posterior.constants[kept],
        posterior.log_tables[kept],
    )
    return Posterior(posterior.family, *parts, posterior.prior, posterior.cost)


def _moved(rows: Rows, posterior: Posterior, shares: Floats, chosen: Ints, parent: int) -> Start:
    shares = np.vstack([shares, np.zeros(len(rows))])
    shares[:, chosen] = 0
    shares[-1, chosen] = 1
    means, precisions = (np.concatenate([part, part[[parent]]]) for part in posterior.components)
    means[-1] = rows.take(chosen).filled().mean(axis=1)
    return Start(shares, Components(means, precisions))


def _best_cut(rows: Rows, rng: Generator) -> tuple[float, Ints]:
    """The gain of the best cut across a few directions, and which rows lie beyond it."""
    everything = rows.coordinates()
    few = rng.choice(len(rows), _CUT_ROWS, replace=False) if len(rows) > _CUT_ROWS else slice(None)
    points = everything[:, few]
    points = points - points.mean(axis=1, keepdims=True)
    d, n = len(rows.points), points.shape[1]
    directions = _directions(points, d)
    along = np.sort(directions @ points, axis=1)
    left = np.arange(1, n)
    between = along.cumsum(axis=1)[:, :-1] ** 2 / (left * (n - left))
    cut = between.argmax(axis=1)  # Otsu's threshold.
    total = along.var(axis=1) + 1e-12
    if rows.blur is not None:
        total += directions[:, :d] ** 2 @ rows.blur.mean(axis=1)
    share = (cut + 1) / n
    entropy = -share * np.log(share) - (1 - share) * np.log1p(-share)
    gains = _NORMAL_LOSS - entropy - 0.5 * np.log(1.01 - between.max(axis=1) / total)
    best = gains.argmax()
    beyond = np.argsort(directions[best] @ everything, kind="stable")[
        round(share[best] * len(rows)) :
    ]
    return len(rows) * gains[best], beyond


def _directions(points: Floats, d: int) -> Floats:
    """The numeric axes, the principal axis, and those of least and most kurtosis."""
    size, n = points.shape
    if size > n:
        return np.linalg.svd(points, full_matrices=False)[0].T[:1]
    variances, axes = np.linalg.eigh(points @ points.T / n)
    directions = [np.eye(d, size), axes.T[-1:]]
    if 1 < d < n / 10:
        variances, axes = np.linalg.eigh(points[:d] @ points[:d].T / n)
        whiten = axes.T / np.sqrt(np.maximum(variances, 1e-7))[:, None]
        white = whiten @ points[:d]
        extremes = np.linalg.eigh((white * (white * white).sum(axis=0)) @ white.T)[1].T[[0, -1]]
        directions.append(extremes @ whiten @ np.eye(d, size))
    return np.vstack(directions)
