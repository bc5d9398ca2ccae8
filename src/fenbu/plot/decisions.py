"""How a decision depends on its numbers: a tornado, and the break-even probabilities."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fenbu.decision.sensitivity import Swing, shifted
from fenbu.decision.strategies import outlook
from fenbu.decision.summary import amount, measure
from fenbu.files import PathLike
from fenbu.plot import picture

if TYPE_CHECKING:
    from fenbu.decision import Analysis

_MOST_BARS, _MOST_STATES, _MOST_ACTIONS = 20, 4, 10


def draw_sensitivity(analysis: "Analysis", path: PathLike, swing: float) -> None:
    """The tornado above; below, each action's value as one state's probability moves."""
    swings, states = analysis.tornado(swing)[:_MOST_BARS], list(analysis.prior)
    ranked = sorted(range(len(states)), key=lambda s: not analysis.break_even[states[s]])
    shown = ranked[: _MOST_STATES if len(states) > 2 else 1]
    height = 1.3 + 0.28 * len(swings)
    with picture(path, (9, height + 3.2)) as figure:
        above, below = figure.subfigures(2, 1, False, height_ratios=(height, 3.2))[:, 0]
        _tornado(analysis, swings, swing, above.subplots())
        panels = below.subplots(1, len(shown), sharey=True, squeeze=False)[0]
        for state, axes in zip(shown, panels, strict=True):
            lines = _break_even(analysis, state, axes)
        panels[0].set_ylabel(measure(analysis))
        below.suptitle(
            "Acting at once: break-even (dots) and present (dotted) probabilities",
            fontsize="medium",
        )
        below.legend(
            lines.values(), map(str, lines), loc="outside lower center", ncols=5, frameon=False
        )


def _tornado(analysis: "Analysis", swings: list[Swing], swing: float, axes: Any) -> None:
    rows, base = np.arange(len(swings)), analysis.value
    for side, name in enumerate(("lower", "higher")):
        widths = [x.values[side] - base for x in swings]
        bars = axes.barh(rows, widths, left=base, height=0.7 - 0.15 * side, label=f"input {name}")
        texts = [amount(x.inputs[side]) + " *" * x.changes[side] for x in swings]
        # Where an input changes nothing, its two labels would lie on each other.
        texts = [
            text if abs(width) > 1e-9 * abs(base) else ""
            for text, width in zip(texts, widths, strict=True)
        ]
        axes.bar_label(bars, texts, padding=3, fontsize="small")
    axes.axvline(base, color="black", linewidth=0.8)
    axes.set_yticks(rows, [x.name for x in swings])
    axes.use_sticky_edges = False
    axes.margins(x=0.15, y=0.03)
    axes.invert_yaxis()
    axes.set_xlabel(f"{measure(analysis)} of the best strategy")
    axes.set_title(f"Each input moved by {swing:.0%}; * changes the strategy", fontsize="medium")
    axes.legend(frameon=False, loc="lower right", fontsize="small")


def _break_even(analysis: "Analysis", state: int, axes: Any) -> dict[Any, Any]:
    problem = analysis.problem
    name, chances = problem.states[state], np.linspace(0, 1, 2 if problem.attitude.neutral else 41)

    def value(action: Any, chance: float) -> float:
        gains = problem.gains[problem.actions.index(action)]
        return outlook(
            problem, gains, shifted(problem.prior, state, chance if len(gains) > 1 else 1)
        ).equivalent

    best = {x for points in analysis.break_even.values() for point in points for x in point[1:]}
    actions = sorted(problem.actions, key=lambda x: x not in best | {analysis.action})[
        :_MOST_ACTIONS
    ]
    lines = {x: axes.plot(chances, [value(x, p) for p in chances])[0] for x in actions}
    for chance, action, _ in analysis.break_even[name]:
        point = chance, value(action, chance)
        axes.plot(*point, "ko", markersize=4)
        axes.annotate(
            f"{chance:.3g}",
            point,
            (0, 6),
            textcoords="offset points",
            ha="center",
            fontsize="small",
        )
    axes.axvline(analysis.prior[name], color="black", linewidth=0.8, linestyle=":")
    axes.set(xlabel=f"P({name})", xlim=(0, 1))
    return lines
