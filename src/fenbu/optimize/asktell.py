"""Ask for points, evaluate them yourself, and tell their values."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from fenbu import checks
from fenbu.arrays import Array
from fenbu.errors import InputError
from fenbu.optimize.method import Method, nothing
from fenbu.optimize.objective import as_values
from fenbu.optimize.result import Result
from fenbu.optimize.run import Run
from fenbu.spaces import Space, SpaceLike


class Optimizer:
    """A minimisation that you drive. Make one with `optimizer`."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._batch: Array | None = None
        self._asked = False

    def ask(self) -> Sequence[Any]:
        """The points to evaluate next: the same ones until `tell`, and none once `done`."""
        self._asked = True
        return self._run.space.arguments(self._upcoming())

    def tell(self, values: ArrayLike) -> None:
        """Give the value of each point from the last `ask`, in order. NaN marks a failure."""
        if not self._asked:
            raise InputError("tell() has no points to match its values to. Call ask() first.")
        batch = self._upcoming()
        try:
            checked = as_values(values, len(batch))
        except InputError as error:
            raise InputError(f"tell() was given {error}") from None
        self._run.tell(batch, checked)
        self._batch, self._asked = None, False

    @property
    def done(self) -> bool:
        """Whether the budget is used, or every point of the space has been evaluated."""
        return not len(self._upcoming())

    @property
    def result(self) -> Result:
        """The run so far."""
        return self._run.result()

    def _upcoming(self) -> Array:
        while self._batch is None and self._run.reason is None:
            batch = self._run.ask()
            if len(batch):
                self._batch = batch
            else:
                self._run.tell(batch, as_values([], 0))
        return nothing(self._run.space) if self._batch is None else self._batch


def optimizer(
    space: SpaceLike,
    method: str | Method = "auto",
    seed: int | None = None,
    *,
    x0: Any = None,
    budget: int | None = None,
    width: int = 1,
) -> Optimizer:
    """Start a minimisation in which you evaluate the points.

    ``width`` is how many points you can evaluate at once, a hint to the method. The other
    arguments are those of `minimize`.
    """
    width = checks.whole("width", width)
    return Optimizer(Run(Space(space, x0), method, seed=seed, budget=budget, width=width))
