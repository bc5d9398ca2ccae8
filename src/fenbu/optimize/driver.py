"""`minimize` and `maximize`: the one loop that spends evaluations."""

import inspect
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, Concatenate, Literal, ParamSpec

from fenbu import checks
from fenbu.errors import CheckpointError, InputError, Interrupted, ObjectiveError
from fenbu.files import PathLike
from fenbu.optimize.evaluation.job import Constraints, Job
from fenbu.optimize.evaluation.objective import Objective, is_compiled
from fenbu.optimize.evaluation.workers import Workers
from fenbu.optimize.journal.replay import Journalled
from fenbu.optimize.method import Method
from fenbu.optimize.opening import open_batches
from fenbu.optimize.progress import progress_bar
from fenbu.optimize.registry import resolve
from fenbu.optimize.result import Result
from fenbu.optimize.run import Plan, Run, Task
from fenbu.spaces import Space, SpaceLike

P = ParamSpec("P")

# A vectorised call costs about the same for this many points as for one.
_VECTORIZED_WIDTH = 64

# Workers wait for each other only at the end of a batch, so a batch has this many points for each.
_POINTS_PER_WORKER = 6

# With no journal or timeout to watch each one, evaluations up to these seconds travel in groups.
_UNWATCHED = 0.02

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
    constraints: Constraints = None,
    noisy: bool = False,
    seed: int | None = None,
    vectorized: bool = False,
    workers: Any = 1,
    on_error: Literal["raise", "skip"] = "raise",
    checkpoint: PathLike | None = None,
    callback: Callable[[Result], Any] | None = None,
    progress: bool | None = None,
    *,
    timeout: float | None = None,
    warm_start: Any = None,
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
        constraints: takes a point and returns a number or several, all at most 0 where it is
            feasible. Or True, if ``f`` returns ``(value, constraints)``.
        noisy: ``f`` varies at one point, and its mean is what counts.
        seed: the same seed gives the same run. Without one, see ``result.seed``.
        vectorized: ``f`` takes k points at once, as a (k, d) array or a dict of arrays, and
            returns k values.
        workers: a number of processes (-1 for one a core), an Executor, or a Dask client.
        on_error: with ``"skip"``, an exception from ``f`` is a failed evaluation.
        checkpoint: a file that keeps every evaluation. The same call resumes from it.
        callback: gets the `Result` so far after each batch, and returns True, or a reason, to stop.
        progress: show a bar on standard error. By default, only on a terminal.
        timeout: seconds after which an evaluation is ended, and fails.
        warm_start: a table of earlier evaluations, with a column for each variable and ``value``.

    Raises:
        ObjectiveError: ``f`` raised, or returned no number. It carries ``.result``.
        CheckpointError: the file is for another problem, in use, damaged or cannot be written.
        Interrupted: Ctrl-C. It carries ``.result``.
    """
    _require_functions(f=f, callback=callback or f)
    if constraints is not None and constraints is not True:
        _require_functions(constraints=constraints)
    skip = checks.one_of("on_error", on_error, ("raise", "skip")) == "skip"
    seconds = math.inf if time_limit is None else checks.positive("time_limit", time_limit)
    deadline, open_ended = monotonic() + seconds, budget is None and seconds == math.inf
    domain, search = Space(space, x0), resolve(method)
    job = Job(f, constraints, domain, checks.flag("vectorized", vectorized), skip)
    if checkpoint is None and timeout is None:
        job = replace(job, quick=_UNWATCHED)
    budget = None if budget is None else checks.whole("budget", budget)
    alone = Plan(budget, width=1, elastic=False, restart=not open_ended or target is not None)
    kind = constraints is not None, checks.flag("noisy", noisy)
    run = Run(task := Task(domain, search, alone, seed, target, sign, *kind))
    try:
        with ExitStack() as stack:
            task, spread = _with_workers(task, job, workers, timeout, stack)
            batches = open_batches(task, checkpoint, warm_start, stack)
            run = batches.run
            eager = task.plan == alone and search == resolve("auto") and not noisy
            objective = Objective(job, batches, spread, deadline, eager)
            with progress_bar(progress, run, objective, seconds):
                _spend(run, objective, callback, seconds, deadline)
            if isinstance(batches, Journalled):
                batches.summarise(run.record.model)
    except (ObjectiveError, CheckpointError) as error:
        part = "objective" if isinstance(error, ObjectiveError) else "checkpoint"
        run.reason = f"the {part} failed"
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


def _with_workers(
    task: Task, job: Job, workers: Any, timeout: float | None, stack: ExitStack
) -> tuple[Task, Workers | None]:
    """Start any workers, and plan batches that are wide enough for them and for the objective."""
    count, spread = 1, None
    if timeout is not None or not (checks.is_number(workers) and workers == 1):
        from fenbu.optimize.evaluation.pools import open_pool  # loky is slow to import.

        stack.callback((pool := open_pool(workers, job, timeout)).close)
        count, spread = pool.count, Workers(pool, job)
        task = replace(task, client=pool.client)
    if job.vectorized or is_compiled(job.f, task.space.is_array):
        plan = task.plan._replace(width=_VECTORIZED_WIDTH * count, elastic=count == 1)
    else:
        plan = task.plan._replace(width=_POINTS_PER_WORKER * count if count > 1 else 1)
    return replace(task, plan=plan), spread


def _require_functions(**functions: Any) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise InputError(f"{name} must be a function, not {checks.brief(function)}.")


def _spend(
    run: Run,
    objective: Objective,
    callback: Callable[[Result], Any] | None,
    seconds: float,
    deadline: float,
) -> None:
    open_ended = run.budget is None and seconds == math.inf
    watched = open_ended or seconds < math.inf or callback is not None
    ask, evaluate = objective.ask, objective.evaluate
    if open_ended and not objective.pending:  # A resumed run may have ended already.
        run.reason = run.reason or _reason_to_give_up(run)
    while run.reason is None:
        points = ask()
        evaluate(points)
        if not watched or not run.nfev:
            continue
        if callback is not None and len(points) and (stop := callback(run.result())):
            run.reason = run.reason or (stop if isinstance(stop, str) else "the callback asked to")
        if monotonic() >= deadline:
            run.reason = run.reason or f"the time limit of {seconds:g} s was reached"
        if open_ended:
            run.reason = run.reason or _reason_to_give_up(run)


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
    idle = run.nfev - run.record.improved_at
    if idle >= max(patience, run.record.improved_at):
        return f"the last {idle:,} evaluations brought no improvement"
    if run.nfev >= _LONGEST * patience:
        return f"a run with no budget ends after {_LONGEST * patience:,} evaluations"
    return None


def _is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C while a kernel returns its result arrives wrapped in a SystemError."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)
