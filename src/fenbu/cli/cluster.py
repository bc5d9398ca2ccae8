"""``fenbu cluster``: find the groups among a table's rows."""

from pathlib import Path

from fenbu.cli.output import print_json
from fenbu.cli.reading import Reading, Switch, Words, check_outputs, write_beside
from fenbu.errors import InputError

_FIELDS = (
    "n_clusters n_components family sizes numeric categorical means sds frequencies evidence "
    "evidence_by_family notes"
)


def cluster(
    data: Path,
    /,
    *,
    columns: Words = (),
    ignore: Words = (),
    clusters: int | None = None,
    max_components: int = 50,
    family: str | None = None,
    merge: bool = True,
    seed: int = 0,
    predict: Path | None = None,
    output: Path | None = None,
    plot: Path | None = None,
    json: Switch = False,
    reading: Reading | None = None,
) -> None:
    """Find the clusters among a table's rows, and how many there are.

    Args:
        data: A table: CSV or Parquet.
        columns: The columns to use. By default, all that can be modelled.
        ignore: Columns to leave out.
        clusters: Fit exactly this many, in place of the number with the highest evidence.
        max_components: The most components to try.
        family: shared-diagonal, diagonal, shared or full. By default, by the evidence.
        merge: Count components that form one peak as one cluster.
        seed: The same seed repeats a result.
        predict: Give --output and --json the memberships of this table's rows, not the data's.
        output: Save the rows, with their clusters and probabilities, to this CSV file.
        plot: Draw the clusters and the evidence to this .png, .svg or .pdf file.
        json: Print one JSON object.
    """
    from fenbu.cluster import fit

    if predict and not (output or json):
        raise InputError("Say where the memberships of --predict go: add --output or --json.")
    check_outputs([data, predict], output, plot)
    reading = reading or Reading()
    table, new = reading.read(data), reading.read(predict, typed=False) if predict else None
    groups = fit(
        table,
        columns=columns or None,
        ignore=ignore,
        n_clusters=clusters,
        max_components=max_components,
        family=family,
        merge=merge,
        seed=seed,
    )
    probabilities = groups.probabilities if new is None else groups.predict_proba(new)
    labels = probabilities.argmax(axis=1)
    if output:
        shares = {f"P({k})": x for k, x in enumerate(probabilities.round(6).T)}
        write_beside(new or table, {"cluster": labels} | shares, output)
    if plot:
        groups.plot(plot)
    if json:
        fields = {name: getattr(groups, name) for name in _FIELDS.split()}
        print_json(fields | {"labels": labels, "probabilities": probabilities})
    else:
        print(groups)
