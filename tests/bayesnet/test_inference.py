import math

import numpy as np
import pytest
from scipy import stats

from fenbu import ImpossibleEvidence, InputError, LimitError
from fenbu.bayesnet import LinearNode, Node, RandomField, build, read

CALLS = {"J": "yes", "M": "yes"}


def flat(beliefs):
    return [p for belief in beliefs.values() for p in belief.values()]


def grid(side, rng):
    names = [[f"{r},{c}" for c in range(side)] for r in range(side)]
    pairs = [pair for row in (*names, *zip(*names, strict=True)) for pair in zip(row, row[1:])]  # noqa: B905, RUF007
    states = {name: ["-", "+"] for row in names for name in row}
    return RandomField.of(states, {pair: rng.uniform(1, 2, (2, 2)) for pair in pairs})


def test_burglary(burglary):
    assert burglary.query(["B"], CALLS)["B"]["yes"] == pytest.approx(0.284172, abs=1e-6)
    everything = CALLS | {"A": "yes", "B": "no", "E": "no"}
    assert burglary.probability(everything) == pytest.approx(0.00062811126)
    assert burglary.most_probable(CALLS) == {"B": "no", "E": "no", "A": "yes"}
    assert list(burglary.query(evidence=CALLS)) == ["B", "E", "A"]
    assert repr(burglary.query("J", CALLS)) == "J  yes 1  no 0"


@pytest.mark.parametrize("seed", range(25))
def test_exact_answers_are_those_of_enumeration(random_network, enumerated, seed):
    net = random_network(seed, 8, zeros=0.3 * (seed % 2), fewest=1 + (seed % 3 > 0))
    row, names = net.simulate(1, seed), net.variables
    evidence = {name: row[name][0] for name in names[: seed % 4]}
    rows, weights = enumerated(net, evidence)
    assert net.probability(evidence) == pytest.approx(weights.sum())
    weights /= weights.sum()
    everything = net.query(names, evidence)
    for j, name in enumerate(names):
        expected = np.bincount(rows[:, j], weights)
        assert list(everything[name].values()) == pytest.approx(expected)
        assert flat(net.query(name, evidence)) == pytest.approx(expected)
    pair = np.zeros(net.columns.arities[[6, 1, 4]])
    np.add.at(pair, tuple(rows[:, [6, 1, 4]].T), weights)
    found = net.joint([names[6], names[1], names[4]], evidence)
    assert list(found.values()) == pytest.approx(pair.ravel())
    best = net.most_probable(evidence)
    assert best.probability == pytest.approx(weights.max())
    assert enumerated(net, best | evidence)[1].sum() / net.probability(evidence) == pytest.approx(
        weights.max()
    )


def test_large_buckets_agree_with_pyagrum(data_folder, tmp_path):
    gum = pytest.importorskip("pyagrum")
    net = read(data_folder / "networks/bif/andes.bif.gz")
    net.write(tmp_path / "andes.bif")
    theirs, row = gum.loadBN(str(tmp_path / "andes.bif")), net.simulate(1)
    evidence = {name: row[name][0] for name in net.variables[::40]}
    engine = gum.ShaferShenoyInference(theirs)
    engine.setEvidence(evidence)
    for name, belief in net.query(evidence=evidence).items():
        assert list(belief.values()) == pytest.approx(engine.posterior(name).tolist(), abs=1e-5)


def test_reference_posteriors(data_folder):
    # From pgmpy 1.1.2's variable elimination.
    asia = read(data_folder / "networks/bif/asia.bif")
    found = asia.query(evidence={"xray": "yes", "dysp": "yes"})
    expected = [0.013983660536, 0.113933325391, 0.785610386052, 0.621252796678, 0.681868538459]
    assert flat(found)[:10:2] == pytest.approx(expected)
    with pytest.raises(ImpossibleEvidence, match="tub=yes, either=no"):
        asia.query(evidence={"either": "no", "tub": "yes"})


@pytest.mark.parametrize("method", ["exact", "loopy", "logic", "weighting", "gibbs"])
def test_impossible_evidence(method):
    net = build(Node("a", [0, 1], 0.5), Node("b", [0, 1], np.eye(2), "a"), Node("c", [0, 1], 0.5))
    with pytest.raises(ImpossibleEvidence):
        net.query("c", {"a": 0, "b": 1}, method=method, samples=200)
    assert net.probability({"a": 0, "b": 1}) == 0
    with pytest.raises(ImpossibleEvidence, match="row 2"):
        net.impute({"a": [0, 0], "b": [None, 1]})


