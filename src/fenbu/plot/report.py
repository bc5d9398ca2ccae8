"""One self-contained page about a run. It has no script, and users' text in it stays text."""

import base64
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from fenbu.optimize.journal.checkpoint import Checkpoint
from fenbu.optimize.result import Result
from fenbu.plot import picture
from fenbu.plot.runs import convergence, marginal_rows, marginals
from fenbu.plot.structure import learnt_links, structure

# The most best points, variables of each, and kinds of failure that are listed.
_POINTS, _VARIABLES, _FAILURES = 5, 200, 10

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'">
<style>
body { font: 16px/1.45 system-ui, sans-serif; max-width: 54rem; margin: 2rem auto; color: #222;
  padding: 0 1rem; background: white }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd } img { max-width: 100% }
table { border-collapse: collapse; display: block; overflow: auto; max-height: 34rem }
th, td { padding: .15rem 1.2rem .15rem 0; text-align: left; vertical-align: top;
  white-space: pre-wrap; font-variant-numeric: tabular-nums }
tr + tr { border-top: 1px solid #eee } pre { overflow: auto }
</style>
"""


def page(run: Checkpoint, title: str) -> str:
    """Convergence, the best points, failures, the marginals and the learnt dependencies."""
    parts = [f"<title>{escape(title)}</title><h1>{escape(title)}</h1>", _table(facts(run).items())]
    if len(run.values):
        parts += ["<h2>Convergence</h2>", image(partial(convergence, run), "Convergence", (8, 3.6))]
        parts += ["<h2>Best points</h2>", _table(best_points(run))]
    if learnt_links(run):
        parts += [
            "<h2>Learnt dependencies</h2><p>Linked variables depend on each other among the good "
            "points. A search also picks up links by chance, so take them as leads.</p>",
            image(partial(structure, run), "Learnt dependencies", (8, 8)),
        ]
    if run.model:
        text = escape(str(run.model.get("text")))
        parts.append(f"<details><summary>The model as text</summary><pre>{text}</pre></details>")
    if len(run.values) and run.space.dimension:
        height = 1.2 + 0.17 * min(60, len(marginal_rows(run)[0]))
        parts += [
            "<h2>Marginals</h2><p>Where each variable lay in the better third of the points.</p>",
            image(partial(marginals, run), "Marginals", (8, height)),
        ]
    if causes := failures(run):
        parts += ["<h2>Failures</h2>", _table((f"{count:,}", text) for text, count in causes)]
    return _HEAD + "\n".join(parts) + "\n</html>\n"


def facts(run: Checkpoint) -> dict[str, str]:
    """The run in a few lines."""
    result = run.result
    best = "none" if result.x is None else _number(result.fun, 10)
    best += "" if result.stderr is None else f" ± {result.stderr:.2g}"
    best += " (not feasible)" * (result.x is not None and not result.history)
    earlier = len(run.values) - result.nfev
    return {
        "goal": run.goal,
        "best value": best,
        "evaluations": f"{result.nfev:,}" + f", and {earlier:,} from a table" * (earlier > 0),
        "failed": f"{result.failures:,}",
        "time in the objective": f"{np.nansum(run.seconds):,.3g} s",
        "method": run.method,
        "seed": str(run.seed),
    }


def best_points(run: Checkpoint, count: int = _POINTS) -> list[list[str]]:
    """A row for the value and for each variable, and a column for each of the best points."""
    signed = run.values * (1 if run.goal == "minimize" else -1)
    broken = run.violations()
    order = np.lexsort((signed, broken))
    order = order[~np.isnan(signed + broken)[order]][:count]
    values, xs = run.values[order].tolist(), list(run.space.arguments(run.points[order]))
    constraints = [] if run.constraints is None else list(run.constraints[order])
    if run.noisy:  # The best single values are luck.
        result = run.result
        values, xs = ([], []) if result.x is None else ([result.fun], [result.x])
        constraints = [] if result.constraints is None else [result.constraints]
    rows = [["value", *map(_number, values)]] + [
        ["constraints", *map(_number, constraints)]
    ] * bool(constraints)
    named = [x if isinstance(run.space.variables, dict) else {"x": x} for x in xs]
    names = list(named[0] if named else ())[:_VARIABLES]
    return rows + [[name, *(_number(x[name]) for x in named)] for name in names]


def failures(run: Checkpoint) -> list[tuple[str, int]]:
    """The commonest causes, with their counts."""
    failed = np.flatnonzero(np.isnan(run.values))
    return Counter(run.errors[k] or "The value was NaN." for k in failed).most_common(_FAILURES)


def _number(value: Any, digits: int = 6) -> str:
    if isinstance(value, np.ndarray):
        return " ".join(map(_number, value[:_VARIABLES])) + " …" * (len(value) > _VARIABLES)
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def _table(rows: Iterable[Sequence[str]]) -> str:
    def line(head: str, *cells: str) -> str:
        return f"<tr><th>{escape(head)}" + "".join(f"<td>{escape(cell)}" for cell in cells)

    return "<table>" + "\n".join(line(*row) for row in rows) + "</table>"


def image(draw: Callable[[Any], Any], description: str, size: tuple[float, float]) -> str:
    """An ``img`` element that holds what ``draw`` puts on an Axes, as SVG."""
    with tempfile.TemporaryDirectory() as folder:
        with picture(path := Path(folder, "image.svg"), size) as figure:
            draw(figure.subplots())
        data = base64.b64encode(path.read_bytes()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">'


def notebook(result: Result) -> str:
    """A result's text, its convergence, and any dependencies."""
    parts = [f"<pre>{escape(repr(result))}</pre>"]
    if result.history:
        parts.append(image(partial(convergence, result), "Convergence", (5, 3)))
    if learnt_links(result):
        parts.append(image(partial(structure, result), "Learnt dependencies", (5.5, 5.5)))
    return "".join(parts)
