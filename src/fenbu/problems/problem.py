"""What the ready problems share: each is an objective, a local search and a solver."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any, ClassVar

import numpy as np
from numba.core.event import install_timer
from numpy.random import Generator
from numpy.typing import ArrayLike

from fenbu import checks, limits
from fenbu.arrays import Array, Floats
from fenbu.errors import InputError, Interrupted
from fenbu.models.orders import as_orders
from fenbu.optimize.driver import maximize, minimize
from fenbu.optimize.improve import Improved
from fenbu.optimize.method import Context, Method, Search
from fenbu.optimize.permutation.templates import TemplateEDA, TemplateLearner
from fenbu.optimize.result import Result
from fenbu.spaces import Permutation, Space
from fenbu.spaces.variables import Variable

# Without a time limit or a budget, a search ends after these seconds, or once this many ever larger
# populations in a row have found nothing better.
_DEFAULT_SECONDS, _IDLE_POPULATIONS = 30.0, 2

# A run that has lost more than this share of its time to compilation is made again.
_TOLERATED = 0.2

_OUT_OF_TIME, _BUDGET_USED = "the time limit was reached", "the budget was used"


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A checked answer.

    Attributes:
        problem: what it answers.
        objective: its value, as the plain check computed it.
        solution: the answer, in the form that the problem's `verify` describes.
        bound: a value that no answer can beat, or None.
        message: why the search ended.
        result: the run behind it, with its seed, history and model.
    """

    problem: "Problem"
    objective: float
    solution: Any
    bound: float | None
    message: str
    result: Result

    @property
    def optimal(self) -> bool:
        """Whether the answer meets the bound. If not, it may still be optimal."""
        return self.objective == self.bound

    def __str__(self) -> str:
        bound = "" if self.bound is None else f" (bound {self.bound:,.12g})"
        quality = " (optimal)" if self.optimal else bound
        return f"{self.problem!r}\n{self.problem.measure} {self.objective:,.12g}{quality}, verified"

    def __repr__(self) -> str:
        return f"{self}\nsolution {checks.brief(self.solution)}"


class Problem(ABC):
    """Call it on one point of its `space`, or on a (k, size) array of them; or `solve` it.

    Attributes:
        kind: its name for `read` and ``fenbu solve``.
        measure: what the objective is called.
        maximize: whether a higher objective is better.
        size: the number of variables.
        notes: what was left out or assumed in reading a table.
    """

    kind: ClassVar[str]
    measure: str
    maximize: ClassVar[bool] = False
    name: str
    size: int
    notes: Sequence[str] = ()

    #: The size of the first population. Each later one is twice as large.
    _smallest: ClassVar[int] = 8

    @property
    def space(self) -> Variable:
        """The space to search."""
        return Permutation(self.size)

    @property
    def bound(self) -> float | None:
        """An objective that no answer can beat, if one is known."""
        return None

    def __call__(self, x: ArrayLike) -> Any:
        values = self._values(self._points(x))
        return values if np.ndim(x) == 2 else values.item()

    def solve(
        self,
        time_limit: float | None = None,
        *,
        seed: int | None = None,
        target: float | None = None,
        budget: int | None = None,
        method: str | Method | None = None,
        progress: bool | None = None,
    ) -> Solution:
        """Search until a limit, the ``target`` or the bound is reached, then verify the answer.

        Args:
            time_limit: seconds, once the kernels are compiled. With neither this nor a budget, the
                search ends when larger populations find nothing better, or after 30 seconds.
            seed: the same seed and budget give the same answer.
            target: stop at an objective this good.
            budget: the number of points to evaluate. Each is the end of a stretch of local search.
            method: searches in place of the problem's own solver.
            progress: show a bar on standard error. By default, only on a terminal.

        Raises:
            Interrupted: Ctrl-C. Its ``result`` is the best `Solution` so far, or None.
        """
        settle = time_limit is None and budget is None
        seconds = _DEFAULT_SECONDS if settle else time_limit
        seconds = math.inf if seconds is None else checks.positive("time_limit", seconds)
        while True:
            compiling: list[float] = []
            with install_timer("numba:compile", compiling.append):
                solver = _Solver(self, budget, settle)
                result, reason = self._run(solver, method, seconds, seed, target, progress)
            if reason != _OUT_OF_TIME or sum(compiling) <= _TOLERATED * seconds:
                return self._checked(result, reason)

    def _run(
        self,
        solver: "_Solver",
        method: str | Method | None,
        seconds: float,
        seed: int | None,
        target: float | None,
        progress: bool | None,
    ) -> tuple[Result, str]:
        start = monotonic()
        goals = [] if self.bound is None else [self.bound]
        goals += [] if target is None else [checks.number("target", target)]
        try:
            result = (maximize if self.maximize else minimize)(
                self._values,
                self.space,
                solver if method is None else method,
                solver.budget,
                (min if self.maximize else max)(goals, default=None),
                max(seconds - (monotonic() - start), 1e-9),
                seed=seed,
                vectorized=True,
                callback=(lambda _: solver.reason) if solver.settle or solver.budget else None,
                progress=progress,
            )
        except Interrupted as stop:
            found = stop.result.x is not None
            stop.result = self._checked(stop.result, "it was interrupted") if found else None
            raise
        if result.x is None:
            raise InputError(f"No answer was found. {result.message}")
        reasons = {
            "the target was reached": bool(goals) and result.success,
            "every answer was tried": result.nfev == result.space.cardinality,
            _BUDGET_USED: result.nfev == solver.budget,
            solver.reason: bool(solver.reason),
            _OUT_OF_TIME: monotonic() - start >= seconds,
        }
        return result, next((r for r, met in reasons.items() if met), "the method ended")

    def _checked(self, result: Result, reason: str) -> Solution:
        answer = self.decode(result.x)
        objective = self.verify(answer)
        if not self._agrees(result, answer, objective):
            raise AssertionError(
                f"The search claims {result.fun}, and the check finds {objective}."
            )
        reason = "no answer can be better" if objective == self.bound else reason
        return Solution(self, objective, answer, self.bound, f"Stopped because {reason}.", result)

    def _agrees(self, result: Result, answer: Any, objective: float) -> bool:
        return math.isclose(result.fun, objective, rel_tol=1e-9, abs_tol=1e-9)

    def require_space(self, space: Space) -> None:
        """Refuse a space other than this problem's, which `improve` could not work on."""
        if (space.kind, space.dimension) != (Space(self.space).kind, self.size):
            raise InputError(f"This problem improves points of {self.space}, not of {space}.")

    def starts(self, count: int, rng: Generator) -> Array:
        """``count`` points for local search to start from."""
        return rng.random((count, self.size)).argsort(axis=1)

    def _with_templates(self, learner: TemplateLearner, size: int, patience: int) -> Method:
        return Improved(TemplateEDA(learner, size, patience=patience, start=self.starts), self)

    def _points(self, x: ArrayLike) -> Array:
        """``x`` as a new, checked (k, size) array."""
        return as_orders(x, self.size)

    @abstractmethod
    def _values(self, points: Array) -> Floats:
        """The objective of each of the checked ``points``."""

    @abstractmethod
    def _evolve(self, space: Space, rng: Generator, context: Context, size: int) -> Search:
        """The search of one population of ``size``, until it converges."""

    @abstractmethod
    def improve(self, point: Array, rng: Generator) -> Iterator[Array]:
        """Local search from ``point``. It yields the best point so far now and then, and last."""

    @abstractmethod
    def decode(self, x: ArrayLike) -> Any:
        """The answer that a point of the space stands for."""

    @abstractmethod
    def verify(self, solution: Any) -> float:
        """The objective of an answer, by plain code. An infeasible answer is refused."""


