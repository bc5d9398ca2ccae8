"""An analysis in words and tables."""

from typing import TYPE_CHECKING, Any

from fenbu.decision.strategies import Outlook
from fenbu.tables.display import figure, grid, paragraphs

if TYPE_CHECKING:
    from fenbu.decision.analysis import Analysis

# Policies that are spelt out, and the most states to show in them.
_POLICIES, _STATES = 3, 8


def measure(analysis: "Analysis") -> str:
    """What `Analysis.value` is called."""
    noun = "payoff" if analysis.problem.sign > 0 else "loss"
    return f"expected {noun}" if analysis.problem.attitude.neutral else f"certain {noun} equivalent"


def amount(value: float) -> str:
    """Money, to the digits that tell close options apart."""
    return figure(value, digits=5)


def summary(analysis: "Analysis") -> str:
    """The verdict first, then the tables behind it."""
    name, value = analysis.experiment, f"{measure(analysis)} {amount(analysis.value)}"
    verdict = f"Best: {analysis.action}, with {value}."
    if name is not None:
        verdict = (
            f"Best: run {name} and follow its policy, with {value}.\nWithout it: {analysis.action}."
        )
    elif analysis.experiments:
        verdict += " No experiment is worth its cost."
    rules = [
        ["maximin" if analysis.problem.sign > 0 else "minimax loss", str(analysis.maximin)],
        ["minimax regret", str(analysis.minimax_regret)],
        ["EVPI", amount(analysis.evpi)],
    ]
    changes = [
        f"  P({state}) = {point.probability:.4g}, now {analysis.prior[state]:.4g}: "
        f"{point.below} below, {point.above} above"
        for state, points in analysis.break_even.items()
        for point in points
    ]
    return paragraphs(
        verdict,
        _actions(analysis),
        grid(rules, left=2),
        _experiments(analysis),
        *(_policy(analysis, name) for name in list(analysis.experiments)[:_POLICIES]),
        "\n".join(["Break-even, without an experiment:", *changes] if changes else []),
    )


def _cells(analysis: "Analysis", x: Outlook | None) -> list[str]:
    """An outlook's cells, or without one their headings."""
    cells = ["expected", "sd", "sd / expected", "equivalent"]
    if x is not None:
        risk = "-" if x.risk_coefficient is None else figure(x.risk_coefficient)
        cells = [amount(x.expected), amount(x.sd), risk, amount(x.equivalent)]
    return cells[: 3 if analysis.problem.attitude.neutral else 4]


def _actions(analysis: "Analysis") -> str:
    problem, lines = analysis.problem, [["action", *_cells(analysis, None), "worst", "most regret"]]
    for (action, x), worst in zip(analysis.actions.items(), problem.gains.min(axis=1), strict=True):
        regret = max(analysis.regret[action].values())
        lines.append([action, *_cells(analysis, x), amount(problem.sign * worst), amount(regret)])
    return grid(lines)


def _experiments(analysis: "Analysis") -> str:
    lines = [
        [name, amount(x.evsi), amount(x.cost), amount(x.net_gain), *_cells(analysis, x)]
        for name, x in analysis.experiments.items()
    ]
    header = ["experiment", "EVSI", "cost", "net gain", *_cells(analysis, None)]
    return grid([header, *lines]) if lines else ""


def _policy(analysis: "Analysis", name: Any) -> str:
    x, states = analysis.experiments[name], list(analysis.prior)[:_STATES]
    lines = [[f"if {name} gives", "then", "chance", *(f"P({state})" for state in states), "value"]]
    for signal, action in x.policy.items():
        chances = [x.signals[signal], *(x.posterior[signal][state] for state in states)]
        lines.append(
            [signal, action, *(f"{p:.3g}" for p in chances), amount(x.values[signal][action])]
        )
    return grid(lines, left=2)
