"""The models of permutations, against enumeration."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.stats import chisquare

from fenbu import InputError, models
from fenbu.models.thurstone import ThurstoneLearner

ALL = np.array(list(permutations(range(4))))
WEIGHTS = np.random.default_rng(1).uniform(0.5, 3, (4, 4))
MODELS = [
    models.EdgeHistogram(WEIGHTS),
    models.NodeHistogram(WEIGHTS),
    models.Mallows([2, 0, 3, 1], [0.3, 1.0, 0.6]),
    models.PlackettLuce([0.5, -0.5, 0, 1]),
]


def fitted(learner, orders, rng):
    return learner.fit(models.Dataset(orders), None, rng)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_samples_follow_probabilities_that_sum_to_one(model, rng):
    p = np.exp(model.log_prob(ALL))
    assert p.sum() == pytest.approx(1)
    orders, counts = np.unique(model.sample(6000, rng), axis=0, return_counts=True)
    assert np.array_equal(orders, ALL)
    assert chisquare(counts, 6000 * p).pvalue > 1e-3
    with pytest.raises(InputError, match="not an ordering"):
        model.log_prob([0, 0, 1, 2])


def test_mallows_falls_with_kendalls_distance():
    center = [2, 0, 3, 1]
    distances = [
        sum(order.index(a) > order.index(b) for a, b in combinations(center, 2))
        for order in ALL.tolist()
    ]
    expected = np.exp(-0.7 * np.array(distances))
    p = np.exp(models.Mallows(center, 0.7).log_prob(ALL))
    assert p == pytest.approx(expected / expected.sum())


def test_learners_recover_the_parameters(rng):
    mallows = models.Mallows([4, 2, 0, 3, 1], [0.8, 1.2, 0.9, 1.5])
    found = fitted(models.MallowsLearner(spread=0), mallows.sample(5000, rng), rng)
    assert found.center.tolist() == mallows.center.tolist()
    assert found.theta == pytest.approx(mallows.theta, abs=0.1)
    luce = models.PlackettLuce([1, -1, 0.5, -0.5, 0])
    found = fitted(models.PlackettLuceLearner(steps=50), luce.sample(5000, rng), rng)
    assert found.scores == pytest.approx(luce.scores, abs=0.06)


def test_histograms_count_neighbours_and_positions(rng):
    orders = [[0, 1, 2], [0, 1, 2], [1, 0, 2]]
    edges = fitted(models.EdgeHistogramLearner(symmetric=False, bias=1e-9), orders, rng)
    assert edges.weights.round().tolist() == [[0, 2, 1], [1, 0, 2], [2, 1, 0]]
    nodes = fitted(models.NodeHistogramLearner(bias=1e-9), orders, rng)
    assert nodes.weights.round().tolist() == [[2, 1, 0], [1, 2, 0], [0, 0, 3]]


@pytest.mark.parametrize("learner", [models.EdgeHistogramLearner(), models.NodeHistogramLearner()])
def test_a_varied_template_is_a_permutation_that_keeps_most_of_it(learner, rng):
    orders = rng.random((200, 30)).argsort(axis=1)
    varied = fitted(learner, orders, rng).vary(orders, rng)
    assert (np.sort(varied) == np.arange(30)).all()
    assert 0.6 < (varied == orders).mean() < 0.95


def test_thurstone_keeps_the_precedences_that_the_data_share(rng):
    halves = [rng.random((20, 30)).argsort(axis=1) + offset for offset in (0, 30)]
    samples = fitted(ThurstoneLearner(), np.hstack(halves), rng).sample(100, rng)
    assert (samples[:, :30] < 30).mean() > 0.9
    assert len(np.unique(samples[:, 0])) > 15