@pytest.mark.parametrize("method", ["exact", "loopy"])
def test_thousands_of_observations_that_first_point_the_wrong_way(method):
    leaves = [Node(f"s{i}", ["x", "y"], [0.9, 0.1], "c") for i in range(3001)]
    net = build(Node("c", ["x", "y"], 0.5), *leaves)
    evidence = {f"s{i}": "x" if i < 1500 else "y" for i in range(3001)}
    assert net.query("c", evidence, method=method)["c"]["y"] == pytest.approx(0.9)
    assert net.log_probability(evidence) == pytest.approx(1500 * math.log(0.09) + math.log(0.5))
    assert net.most_probable(evidence).probability == pytest.approx(0.9)


def test_a_long_chain_of_copies_does_not_underflow():
    nodes = [Node("h0", [0, 1], 0.5)]
    nodes += [Node(f"h{i}", [0, 1], np.eye(2), f"h{i - 1}") for i in range(1, 1001)]
    nodes += [Node(f"o{i}", [0, 1], [0.99, 0.01], f"h{i}") for i in range(1001)]
    evidence = {f"o{i}": int(i >= 500) for i in range(1001)}
    assert build(*nodes).query("h7", evidence)["h7"][1] == pytest.approx(0.99)


@pytest.mark.parametrize("method", ["logic", "weighting", "gibbs"])
@pytest.mark.parametrize("directed", [True, False])
def test_samplers_are_within_the_error_they_report(random_network, rng, method, directed):
    net = random_network(3, zeros=0.1) if directed else grid(3, rng)
    evidence = {name: net.simulate(1)[name][0] for name in net.variables[:2]}
    found = net.query(evidence=evidence, method=method, samples=20_000)
    assert found.accuracy.converged
    miss = np.abs(np.subtract(flat(found), flat(net.query(evidence=evidence)))).max()
    assert found.accuracy.error / 10 < miss < 4 * found.accuracy.error < 0.1
    assert method in repr(found)


def test_approximations_own_up(burglary, rng):
    assert not burglary.query("B", CALLS, method="logic", samples=5000).accuracy.converged
    assert not grid(3, rng).query(method="loopy", iterations=2).accuracy.converged
    copies = [Node(f"c{i}", [0, 1], np.eye(2), f"c{i - 1}") for i in range(1, 5)]
    stuck = build(Node("c0", [0, 1], 0.5), *copies).query(method="gibbs", samples=1000)
    assert "NOT CONVERGED" in repr(stuck)
    with pytest.raises(InputError, match="None of 100 samples"):
        burglary.query("A", {"B": "yes", "E": "yes"}, method="logic", samples=100)


def test_loopy_is_exact_on_a_polytree(burglary):
    found = burglary.query(evidence=CALLS, method="loopy")
    assert found.accuracy.converged
    assert flat(found) == pytest.approx(flat(burglary.query(evidence=CALLS)))


def test_fields(enumerated, rng):
    field, evidence = grid(3, rng), {"0,0": "+"}
    rows, weights = enumerated(field, evidence)
    assert field.probability(evidence) == pytest.approx(weights.sum())
    assert field.query("1,1", evidence)["1,1"]["+"] == pytest.approx(
        weights @ rows[:, 4] / weights.sum()
    )
    assert field.most_probable(evidence).probability == pytest.approx(weights.max() / weights.sum())
    assert RandomField.of({"a": [1, 2, 3]}, {}).probability({"a": 2}) == pytest.approx(1 / 3)


def test_a_tree_too_large_is_refused_unless_evidence_cuts_it(rng):
    field = grid(30, rng)
    with pytest.raises(LimitError, match="loopy"):
        field.query("0,0")
    assert field.query("0,0", method="loopy").accuracy.converged
    walls = {f"{r},{c}": "+" for r in range(30) for c in range(30) if r % 6 == 1 or c == 1}
    tables = dict(zip(field.factors.scopes, field.factors.tables, strict=True))
    corner = np.exp(tables[0, 1] + tables[0, 30])[:, 1]
    assert flat(field.query("0,0", walls)) == pytest.approx(corner / corner.sum())


@pytest.mark.parametrize("evidence", [{}, {"v3": "b"}])
def test_simulated_rows_follow_the_network(random_network, enumerated, evidence):
    net = random_network(1, 4, zeros=0.2)
    table, (_, weights) = net.simulate(20_000, 1, evidence), enumerated(net, evidence)
    cells = np.ravel_multi_index([c.codes for c in table.values()], net.columns.arities)
    counts, possible = np.bincount(cells, minlength=len(weights)), weights > 0
    assert not counts[~possible].any()
    assert stats.chisquare(counts[possible], weights[possible] / weights.sum() * 20_000)[1] > 0.001


