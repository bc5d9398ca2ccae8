"""``fenbu certify``: train a classifier on a table, and bound its error."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from cyclopts import Parameter

from fenbu.cli.output import print_json
from fenbu.errors import InputError, LimitError
from fenbu.plot import picture_format

if TYPE_CHECKING:
    from fenbu.tables import Table

Flag = Annotated[bool, Parameter(negative=())]
Names = Annotated[list[str] | None, Parameter(negative=())]


def certify(
    data: Path,
    /,
    *,
    target: str,
    model: Literal["svm", "linear", "gp", "forest"] | None = None,
    delta: float = 0.05,
    groups: str | None = None,
    dependence: int | None = None,
    auc: Flag = False,
    prior_share: float | None = None,
    ignore: Names = None,
    seed: int | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    plot: Path | None = None,
    predict: tuple[Path, Path] | None = None,
    missing: Names = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    json: Flag = False,
) -> None:
    """Train a classifier, and certify a bound on its error.

    Args:
        data: A table with a row for each example.
        target: The column of labels.
        model: By default svm, which has an RBF kernel, or forest for more than two classes.
        delta: The chance that the certificate is false.
        groups: A column whose equal values mark rows that depend on each other.
        dependence: For a series in time order, the h such that rows over h apart are independent.
        auc: Also bound the AUC. For svm and linear.
        prior_share: The share of rows that the prior learns from. With 0 it learns nothing.
        ignore: A column to leave out. Repeat it for more.
        seed: The same seed repeats a run. Choose it before seeing any result.
        output: Save the certificate as JSON.
        plot: Save a picture of the bound against the choice of model: .png, .svg or .pdf.
        predict: A table of new rows, and a CSV file in which to save them with their labels.
        missing: A text that means a missing cell. Repeat it for more.
        encoding: Of a file that is not UTF-8.
        delimiter: The character between cells.
        decimal: The decimal mark.
        header: The number of the line that holds the names.
        json: Print one JSON object.
    """
    from fenbu.tables import read_table

    if plot is not None:
        picture_format(plot)
    _require_distinct([data, *(predict or ())[:1]], [output, plot, *(predict or ())[1:]])
    layout: dict[str, Any] = {"missing": missing, "encoding": encoding, "delimiter": delimiter}
    layout |= {"decimal": decimal}
    roles = {name: "categorical" for name in (target, groups) if name is not None}
    table = read_table(
        data, types=dict.fromkeys(ignore or (), "ignore") | roles, header=header, **layout
    )
    y, labels = _labels(table, target), None if groups is None else _labels(table, groups)
    X, notes = _features(table, set(roles))
    text = {name: "categorical" for name, column in X.items() if not column.holds_numbers}
    new = None if predict is None else read_table(predict[0], types=text, **layout)

    if (count := len(table[target].labels)) > max(len(y) / 2, 10):
        raise InputError(
            f"Column {target!r} has {count:,} different values in {len(y):,} rows, so it looks "
            "like a measurement. The target must hold class labels."
        )
    model = model or ("forest" if count > 2 else "svm")
    classifier = _classifier(model, auc).set_params(
        delta=delta, dependence=dependence, prior_share=prior_share, random_state=seed
    )
    try:
        certificate = classifier.fit(X, y, groups=labels).certificate_
    except LimitError as error:
        raise LimitError(f"{error} Here, --model linear takes the most rows.") from None
    certificate = replace(certificate, notes=(*table.notes, *notes, *certificate.notes))
    if json:
        print_json(certificate.to_dict())
    else:
        print(certificate)
    if output is not None:
        certificate.save(output)
    if plot is not None:
        from fenbu.plot.certificate import plot_certificate

        plot_certificate(certificate, plot)
    if predict is not None and new is not None:
        name = f"predicted {target}"
        new[name] = read_table(
            {name: classifier.predict(new)}, types={name: "categorical"}, missing=()
        )[name]
        new.write(predict[1])


def _require_distinct(sources: list[Path], targets: list[Path | None]) -> None:
    taken = {path.resolve() for path in sources}
    for path in filter(None, targets):
        if path.resolve() in taken:
            raise InputError(f"Saving to {path} would overwrite another file of this command.")
        taken.add(path.resolve())


def _labels(table: "Table", name: str) -> Any:
    column = table[name]
    if column.missing.any():
        place = table.place(int(column.missing.argmax()), name)
        raise InputError(f"{place}: the value is missing. Fill it in or remove the row.")
    return np.array(column.labels)[column.codes]


def _features(table: "Table", taken: set[str]) -> tuple["Table", list[str]]:
    """The columns to learn from, and a note on those left out."""
    from fenbu.tables import Table

    usable, skipped = table.usable()
    if not (names := [name for name in usable if name not in taken]):
        raise InputError(f"{table.source} has no columns to learn from, besides the target.")
    left_out = ", ".join(f"{name} ({kind})" for name, kind in skipped.items())
    features = Table({name: table[name] for name in names}, table.source, (), table.line_of)
    return features, [f"Columns left out: {left_out}."] * bool(skipped)


def _classifier(model: str, auc: bool) -> Any:
    from fenbu import pacbayes

    if model in ("svm", "linear"):
        return pacbayes.CertifiedSVC("rbf" if model == "svm" else "linear", auc=auc)
    if auc:
        raise InputError("--auc needs two classes, and --model svm or linear.")
    return pacbayes.CertifiedGP() if model == "gp" else pacbayes.CertifiedForest()
