"""``fenbu certify``: train a classifier on a table, and bound its error."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fenbu import checks
from fenbu.cli.output import print_json
from fenbu.cli.reading import Reading, Switch, Words, check_outputs, write_beside
from fenbu.errors import InputError, LimitError

if TYPE_CHECKING:
    from fenbu.tables import Table


def certify(
    data: Path,
    /,
    *,
    target: str,
    model: Literal["svm", "linear", "gp", "forest"] | None = None,
    delta: float = 0.05,
    groups: str | None = None,
    dependence: int | None = None,
    auc: Switch = False,
    prior_share: float | None = None,
    ignore: Words = (),
    seed: int | None = None,
    save: Path | None = None,
    plot: Path | None = None,
    predict: Path | None = None,
    output: Path | None = None,
    json: Switch = False,
    reading: Reading | None = None,
) -> None:
    """Train a classifier, and certify a bound on its error.

    Args:
        data: A table: CSV or Parquet.
        target: The column of class labels.
        model: By default svm, which has an RBF kernel, or forest for more than two classes.
        delta: The chance that the certificate is false.
        groups: A column whose equal values mark rows that depend on each other.
        dependence: For a series in time order, the h such that rows over h apart are independent.
        auc: Also bound the AUC. For svm and linear.
        prior_share: The share of rows that the prior learns from. With 0 it learns nothing.
        ignore: Columns to leave out.
        seed: The same seed repeats a run. Choose it before seeing any result.
        save: A file for the certificate, as JSON.
        plot: A file for a picture of the bound against the choice of model: .png, .svg or .pdf.
        predict: A table of new rows to classify.
        output: A CSV file for those rows, with their predicted labels.
        json: Print one JSON object.
    """
    from fenbu.tables import Column

    if (predict is None) != (output is None):
        raise InputError("Give --predict and --output together. --save is for the certificate.")
    if save and output and save.resolve() == output.resolve():
        raise InputError("--save and --output must name different files.")
    check_outputs([data, predict], save, plot)
    check_outputs([data, predict], output)
    reading, roles = reading or Reading(), [target] if groups is None else [target, groups]
    table = replace(reading, categorical=(*reading.categorical, *roles)).read(data)
    y, members = _labels(table, target), None if groups is None else _labels(table, groups)
    X, notes = _features(table, [*roles, *ignore])
    if predict is not None:
        text = tuple(
            name for name, x in X.items() if x.declared == "categorical" or not x.holds_numbers
        )
        new = replace(reading, categorical=text, numeric=()).read(predict)

    classifier = _classifier(model, auc, table, target).set_params(
        delta=delta, dependence=dependence, prior_share=prior_share, random_state=seed
    )
    try:
        certificate = classifier.fit(X, y, groups=members).certificate_
    except LimitError as error:
        fact = str(error).partition(". ")[0]
        raise LimitError(f"{fact}. Use --model linear, or fewer rows.") from None
    notes.append(f"The classes are {checks.brief(classifier.classes_.tolist())}.")
    certificate = replace(certificate, notes=(*table.notes, *notes, *certificate.notes))
    if save is not None:
        certificate.save(save)
    if plot is not None:
        from fenbu.plot.certificate import plot_certificate

        plot_certificate(certificate, plot)
    if output is not None:
        codes = np.searchsorted(classifier.classes_, classifier.predict(new))
        labels = Column(codes, classifier.classes_.tolist())
        write_beside(new, {f"predicted {target}": labels}, output)
    if json:
        print_json(certificate.to_dict())
    else:
        print(certificate)


def _labels(table: "Table", name: str) -> Any:
    column = table[name]
    if column.missing.any():
        place = table.place(int(column.missing.argmax()), name)
        raise InputError(f"{place}: the value is missing. Fill it in or remove the row.")
    return np.array(column.labels)[column.codes]


def _features(table: "Table", taken: list[str]) -> tuple["Table", list[str]]:
    """The columns to learn from, and a note on those that are of no use."""
    from fenbu.tables import Table

    others = {checks.one_of(f"column of {table.source}:", name, table) for name in taken}
    columns = {name: column for name, column in table.items() if name not in others}
    features = Table(columns, table.source, (), table.line_of)
    usable, skipped = features.usable()
    if not usable:
        raise InputError(f"{table.source} has no columns to learn from.")
    for name in skipped:
        del features[name]
    left_out = ", ".join(f"{name} ({kind})" for name, kind in skipped.items())
    return features, [f"Columns left out: {left_out}."] * bool(skipped)


def _classifier(model: str | None, auc: bool, table: "Table", target: str) -> Any:
    from fenbu import pacbayes

    if (count := len(table[target].labels)) > max(table.rows / 2, 10):
        raise InputError(
            f"Column {target!r} has {count:,} different values in {table.rows:,} rows, so it "
            "looks like a measurement. The target must hold class labels."
        )
    model = model or ("forest" if count > 2 else "svm")
    if count > 2 and model != "forest":
        raise InputError(f"Column {target!r} has {count:,} classes, which needs --model forest.")
    if model in ("svm", "linear"):
        return pacbayes.CertifiedSVC("rbf" if model == "svm" else "linear", auc=auc)
    if auc:
        raise InputError("--auc needs two classes, and --model svm or linear.")
    return pacbayes.CertifiedGP() if model == "gp" else pacbayes.CertifiedForest()
