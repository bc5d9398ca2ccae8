"""The decision tree: squares are choices, circles are chances, and bold branches are the best."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from fenbu import limits
from fenbu.decision.summary import amount, measure
from fenbu.files import PathLike
from fenbu.plot import picture

if TYPE_CHECKING:
    from fenbu.decision import Analysis

# Past this many leaves the states are left off, and each action ends in its value.
_FULL_LEAVES = 80

_LONGEST_LABEL, _INCHES_A_LETTER = 40, 0.075


@dataclass
class _Node:
    """``label`` and ``best`` describe the branch that leads here."""

    label: str
    value: float
    marker: str = "<"
    children: list["_Node"] = field(default_factory=list)
    best: bool = False

    @property
    def leaves(self) -> int:
        return sum(child.leaves for child in self.children) or 1


def draw_tree(analysis: "Analysis", path: PathLike) -> None:
    """Every experiment, signal and action, with the value of each node."""
    choices = 1 + sum(len(x.policy) for x in analysis.experiments.values())
    branches = choices * len(analysis.actions)
    limits.require(
        branches, limits.DRAWN_BRANCHES, "branches", "Draw fewer experiments or actions."
    )
    root = _tree(analysis, full=branches * len(analysis.prior) <= _FULL_LEAVES)
    level, edges = root.children, [0.0]
    while level:
        edges.append(
            edges[-1] + 1 + _INCHES_A_LETTER * min(max(len(x.label) for x in level), _LONGEST_LABEL)
        )
        level = [child for node in level for child in node.children]
    with picture(path, (max(edges[-1] + 1.6, 5), 0.9 + 0.3 * root.leaves)) as figure:
        axes = figure.subplots()
        _draw(axes, root, edges, 0)
        axes.set(xlim=(-0.3, edges[-1] + 0.9), ylim=(root.leaves - 0.3, -0.9))
        axes.set_title(
            f"Each node shows its {measure(analysis)}, costs included", fontsize="medium"
        )
        axes.axis("off")


def _tree(analysis: "Analysis", full: bool) -> _Node:
    problem = analysis.problem

    def choice(
        label: str, belief: dict[Any, float], values: dict[Any, float], best: Any, cost: float
    ) -> _Node:
        node = _Node(label, values[best], "s")
        for action, gains in zip(problem.actions, problem.gains, strict=True):
            node.children.append(branch := _Node(str(action), values[action], best=action == best))
            if np.ptp(gains):
                amounts = zip(belief.items(), problem.sign * (gains - cost), strict=True)
                branch.marker = "o"
                branch.children = [
                    _Node(f"{state} ({p:.3g})", x) for (state, p), x in amounts if full
                ]
        return node

    values = {action: x.equivalent for action, x in analysis.actions.items()}
    at_once = choice("act at once", analysis.prior, values, analysis.action, 0)
    if not analysis.experiments:
        return at_once
    at_once.best = analysis.experiment is None
    root = _Node("", analysis.value, "s", [at_once])
    for name, x in analysis.experiments.items():
        signals = [
            choice(
                f"{signal} ({p:.3g})",
                x.posterior[signal],
                x.values[signal],
                x.policy[signal],
                x.cost,
            )
            for signal, p in x.signals.items()
        ]
        label = f"{name}, cost {amount(x.cost)}"
        root.children.append(_Node(label, x.equivalent, "o", signals, name == analysis.experiment))
    return root


def _draw(axes: Any, node: _Node, edges: list[float], top: int) -> float:
    """Draw ``node`` at ``edges[0]``, with its leaves from row ``top``. Returns its row."""
    x, rows = edges[0], []
    for child in node.children:
        rows.append(_draw(axes, child, edges[1:], top))
        top += child.leaves
    y = (rows[0] + rows[-1]) / 2 if rows else top
    for child, row in zip(node.children, rows, strict=True):
        colour = "C2" if child.best else "0.7" if node.marker == "s" else "0.3"
        axes.plot(
            [x, x + 0.3, edges[1]], [y, row, row], color=colour, linewidth=2.4 if child.best else 1
        )
        text = (
            child.label
            if len(child.label) <= _LONGEST_LABEL
            else child.label[: _LONGEST_LABEL - 1] + "…"
        )
        axes.annotate(text, (x + 0.35, row), (0, 3), textcoords="offset points", fontsize=9)
    fill = {"s": "C0", "o": "C1", "<": "0.3"}[node.marker]
    axes.plot(x, y, node.marker, color=fill, markersize=6 if node.marker == "<" else 9, zorder=3)
    place = {"xytext": (-7, 4), "ha": "right"} if rows else {"xytext": (8, -3)}
    axes.annotate(
        amount(node.value), (x, y), textcoords="offset points", fontsize=9, weight="bold", **place
    )
    return y
