"""The models of the discrete EDAs: worked steps, planted structure, and their samples."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.stats import chisquare

from fenbu import Integer, Space
from fenbu.bayesnet.groups import MarginalProductLearner
from fenbu.bayesnet.learner import NetworkLearner
from fenbu.bayesnet.local import TreeNetworkLearner
from fenbu.bayesnet.trees import ChainLearner, ForestLearner, TreeLearner
from fenbu.methods import Truncation
from fenbu.models import (
    BinnedLearner,
    Columns,
    Dataset,
    LinkageTree,
    MarginalLearner,
    MarkovLearner,
)
from fenbu.models.interactions import Interactions

DEPENDENT = [
    ChainLearner(),
    TreeLearner(),
    ForestLearner(0.001),
    NetworkLearner("bic"),
    NetworkLearner("k2", 0.5),
    TreeNetworkLearner(),
    MarkovLearner(significance=0.5, sweeps=40),
]


def bits(*words):
    return Dataset(
        np.array([list(map(int, w)) for w in words]), Columns.numbered([2] * len(words[0]))
    )


def ones(model):
    return [model[name][1] for name in model.columns.names]


def test_a_pbil_step(rng):
    model = MarginalLearner(rate=0.1).fit(bits("0111"), None, rng)
    assert ones(model) == pytest.approx([0.45, 0.55, 0.55, 0.55])


def test_pbil_mutation_shifts_towards_a_uniform_draw(rng):
    learner = MarginalLearner(rate=0.1, mutation=1, shift=0.2)
    draws = (np.array(ones(learner.fit(bits("1" * 4000), None, rng))) - 0.8 * 0.55) / 0.2
    assert chisquare(np.histogram(draws, 10, (0, 1))[0], [400] * 10).pvalue > 1e-3


def test_a_umda_step(rng):
    words = ["1001010", "0100101", "1101010", "0110110", "1001111", "0001101"]
    x = np.array([4 * int(word, 2) / 127 - 2 for word in words])
    chosen = sorted(Truncation(0.5).select(-(x**2), rng))
    assert chosen == [1, 2, 5]
    model = MarginalLearner(margin=0).fit(bits(*(words[k] for k in chosen)), None, rng)
    assert ones(model) == pytest.approx(np.array([1, 2, 0, 2, 2, 1, 2]) / 3)


def test_an_ordinal_step(rng):
    space = Space({"x1": Integer(1, 5), "x2": Integer(6, 10)})
    data = Dataset(np.array([(2, 7), (2, 9), (5, 6)]) - [1, 6], space.columns)
    model = MarginalLearner(rate=0.5, margin=0, bandwidth=1).fit(data, None, rng)
    first = [0.169653, 0.289336, 0.180462, 0.158982, 0.201566]
    second = [0.230948, 0.238850, 0.180462, 0.209468, 0.140271]
    assert model["x1"] == pytest.approx(dict(zip(range(1, 6), first, strict=True)), abs=1e-6)
    assert model["x2"] == pytest.approx(dict(zip(range(6, 11), second, strict=True)), abs=1e-6)


def planted_chain(arities, order, rng, rows=4000):
    data = rng.integers(arities, size=(rows, len(arities)))
    for parent, child in pairwise(order):
        copied = rng.random(rows) < 0.6
        data[copied, child] = data[copied, parent] % arities[child]
    return Dataset(data, Columns.numbered(arities))


@pytest.mark.parametrize("learner", [*DEPENDENT, MarginalLearner(), MarginalProductLearner()])
def test_samples_follow_log_prob_which_sums_to_one(learner, rng):
    arities = [2, 3, 2, 4]
    model = learner.fit(planted_chain(arities, [3, 1, 0], rng), None, rng)
    p = np.exp(model.log_prob(list(product(*map(range, arities)))))
    assert p.sum() == pytest.approx(1)
    cells = np.ravel_multi_index(model.sample(20_000, rng).T, arities)
    assert chisquare(np.bincount(cells, minlength=len(p)), 20_000 * p).pvalue > 1e-3


@pytest.mark.parametrize("learner", [MarginalLearner(), BinnedLearner(TreeLearner())])
def test_a_wide_integer_is_modelled_in_bins_that_sum_to_one(learner, rng):
    columns = Space(Integer(0, 2999, size=1)).columns
    model = learner.fit(Dataset(rng.integers(1400, 1600, (200, 1)), columns), None, rng)
    p = np.exp(model.log_prob(np.arange(3000)[:, None]))
    assert p.sum() == pytest.approx(1)
    share = (np.abs(model.sample(20_000, rng).astype(int) - 1500) < 50).mean()
    assert share == pytest.approx(p[1451:1550].sum(), abs=0.015)
    assert share > 0.25


@pytest.mark.parametrize("learner", DEPENDENT[:-1])
def test_a_planted_chain_is_recovered(learner, rng):
    order = rng.permutation(7).tolist()
    model = learner.fit(planted_chain([3] * 7, order, rng), None, rng)
    links = {frozenset((f"x[{a}]", f"x[{b}]")) for a, b in pairwise(order)}
    found = set(map(frozenset, model.edges))
    assert found >= links
    assert len(found) <= len(links) + 2


def test_planted_groups_are_recovered(rng):
    groups = np.sort(rng.permutation(12).reshape(3, 4))
    data = rng.integers(2, size=(3000, 12))
    for group in groups:
        data[np.ix_(rng.random(3000) < 0.5, group)] = 1
    dataset = Dataset(data, Columns.numbered([2] * 12))
    expected = {tuple(f"x[{i}]" for i in group) for group in groups}
    assert set(MarginalProductLearner().fit(dataset, None, rng).groups) == expected
    assert set(MarkovLearner().fit(dataset, None, rng).groups) == expected
    assert set(LinkageTree(dataset, rng).groups[:3]) == expected


def test_crossover_takes_whole_groups_from_the_data(rng):
    data = bits(*["111000", "000111", "111111", "000000"] * 50)
    rows = MarginalProductLearner(crossover=True).fit(data, None, rng).sample(500, rng)
    assert set(rows.reshape(-1, 3).sum(axis=1)) == {0, 3}


def test_measured_interactions_reproduce_a_function(rng):
    arities = [2, 3, 2, 3]
    truth = rng.normal(size=(2, 3, 2, 1)) + rng.normal(size=(1, 1, 2, 3))
    anchor = np.array([1, 0, 1, 2], np.uint8)
    model = Interactions(Columns.numbered(arities), anchor, truth[*anchor])
    for scope in (scope for size in (1, 2, 3, 4) for scope in combinations(range(4), size)):
        cells = model.cells(scope)
        model.fit(scope, cells, truth[*cells.T])
    assert sorted(model.factors(1).scopes) == [(0, 1, 2), (2, 3)]
    every = np.array(list(product(*map(range, arities))))
    assert model.factors(1)(every) + truth[*anchor] == pytest.approx(truth.ravel())
