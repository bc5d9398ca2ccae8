"""``fenbu export``: a checkpoint's evaluations as a table."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fenbu.cli.output import print_json, require_replaceable
from fenbu.cli.reading import Switch, check_outputs
from fenbu.optimize.journal.checkpoint import Checkpoint


def export(
    checkpoint: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    json: Switch = False,
) -> None:
    """Write every evaluation of a finished or running checkpoint as CSV.

    Args:
        checkpoint: The file that `fenbu run` or `fenbu.minimize` keeps.
        output: The CSV file to write.
        json: Print one JSON object.
    """
    check_outputs([checkpoint], output)
    require_replaceable(output, ".csv", ".tsv")
    (table := Checkpoint(checkpoint).table()).write(output)
    if json:
        print_json({"output": str(output), "rows": table.rows})
    else:
        print(f"Wrote {table.rows:,} evaluations to {output}.")
