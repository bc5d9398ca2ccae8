"""The analysis of a decision."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fenbu import checks, limits
from fenbu.decision import sensitivity
from fenbu.decision.attitude import Curve, choose_attitude
from fenbu.decision.problem import Problem, read_problem, table
from fenbu.decision.strategies import Strategy, first_best, outlook, price, strategy
from fenbu.decision.summary import summary
from fenbu.errors import InputError
from fenbu.files import PathLike


def analyze(
    prior: Mapping[Any, Any],
    payoffs: Mapping[Any, Any] | None = None,
    likelihood: Mapping[Any, Any] | None = None,
    cost: float = 0.0,
    *,
    losses: Mapping[Any, Any] | None = None,
    experiments: Mapping[Any, Any] | None = None,
    utility: Any = None,
    risk_tolerance: float | None = None,
) -> "Analysis":
    """Find the best action, and whether to run an experiment first.

    Args:
        prior: each state's probability.
        payoffs, losses: one of them, by action and then state. A plain number holds in all states.
        likelihood, cost: one experiment: by state, each signal's probability; and its price.
        experiments: several candidates by name, each a dict of ``likelihood`` and ``cost``.
        utility: a rising function of the net payoff, or (payoff, utility) points.
        risk_tolerance: R in the utility ``-exp(-payoff / R)``, in the units of the payoffs.
    """
    if likelihood is not None and experiments:
        raise InputError("Give one likelihood or several experiments, but not both.")
    if likelihood is not None:
        experiments = {"experiment": {"likelihood": likelihood, "cost": cost}}
    elif cost:
        raise InputError("A cost needs the likelihood of its experiment beside it.")
    named = (
        table("experiments", experiments, "name to a likelihood and a cost") if experiments else {}
    )
    problem = read_problem(prior, payoffs, losses, named, choose_attitude(utility, risk_tolerance))
    # Perfect information is an experiment with a signal for each state.
    signals = max([len(problem.states), *(len(x.signals) for x in problem.experiments.values())])
    entries = signals * problem.gains.size
    limits.require(entries, limits.NETWORK_ENTRIES, "outcomes", "Use fewer states or actions.")
    if isinstance(problem.attitude, Curve):
        costs = [0.0, *(experiment.cost for experiment in problem.experiments.values())]
        problem.attitude.check(np.subtract.outer(problem.gains, costs))
    return Analysis(problem)


class Analysis:
    """Amounts are payoffs or losses, as they were given. Ties go to the action listed first.

    Attributes:
        action, emv: the best action without an experiment, and its expected amount.
        actions: each action's ``expected``, ``sd``, ``risk_coefficient`` and ``equivalent``.
        maximin, minimax_regret: the choices of two rules that ignore the probabilities.
        regret: by action and state, how far it falls short of that state's best.
        evpi: the most that knowing the state is worth paying for.
        experiments: a `Strategy` for each, by falling net gain.
        experiment: the name of the one to run, or None if acting at once is as good.
        value: the equivalent of the best course, with or without an experiment.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, actions, gains = problem, problem.actions, problem.gains
        self.prior = dict(zip(problem.states, problem.prior.tolist(), strict=True))
        self.actions = {
            a: outlook(problem, x, problem.prior) for a, x in zip(actions, gains, strict=True)
        }
        self.action = actions[first_best(problem.attitude.scores(gains, problem.prior[None]))[0]]
        chosen = self.actions[self.action]
        self.emv, self.sd, self.risk_coefficient = (
            chosen.expected,
            chosen.sd,
            chosen.risk_coefficient,
        )
        regrets = gains.max(axis=0) - gains
        self.regret = {
            a: dict(zip(problem.states, x.tolist(), strict=True))
            for a, x in zip(actions, regrets, strict=True)
        }
        self.maximin = actions[first_best(gains.min(axis=1))]
        self.minimax_regret = actions[first_best(-regrets.max(axis=1))]
        self.evpi = price(problem, np.eye(len(problem.states)))
        found = {name: strategy(problem, x, self.evpi) for name, x in problem.experiments.items()}
        self.experiments = dict(sorted(found.items(), key=lambda item: -item[1].net_gain))
        self.experiment = next(
            (name for name, x in self.experiments.items() if x.net_gain > 0), None
        )
        self.value = self.experiments.get(self.experiment, chosen).equivalent

    @property
    def _leading(self) -> Strategy | None:
        return next(iter(self.experiments.values()), None)

    @property
    def evsi(self) -> float:
        """What the experiment of the highest net gain is worth, before its cost; 0 without any."""
        return self._leading.evsi if self._leading else 0.0

    @property
    def net_gain(self) -> float:
        """What that experiment gains, after its cost."""
        return self._leading.net_gain if self._leading else 0.0

    @property
    def policy(self) -> dict[Any, Any]:
        """The best action for each of its signals, whether or not it is worth running."""
        return self._leading.policy if self._leading else {}

    @property
    def posterior(self) -> dict[Any, dict[Any, float]]:
        """For each of its signals, the probability of each state."""
        return self._leading.posterior if self._leading else {}

    @cached_property
    def break_even(self) -> dict[Any, list[sensitivity.BreakEven]]:
        """By state, the probabilities where `action` changes; the others keep their ratios."""
        return {
            state: sensitivity.break_even(self.problem, s) for s, state in enumerate(self.prior)
        }

    def tornado(self, swing: float = 0.25) -> list[sensitivity.Swing]:
        """`value` as each probability, amount and cost moves down and up by the share ``swing``."""
        return sensitivity.tornado(self.problem, checks.positive("swing", swing, 1))

    def plot(self, path: PathLike, swing: float = 0.25) -> None:
        """Draw the tornado and the break-even probabilities, as .png, .svg or .pdf."""
        from fenbu.plot.decisions import draw_sensitivity

        draw_sensitivity(self, path, swing)

    def plot_tree(self, path: PathLike) -> None:
        """Draw the decision tree, with the best choice on every branch."""
        from fenbu.plot.decision_tree import draw_tree

        draw_tree(self, path)

    def __repr__(self) -> str:
        return summary(self)
