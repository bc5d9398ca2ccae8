"""`minimize` and `maximize`: the one loop that spends evaluations."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any, Concatenate, Literal, ParamSpec

from fenbu import checks
from fenbu.errors import InputError, Interrupted, ObjectiveError
from fenbu.optimize.method import Method
from fenbu.optimize.objective import Objective
from fenbu.optimize.progress import progress_bar
from fenbu.optimize.result import Result
from fenbu.optimize.run import Run
from fenbu.spaces import Space, SpaceLike

P = ParamSpec("P")

# A vectorised call costs about the same for this many points as for one.
_VECTORIZED_WIDTH = 64

# Without a budget or time limit, a run gives up after this many evaluations per variable bring no
# improvement. A target says that better values exist, so the run waits longer for them.
_PATIENCE, _PATIENCE_WITH_TARGET = 1_000, 20_000

# Such a run also ends at this multiple of its patience, since some objectives improve for ever.
_LONGEST = 100


def _optimize(
    sign: float,
    f: Callable[[Any], Any],
    space: SpaceLike,
    method: str | Method = "auto",
    budget: int | None = None,
    target: float | None = None,
    time_limit: float | None = None,
    x0: Any = None,
    *,
    seed: int | None = None,
    vectorized: bool = False,
    on_error: Literal["raise", "skip"] = "raise",
    callback: Callable[[Result], Any] | None = None,
    progress: bool | None = None,
) -> Result:
    """Search ``space`` for the lowest value of ``f`` (`minimize`) or the highest (`maximize`).

    Args:
        f: takes a point and returns a number. NaN marks a failed evaluation.
        space: a variable, a dict of named variables, or SciPy-style bounds.
        method: a name, or an object from `fenbu.methods` that carries settings.
        budget: the number of evaluations to spend.
        target: stop at a value this good.
        time_limit: stop after this many seconds. With neither this nor a budget, the run ends
            when it has long stopped improving.
        x0: a point to start from. It is evaluated first.
        seed: the same seed gives the same run. Without one, see ``result.seed``.
        vectorized: ``f`` takes k points at once, as a (k, d) array or a dict of arrays, and
            returns k values.
        on_error: with ``"skip"``, an exception from ``f`` is a failed evaluation.
        callback: gets the `Result` so far after each batch, and returns True to stop.
        progress: show a bar on standard error. By default, only on a terminal.

    Raises:
        ObjectiveError: ``f`` raised, or returned no number. It carries ``.result``.
        Interrupted: Ctrl-C. It carries ``.result``.
    """
    for name, function in (("f", f), ("callback", callback or print)):
        if not callable(function):
            raise InputError(f"{name} must be a function, not {checks.brief(function)}.")
    skip = checks.one_of("on_error", on_error, ("raise", "skip")) == "skip"
    seconds = math.inf if time_limit is None else checks.positive("time_limit", time_limit)
    deadline = monotonic() + seconds
    open_ended = budget is None and seconds == math.inf
    run = Run(
        Space(space, x0),
        method,
        seed=seed,
        budget=budget,
        target=target,
        sign=sign,
        width=_VECTORIZED_WIDTH if checks.flag("vectorized", vectorized) else 1,
        elastic=vectorized,
        restart=not open_ended or target is not None,
    )
    objective = Objective(f, run, skip, deadline)
    evaluate = objective.all_at_once if vectorized else objective.one_by_one
    watched = open_ended or seconds < math.inf or callback is not None
    try:
        with progress_bar(progress, run, objective, seconds):
            while run.reason is None:
                points = run.ask()
                evaluate(points)
                if not watched or not run.nfev:
                    continue
                if callback is not None and len(points) and callback(run.result()):
                    run.reason = run.reason or "the callback asked to"
                if monotonic() >= deadline:
                    run.reason = run.reason or f"the time limit of {seconds:g} s was reached"
                if open_ended:
                    run.reason = run.reason or _reason_to_give_up(run)
    except ObjectiveError as error:
        run.reason = "the objective failed"
        error.result = run.result()
        raise
    except (KeyboardInterrupt, SystemError) as error:
        if not _is_interrupt(error):
            raise
        run.reason = "it was interrupted"
        interrupted = Interrupted(f"Interrupted after {run.nfev:,} evaluations; see .result.")
        interrupted.result = run.result()
        raise interrupted from None
    return run.result()


def _directed(
    name: str, sign: float, optimize: Callable[Concatenate[float, P], Result]
) -> Callable[P, Result]:
    """``optimize`` with its sign fixed, under its public name and signature."""

    def directed(*args: P.args, **options: P.kwargs) -> Result:
        return optimize(sign, *args, **options)

    directed.__name__ = directed.__qualname__ = name
    directed.__doc__ = optimize.__doc__
    directed.__dict__["__signature__"] = inspect.signature(partial(optimize, sign))
    return directed


minimize = _directed("minimize", 1.0, _optimize)
maximize = _directed("maximize", -1.0, _optimize)


def _reason_to_give_up(run: Run) -> str | None:
    per_variable = _PATIENCE if math.isnan(run.target) else _PATIENCE_WITH_TARGET
    patience = per_variable * (run.space.dimension + 1)
    idle = run.nfev - run.improved_at
    if idle >= max(patience, run.improved_at):
        return f"the last {idle:,} evaluations brought no improvement"
    if run.nfev >= _LONGEST * patience:
        return f"a run with no budget ends after {_LONGEST * patience:,} evaluations"
    return None


def _is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C while a kernel returns its result arrives wrapped in a SystemError."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)
