import itertools
import math
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest

from fenbu import ImpossibleEvidence, InputError, bayesnet, decision

PRIOR = {"dry": 0.5, "wet": 0.3, "soaking": 0.2}
PAYOFFS = {"drill": {"dry": -70, "wet": 50, "soaking": 200}, "leave": 0}
SIGNALS = ("diffuse", "open", "closed")
ROWS = {"dry": (0.6, 0.3, 0.1), "wet": (0.3, 0.4, 0.3), "soaking": (0.1, 0.4, 0.5)}
TEST = {state: dict(zip(SIGNALS, row, strict=True)) for state, row in ROWS.items()}
POLICY = {"diffuse": "leave", "open": "drill", "closed": "drill"}


def test_the_wildcatter():
    analysis = decision.analyze(PRIOR, PAYOFFS, TEST, cost=10)
    assert (analysis.action, analysis.policy, analysis.experiment) == (
        "drill",
        POLICY,
        "experiment",
    )
    found = analysis.emv, analysis.evpi, analysis.evsi, analysis.net_gain, analysis.value
    assert found == pytest.approx((20, 35, 12.5, 2.5, 22.5))
    assert analysis.risk_coefficient == pytest.approx(5.196152)
    assert analysis.experiments["experiment"].risk_coefficient == pytest.approx(3.886984)
    assert analysis.actions["leave"].risk_coefficient is None
    assert (analysis.maximin, analysis.minimax_regret) == ("leave", "drill")
    assert analysis.posterior["diffuse"]["dry"] == pytest.approx(30 / 41)
    assert analysis.break_even["dry"] == [(pytest.approx(11 / 18), "drill", "leave")]


def test_losses_mirror_payoffs():
    losses = {"drill": {"dry": 70, "wet": -50, "soaking": -200}, "leave": 0}
    analysis = decision.analyze(PRIOR, losses=losses, likelihood=TEST, cost=10)
    assert (analysis.action, analysis.policy, analysis.maximin) == ("drill", POLICY, "leave")
    assert (analysis.emv, analysis.evsi, analysis.value) == pytest.approx((-20, 12.5, -22.5))


def test_the_policy_is_right_on_branches_never_reached():
    dear = decision.analyze(PRIOR, PAYOFFS, TEST, cost=1000)
    assert (dear.experiment, dear.policy, dear.value) == (None, POLICY, pytest.approx(20))
    telling = {"dry": {"dust": 1, "never": 0}, "wet": {"dust": 1}, "soaking": {"gush": 1}}
    sure = decision.analyze({"dry": 1, "wet": 0, "soaking": 0}, PAYOFFS, telling)
    assert sure.policy == {"dust": "leave", "never": "leave", "gush": "drill"}
    assert sure.evsi == sure.evpi == 0


def random_problem(rng):
    states, actions, signals = rng.integers(2, 5, 3)
    arrays = (
        rng.dirichlet(np.ones(states)),
        rng.normal(0, 50, (actions, states)),
        rng.dirichlet(np.ones(signals), states),
    )
    prior, gains, likelihood = arrays
    tables = [{i: dict(enumerate(row)) for i, row in enumerate(x)} for x in (gains, likelihood)]
    return arrays, (dict(enumerate(prior)), *tables)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_against_pyagrums_influence_diagrams(rng):
    import pyagrum

    # Releases that accept an older NumPy have these at the top level.
    influence_diagram = (
        import_module("pyagrum.influence_diagram")
        if find_spec("pyagrum.influence_diagram")
        else pyagrum
    )

    def best(prior, gains, likelihood):
        diagram = influence_diagram.InfluenceDiagram()
        diagram.addChanceNode(pyagrum.LabelizedVariable("state", "", len(prior)))
        diagram.addChanceNode(pyagrum.LabelizedVariable("signal", "", likelihood.shape[1]))
        diagram.addDecisionNode(pyagrum.LabelizedVariable("act", "", len(gains)))
        diagram.addUtilityNode(pyagrum.LabelizedVariable("gain", "", 1))
        for arc in [("state", "signal"), ("signal", "act"), ("state", "gain"), ("act", "gain")]:
            diagram.addArc(*arc)
        diagram.cpt("state").fillWith(prior.tolist())
        diagram.cpt("signal").fillWith(likelihood.ravel().tolist())
        diagram.utility("gain").fillWith(gains.ravel().tolist())
        engine = influence_diagram.ShaferShenoyLIMIDInference(diagram)
        engine.makeInference()
        return engine.MEU()["mean"]

    for _ in range(40):
        (prior, gains, likelihood), tables = random_problem(rng)
        analysis = decision.analyze(*tables)
        assert analysis.emv + analysis.evsi == pytest.approx(best(prior, gains, likelihood))
        assert analysis.emv + analysis.evpi == pytest.approx(best(prior, gains, np.eye(len(prior))))
        assert 0 <= analysis.evsi <= analysis.evpi


@pytest.mark.parametrize(
    ("attitude", "utility"),
    [
        ({"risk_tolerance": 40}, lambda x: -np.exp(-x / 40)),
        ({"utility": lambda x: math.log(x + 250)}, lambda x: np.log(x + 250)),
        ({"utility": [(0, 0), (-1, -3), (1, 1)]}, lambda x: np.minimum(x, 3 * x)),
    ],
)
def test_utilities_against_every_policy(attitude, utility, rng):
    def best(likelihood, cost):
        policies = itertools.product(range(len(gains)), repeat=likelihood.shape[1])
        return max((utility(gains[list(x)] - cost) * likelihood.T * prior).sum() for x in policies)

    for _ in range(10):
        (prior, gains, likelihood), tables = random_problem(rng)
        analysis = decision.analyze(*tables, cost=2, **attitude)
        at_once = utility(gains) @ prior
        assert analysis.action == at_once.argmax()
        assert utility(analysis.value) == pytest.approx(max(best(likelihood, 2), at_once.max()))
        assert best(likelihood, analysis.evsi) == pytest.approx(at_once.max())
        assert best(np.eye(len(prior)), analysis.evpi) == pytest.approx(at_once.max())
        assert 0 <= analysis.evsi <= analysis.evpi


