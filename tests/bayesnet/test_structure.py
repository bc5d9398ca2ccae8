import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import softmax

from fenbu import InputError, LimitError, bayesnet
from fenbu.bayesnet import ChainLearner, DiscreteScore, ForestLearner, Graph, TreeLearner, greedy
from fenbu.bayesnet import LinearNode as Linear
from fenbu.bayesnet.structure import SEARCHES
from fenbu.stats.dataset import Dataset
from fenbu.stats.information import mutual_information

NAMES = ["v0", "v1", "v2", "v3"]


@pytest.fixture(scope="module")
def dags():
    """Every graph on four nodes, with the number of orders that fit it."""
    counts = Counter()
    for order in itertools.permutations(NAMES):
        pairs = list(itertools.combinations(order, 2))
        for kept in itertools.product([0, 1], repeat=6):
            counts[frozenset(itertools.compress(pairs, kept))] += 1
    assert len(counts) == 543
    return counts


@pytest.fixture(scope="module")
def linear():
    return bayesnet.build(
        Linear("a", 0, 1),
        Linear("b", 5, 2),
        Linear("c", 1, 1, {"a": 1, "b": -0.5}),
        Linear("d", 0, 1e-6, {"c": 1e-6}),
        Linear("e", 0, 1e6, {"d": 1e12}),
    )


def scores_of(graphs, table, name):
    net = bayesnet.fit([], table)
    data = Dataset(np.column_stack([column.codes for column in table.values()]), net.columns)
    score, index = DiscreteScore(data, name), net.columns.index
    return np.array(
        [
            sum(score.local(index(v), [index(p) for p, c in edges if c == v]) for v in NAMES)
            for edges in graphs
        ]
    )


def punched(table, rng, share):
    return {
        name: np.where(rng.random(table.rows) < share, None, column[:])
        for name, column in table.items()
    }


def test_equivalence_classes_are_those_of_enumeration(dags):
    classes = {}
    for edges in dags:
        skeleton = frozenset(map(frozenset, edges))
        colliders = frozenset(
            (a, b, c)
            for a, c in edges
            for b, d in edges
            if c == d and a < b and {a, b} not in skeleton
        )
        classes.setdefault((skeleton, colliders), []).append(edges)
    assert len(classes) == 185
    for members in classes.values():
        assert set(bayesnet.equivalence_class(members[0]).directed) == frozenset.intersection(
            *members
        )
        assert bayesnet.shd(members[0], members[-1]) == 0
    assert bayesnet.shd([("a", "b"), ("b", "c")], [("a", "b"), ("c", "b"), ("c", "d")]) == 3


def test_d_separation_is_independence(random_network):
    net = random_network(5, 6, most_parents=2)
    for x, y, *given in itertools.permutations(net.variables, 4):
        if x < y and given[0] < given[1]:
            row = dict.fromkeys(given, "a")
            beliefs = [net.query(x, row | {y: state})[x]["a"] for state in "ab"]
            assert bayesnet.d_separated(net, x, y, given) == (np.ptp(beliefs) < 1e-12)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_best_first_and_the_default_search_find_the_best_of_all(random_network, dags, seed, score):
    table = random_network(seed, 4).simulate(300)
    best = scores_of(dags, table, score).max()
    for search in ("best-first", "order"):
        net = bayesnet.learn(table, score, search)
        assert bayesnet.score(net, table, score) == pytest.approx(best)


def test_no_search_beats_best_first_or_loses_to_greedy(random_network):
    table = random_network(0, 11).simulate(2000)
    found = {s: bayesnet.score(bayesnet.learn(table, "bic", s), table) for s in SEARCHES}
    assert found["order"] == pytest.approx(found["best-first"]) == max(found.values())
    assert min(found["tabu"], found["annealing"]) > found["greedy"]


def test_greedy_ends_where_no_move_gains(random_network, rng):
    net = random_network(2, 7)
    score = DiscreteScore(Dataset(net.sample(500, rng), net.columns))

    def total(edges):
        try:
            graph = Graph.from_edges(7, edges)
        except InputError:
            return -np.inf
        return sum(score.local(i, graph.parents(i)) for i in range(7))

    edges = set(greedy(score, 7).edges)
    near = [edges ^ {pair} for pair in itertools.permutations(range(7), 2)]
    near += [edges ^ {edge, edge[::-1]} for edge in edges]
    assert total(set()) < max(map(total, near)) <= total(edges) + 1e-6


