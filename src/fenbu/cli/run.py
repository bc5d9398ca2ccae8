"""``fenbu run``: optimise a user's function."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fenbu.cli.output import aligned, plain, print_json
from fenbu.cli.problem import Problem, describe, origin, read_problem
from fenbu.cli.tomlfile import located
from fenbu.errors import InputError, Interrupted, ObjectiveError
from fenbu.optimize.driver import maximize, minimize
from fenbu.optimize.result import Result


def run(
    problem: Path,
    /,
    *,
    method: str | None = None,
    budget: int | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Optimise the Python function that a problem file names.

    Args:
        problem: A TOML file with the objective and its variables.
        method: A method's name, in place of the file's method and settings.
        budget: The number of evaluations to spend.
        time_limit: Seconds after which to stop.
        seed: The same seed repeats a run.
        json: Print one JSON object.
    """
    show = _show_json if json else _show_summary
    try:
        # What the user's code prints must not mix with the result.
        with redirect_stdout(sys.stderr):
            task = read_problem(
                problem, method=method, budget=budget, time_limit=time_limit, seed=seed
            )
            with located(problem):
                optimize = maximize if task.maximize else minimize
                result = optimize(task.objective, task.variables, **task.options)
    except (Interrupted, ObjectiveError) as error:
        if error.result.x is not None:
            show(error.result, None)
        if isinstance(error, Interrupted) or error.__cause__ is None:
            raise
        raise ObjectiveError(f"{error}{origin(error.__cause__)}") from None
    report = None
    try:
        report = _report(task, result)
    finally:
        show(result, report)
    if not result.success:
        sys.exit(1)


def _report(task: Problem, result: Result) -> Any:
    if task.report is None or result.x is None:
        return None
    try:
        with redirect_stdout(sys.stderr):
            return task.report(result)
    except Exception as error:
        raise InputError(f"The report raised {describe(error)}") from None


def _show_json(result: Result, report: Any) -> None:
    names = ("x", "fun", "nfev", "failures", "success", "message", "seed", "history")
    model = None if result.model is None else repr(result.model)
    print_json({name: getattr(result, name) for name in names} | {"model": model, "report": report})


def _show_summary(result: Result, report: Any) -> None:
    print(result.message)
    if result.x is not None:
        print(f"Best value {result.fun!r} in {result.nfev:,} evaluations (seed {result.seed}), at")
        print(aligned(plain(result.x)))
    if result.model is not None:
        print(f"\n{result.model!r}")
    if report is not None:
        print(f"\n{report}")
