"""`find_optima`, and what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.random import Generator

from fenbu import checks, limits
from fenbu.errors import InputError, Interrupted, ObjectiveError
from fenbu.optimize import driver
from fenbu.optimize.method import Context, Search
from fenbu.optimize.result import Result
from fenbu.spaces import Space, SpaceLike

if TYPE_CHECKING:
    from fenbu.optimize.optima.hunt import Hunt

# Without a budget or a time limit, the search ends at the latest after this many evaluations for
# each variable. Some functions have more optima than could ever be listed.
_MOST_PER_VARIABLE = 100_000

_SHOWN = 20
_OPTIONS = ("x0", "time_limit", "vectorized", "workers", "on_error", "checkpoint", "progress")


@dataclass(frozen=True, eq=False)
class Optimum:
    """A point ``x``, as the objective received it, and the value ``fun`` there."""

    x: Any
    fun: float


class Optima(list[Optimum]):
    """A list of distinct optima, best first.

    Attributes:
        complete: whether denser samples had stopped finding more. It is evidence, and no proof.
        nfev, seed, message: as in `Result`.
    """

    def __init__(self, optima: Iterable[Optimum], result: Result, complete: bool) -> None:
        super().__init__(optima)
        self.nfev, self.seed, self.complete = result.nfev, result.seed, complete
        self.message = result.message
        if not self:
            self.message += " No optimum was confirmed by then."

    def __repr__(self) -> str:
        title = f"{len(self):,} {'optimum' if len(self) == 1 else 'optima'}"
        lines = [f"{title} in {self.nfev:,} evaluations. {self.message}"]
        lines += [f"{one.fun:.10g} at {checks.brief(one.x)}" for one in self[:_SHOWN]]
        lines += [f"... and {len(self) - _SHOWN:,} more"] * (len(self) > _SHOWN)
        return "\n  ".join(lines)


def find_optima(
    f: Callable[[Any], Any],
    space: SpaceLike,
    budget: int | None = None,
    maximize: bool = False,
    seed: int | None = None,
    *,
    callback: Callable[[Optimum], Any] | None = None,
    **options: Any,
) -> Optima:
    """Every distinct minimum of ``f``, or maximum, local ones included, best first.

    Each is confirmed by sampling around it at a tiny variance, and a hill separates it from the
    others. The variables must be real.

    Args:
        budget: the evaluations to spend, on the best optima first. Without one, the search ends
            when denser samples find nothing new.
        callback: gets each `Optimum` as it is found, and returns True to stop.
        options: x0, time_limit, vectorized, workers, on_error, checkpoint and progress, which like
            ``f``, ``space`` and ``seed`` are those of `minimize`.

    Raises:
        ObjectiveError, Interrupted: as in `minimize`. Their ``.result`` is the optima so far.
    """
    for name in options:
        checks.one_of("option of find_optima", name, _OPTIONS)
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {checks.brief(callback)}.")
    thorough = budget is None and options.get("time_limit") is None
    if thorough:
        budget = _MOST_PER_VARIABLE * max(1, Space(space, options.get("x0")).dimension)
    finder = _Finder(-1.0 if checks.flag("maximize", maximize) else 1.0, thorough, callback)
    optimize = driver.maximize if maximize else driver.minimize
    watch = finder.should_stop if thorough or callback else None
    try:
        result = optimize(f, space, finder, budget, seed=seed, callback=watch, **options)
    except (ObjectiveError, Interrupted) as error:
        error.result = error.result and finder.optima(error.result)
        raise
    return finder.optima(result)


class _Finder:
    """The method that `minimize` drives, which keeps hold of the hunt."""

    def __init__(
        self, sign: float, thorough: bool, callback: Callable[[Optimum], Any] | None
    ) -> None:
        self._sign, self._thorough, self._callback = sign, thorough, callback
        self._hunt: Hunt | None = None
        self._new: list[tuple[Any, float]] = []

    def __repr__(self) -> str:
        return f"find_optima(thorough={self._thorough})"

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        from fenbu.optimize.optima.hunt import Hunt  # Imports Numba.

        remedy = "find_optima confirms each optimum along every axis. Use minimize."
        limits.require(space.dimension, limits.PAIRWISE_VARIABLES, "variables", remedy)
        if space.kind != "real":
            raise InputError(
                f"find_optima needs real variables, and this space is {space.kind}. Fix the other "
                "variables, and call it for each setting of them."
            )
        self._hunt = Hunt(space, rng, context, self._thorough, self._new.append)
        return self._hunt.search()

    def should_stop(self, result: Result) -> bool:
        while self._new:
            optimum = self._optimum(result.space, *self._new.pop(0))
            if self._callback is not None and self._callback(optimum):
                return True
        return self._thorough and self._hunt is not None and self._hunt.complete

    def optima(self, result: Result) -> Optima:
        if self._hunt is None:  # Every variable is fixed.
            return Optima([Optimum(result.x, result.fun)] * result.success, result, True)
        found = zip(*self._hunt.archive.found, strict=True)
        listed = [self._optimum(result.space, *pair) for pair in found]
        optima = Optima(listed, result, self._hunt.complete)
        if self._thorough and optima.complete:
            optima.message = optima.message.replace(
                "the callback asked to", "denser samples found nothing new"
            )
        return optima

    def _optimum(self, space: Space, point: Any, value: float) -> Optimum:
        return Optimum(space.arguments(point[None])[0], self._sign * float(value))
