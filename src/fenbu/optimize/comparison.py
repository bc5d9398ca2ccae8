"""Several methods on one problem, over several seeds."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats, Ints
from fenbu.errors import InputError
from fenbu.files import PathLike
from fenbu.optimize import driver
from fenbu.optimize.asktell import optimizer
from fenbu.optimize.method import Method
from fenbu.optimize.result import Result
from fenbu.spaces import Space, SpaceLike

# Methods that differ in what they can learn, for each kind of space.
_USUAL = {
    "discrete": ("auto", "umda", "boa", "gomea", "p3"),
    "real": ("auto", "cma-es", "sep-cma-es", "amalgam", "umda"),
    "permutation": ("auto", "edge-histogram", "node-histogram", "plackett-luce", "gomea"),
}


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each method's ``results``, one for each seed, and its mean ``seconds`` a run."""

    results: dict[str, list[Result]]
    seconds: dict[str, float]
    maximize: bool

    @property
    def longest(self) -> int:
        """The most evaluations of any run."""
        return max(result.nfev for results in self.results.values() for result in results)

    def quartiles(self, name: str, counts: Ints) -> Floats:
        """Three rows, of the best values after ``counts`` evaluations. No value yet is infinite."""
        worst, values = -math.inf if self.maximize else math.inf, []
        for result in self.results[name]:
            reached = np.searchsorted([step.nfev for step in result.history], counts, side="right")
            values.append(np.array([worst, *(step.fun for step in result.history)])[reached])
        return np.quantile(values, [0.25, 0.5, 0.75], axis=0, method="nearest")

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A summary of each method: the best median first, and of equals the soonest there."""
        rows = []
        for name, results in self.results.items():
            low, median, high = self.quartiles(name, np.array([self.longest]))[:, 0].tolist()
            found = [
                result.history[-1].nfev if result.history else result.nfev for result in results
            ]
            rows.append(
                {"method": name, "median": median, "quartiles": [low, high]}
                | {"found_after": int(np.median(found)), "seconds": self.seconds[name]}
                | {"successes": sum(result.success for result in results), "runs": len(results)}
            )
        sign = -1 if self.maximize else 1
        return sorted(rows, key=lambda row: (sign * row["median"], row["found_after"]))

    def plot(self, path: PathLike) -> None:
        """Save the curves. `fenbu.plot.runs.curves` draws them on an Axes."""
        from fenbu.plot import picture
        from fenbu.plot.runs import curves

        with picture(path) as figure:
            curves(self, figure.subplots())

    def __repr__(self) -> str:
        lines = [["method", "median", "quartiles", "found after", "succeeded", "seconds"]]
        for row in self.rows:
            spread = "{:.4g} to {:.4g}".format(*row["quartiles"])
            rest = "{found_after:,}|{successes} of {runs}|{seconds:.2g}".format(**row).split("|")
            lines.append([row["method"], f"{row['median']:.6g}", spread, *rest])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def compare(
    f: Callable[[Any], Any],
    space: SpaceLike,
    methods: Iterable[str] | Mapping[str, str | Method] | None = None,
    seeds: int = 5,
    maximize: bool = False,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Run each of ``methods`` with ``seeds`` seeds, counted from ``seed``.

    ``methods`` are names, or a dict of labelled methods; by default a few that fit the space. The
    ``options`` are those of `minimize`, and must set a budget or a time limit.
    """
    if options.get("budget") is None and options.get("time_limit") is None:
        raise InputError("A comparison needs a budget or a time limit, so that all get the same.")
    if options.get("checkpoint") is not None:
        raise InputError("A checkpoint holds one run, and a comparison makes many. Leave it out.")
    first, x0 = checks.whole("seed", seed, least=0), options.get("x0")
    chosen = _usual(Space(space, x0)) if methods is None else methods
    listed = [chosen] if isinstance(chosen, str) else chosen
    named = dict(listed) if isinstance(listed, Mapping) else {str(m): m for m in listed}
    if not named:
        raise InputError("methods is empty. Name at least one.")
    for method in named.values():  # Refuses a misfit before anything is paid for.
        optimizer(space, method, x0=x0)
    optimize = driver.maximize if checks.flag("maximize", maximize) else driver.minimize
    results, seconds = {}, {}
    for name, method in named.items():
        start, runs = perf_counter(), range(first, first + checks.whole("seeds", seeds))
        results[name] = [optimize(f, space, method, seed=s, **options) for s in runs]
        seconds[name] = (perf_counter() - start) / len(runs)
    return Comparison(results, seconds, bool(maximize))


def _usual(space: Space) -> Iterable[str] | Mapping[str, str | Method]:
    from fenbu.optimize.mixed.strategy import MixedCMAES  # Imports Numba.

    return _USUAL.get(space.kind) or {"auto": "auto", "MixedCMAES": MixedCMAES()}
