"""What a run found."""

import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

from fenbu.arrays import Floats
from fenbu.checks import brief
from fenbu.spaces import Space


class Improvement(NamedTuple):
    """Evaluation number ``nfev`` gave ``fun``, the best value until then."""

    nfev: int
    fun: float


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of a run, or the run so far.

    Attributes:
        x: the best point, as the objective received it; None if every evaluation failed.
        fun: the objective's value there; NaN if every evaluation failed.
        nfev: the number of points evaluated.
        failures: how many of those gave NaN, or raised under ``on_error="skip"``.
        success: whether a usable value was found, and the target, if any, was met.
        message: why the run ended.
        seed: pass it back to repeat the run.
        history: the improvements, thinned to about 200 for each factor e in ``nfev``.
        model: the distribution that found ``x``; None if the run ended before one was learnt.
        constraints: their values at ``x``; None without constraints. If no point was feasible,
            ``x`` is the one that came nearest.
        stderr: the standard error of ``fun`` under ``noisy=True``, where ``fun`` is the mean of
            evaluations made after ``x`` was chosen; otherwise None.
        space: decodes the model's samples: ``space.decode(model.sample(n, rng))``.
    """

    x: Any
    fun: float
    nfev: int
    failures: int
    success: bool
    message: str
    seed: int
    history: list[Improvement]
    model: Any
    space: Space
    constraints: Floats | None = None
    stderr: float | None = None

    def _repr_html_(self) -> str:
        from fenbu.plot.report import notebook

        return notebook(self)

    def __repr__(self) -> str:
        fields = {
            "x": brief(self.x),
            "fun": repr(self.fun) + ("" if self.stderr is None else f" ± {self.stderr:.2g}"),
            "nfev": f"{self.nfev:,}",
            "success": str(self.success),
            "message": self.message,
            "seed": str(self.seed),
            "model": repr(self.model).partition("\n")[0],
        }
        return "\n".join(
            f"{name:>7}: " + textwrap.indent(text, " " * 9).lstrip()
            for name, text in fields.items()
        )
