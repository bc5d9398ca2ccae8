"""``fenbu compare``: several methods on a user's problem."""

from contextlib import ExitStack
from pathlib import Path

from fenbu.cli.output import print_json, running_users_code
from fenbu.cli.problem import read_problem, with_workers
from fenbu.cli.reading import Switch, Words, check_outputs
from fenbu.cli.tomlfile import located
from fenbu.optimize import comparison


def compare(
    problem: Path,
    /,
    *,
    methods: Words = (),
    seeds: int = 5,
    budget: int | None = None,
    time_limit: float | None = None,
    workers: str | None = None,
    plot: Path | None = None,
    json: Switch = False,
) -> None:
    """Run several methods over several seeds on a problem file, and rank them.

    Args:
        problem: A TOML file, as for `fenbu run`. Its method and checkpoint are not used.
        methods: Their names. By default, a few that fit the variables.
        seeds: The number of runs of each.
        budget: The evaluations for each run.
        time_limit: The seconds for each run.
        workers: A number of processes, or the address of a Dask scheduler.
        plot: Save the curves as PNG, SVG or PDF.
        json: Print one JSON object.
    """
    check_outputs([problem], plot, plot)
    names = [name for word in methods for name in word.split(",") if name] or None
    with running_users_code(), ExitStack() as stack:
        task = read_problem(problem, budget=budget, time_limit=time_limit, workers=workers)
        with located(problem):
            options = with_workers(task.options, stack)
            options = {k: v for k, v in options.items() if k not in ("method", "checkpoint")}
            found = comparison.compare(
                task.objective, task.variables, names, seeds, task.maximize, **options
            )
    if json:
        print_json({"methods": found.rows})
    else:
        print(found)
    if plot is not None:
        found.plot(plot)
