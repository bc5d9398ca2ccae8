"""``fenbu report``: how a finished or running checkpoint stands."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fenbu.cli.output import aligned, print_json, require_replaceable
from fenbu.cli.reading import Switch, check_outputs
from fenbu.optimize.journal.checkpoint import Checkpoint


def report(
    checkpoint: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o", "--report"])] = None,
    json: Switch = False,
) -> None:
    """Print a run's progress and best point, and write a page with its plots.

    Args:
        checkpoint: The file that `fenbu run` or `fenbu.minimize` keeps.
        output: The HTML page. By default, the checkpoint's name with .html.
        json: Print one JSON object.
    """
    from fenbu.plot.report import best_points, facts, failures

    run = Checkpoint(checkpoint)
    output = output or checkpoint.with_suffix(".html")
    check_outputs([checkpoint], output)
    require_replaceable(output, ".html", ".htm")
    run.report(output)
    if json:
        names = ("x", "fun", "nfev", "failures", "seed", "history", "constraints", "stderr")
        fields = {name: getattr(run.result, name) for name in names}
        print_json(
            fields | {"errors": dict(failures(run)), "model": run.model, "page": str(output)}
        )
        return
    print(aligned(facts(run)))
    if run.result.x is not None:
        print(f"\nAt\n{aligned(dict(best_points(run, 1)[1:]))}")
    print(f"\nWrote {output}.")
