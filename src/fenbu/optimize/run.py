"""The state of one run, shared by the driver and by ask/tell."""

import math
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

from fenbu import checks
from fenbu.arrays import Array, Floats
from fenbu.optimize.method import Context, Method, nothing
from fenbu.optimize.registry import resolve
from fenbu.optimize.result import Improvement, Result
from fenbu.spaces import Space

# History keeps one improvement for each such factor in the number of evaluations.
_HISTORY_STEP = 1.005


class Run:
    """Hands out batches, takes their values, and keeps the best.

    Inside, lower is better: ``sign`` is -1 when maximising. ``reason`` is set when the run ends.
    """

    def __init__(
        self,
        space: Space,
        method: str | Method,
        *,
        seed: int | None,
        budget: int | None,
        target: float | None = None,
        sign: float = 1.0,
        width: int = 1,
        elastic: bool = False,
        restart: bool = True,
    ) -> None:
        from fenbu.optimize.proposals import proposals  # Imports Numba.

        self.space, self.sign = space, sign
        self.seed = secrets.randbits(32) if seed is None else checks.whole("seed", seed, least=0)
        self.budget = None if budget is None else checks.whole("budget", budget)
        # No value compares as at or below NaN.
        self.target = math.nan if target is None else sign * checks.number("target", target)
        self.nfev = self.failures = self.improved_at = 0
        self.best = math.nan
        self.reason: str | None = None
        self.last_error = ""
        self._best_point: Array | None = None
        self._history: list[tuple[int, float]] = []
        self._next_entry = 0.0
        self._latest_model: Callable[[], Any] | None = None
        self._best_model: Callable[[], Any] | None = None
        self._values: Any = None
        context = Context(space.x0, self.budget, width, self._publish, elastic=elastic)
        rng = np.random.default_rng(self.seed)
        self._send = proposals(resolve(method), space, rng, context, restart).send

    def ask(self) -> Array:
        """The next batch, cut to the budget. It may be empty."""
        try:
            points = self._send(self._values)
        except StopIteration as end:
            self.reason = end.value
            return nothing(self.space)
        if self.budget is not None and self.nfev + len(points) > self.budget:
            return points[: self.budget - self.nfev]
        return points

    def tell(self, points: Array, values: Floats) -> None:
        """Record the signed ``values`` of the batch, or of its first points if the run is over."""
        self._values = values
        if not len(values):
            return
        index = values.argmin()
        lowest = values.item(index)
        if lowest != lowest:  # argmin finds the first NaN, if there is one.
            failed = np.isnan(values)
            self.failures += int(failed.sum())
            values[failed] = math.inf
            index = np.lexsort((failed, values))[0]
            lowest = math.nan if failed[index] else values.item(index)
        if not lowest >= self.best and lowest == lowest:
            self._improve(points[index], lowest, self.nfev + int(index) + 1)
        self.nfev += len(values)
        if lowest <= self.target:
            self.reason = "the target was reached"
        elif self.nfev == self.budget:
            self.reason = f"the budget of {self.budget:,} evaluations was used"

    def _improve(self, point: Array, value: float, nfev: int) -> None:
        self._best_point, self.best, self.improved_at = point, value, nfev
        self._best_model = self._latest_model
        if nfev > self._next_entry:
            self._history.append((nfev, value))
            self._next_entry = nfev * _HISTORY_STEP
        else:
            self._history[-1] = nfev, value

    def _publish(self, source: Callable[[], Any]) -> None:
        self._latest_model = source
        self._best_model = self._best_model or source

    def result(self) -> Result:
        """The run so far."""
        point = self._best_point
        return Result(
            x=None if point is None else self.space.arguments(point[None])[0],
            fun=self.sign * self.best,
            nfev=self.nfev,
            failures=self.failures,
            success=self.best < math.inf and not self.best > self.target,
            message=self._message(),
            seed=self.seed,
            history=[Improvement(nfev, self.sign * value) for nfev, value in self._history],
            model=self._best_model and self._best_model(),
            space=self.space,
        )

    def _message(self) -> str:
        parts = [f"Stopped because {self.reason}." if self.reason else "Still running."]
        if self.nfev and not self.best < math.inf:
            parts.append("No evaluation succeeded with a finite value.")
        elif self.reason and self.best > self.target:
            parts.append("The target was not reached.")
        if self.failures:
            parts.append(f"{self.failures:,} of {self.nfev:,} evaluations failed.")
        if self.last_error:
            parts.append(f"The last error was {self.last_error}")
        return " ".join(parts)