def test_trees(random_network, rng):
    net = random_network(4, 9)
    table = net.simulate(1000)
    data = Dataset(np.column_stack([column.codes for column in table.values()]), net.columns)
    information = mutual_information(data)
    heaviest = -minimum_spanning_tree(-np.triu(information, 1)).sum()
    for tree in (bayesnet.learn(table, search="tree"), TreeLearner().fit(data, None, rng)):
        assert sum(information[edge] for edge in tree.graph.edges) == pytest.approx(heaviest)
        assert sorted(tree.graph.degrees) == [0] + [1] * 8
    chain = ChainLearner().fit(data, None, rng).graph
    assert chain.edges == list(itertools.pairwise(chain.order))
    assert chain.order[0] == information.diagonal().argmin()
    x, y = np.indices((2, 2, 25)).reshape(3, -1)[:2]
    forest = ForestLearner().fit(Dataset(np.column_stack((x, y, x))), None, rng)
    assert [set(edge) for edge in forest.graph.edges] == [{0, 2}]


@pytest.mark.parametrize("search", ["order", "tabu", "annealing", "best-first", "pc"])
def test_the_true_graph_is_found_on_any_scale(linear, search):
    net = bayesnet.learn(linear.simulate(3000), search=search)
    assert bayesnet.shd(net, linear) == 0
    assert net.regression("e").slopes["d"] == pytest.approx(1e12, rel=0.05)


@pytest.mark.parametrize(("search", "most"), [("order", 3), ("pc", 5)])
def test_alarm(alarm, search, most):
    assert bayesnet.shd(bayesnet.learn(alarm.simulate(20_000), search=search), alarm) <= most


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("seed", range(3))
def test_knowledge_is_obeyed(random_network, search, seed):
    truth = random_network(seed, 8)
    table = truth.simulate(1500)
    required = [("v7", "v0"), ("v0", "v5")]
    forbidden = [edge for edge in truth.edges[:4] if edge not in required] + [("v1", "v0")]
    options = {"required": required, "forbidden": forbidden, "max_parents": 2}
    net = bayesnet.learn(table, search=search, **options)
    assert set(required) < set(net.edges)
    assert not set(forbidden) & set(net.edges)
    assert net.graph.degrees.max() <= 2
    assert bayesnet.learn(table, search=search, max_parents=0).edges == []


@pytest.mark.parametrize("search", SEARCHES)
def test_column_order_does_not_matter_and_one_column_will_do(random_network, search):
    table = random_network(1, 8).simulate(400)
    backward = dict(reversed(table.items()))
    assert {*bayesnet.learn(table, search=search).edges} == {
        *bayesnet.learn(backward, search=search).edges
    }
    assert bayesnet.learn({"x": list("aab")}, search=search).table("x").tolist() == [0.625, 0.375]


def test_incomplete_tables(linear, rng):
    sharp = [[0.9, 0.1], [0.2, 0.8]]
    chain = [bayesnet.Node(f"n{i}", ["x", "y"], sharp, f"n{i - 1}") for i in range(1, 6)]
    for truth in (linear, bayesnet.build(bayesnet.Node("n0", ["x", "y"], 0.5), *chain)):
        net = bayesnet.learn(punched(truth.simulate(3000), rng, 0.25), max_parents=3)
        assert bayesnet.shd(net, truth) == 0
        assert "EM converged" in repr(net)


def test_a_table_of_every_kind_of_column(rng):
    size = rng.normal(size=400)
    table = {"id": range(400), "site": ["a"] * 400, "size": size, "big": size > 0}
    net = bayesnet.learn(table, bins={"size": [-1, 0]})
    assert net.notes == [
        "Left out id, which is an identifier.",
        "Left out site, which is constant.",
        "Cut size into (-inf,-1] (-1,0] (0,inf).",
    ]
    assert 0.99 < net.query("big", {"size": 0.2})["big"][True] < 1
    assert list(bayesnet.learn(table).query()["size"].values()) == pytest.approx(
        [0.25] * 4, abs=0.01
    )
    spiked = bayesnet.learn({"x": np.maximum(size, 0.5), "y": size}, bins=3)
    assert len(spiked.states["x"]) == 3


def test_noise_in_few_rows_gives_few_edges(rng):
    assert len(bayesnet.learn(rng.normal(size=(10, 30))).edges) < 15
    assert bayesnet.learn(rng.integers(2, size=(500, 40))).graph.degrees.sum() < 3


def test_a_long_table_is_explored_on_part_of_its_rows(random_network, monkeypatch):
    table = random_network(0, 9).simulate(3000)
    best = bayesnet.learn(table, "bic", "best-first")
    monkeypatch.setattr("fenbu.bayesnet.structure._SCOUTED_ROWS", 300)
    assert bayesnet.shd(bayesnet.learn(table, "bic"), best) == 0


