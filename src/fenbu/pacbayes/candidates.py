"""The priors that an SVM's bound chooses among, each with its share of δ and a first posterior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr

from fenbu.arrays import Floats, Ints
from fenbu.pacbayes.bounds import Theorem
from fenbu.pacbayes.estimator import Sample
from fenbu.pacbayes.functions import Expansion, Kernel
from fenbu.pacbayes.machines import forecast_machines
from fenbu.pacbayes.posterior import Posterior

# The share of δ for the blend, which nearly always wins. Sharing equally would cost it 3 nats.
_BLEND_SHARE = 0.95

# A machine's weight in the blend falls by e for each this many standard errors behind the best.
_BLEND_WIDTH = 0.6

# The most machines in the blend, which trades accuracy for the time that a prediction takes.
_BLENDED = 6

# A learnt prior's typical margin, in its own deviations, is the first number plus the second times
# the threshold. A sharper one has less loss near the threshold, and holds the posterior closer.
_SHARPNESS = 6.0, 300.0


@dataclass(frozen=True)
class Candidate:
    """A prior with its ``share`` of δ, and a posterior with its empirical loss and bound."""

    settings: dict[str, Any]
    share: float
    posterior: Posterior
    loss: float
    bound: float


@dataclass(frozen=True)
class Committee:
    """An SVM for each kernel and C, all fitted to the same rows, and their weights in a blend.

    ``machines`` has an expansion for each kernel. The other arrays are (kernels, costs).
    """

    machines: list[Expansion]
    costs: Sequence[float]
    forecasts: Floats
    weights: Floats

    @classmethod
    def fit(
        cls, kernels: Sequence[Kernel], costs: Sequence[float], sample: Sample, rows: Ints
    ) -> "Committee":
        data = sample.X[rows], sample.y[rows], sample.split.folds(rows), sample.split.kind == "iid"
        fitted = [forecast_machines(kernel, costs, *data) for kernel in kernels]
        forecasts = np.array([forecast for _, forecast in fitted])
        errors = forecasts * len(np.unique(sample.split.units[rows]))
        weights = np.exp((errors.min() - errors) / (_BLEND_WIDTH * math.sqrt(1 + errors.min())))
        weights.flat[np.argsort(errors, axis=None, kind="stable")[_BLENDED:]] = 0
        weights[weights < 0.05] = 0
        return cls([machines for machines, _ in fitted], costs, forecasts, weights / weights.sum())

    @property
    def blend(self) -> tuple[Expansion, ...]:
        """The weighted mean of the machines, which is steadier than the best one."""
        pairs = zip(self.machines, self.weights, strict=True)
        return tuple(machines @ weights for machines, weights in pairs if weights.any())


def learnt_priors(
    committee: Committee, sample: Sample, theorem: Theorem, delta: float, threshold: float
) -> list[Candidate]:
    """Each machine, and their blend, as the mean of a prior that is also the first posterior."""
    X, y = sample.bound_rows
    seen, count = sample.X[sample.split.prior[:500]], committee.weights.size
    found, blended = [], np.zeros(len(y) + len(seen))
    rows = np.concatenate([X, seen])

    def add(kernel: Kernel, mean: Sequence[Expansion], z: Floats, share: float, **how: Any) -> None:
        typical = np.quantile(np.abs(z[len(y) :]), 0.6) + 1e-12
        scale = (_SHARPNESS[0] + _SHARPNESS[1] * threshold) / typical
        loss = float(sample.split.weights @ ndtr(threshold - scale * y * z[: len(y)]))
        prior = Posterior(kernel, tuple(part * scale for part in mean), 0.0)
        bound = theorem(loss, 0.0, delta * share)
        found.append(Candidate(how | kernel.settings, share, prior, loss, bound))

    for machines, weights in zip(committee.machines, committee.weights, strict=True):
        values, unit = machines(rows), np.sqrt(machines.kernel.variances(rows))
        blended += values @ weights
        for j, cost in enumerate(committee.costs):
            share = (1 - _BLEND_SHARE) / count if count > 1 else 1.0
            add(machines.kernel, [machines[j]], values[:, j] / unit, share, C=cost)
    if count > 1:
        i, j = divmod(int(committee.weights.argmax()), len(committee.costs))
        kernel, size = committee.machines[i].kernel, int(np.count_nonzero(committee.weights))
        z = blended / np.sqrt(kernel.variances(rows))
        add(kernel, committee.blend, z, _BLEND_SHARE, blend=size, C=committee.costs[j])
    return found


def margin_bounds(
    machines: Sequence[Expansion],
    costs: Sequence[float],
    sample: Sample,
    theorem: Theorem,
    delta: float,
    threshold: float,
) -> list[Candidate]:
    """The prior N(0, I), and posteriors N(μ w / |w|, I) with the μ whose bound is lowest.

    Each kernel has its own prior. C only picks the posterior, so it takes no share of δ.
    """
    X, y = sample.bound_rows
    share, found = 1 / len(machines), []

    def certify(log_mu: float, margins: Floats) -> tuple[float, float, float]:
        mu = math.exp(log_mu)
        loss, kl = float(sample.split.weights @ ndtr(threshold - mu * margins)), mu * mu / 2
        return loss, kl, theorem(loss, kl, delta * share)

    def objective(log_mu: float, margins: Floats) -> float:
        _, kl, bound = certify(log_mu, margins)
        return bound + (kl if bound > 0.99 else 0)  # A slope leads out of the vacuous range.

    for family in machines:
        kernel, norms = family.kernel, np.sqrt(np.maximum(family.inner(family), 1e-200))
        margins = family(X) / norms * (y / np.sqrt(kernel.variances(X)))[:, None]
        for j, (cost, column) in enumerate(zip(costs, margins.T.copy(), strict=True)):
            best = minimize_scalar(objective, None, (-3, 8), (column,), options={"xatol": 0.02}).x
            loss, kl, bound = certify(best, column)
            posterior = Posterior(kernel, (family[j] * (math.exp(best) / norms[j]),), kl)
            found.append(Candidate({"C": cost} | kernel.settings, share, posterior, loss, bound))
    return found
