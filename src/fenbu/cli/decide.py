"""``fenbu decide``: the best action, and what information is worth."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from fenbu.cli.output import print_json
from fenbu.cli.reading import Switch, check_outputs
from fenbu.cli.tomlfile import check_keys, located, read_toml
from fenbu.errors import InputError

if TYPE_CHECKING:
    from fenbu.decision import Analysis

_AMOUNTS = ("payoffs", "losses", "utility", "risk_tolerance")

_FIELDS = (
    "action emv sd risk_coefficient evpi evsi net_gain policy experiment value maximin "
    "minimax_regret prior regret"
)


def decide(
    problem: Path,
    /,
    *,
    tree: Path | None = None,
    plot: Path | None = None,
    swing: float = 0.25,
    json: Switch = False,
) -> None:
    """Choose the best action, and find what an experiment is worth.

    Args:
        problem: A TOML file with the prior, the payoffs and any experiments.
        tree: Draw the decision tree to this .png, .svg or .pdf file.
        plot: Draw the tornado and the break-even probabilities to such a file.
        swing: The share by which the tornado moves each input.
        json: Print one JSON object.
    """
    check_outputs([], None, tree, plot)
    settings = read_toml(problem)
    with located(problem):
        analysis = _analyze(settings, problem.parent)
    if tree:
        analysis.plot_tree(tree)
    if plot:
        analysis.plot(plot, swing)
    if not json:
        return print(analysis)
    parts = {
        "actions": {name: vars(x) for name, x in analysis.actions.items()},
        "experiments": {name: vars(x) for name, x in analysis.experiments.items()},
        "break_even": {
            s: [x._asdict() for x in points] for s, points in analysis.break_even.items()
        },
        "tornado": [x._asdict() for x in analysis.tornado(swing)],
    }
    return print_json({name: getattr(analysis, name) for name in _FIELDS.split()} | parts)


def _analyze(settings: dict[str, Any], folder: Path) -> "Analysis":
    from fenbu import decision

    if "network" not in settings:
        check_keys(
            settings,
            ("prior", "likelihood", "cost", "experiments", "network", *_AMOUNTS),
            ["prior"],
        )
        return decision.analyze(**settings)
    from fenbu import bayesnet

    check_keys(settings, ("network", *_AMOUNTS), ())
    network = settings.pop("network")
    if not isinstance(network, dict):
        raise InputError("network must be a table, [network], with a file and a state.")
    check_keys(network, ("file", "state", "evidence", "observe"), ("file", "state"))
    file, state = network.pop("file"), network.pop("state")
    if not (isinstance(file, str) and isinstance(state, str)):
        raise InputError("The network's file and state must each be one text, in quotes.")
    return decision.analyze_network(bayesnet.read(folder / file), state, **network, **settings)
