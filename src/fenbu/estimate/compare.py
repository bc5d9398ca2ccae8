"""Using the evidence: to weigh two hypotheses, and to learn a prior from many groups."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.errors import InputError
from fenbu.stats.conjugate import Beta, Conjugate, Dirichlet, Gamma, Normal, NormalInverseGamma

Belief: TypeAlias = Conjugate | Dirichlet

# Fewer groups say too little of how groups vary.
_FEWEST_GROUPS = 3

# A learnt prior is worth at least this many observations.
_LEAST_WEIGHT = 0.01


def log_bayes_factor(data: Any, first: Belief | float, second: Belief | float) -> float:
    """The log of how much more probable ``data`` are under ``first`` than under ``second``.

    Each is a proper prior. One may be a number: the hypothesis that the parameter is exactly that.
    """
    if isinstance(first, Belief) and isinstance(second, Belief):
        return float(first.log_evidence(data) - second.log_evidence(data))
    if isinstance(first, Conjugate):
        return against_point(first, first.update(data), second)
    if isinstance(second, Conjugate):
        return -against_point(second, second.update(data), first)
    raise InputError("Compare two priors, or a prior for one number and a value of that number.")


def bayes_factor(data: Any, first: Belief | float, second: Belief | float) -> float:
    """The factor by which ``data`` multiply the odds on ``first``. See `log_bayes_factor`."""
    return odds(log_bayes_factor(data, first, second))


def odds(log_odds: float) -> float:
    """``exp``, which is infinite where it would overflow."""
    return math.exp(log_odds) if log_odds < 709 else math.inf


def against_point(prior: Conjugate, posterior: Conjugate, value: Any) -> float:
    """The log Bayes factor of ``prior`` against one ``value``: the Savage-Dickey ratio."""
    prior.require_proper("Bayes factor")
    low, high = prior.quantile([0, 1]) if isinstance(prior, Beta | Gamma) else (-math.inf, math.inf)
    if not low < checks.number("The value to test", value) < high:
        raise InputError(
            f"The value to test must lie between {low:g} and {high:g}, not at {value}."
        )
    return float(prior.log_prob(value) - posterior.log_prob(value))


def empirical_bayes(like: Any, groups: Iterable[Any] | Mapping[Any, Any]) -> Any:
    """The prior that best explains ``groups`` of observations, each with its own parameter.

    ``like`` is any prior of the kind wanted, such as ``Beta.jeffreys()``. The result is worth at
    most about as many observations as the groups hold together.
    """
    if not isinstance(like, Belief):
        raise InputError(f"Expected a prior, such as Beta.jeffreys(), not {checks.brief(like)}.")
    listed = groups.values() if isinstance(groups, Mapping) else groups
    return learn_prior(like, np.array([like.summarize(group) for group in listed]))


def learn_prior(like: Belief, statistics: Floats) -> Any:
    """`empirical_bayes`, from a row of sufficient statistics for each group."""
    from scipy.optimize import minimize

    if len(statistics) < _FEWEST_GROUPS:
        raise InputError(
            f"An empirical prior needs {_FEWEST_GROUPS} groups, not {len(statistics)}."
        )
    build, offsets, weights, total = _family(like, statistics)
    columns = [statistics] if isinstance(like, Dirichlet) else statistics.T
    bounds = [(-12.0, 12.0)] * offsets + [(math.log(_LEAST_WEIGHT), math.log(total))] * weights

    def prior(x: Floats) -> Any:
        return build(x[:offsets], *np.exp(x[offsets:]).tolist())

    def loss(x: Floats) -> float:
        return -prior(x).log_marginal(*columns).sum() / len(statistics)

    starts = ([0.0] * offsets + [math.log(w)] * weights for w in (1, total / len(statistics)))
    options = {"bounds": bounds, "jac": "3-point", "tol": 1e-12}
    return prior(min((minimize(loss, x, **options) for x in starts), key=lambda x: x.fun).x)


def _family(like: Any, statistics: Floats) -> tuple[Callable[..., Any], int, int, float]:
    """Priors by offsets from the pooled estimate and by weights; how many of each; the total."""
    # Half a sighting, shared by the groups, keeps what none of them saw from seeming impossible.
    least = 0.5 / len(statistics)
    if isinstance(like, Beta | Dirichlet):
        pooled = statistics.sum(axis=0) + 0.5

        def shares(x: Floats, weight: float) -> Any:
            alpha = pooled * np.exp(np.append(x, 0))
            counts = (least + weight * alpha / alpha.sum()).tolist()
            if isinstance(like, Beta):
                return Beta(*counts)
            return Dirichlet(dict(zip(like.labels, counts, strict=True)) if like.labels else counts)

        return shares, len(pooled) - 1, 1, pooled.sum()
    if isinstance(like, Gamma):
        events, periods = statistics[:, :2].sum(axis=0) + 0.5
        rate = float(events / periods)
        return lambda x, w: Gamma(least + rate * w * math.exp(x[0]), w), 1, 1, periods
    counts, averages, squares = statistics.T
    if not counts.all():
        raise InputError("Each group needs at least one measurement.")
    centre = float(counts @ averages / counts.sum())
    unit = math.sqrt((squares.sum() + counts @ (averages - centre) ** 2) / counts.sum())
    if isinstance(like, Normal):
        sigma = like.noise

        def known(x: Floats, weight: float) -> Normal:
            return Normal(centre + unit * float(x[0]), sigma / math.sqrt(weight), sigma)

        return known, 1, 1, counts.sum()
    if not squares.any():
        raise InputError("No group has two measurements that differ. Give the deviation as sigma.")
    within = float(squares.sum() / (counts - 1).sum())

    def unknown(x: Floats, weight: float, freedom: float) -> NormalInverseGamma:
        scale = freedom / 2 * within * math.exp(x[1])
        return NormalInverseGamma(centre + unit * float(x[0]), weight, freedom / 2, scale)

    return unknown, 2, 2, counts.sum()
