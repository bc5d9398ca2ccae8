"""Rolling back the decision tree: the best action after each signal, and what that is worth."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fenbu.arrays import Floats, Ints
from fenbu.decision.problem import Experiment, Problem

#: Values this close, as a share of the largest, are equal but for rounding.
ROUNDING = 1e-12


def first_best(scores: Floats) -> Ints:
    """The first of the highest along the last axis, so that rounding breaks no tie."""
    size = np.abs(np.where(np.isfinite(scores), scores, 0)).max(axis=-1, keepdims=True)
    return (scores >= scores.max(axis=-1, keepdims=True) - ROUNDING * size).argmax(axis=-1)


class Plan(NamedTuple):
    """By signal: the posterior and the chosen action, then each state's chance and net gain."""

    posteriors: Floats
    choices: Ints
    gains: Floats
    joint: Floats


def roll_back(problem: Problem, likelihood: Floats, cost: float) -> Plan:
    """The best action for every signal, however unlikely."""
    joint = likelihood * problem.prior
    # A signal that the prior rules out still points to the states that can give it.
    weights = np.where(joint.any(axis=1, keepdims=True), joint, likelihood)
    weights = np.where(weights.any(axis=1, keepdims=True), weights, problem.prior)
    posteriors = weights / weights.sum(axis=1, keepdims=True)
    gains = problem.gains - cost
    choices = first_best(problem.attitude.scores(gains, posteriors))
    return Plan(posteriors, choices, gains[choices], joint)


def uninformed(problem: Problem) -> Experiment:
    """Acting at once: an experiment with one signal, for free."""
    return Experiment((None,), np.ones((1, len(problem.states))), 0.0)


def worth(problem: Problem, experiment: Experiment) -> float:
    """The sure gain that is as good as paying for ``experiment`` and then acting at best."""
    return problem.attitude.equivalent(*roll_back(problem, *experiment[1:])[2:])


def price(problem: Problem, likelihood: Floats) -> float:
    """The most that it is worth paying to see a signal."""
    sure, most = worth(problem, uninformed(problem)), float(np.ptp(problem.gains))
    value = problem.attitude.price(
        lambda cost: roll_back(problem, likelihood, cost)[2:], sure, most
    )
    return settled(problem, value)


def settled(problem: Problem, value: float) -> float:
    """``value``, or 0 if it is only rounding."""
    return value if abs(value) > ROUNDING * np.abs(problem.gains).max() else 0.0


@dataclass(frozen=True)
class Outlook:
    """What a course of action leads to, as payoffs or losses, costs included.

    Attributes:
        equivalent: the sure amount that is as good; the ``expected`` one if risk does not matter.
        risk_coefficient: ``sd`` over ``expected``, and None where that is 0.
    """

    expected: float
    sd: float
    risk_coefficient: float | None
    equivalent: float


def outlook(problem: Problem, gains: Floats, chances: Floats) -> Outlook:
    """The outlook of one gamble."""
    possible = gains[chances > 0]
    mean = (
        settled(problem, float((gains * chances).sum())) if np.ptp(possible) else float(possible[0])
    )
    sd = float(np.sqrt(((possible - mean) ** 2) @ chances[chances > 0]))
    sure = mean if problem.attitude.neutral else problem.attitude.equivalent(gains, chances)
    mean, sure = problem.sign * mean + 0.0, problem.sign * sure + 0.0
    return Outlook(mean, sd, sd / mean + 0.0 if mean else None, sure)


@dataclass(frozen=True)
class Strategy(Outlook):
    """Running one experiment, then taking the best action for its signal.

    Attributes:
        evsi: the most that the experiment is worth paying for.
        net_gain: how much better it is, after its ``cost``, than acting at once.
        policy: the best action for each signal.
        signals: the probability of each.
        posterior: by signal, the probability of each state.
        values: by signal, each action's equivalent, the cost included.
    """

    cost: float
    evsi: float
    net_gain: float
    policy: dict[Any, Any]
    signals: dict[Any, float]
    posterior: dict[Any, dict[Any, float]] = field(repr=False)
    values: dict[Any, dict[Any, float]] = field(repr=False)


def strategy(problem: Problem, experiment: Experiment, evpi: float) -> Strategy:
    """The best use of ``experiment``."""
    signals, likelihood, cost = experiment
    plan, evsi = roll_back(problem, likelihood, cost), price(problem, likelihood)
    beliefs = dict(zip(signals, plan.posteriors, strict=True))
    gambles = dict(zip(problem.actions, problem.gains - cost, strict=True))
    return Strategy(
        **vars(outlook(problem, plan.gains, plan.joint)),
        cost=cost,
        evsi=evsi if settled(problem, evpi - evsi) else evpi,
        net_gain=settled(problem, worth(problem, experiment) - worth(problem, uninformed(problem))),
        policy={x: problem.actions[i] for x, i in zip(signals, plan.choices, strict=True)},
        signals=dict(zip(signals, plan.joint.sum(axis=1).tolist(), strict=True)),
        posterior={
            x: dict(zip(problem.states, p.tolist(), strict=True)) for x, p in beliefs.items()
        },
        values={
            x: {action: outlook(problem, gains, p).equivalent for action, gains in gambles.items()}
            for x, p in beliefs.items()
        },
    )
