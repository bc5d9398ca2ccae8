"""``fenbu estimate``: a chance, a rate, a mean or shares, from one column."""

import re
from pathlib import Path
from typing import Any

from fenbu.cli.output import print_json
from fenbu.cli.reading import Reading, Switch, check_outputs
from fenbu.errors import InputError

_PRIORS = (
    "jeffreys, empirical, beta(a, b), gamma(shape, rate), dirichlet(count, ...), "
    "normal(mean, sd) or normal-inverse-gamma(mean, weight, shape, scale)"
)


def estimate(
    data: Path,
    /,
    *,
    column: str | None = None,
    model: str | None = None,
    prior: str = "jeffreys",
    by: str | None = None,
    success: str | None = None,
    sigma: float | None = None,
    null: float | None = None,
    level: float = 0.95,
    plot: Path | None = None,
    json: Switch = False,
    reading: Reading | None = None,
) -> None:
    """Estimate a chance, a rate, a mean or the shares of categories.

    Args:
        data: A table: CSV or Parquet.
        column: The observations. Needed if the table has several columns.
        model: bernoulli, categorical, poisson or normal. By default, what the values suggest.
        prior: jeffreys, empirical (with --by), or one such as "beta(2, 8)", "gamma(3, 1)",
            "dirichlet(1)", "normal(0, 10)" or "normal-inverse-gamma(0, 1, 2, 2)".
        by: A column of groups, each of which gets its own estimate.
        success: The label whose chance is wanted.
        sigma: The deviation of one measurement, if it is known.
        null: A value to test by a Bayes factor. It needs a proper prior.
        level: The probability that intervals hold.
        plot: Draw the posterior to this .png, .svg or .pdf file.
        json: Print one JSON object.
    """
    from fenbu.estimate import Groups, fit

    check_outputs([], None, plot)
    settings: dict[str, Any] = {
        "by": by,
        "success": success,
        "sigma": sigma,
        "null": null,
        "level": level,
    }
    result = fit(
        (reading or Reading()).read(data), column, model=model, prior=_prior(prior), **settings
    )
    if plot:
        result.plot(plot)
    if not json:
        return print(result)
    shared = {
        x: getattr(result, x) for x in ("subject", "model", "level", "log_bayes_factor", "notes")
    }
    if isinstance(result, Groups):
        own = {"by": by, "groups": {label: _fields(one) for label, one in result.items()}}
    else:
        own = _fields(result)
    return print_json(shared | {"prior": str(result.prior)} | own)


def _fields(result: Any) -> dict[str, Any]:
    names = (
        "n mle map mean median sd interval predictive_interval noise log_evidence log_bayes_factor"
    )
    return {"posterior": str(result.posterior)} | {x: getattr(result, x) for x in names.split()}


def _prior(text: str) -> Any:
    from fenbu.stats import conjugate

    kinds: dict[str, Any] = {
        "beta": conjugate.Beta,
        "gamma": conjugate.Gamma,
        "dirichlet": lambda *counts: conjugate.Dirichlet(counts),
        "normal": conjugate.Normal,
        "normalinversegamma": conjugate.NormalInverseGamma,
    }
    if (name := text.strip().lower()) in ("jeffreys", "empirical"):
        return name
    try:
        kind, numbers = re.split(r"\s*\(", name.removesuffix(")"))
        return kinds[kind.replace("-", "")](*map(float, numbers.split(",")))
    except InputError as error:
        raise InputError(f"In the prior {text!r}: {error}") from None
    except (KeyError, TypeError, ValueError):
        raise InputError(f"Cannot read the prior {text!r}. Write {_PRIORS}.") from None