class _Solver:
    """Populations of doubling size, one after the other. If it is restarted, it goes on.

    It counts its own points, since the driver counts only new ones, and on a small problem local
    search keeps ending at the same few. ``reason`` is set when it is time to stop.
    """

    def __init__(self, problem: Problem, budget: int | None, settle: bool) -> None:
        self.problem, self.budget, self.settle, self.reason = problem, budget, settle, ""
        self._size, self._points, self._idle, self._best = problem._smallest, 0, 0, math.inf

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        largest = max(4, min(1024, limits.POPULATION_ENTRIES // (32 * space.dimension)))
        while not self.reason:
            size, self._size, self._idle = min(self._size, largest), 2 * self._size, self._idle + 1
            yield from self._watched(self.problem._evolve(space, rng, context, size))
            if self.settle and self._idle >= _IDLE_POPULATIONS:
                self.reason = "larger populations found nothing better"
        # The driver asks whether to stop after each new point.
        return (yield from _random_points(space, rng))

    def _watched(self, search: Search) -> Search:
        values: Any = None
        while self._points < (self.budget or math.inf):
            try:
                values = yield search.send(values)
            except StopIteration as end:
                return str(end.value)
            self._points += len(values)
            if len(values) and values.min() < self._best:
                self._best, self._idle = values.min(), 0
        self.reason = _BUDGET_USED
        return self.reason


def _random_points(space: Space, rng: Generator) -> Search:
    while True:
        yield space.sample(1, rng)


def numbers(
    name: str, given: ArrayLike, dimensions: int, least: float = 0.0, *, promote: bool = False
) -> Floats:
    """``given`` as a new array of finite floats, none below ``least``.

    With ``promote``, a single row or number gains the dimension that it lacks.
    """
    shape = "a list" if dimensions == 1 else "a table, with rows of equal length,"
    try:
        array = np.array(given, np.float64, order="C", ndmin=dimensions * promote)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if array.ndim != dimensions or not array.size:
        raise InputError(f"{name} must be {shape} of numbers, not {checks.brief(given)}.")
    for place in np.argwhere(~((array >= least) & (np.abs(array) < 1e100)))[:1].tolist():
        wanted = "finite" if least == -math.inf else f"finite and at least {least:g}"
        raise InputError(f"{name}{place} is {array[tuple(place)]:g}. It must be {wanted}.")
    return array


def tidy(values: ArrayLike) -> Any:
    """Python's own numbers, in lists: ints if all are whole."""
    array = np.asarray(values)
    whole = (array == np.floor(array)).all() and (np.abs(array) < 2**53).all()
    return (array.astype(np.int64) if whole else array).tolist()