def test_long_work_reports_and_heeds_a_time_limit(random_network, monkeypatch, capsys):
    monkeypatch.setattr("fenbu.bayesnet.progress._DELAY", 0)
    table = random_network(0).simulate(200)
    assert not bayesnet.learn(table, progress=True).notes
    assert "greedy search" in capsys.readouterr().err
    assert bayesnet.learn(table, time_limit=1e-9).notes == ["The time limit ended the search."]
    with pytest.raises(InputError, match="did not end in time"):
        bayesnet.learn(table, search="best-first", time_limit=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "bix"}, "Did you mean 'bic'"),
        ({"search": "gready"}, "Did you mean 'greedy'"),
        ({"required": [("v0", "v1"), ("v1", "v0")]}, "cycle"),
        ({"required": [("v0", "v1")], "forbidden": [("v0", "v1")]}, "both"),
        ({"required": [("v0", "v1")], "max_parents": 0}, "v1 has more required"),
        ({"forbidden": [("v0", "w")]}, "Unknown variable 'w'"),
        ({"required": ("v0", "v1")}, "pairs"),
        ({"score": "bge"}, "not a number"),
        ({"seed": -1}, "seed"),
    ],
)
def test_mistakes(random_network, options, message):
    with pytest.raises(InputError, match=message):
        bayesnet.learn(random_network(0).simulate(50), **options)


@pytest.mark.parametrize(("size", "message"), [(21, "21 variables"), (18, "Set max_parents")])
def test_exact_search_has_limits(rng, size, message):
    with pytest.raises(LimitError, match=message):
        bayesnet.learn(rng.normal(size=(200, size)), search="best-first")


@pytest.mark.parametrize(("method", "tolerance"), [("exact", 1e-9), ("mcmc", 0.03)])
@pytest.mark.parametrize("known", [False, True])
def test_edge_probabilities_are_those_of_enumeration(
    random_network, dags, method, tolerance, known
):
    table = random_network(1, 4).simulate(120)
    required, forbidden = [("v2", "v0")] * known, [("v1", "v3")] * known
    graphs = [g for g in dags if g >= set(required) and not g & set(forbidden)]
    weights = softmax(scores_of(graphs, table, "bdeu") + np.log([dags[g] for g in graphs]))
    found = bayesnet.average(table, method, required=required, forbidden=forbidden, samples=600)
    assert found.accuracy.converged
    for edge in itertools.permutations(NAMES, 2):
        expected = weights @ [edge in graph for graph in graphs]
        assert found.probability(*edge) == pytest.approx(expected, abs=tolerance)
        drawn = sum(share for share, net in found.networks if edge in net.edges)
        assert drawn == pytest.approx(expected, abs=0.08)
    evidence, likely = {"v0": "a", "v1": "b"}, np.flatnonzero(weights > 1e-4)
    nets = [bayesnet.fit(graphs[k], table) for k in likely]
    both, given = (
        weights[likely] @ [net.probability(row) for net in nets]
        for row in (evidence | {"v3": "a"}, evidence)
    )
    belief = found.query("v3", evidence)["v3"]["a"]
    assert belief == pytest.approx(both / given, abs=0.01)
    assert found.predict([evidence], "v3")["P(a)"][0] == pytest.approx(belief)


def test_mcmc_over_candidates_agrees_with_the_exact_sum(random_network):
    table = random_network(3, 15, most_parents=2).simulate(300)
    exact, sampled = (bayesnet.average(table, m, max_parents=3) for m in ("exact", "mcmc"))
    assert max(abs(p - sampled.probability(*edge)) for edge, p in exact.edges.items()) < 0.06
    assert "likely parents" in repr(sampled)


@pytest.mark.parametrize("method", ["bootstrap", "exact"])
def test_averages_of_numeric_tables(linear, method):
    found = bayesnet.average(linear.simulate(500), method, samples=20)
    assert sorted(found.consensus()) == sorted(linear.edges)
    assert found.probability("a", "c") > 0.7 > 0.2 > found.probability("a", "e")
    expected = linear.query("c", {"a": 1})["c"]
    assert found.query("c", {"a": 1})["c"] == pytest.approx(expected, abs=0.2)
    assert found.predict({"a": [1]}, "c")["sd(c)"][0] == pytest.approx(expected.sd, abs=0.2)


def test_greedy_ends_when_rounding_promises_gains_that_never_come():
    class Fickle:
        calls = 0

        def toggled(self, child, parents):
            self.calls += 1
            assert self.calls < 1000
            return 1e-3 * (np.arange(3) != child)

    bayesnet.greedy(score := Fickle(), 3)
    assert score.calls == 3 + 1
