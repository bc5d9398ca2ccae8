"""How a run went. Each function draws on a Matplotlib Axes, and returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fenbu.arrays import Floats
from fenbu.optimize.journal.checkpoint import Checkpoint
from fenbu.optimize.result import Result

if TYPE_CHECKING:
    from fenbu.optimize.comparison import Comparison

# The most evaluations drawn as dots; and the most rows, and the stretches, of the marginals.
_DOTS, _ROWS, _STRETCHES = 2000, 60, 60

# A choice with up to this many values gets a row for each.
_FEW = 8


def convergence(run: Result | Checkpoint, axes: Any) -> Any:
    """The best value so far. A checkpoint also shows single evaluations."""
    result = run.result if isinstance(run, Checkpoint) else run
    steps = np.array([*result.history, (result.nfev, result.fun)] if result.history else [])
    steps = steps.reshape(-1, 2)
    shown = steps[:, 1]
    if isinstance(run, Checkpoint):
        some = np.unique(
            np.linspace(0, len(run.values) - 1, min(_DOTS, len(run.values)), dtype=int)
        )
        numbers, values = np.array(run.positions, int)[some].clip(-1) + 1, run.values[some]
        axes.plot(numbers, _drawable(values), ".", color="0.75", markersize=3, label="evaluated")
        shown = np.append(shown, values)
    label = "best so far" if result.stderr is None else "recommended"
    axes.step(steps[:, 0], _drawable(steps[:, 1]), where="post", linewidth=2, label=label)
    return _finish(axes, shown)


def curves(comparison: "Comparison", axes: Any) -> Any:
    """Each method's median best value, in a band from the first to the third quartile."""
    counts = np.unique(np.linspace(1, comparison.longest, 300, dtype=int))
    shown = []
    for name in comparison.results:
        low, middle, high = _drawable(comparison.quartiles(name, counts))
        (line,) = axes.step(counts, middle, where="post", linewidth=2, label=name)
        axes.fill_between(counts, low, high, step="post", color=line.get_color(), alpha=0.2, lw=0)
        shown += [low, high]
    return _finish(axes, np.concatenate(shown))


def _drawable(values: Floats) -> Floats:
    return np.where(np.abs(values) < 1e250, values, np.nan)


def _finish(axes: Any, values: Floats) -> Any:
    """Values that span many powers of ten get a logarithmic scale."""
    values = values[np.abs(values) < 1e250]
    sizes = np.abs(values[values != 0])
    one_sided = len(sizes) and (values.min() >= 0 or values.max() <= 0)
    if one_sided and sizes.max() > 300 * (least := max(sizes.min(), 1e-30 * sizes.max())):
        if values.min() >= least:
            axes.set_yscale("log")
        else:
            axes.set_yscale("symlog", linthresh=least)
        axes.yaxis.set_major_formatter("{x:.0e}")  # The usual one needs text to be mathematics.
        axes.yaxis.set_minor_formatter("")
    axes.set(xlabel="evaluations", ylabel="value")
    axes.spines[["top", "right"]].set_visible(False)
    for text in axes.legend(frameon=False).get_texts():
        text.set_parse_math(False)
    return axes


def marginal_rows(run: Checkpoint) -> tuple[list[str], Floats]:
    """For each row, and stretch of the run, where the better third of the points lay: 0 to 1.

    That is a share for a choice, and otherwise the mean's place in the variable's range.
    """
    columns, points = run.space.columns, run.points
    ranks = np.nan_to_num(run.values * (1 if run.goal == "minimize" else -1), nan=np.inf)
    broken = run.violations()
    stretches = np.array_split(np.arange(len(points)), max(1, min(_STRETCHES, len(points) // 15)))
    better = [s[np.lexsort((ranks[s], broken[s]))[: 1 + len(s) // 3]] for s in stretches]
    orders = {j for span in run.space.permutations for j in range(span.start, span.stop)}
    names, rows = [], []
    for j, (name, labels) in enumerate(zip(columns.names, columns.labels, strict=True)):
        if 0 < len(labels) <= _FEW and not columns.ordered[j] and j not in orders:
            for code in range(len(labels) == 2, len(labels)):
                names.append(name if labels == range(2) else f"{name} = {labels[code]}")
                rows.append([(points[best, j] == code).mean() for best in better])
        else:
            low, high = run.space.low[j], run.space.high[j]
            if high - low >= 1e300:  # An open bound.
                low, high = points[:, j].min(), points[:, j].max()
            names.append(name)
            rows.append([((points[best, j] - low) / (high - low or 1)).mean() for best in better])
    return names, np.array(rows).reshape(len(names), len(better))


def marginals(run: Checkpoint, axes: Any) -> Any:
    """How each variable moved among the better points. Of very many, those that moved most."""
    names, rows = marginal_rows(run)
    kept = np.sort(np.argsort(-rows.std(axis=1), kind="stable")[:_ROWS])
    extent = 0, max(1, len(run.values)), len(kept) - 0.5, -0.5
    image = axes.imshow(
        rows[kept], "RdBu_r", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="none"
    )
    labels = [shortened(names[k]) for k in kept]
    axes.set_yticks(range(len(kept)), labels, fontsize="small", parse_math=False)
    omitted = (
        f" (the {_ROWS} of {len(names):,} rows that moved most)" if len(kept) < len(names) else ""
    )
    axes.set_xlabel("evaluations" + omitted)
    bar = axes.figure.colorbar(image, ax=axes, ticks=[0, 1], aspect=30)
    bar.set_ticklabels(["low, never", "high, always"])
    return axes


def shortened(label: str, most: int = 32) -> str:
    """``label`` on one line, cut to fit."""
    line = "".join(c if c.isprintable() else " " for c in label)
    return line if len(line) <= most else line[: most - 1] + "…"
