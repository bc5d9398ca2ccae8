"""``fenbu export``: a checkpoint's evaluations as a table."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fenbu.cli.output import print_json
from fenbu.errors import InputError
from fenbu.optimize.journal.checkpoint import Checkpoint


def export(
    checkpoint: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Write every evaluation of a finished or running checkpoint as CSV.

    Args:
        checkpoint: The file that `fenbu run` or `fenbu.minimize` keeps.
        output: The CSV file to write.
        json: Print one JSON object.
    """
    rows = write_table(checkpoint, output)
    if json:
        print_json({"output": str(output), "rows": rows})
    else:
        print(f"Wrote {rows:,} evaluations to {output}.")


def write_table(checkpoint: Path, output: Path) -> int:
    """Returns the number of rows."""
    table = Checkpoint(checkpoint).table()
    require_apart(output, checkpoint)
    table.write(output)
    return table.rows


def require_apart(output: Path, *inputs: Path | None) -> None:
    """Refuse an output file that would replace one of ``inputs``, or has no folder."""
    if any(path is not None and path.resolve() == output.resolve() for path in inputs):
        raise InputError(f"Writing {output} would replace one of the inputs. Give another file.")
    if not output.resolve().parent.is_dir():
        raise InputError(f"Cannot write {output}: its folder does not exist.")
