"""The progress bar. A thread draws it, so the loop that it watches pays nothing."""

import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from fenbu import checks
from fenbu.optimize.evaluation.objective import Objective
from fenbu.optimize.run import Run

# Seconds before the bar appears, so that short runs stay silent, and between redraws.
_DELAY, _INTERVAL = 1.0, 0.2


@contextmanager
def progress_bar(
    wanted: bool | None, run: Run, objective: Objective, seconds: float
) -> Iterator[None]:
    """Show ``run`` on standard error while the block lasts. None means: if it is a terminal."""
    if not (_is_terminal(sys.stderr) if wanted is None else checks.flag("progress", wanted)):
        yield
        return
    finished = threading.Event()
    arguments = (run, objective, seconds, finished, bool(wanted))
    drawer = threading.Thread(target=_draw, args=arguments, daemon=True)
    drawer.start()
    try:
        yield
    finally:
        finished.set()
        drawer.join()


def _is_terminal(stream: object) -> bool:
    return hasattr(stream, "isatty") and bool(stream.isatty())


def _draw(
    run: Run, objective: Objective, seconds: float, finished: threading.Event, insist: bool
) -> None:
    start = monotonic()
    if not insist and finished.wait(_DELAY):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    with Progress(
        BarColumn(bar_width=24),
        TextColumn("{task.description}", markup=False),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=not insist,
        # What the objective prints appears above the bar, unless it is bound for a file.
        redirect_stdout=_is_terminal(sys.stdout),
    ) as bar:
        bounded = run.budget is not None or seconds < math.inf
        task = bar.add_task("", total=1.0 if bounded else None)
        while True:
            last = finished.is_set()
            pending = objective.pending
            nfev = run.nfev + len(pending)
            scores = (run.record.best, *([] if run.noisy else pending))
            best = min((score for score in scores if score == score), default=math.nan)
            text = f"{nfev:,} evaluations, best {run.sign * best:.6g}" if nfev else "starting"
            share = max(nfev / (run.budget or math.inf), (monotonic() - start) / seconds)
            bar.update(task, completed=share, description=text, refresh=True)
            if last:
                return
            finished.wait(_INTERVAL)
