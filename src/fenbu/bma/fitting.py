"""From a table and settings to an averaged regression."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fenbu import checks, limits
from fenbu.arrays import Floats
from fenbu.bma.design import Design
from fenbu.bma.enumeration import enumerate_models, work
from fenbu.bma.evidence import HYPER_G, Posterior, Prior
from fenbu.bma.result import Average
from fenbu.bma.sampling import sample_models
from fenbu.errors import InputError
from fenbu.stats.conjugate import Beta
from fenbu.tables import read_table

MODEL_PRIORS = ("uniform", "binomial", "beta-binomial")

# Matrix entries that "auto" enumerates: those of 25 numeric regressors, or 23 under hyper-g.
_AFFORDABLE, _HYPER_G_COST = 12 * 2**25, 4

# Models kept for the top list, and for the intervals of predictions.
_KEPT = 1024


def fit(
    table: Any,
    target: str,
    *,
    g: float | str = "n",
    model_prior: str | float | Beta | None = None,
    prior_size: float | None = None,
    forced: Sequence[str] = (),
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    drop_incomplete: bool = False,
    method: str = "auto",
    tolerance: float = 0.0025,
    max_steps: int | None = None,
    seed: int | None = 0,
) -> Average:
    """Average the linear regressions of ``target`` on every subset of the other columns.

    Args:
        table: a path, a data frame, a dict of columns or an array.
        g: the g-prior's scale: a number, ``"n"``, ``"bric"`` or ``"hyper-g"``.
        model_prior: uniform, binomial or beta-binomial; or each regressor's chance of inclusion,
            as a number or a `Beta`. By default uniform, or beta-binomial if ``prior_size`` is
            given or there are too few rows to fit all columns at once.
        prior_size: how many of the free regressors are expected to matter. By default, half.
        forced: regressors that are in every model, and outside the model prior.
        columns, ignore: the regressors to use, or to leave out.
        drop_incomplete: drop rows with missing cells, which are otherwise refused.
        method: auto, enumerate or mcmc.
        tolerance, max_steps: MCMC ends when no inclusion probability has a larger standard error,
            or after about so many proposals.
        seed: the same seed gives the same result. None draws a new one.
    """
    checks.one_of("method", method, ("auto", "enumerate", "mcmc"))
    tolerance = checks.positive("tolerance", tolerance, 0.5)
    rng = checks.generator(seed)
    drop = checks.flag("drop_incomplete", drop_incomplete)
    design = Design(read_table(table), target, columns, ignore, forced, drop)
    size = int(design.starts[-1])
    steps = (
        300_000_000 // (1 + size // 200)
        if max_steps is None
        else checks.whole("max_steps", max_steps)
    )
    widest = _widest(design)
    if model_prior is None:
        model_prior = "uniform" if widest == size and prior_size is None else "beta-binomial"
    label, by_count = _model_prior(model_prior, prior_size, design.free)
    prior = Prior(_g(g, design.rows, size), by_count, widest)

    cost = work(design) * (_HYPER_G_COST if prior.g == HYPER_G else 1)
    if method == "enumerate":
        # Categorical columns cost more, so they count as the numeric ones of equal work.
        equivalent = max(design.free, math.ceil(math.log2(work(design) / 12 + 1)))
        limits.require(equivalent, limits.ENUMERATED_REGRESSORS, "regressors", "Use MCMC.")
    if method == "enumerate" or (method == "auto" and cost <= _AFFORDABLE) or not design.free:
        posterior, chains = enumerate_models(design, prior, _KEPT, rng), None
    else:
        posterior, chains = sample_models(design, prior, _KEPT, tolerance, steps, rng)
        if not chains.converged:
            design.notes.append("The chains have not converged. Raise max_steps (--max-steps).")
    _warn(design, prior, posterior)
    return Average(design, prior, label, posterior, chains)


def _g(g: float | str, rows: int, size: int) -> float:
    named = {"n": float(rows), "bric": float(max(rows, size**2)), "hyper-g": HYPER_G}
    return (
        named[checks.one_of("g", g, named)]
        if isinstance(g, str)
        else checks.positive("g", g, 1e100)
    )


def _widest(design: Design) -> int:
    """The most columns in a model. Refuses forced terms that no model can hold."""
    size, forced, rows = int(design.starts[-1]), int(design.starts[design.forced]), design.rows
    if forced > rows - 3:
        raise InputError(f"{rows} rows cannot carry {forced} forced columns. Force fewer.")
    for names in design.collinear(design.forced):
        raise InputError(f"The forced columns {', '.join(names)} are collinear. Force fewer.")
    if size <= rows - 3:
        for names in design.collinear(len(design.terms)):
            design.notes.append(f"Collinear, so never all in one model: {', '.join(names)}.")
        return size
    widest = forced + min((rows - 1 - forced) // 2, rows - 3 - forced)
    design.notes.append(f"{rows} rows cannot carry {size} columns: a model has {widest} at most.")
    return widest


def _model_prior(given: Any, expected: float | None, free: int) -> tuple[str, Floats]:
    """A name for the prior, and the log probability of a model with each number of free terms."""
    chance, counts = 0.5, np.arange(free + 1)
    if expected is not None:
        if given not in MODEL_PRIORS[1:]:
            raise InputError("prior_size needs the model prior binomial or beta-binomial.")
        if not checks.positive("prior_size", expected) < free:
            raise InputError(
                f"prior_size must be below the {free} free regressors, not {expected}."
            )
        chance = expected / free
    if (
        isinstance(given, str)
        and checks.one_of("model prior", given, MODEL_PRIORS) == "beta-binomial"
    ):
        given = Beta(1, (1 - chance) / chance)  # Ley and Steel (2009).
    if isinstance(given, Beta):
        return f"beta-binomial({given.a:.4g}, {given.b:.4g})", given.log_marginal(
            counts, free - counts
        )
    if not isinstance(given, str) and (chance := checks.positive("model_prior", given, 1)) == 1:
        raise InputError("A chance of inclusion must be below 1. To keep a column in, force it.")
    label = "uniform" if given == "uniform" else f"binomial({chance:.4g})"
    return label, counts * math.log(chance) + (free - counts) * math.log1p(-chance)


def _warn(design: Design, prior: Prior, posterior: Posterior) -> None:
    marks, weights, _ = posterior.draws
    sizes = design.starts[design.forced] + marks @ np.diff(design.starts)[design.forced :]
    if prior.widest < design.starts[-1] and weights @ (sizes == prior.widest) > 0.25:
        design.notes.append(
            "The posterior presses on the largest model allowed, so it may be fitting noise. "
            "Use the beta-binomial model prior, with a small prior_size."
        )
    if posterior.top.rests[0] < 1e-10:
        design.notes.append("The top model fits exactly. Is the target computed from its columns?")
