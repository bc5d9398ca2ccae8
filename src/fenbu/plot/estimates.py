"""Posterior densities, and intervals side by side."""

from typing import TYPE_CHECKING

import numpy as np

from fenbu.files import PathLike
from fenbu.plot import picture
from fenbu.stats.conjugate import Dirichlet

if TYPE_CHECKING:
    from fenbu.estimate import Estimate, Groups

_MOST_INTERVALS = 60


def draw_estimate(estimate: "Estimate", path: PathLike) -> None:
    """The posterior with its interval, over the prior. Categories get an interval each."""
    prior, posterior = estimate.prior, estimate.posterior
    if isinstance(posterior, Dirichlet):
        return draw_intervals(estimate, path)
    low, high = estimate.interval
    ends = posterior.interval(0.999)
    x = np.linspace(max(ends[0], 2 * low - high), min(ends[1], 2 * high - low), 400)
    density = np.exp(posterior.log_prob(x))
    with picture(path) as figure:
        axes = figure.subplots()
        axes.plot(x, density, label=f"posterior, {posterior}")
        inside = (low <= x) & (x <= high)
        axes.fill_between(
            x, density, where=inside, alpha=0.2, label=f"{100 * estimate.level:g}% interval"
        )
        if prior.proper:
            axes.plot(x, np.exp(prior.log_prob(x)), "--", color="gray", label=f"prior, {prior}")
        axes.axvline(estimate.mle, color="C1", linewidth=1, label="maximum likelihood")
        # A density may be unbounded at an end.
        axes.set(xlabel=estimate.subject, ylabel="density", ylim=(0, 1.1 * density[3:-3].max()))
        figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize="small")
    return None


def draw_intervals(result: "Estimate | Groups", path: PathLike) -> None:
    """Each posterior mean and interval, beside the maximum likelihood."""
    parts = result.parts()
    names = list(parts)[:_MOST_INTERVALS]
    rows = range(len(names))
    with picture(path, (7, 1.6 + 0.25 * len(names))) as figure:
        axes = figure.subplots()
        low, high = zip(*(parts[name]["interval"] for name in names), strict=True)
        axes.hlines(rows, low, high, label=f"{100 * result.level:g}% interval")
        axes.plot([parts[name]["mean"] for name in names], rows, "o", label="posterior mean")
        axes.plot([parts[name]["mle"] for name in names], rows, "x", label="maximum likelihood")
        axes.set_yticks(rows, names)
        axes.set(xlabel=result.subject, ylim=(len(names) - 0.5, -0.5))
        if len(parts) > len(names):
            axes.set_title(f"The first {len(names)} of {len(parts):,}")
        figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