def test_extreme_risk_tolerances():
    assert decision.analyze(PRIOR, PAYOFFS, risk_tolerance=1e-3).action == "leave"
    assert decision.analyze(PRIOR, PAYOFFS, risk_tolerance=1e15).value == pytest.approx(20)


def test_the_action_changes_at_each_break_even_and_nowhere_else(rng):
    for _ in range(15):
        (prior, gains, _), tables = random_problem(rng)
        points = decision.analyze(*tables).break_even[0]
        grid = np.linspace(0, 1, 2001)[:, None]
        beliefs = np.hstack([grid, (1 - grid) * prior[1:] / prior[1:].sum()])
        choices = (beliefs @ gains.T).argmax(axis=1)
        steps = np.flatnonzero(np.diff(choices))
        assert points == [(pytest.approx(grid[i, 0], abs=5e-4), *choices[i : i + 2]) for i in steps]


def test_the_tornado():
    swings = {x.name: x for x in decision.analyze(PRIOR, PAYOFFS, TEST, 10).tornado(0.5)}
    assert next(iter(swings)) == "P(dry)"
    assert swings["cost of experiment"][1:] == ((5, 15), pytest.approx((27.5, 20)), (False, True))
    assert swings["drill, soaking"].values[1] == pytest.approx(22.5 + 100 * 0.2 * 0.9)


def test_experiments_are_ranked_by_net_gain():
    perfect = {state: {state: "100%"} for state in PRIOR}
    useless = {state: {"heads": "1/3", "tails": "2/3"} for state in PRIOR}
    tests = {"coin": (useless, 0), "core": (perfect, 34), "seismic": (TEST, 10)}
    experiments = {name: {"likelihood": x, "cost": cost} for name, (x, cost) in tests.items()}
    analysis = decision.analyze(PRIOR, PAYOFFS, experiments=experiments)
    assert list(analysis.experiments) == ["seismic", "core", "coin"]
    assert analysis.experiments["core"].evsi == analysis.evpi
    assert analysis.experiments["coin"].evsi == 0


def test_states_and_signals_from_a_network():
    net = bayesnet.build(
        bayesnet.Node("oil", list(PRIOR), list(PRIOR.values())),
        bayesnet.Node("first", SIGNALS, ROWS, ["oil"]),
        bayesnet.Node("second", SIGNALS, ROWS, ["oil"]),
        bayesnet.Node("price", [1, 2], [1, 0]),
    )
    analysis = decision.analyze_network(net, "oil", PAYOFFS)
    values = {name: x.evsi for name, x in analysis.experiments.items()}
    assert values == pytest.approx({"first": 12.5, "second": 12.5, "price": 0})
    costs = {"second": 1, "oil": 20}
    later = decision.analyze_network(net, "oil", PAYOFFS, evidence={"first": "open"}, observe=costs)
    by_hand = decision.analyze(analysis.experiments["first"].posterior["open"], PAYOFFS, TEST, 1)
    assert later.experiments["second"].net_gain == pytest.approx(by_hand.net_gain)
    assert later.experiments["oil"].evsi == pytest.approx(by_hand.evpi)
    both = {(s, price): x * price for s, x in PAYOFFS["drill"].items() for price in (1, 2)}
    joint = decision.analyze_network(net, ["oil", "price"], {"drill": both, "leave": 0})
    assert (joint.emv, joint.evsi) == pytest.approx((20, 12.5))
    with pytest.raises(ImpossibleEvidence):
        decision.analyze_network(net, "oil", PAYOFFS, evidence={"price": 2})
    with pytest.raises(InputError, match="already known"):
        decision.analyze_network(net, "oil", PAYOFFS, evidence={"oil": "dry"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prior": PRIOR | {"wet": 0.2}}, "The prior: the probabilities sum to 0.9"),
        ({"prior": PRIOR | {"wet": -0.3}}, "probability of 'wet' must be a number from 0 to 1"),
        ({"likelihood": TEST | {"wet": {"open": 0.7}}}, "row 'wet': the probabilities sum to 0.7"),
        ({"likelihood": TEST | {"wet": {"Open": 1}}}, "'open' and 'Open'"),
        ({"likelihood": {"dry": {"open": 1}}}, "no likelihood for the state 'wet'"),
        ({"payoffs": {"drill": {"dry": 1, "wet": 2}}}, "'drill' has no payoff for the state 'soak"),
        ({"payoffs": {"drill": PRIOR | {"moist": 1}}}, "'moist', which is not among"),
        ({"payoffs": {"drill": PRIOR | {"wet": math.nan}}}, "'drill' in 'wet' must be a finite"),
        ({"losses": PAYOFFS}, "not both"),
        ({"cost": 3}, "needs the likelihood"),
        ({"likelihood": TEST, "cost": -1}, "the cost must be"),
        ({"utility": math.log}, "undefined at -70"),
        ({"utility": abs}, "falls from -70 to 0"),
        ({"utility": [(0, 1), (1, 0)]}, "points that rise"),
    ],
)
def test_a_mistake_names_its_row(change, message):
    with pytest.raises(InputError, match=message):
        decision.analyze(**{"prior": PRIOR, "payoffs": PAYOFFS} | change)
