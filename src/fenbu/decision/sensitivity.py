"""How far the numbers can move before the decision does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fenbu.arrays import Floats
from fenbu.decision.problem import Problem
from fenbu.decision.strategies import ROUNDING, first_best, roll_back, uninformed, worth


class BreakEven(NamedTuple):
    """A probability of one state at which the best action changes."""

    probability: float
    below: Any
    above: Any


class Swing(NamedTuple):
    """An input's two ends, the value of the best strategy at each, and whether that changes."""

    name: str
    inputs: tuple[float, float]
    values: tuple[float, float]
    changes: tuple[bool, bool]


def shifted(prior: Floats, state: int, probability: float) -> Floats:
    """``prior`` with one state at ``probability``, and the others in their old proportions."""
    others = np.arange(len(prior)) != state
    weights = prior * others if prior[others].any() else others
    return np.where(others, (1 - probability) * weights / max(weights.sum(), 1e-300), probability)


def break_even(problem: Problem, state: int) -> list[BreakEven]:
    """Walk the upper envelope of the actions' expected utilities, which are straight lines."""
    utilities = problem.attitude.utilities(problem.gains)
    starts = utilities @ shifted(problem.prior, state, 0)
    slopes = utilities[:, state] - starts
    noise = ROUNDING * np.abs(utilities).max(axis=1)
    best, here, points = int(first_best(starts)), 0.0, []
    while len(problem.states) > 1 and (steeper := slopes > slopes[best] + noise[best]).any():
        rivals = np.flatnonzero(steeper)
        crossings = (starts[best] - starts[rivals]) / (slopes[rivals] - slopes[best])
        tied = rivals[crossings <= crossings.min() + ROUNDING]
        rival, here = int(tied[slopes[tied].argmax()]), float(crossings.min())
        if here >= 1 - ROUNDING:
            break
        if here > 0:
            points.append(BreakEven(here, problem.actions[best], problem.actions[rival]))
        best = rival
    return points


def tornado(problem: Problem, swing: float) -> list[Swing]:
    """Move each input down and up by the share ``swing``. The widest effect comes first."""
    usual, swings = _solve(problem)[1], []
    for name, value, most, varied in _inputs(problem):
        low, high = sorted((value * (1 - swing), min(value * (1 + swing), most)))
        (down, first), (up, second) = _solve(varied(low)), _solve(varied(high))
        swings.append(Swing(name, (low, high), (down, up), (first != usual, second != usual)))
    return sorted(swings, key=lambda x: -abs(x.values[1] - x.values[0]))


def _solve(problem: Problem) -> tuple[float, tuple[int, ...]]:
    """The best strategy's worth, and its experiment and actions."""
    options = [uninformed(problem), *problem.experiments.values()]
    values = np.array([worth(problem, option) for option in options])
    best = int(first_best(values))
    choices = roll_back(problem, *options[best][1:]).choices.tolist()
    return problem.sign * float(values[best]) + 0.0, (best, *choices)


def _inputs(problem: Problem) -> Iterator[tuple[str, float, float, Callable[[float], Problem]]]:
    """Each input that is not 0: its name, value and upper bound, and the problem at another."""

    def with_chance(state: int, value: float) -> Problem:
        return replace(problem, prior=shifted(problem.prior, state, value))

    def with_amount(action: int, states: Any, value: float) -> Problem:
        gains = problem.gains.copy()
        gains[action, states] = problem.sign * value
        return replace(problem, gains=gains)

    def with_cost(name: Any, value: float) -> Problem:
        changed = {name: problem.experiments[name]._replace(cost=value)}
        return replace(problem, experiments=problem.experiments | changed)

    for s, (state, chance) in enumerate(zip(problem.states, problem.prior.tolist(), strict=True)):
        if chance and len(problem.states) > 1:
            yield f"P({state})", chance, 1.0, partial(with_chance, s)
    for a, (action, row) in enumerate(
        zip(problem.actions, problem.sign * problem.gains, strict=True)
    ):
        cells: dict[str, Any] = {
            f"{action}, {state}": [s] for s, state in enumerate(problem.states)
        }
        for name, states in (cells if np.ptp(row) else {str(action): slice(None)}).items():
            if amount := float(row[states][0]):
                yield name, amount, np.inf, partial(with_amount, a, states)
    for name, experiment in problem.experiments.items():
        if experiment.cost:
            yield f"cost of {name}", experiment.cost, np.inf, partial(with_cost, name)
