"""``fenbu run``: optimise a user's function or program."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fenbu.cli.output import aligned, plain, print_json, require_replaceable, running_users_code
from fenbu.cli.problem import Problem, describe, origin, read_problem, with_workers
from fenbu.cli.reading import Switch
from fenbu.cli.tomlfile import located
from fenbu.errors import InputError, Interrupted, ObjectiveError
from fenbu.optimize.driver import maximize, minimize
from fenbu.optimize.journal.checkpoint import Checkpoint
from fenbu.optimize.result import Result

# A run stops once this many evaluations have all ended in an error, since its set-up is at fault.
_FALSE_STARTS = 50


def run(
    problem: Path,
    /,
    *,
    method: str | None = None,
    budget: int | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    workers: str | None = None,
    checkpoint: Path | None = None,
    csv: Path | None = None,
    report: Path | None = None,
    json: Switch = False,
) -> None:
    """Optimise the Python function or the program that a problem file names.

    Args:
        problem: A TOML file with the objective and its variables.
        method: A method's name, in place of the file's method and settings.
        budget: The number of evaluations to spend.
        time_limit: Seconds after which to stop.
        seed: The same seed repeats a run.
        workers: A number of processes, or the address of a Dask scheduler.
        checkpoint: A file that keeps every evaluation. The same command resumes from it.
        csv: Write every evaluation to this file.
        report: Write an HTML page about the run to this file.
        json: Print one JSON object.
    """
    show = _show_json if json else _show_summary
    given = {"method": method, "budget": budget, "time_limit": time_limit, "seed": seed}
    try:
        with running_users_code(), ExitStack() as stack:
            task = read_problem(problem, **given, workers=workers, checkpoint=checkpoint)
            if csv or report:
                _write_at_the_end(csv, report, problem, task.options, stack)
            with located(problem):
                result = _optimize(task, stack)
    except (Interrupted, ObjectiveError) as error:
        if error.result.x is not None:
            show(error.result, None)
        if isinstance(error, Interrupted) or error.__cause__ is None:
            raise
        raise ObjectiveError(f"{error}{origin(error.__cause__)}") from None
    remarks = None
    try:
        remarks = _report(task, result)
    finally:
        show(result, remarks)
    if not result.success:
        sys.exit(1)


def _optimize(task: Problem, stack: ExitStack) -> Result:
    options = with_workers(task.options, stack)
    if task.is_program:
        options["callback"] = _never_works
    return (maximize if task.maximize else minimize)(task.objective, task.variables, **options)


def _never_works(result: Result) -> str | None:
    broken = result.failures == result.nfev >= _FALSE_STARTS and "last error" in result.message
    return "the program has never worked" if broken else None


def _write_at_the_end(
    csv: Path | None, report: Path | None, problem: Path, options: dict[str, Any], stack: ExitStack
) -> None:
    """However the run ends. Without a checkpoint, a temporary one gathers the evaluations."""
    require_replaceable(csv, ".csv", ".tsv")
    require_replaceable(report, ".html", ".htm")
    taken = [problem, options.get("checkpoint"), options.get("warm_start")]
    for output in filter(None, (csv, report)):
        if output.resolve() in [path.resolve() for path in taken if path]:
            raise InputError(f"Writing {output} would replace another of the run's files.")
        taken.append(output)
    if "checkpoint" not in options:
        options["checkpoint"] = Path(stack.enter_context(tempfile.TemporaryDirectory()), "run.db")

    def write(kind: Any, error: BaseException | None, trace: Any) -> None:
        if (
            isinstance(error, Interrupted | ObjectiveError | None)
            and options["checkpoint"].exists()
        ):
            run = Checkpoint(options["checkpoint"])
            if csv is not None:
                run.table().write(csv)
            if report is not None:
                run.report(report, problem.name)

    stack.push(write)


def _report(task: Problem, result: Result) -> Any:
    if task.report is None or result.x is None:
        return None
    try:
        with running_users_code():
            return task.report(result)
    except Exception as error:
        raise InputError(f"The report raised {describe(error)}") from None


def _show_json(result: Result, report: Any) -> None:
    names: tuple[str, ...] = (
        "x",
        "fun",
        "nfev",
        "failures",
        "success",
        "message",
        "seed",
        "history",
    )
    names += ("constraints", "stderr")
    model = None if result.model is None else repr(result.model)
    print_json({name: getattr(result, name) for name in names} | {"model": model, "report": report})


def _show_summary(result: Result, report: Any) -> None:
    print(result.message)
    if result.x is not None:
        value = repr(result.fun) + ("" if result.stderr is None else f" ± {result.stderr:.2g}")
        print(f"Best value {value} in {result.nfev:,} evaluations (seed {result.seed}), at")
        print(aligned(plain(result.x)))
    if result.constraints is not None:
        print(f"Constraints: {', '.join(f'{value:.6g}' for value in result.constraints)}")
    if result.model is not None and result.x is not None:
        print(f"\nWhere the search was sampling when it found that:\n{result.model!r}")
    if report is not None:
        print(f"\n{report}")
