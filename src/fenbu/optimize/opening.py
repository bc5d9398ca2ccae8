"""Starting a run: from nothing, from a table of evaluations, or from a checkpoint."""

from contextlib import ExitStack
from typing import Any

from fenbu.files import PathLike, as_path
from fenbu.optimize.evaluation.batches import Batches
from fenbu.optimize.journal.replay import Journalled, open_journal
from fenbu.optimize.run import Run, Task


def open_batches(
    task: Task, checkpoint: PathLike | None, warm_start: Any, stack: ExitStack
) -> Batches:
    """The batches of a started run. ``stack`` releases the checkpoint."""
    earlier = None
    if warm_start is not None:
        from fenbu.optimize.journal.tabular import read_evaluations  # Arrow is slow to import.

        earlier = read_evaluations(warm_start, task.space, task.constrained)
    batches = Batches(Run(task))
    if earlier is not None:
        batches.run.recall(earlier.points, batches.signed(earlier.outcomes), counted=False)
    batches.run.start(task.plan)  # A method that does not fit is refused before a file is made.
    if checkpoint is None:
        return batches
    stack.callback((journal := open_journal(as_path(checkpoint), task)).close)
    return Journalled(task, journal, earlier)
