"""Decisions whose states and signals are variables of a Bayesian network."""

from collections.abc import Mapping
from typing import Any

from fenbu import checks
from fenbu.decision.analysis import Analysis, analyze
from fenbu.decision.problem import table
from fenbu.errors import InputError
from fenbu.tables import label


def analyze_network(
    net: Any,
    state: Any,
    payoffs: Mapping[Any, Any] | None = None,
    *,
    losses: Mapping[Any, Any] | None = None,
    evidence: Mapping[Any, Any] | None = None,
    observe: Any = None,
    utility: Any = None,
    risk_tolerance: float | None = None,
) -> Analysis:
    """Decide given ``evidence``, and rank what is worth observing next. See `analyze`.

    Args:
        net: a discrete fenbu network.
        state: the variable that the amounts depend on; or a list, and then they go by tuples.
        evidence: what is already known.
        observe: the candidates, as names or as a cost for each. By default, every other variable
            that is not yet known, for free.
    """
    if not hasattr(net, "states"):
        raise InputError(f"Expected a discrete Bayesian network, not {checks.brief(net)}.")
    several = isinstance(state, list | tuple)
    names = [
        checks.one_of("variable", label(x), net.states) for x in (state if several else [state])
    ]
    given = table("The evidence", evidence, "variable to its state") if evidence else {}
    known = {label(name): value for name, value in given.items()}
    if observe is None:
        observe = [name for name in net.states if name not in known and name not in names]
    if not isinstance(observe, Mapping):
        observe = dict.fromkeys(
            observe if isinstance(observe, list | tuple | set) else [observe], 0
        )
    costs = {checks.one_of("variable", label(x), net.states): cost for x, cost in observe.items()}
    for name in known.keys() & {*names, *costs}:
        raise InputError(f"{name!r} is already known, so it cannot be the state or be observed.")

    def key(values: Any) -> Any:
        return tuple(map(label, values)) if several and isinstance(values, tuple) else label(values)

    prior, beliefs = {}, {}
    for values, chance in net.joint(names, known).items():
        case = key(values if several else values[0])
        # A state that the evidence rules out says nothing of the signals.
        supposed = known | dict(zip(names, values, strict=True)) if chance else known
        prior[case], beliefs[case] = (
            min(chance, 1.0),
            net.query(list(costs), supposed) if costs else {},
        )
    experiments = {
        name: {"cost": cost, "likelihood": {case: beliefs[case][name] for case in prior}}
        for name, cost in costs.items()
    }

    def relabelled(amounts: Any) -> Any:
        if not isinstance(amounts, Mapping):
            return amounts
        return {
            action: {key(case): x for case, x in row.items()} if isinstance(row, Mapping) else row
            for action, row in amounts.items()
        }

    return analyze(
        prior,
        relabelled(payoffs),
        losses=relabelled(losses),
        experiments=experiments,
        utility=utility,
        risk_tolerance=risk_tolerance,
    )
