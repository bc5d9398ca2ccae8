"""A line on standard error that says how far long work has come."""

import math
import sys
from time import monotonic
from typing import Self

from fenbu import checks

# Seconds before the first line, so that short work stays silent.
_DELAY = 2.0

# Seconds between lines: a terminal overwrites them, and a log keeps them.
_TERMINAL_INTERVAL, _LOG_INTERVAL = 0.2, 5.0


class Progress:
    """Call it with the news. It is shown if ``wanted``; None means: on a terminal.

    ``time_limit`` is in seconds from now, for the searches that can stop at any time.
    """

    def __init__(self, wanted: bool | None = False, time_limit: float | None = None) -> None:
        self._terminal = bool(getattr(sys.stderr, "isatty", bool)())
        shown = self._terminal if wanted is None else checks.flag("progress", wanted)
        self._start = monotonic()
        self._due = self._start + _DELAY if shown else math.inf
        self._seconds = (
            math.inf if time_limit is None else checks.positive("time_limit", time_limit)
        )
        self._drawn = False
        self.stage = ""

    @property
    def expired(self) -> bool:
        """Whether the time limit has passed."""
        return monotonic() - self._start > self._seconds

    def __call__(self, news: str) -> None:
        if (now := monotonic()) < self._due:
            return
        line = f"{now - self._start:.0f} s  {self.stage}{news}"
        self._due = now + (_TERMINAL_INTERVAL if self._terminal else _LOG_INTERVAL)
        self._drawn = self._terminal
        print(
            f"\r{line}\x1b[K" if self._terminal else f"{line}\n",
            end="",
            file=sys.stderr,
            flush=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
