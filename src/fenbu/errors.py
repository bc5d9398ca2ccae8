"""The exceptions that fenbu raises."""

from typing import Any


class FenbuError(Exception):
    """Base of fenbu's errors. The message names the value, the place and the remedy."""


class InputError(FenbuError, ValueError):
    """An argument or a file cannot be used as given."""


class LimitError(FenbuError):
    """The work would pass a stated size limit, so it was not started."""


class ImpossibleEvidence(FenbuError):
    """The evidence has probability zero under the model, so nothing follows from it."""


class ObjectiveError(FenbuError):
    """The objective raised (see ``__cause__``) or returned something that is not a value.

    ``result`` is the run so far.
    """

    result: Any = None


class CheckpointError(FenbuError):
    """A checkpoint cannot be used or written. What it held is intact.

    ``result`` is the run so far, if it had begun.
    """

    result: Any = None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. ``result`` is the run so far."""

    result: Any = None
