"""``fenbu average``: a linear regression, averaged over which columns belong in it."""

from pathlib import Path
from typing import Any

from fenbu.cli.output import print_json
from fenbu.cli.reading import Reading, Switch, Words, check_outputs, write_beside
from fenbu.errors import InputError

_FIELDS = (
    "target rows g model_prior forced inclusion mean sd intercept median_model expected_size "
    "exact converged r_hat steps inclusion_error mean_error dropped notes"
)


def average(
    data: Path,
    /,
    *,
    target: str,
    g: str = "n",
    model_prior: str | None = None,
    prior_size: float | None = None,
    forced: Words = (),
    columns: Words = (),
    ignore: Words = (),
    drop_incomplete: Switch = False,
    method: str = "auto",
    max_steps: int | None = None,
    seed: int = 0,
    predict: Path | None = None,
    level: float = 0.95,
    output: Path | None = None,
    plot: Path | None = None,
    json: Switch = False,
    reading: Reading | None = None,
) -> None:
    """Average linear regressions over which columns belong in them.

    Args:
        data: A table: CSV or Parquet.
        target: The column to explain.
        g: The scale of the g-prior: a number, n, bric or hyper-g.
        model_prior: uniform, binomial, beta-binomial, or each regressor's chance of inclusion.
        prior_size: How many regressors are expected to matter.
        forced: Regressors that are in every model.
        columns: The regressors to use. By default, all other columns.
        ignore: Columns to leave out.
        drop_incomplete: Drop rows with missing cells, which are otherwise refused.
        method: auto, enumerate or mcmc.
        max_steps: The most proposals that MCMC makes.
        seed: The same seed repeats a result.
        predict: A table of rows to predict.
        level: The probability that the intervals of predictions hold.
        output: Save the rows of --predict, with their predictions, to this CSV file.
        plot: Draw the inclusion probabilities to this .png, .svg or .pdf file.
        json: Print one JSON object.
    """
    from fenbu import bma
    from fenbu.tables.display import grid

    if output and not predict:
        raise InputError("--output saves predictions. Name the rows to predict with --predict.")
    check_outputs([data, predict], output, plot)
    reading = reading or Reading()
    table, new = reading.read(data), reading.read(predict, typed=False) if predict else None
    fit = bma.fit(
        table,
        target,
        g=_number_or_name(g),
        model_prior=_number_or_name(model_prior),
        prior_size=prior_size,
        forced=forced,
        columns=columns or None,
        ignore=ignore,
        drop_incomplete=drop_incomplete,
        method=method,
        max_steps=max_steps,
        seed=seed,
    )
    predictions = {} if new is None else fit.predict_interval(new, level)._asdict()
    if output and new:
        write_beside(new, {f"{fit.target} {name}": x for name, x in predictions.items()}, output)
    if plot:
        fit.plot(plot)
    if json:
        fields = {name: getattr(fit, name) for name in _FIELDS.split()}
        models = [model._asdict() for model in fit.top_models()]
        return print_json(fields | {"top_models": models, "predictions": predictions or None})
    print(fit)
    if predictions and not output:
        rows = enumerate(zip(*predictions.values(), strict=True), start=1)
        print(f"\nPredictions, with {100 * level:g}% intervals:")
        print(grid([["row", *predictions], *([i, *row] for i, row in rows)]))
    return None


def _number_or_name(text: str | None) -> Any:
    try:
        return float(text or "")
    except ValueError:
        return text and text.lower()