def test_whole_tables(burglary):
    table = {"id": [7, 8], "J": ["yes", None], "M": ["yes", "no"], "B": ["no", "no"]}
    found = burglary.predict(table, "B")
    assert found["P(yes)"][0] == pytest.approx(0.284172, abs=1e-6)
    assert found["P(yes)"][1] == pytest.approx(burglary.query("B", {"M": "no"})["B"]["yes"])
    assert (found["B"].tolist(), found.notes) == (
        ["no"] * 2,
        ["Not in the network, so not used: id."],
    )
    filled = burglary.impute(table)
    assert [filled[name].tolist() for name in ("id", "J", "A")] == [[7, 8], *[["yes", "no"]] * 2]
    expected = burglary.log_probability({"M": "no", "B": "no"})
    assert burglary.log_likelihood(table)[1] == pytest.approx(expected)
    with pytest.raises(InputError, match="row 2, column 'J': Unknown state of J: 'maybe'"):
        burglary.predict({"J": ["yes", "maybe"]}, "B")


def test_numbers_find_their_states():
    net = build(Node("x", ["(-inf,1.5]", "(1.5,inf)"], 0.25), Node("n", [1, 2], np.eye(2), "x"))
    assert net.query("n", {"x": 1.5})["n"][1] == net.query("x", {"n": 2.0})["x"]["(1.5,inf)"] == 1
    assert net.predict({"x": [-9, 1.6]}, "n")["n"].tolist() == ["1", "2"]
    with pytest.raises(InputError, match="Unknown state of x"):
        net.query("n", {"x": "1,600"})


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([Node("a", [0, 1], [0.5, 0.6])], "a: The probabilities sum to 1.1"),
        ([Node("a", [0, 1], [1.5, -0.5])], "-0.5"),
        ([Node("a", [0, 0], 0.5)], "'0' occurs twice"),
        ([Node("a", "yes", 0.5)], "list of states"),
        ([Node("a", [0, 1], 0.5)] * 2, "'a' occurs twice"),
        ([Node("a", [0, 1], [0.5] * 2, "b")], "Unknown variable 'b'"),
        ([Node("a", [0, 1], [0.5] * 2, "a")], "cycle: a -> a"),
        ([Node("a", [0, 1], 0.5), Node("b", [0, 1], {0: 0.5}, "a")], "no probabilities given a=1"),
        ([Node("a", [0, 1, 2], [0.5, 0.5])], "needs 3 numbers"),
        ([LinearNode("a", 0, 0)], "sd must be"),
        ([], "at least one variable"),
    ],
)
def test_mistakes_in_building(nodes, message):
    with pytest.raises(InputError, match=message):
        build(*nodes)


def test_gaussian_conditioning():
    net = build(
        LinearNode("c", 1, 0.5, {"a": 2, "b": -1}),
        LinearNode("a", 3, 1),
        LinearNode("b", 0, 2, {"a": 1}),
    )
    mean, cov = np.array([4.0, 3, 3]), np.array([[5.25, 1, -3], [1, 1, 1], [-3, 1, 5]])
    gain = cov[1:, 0] / cov[0, 0]
    given_mean, given_cov = mean[1:] + gain * 2, cov[1:, 1:] - np.outer(gain, cov[0, 1:])
    both = net.joint(["a", "b"], {"c": 6})
    assert (both.mean, both.covariance) == (pytest.approx(given_mean), pytest.approx(given_cov))
    expected = given_mean[1], given_cov[1, 1] ** 0.5
    assert net.query(evidence={"c": 6})["b"] == pytest.approx(expected)
    assert net.query("c", {"c": 6})["c"] == (6, 0)
    assert net.log_probability({"c": 6}) == pytest.approx(stats.norm(4, 5.25**0.5).logpdf(6))
    table = {"c": [6, None, 1.5], "a": [None, 1, 2], "b": [None, None, 0.5]}
    assert [column[0] for column in net.predict(table, "b").values()] == pytest.approx(expected)
    assert net.impute(table)["c"][1] == pytest.approx(2)
    assert net.log_likelihood(table)[2] == pytest.approx(net.log_prob([1.5, 2, 0.5])[0])
    draws = net.simulate(20_000, evidence={"c": 6}).numbers(["a", "b"])
    assert np.cov(draws.T) == pytest.approx(given_cov, rel=0.05)
    with pytest.raises(InputError, match="finite number"):
        net.query("a", {"c": "high"})
