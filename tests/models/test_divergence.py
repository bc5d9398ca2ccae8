import itertools
import math

import numpy as np
import pytest
from scipy.special import rel_entr

from fenbu import InputError, LimitError, limits
from fenbu.bayesnet.gaussian import GaussianNetwork
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.network import Network
from fenbu.models import Columns, Dataset, Factors, Gaussian, Marginals, MarkovNetwork
from fenbu.models.divergence import kl_divergence

COLUMNS = Columns.numbered([2, 3, 2, 3])
ROWS = np.array(list(itertools.product(*map(range, COLUMNS.arities))), np.uint8)


def discrete_models(rng):
    def network(parents, rows, prior):
        return Network.fit(Graph.of(parents), Dataset(rng.choice(ROWS, rows), COLUMNS), prior)

    loop = [(0, 1), (2, 1), (2, 3), (0, 3)]
    tables = [rng.standard_normal(COLUMNS.arities[list(scope)]) for scope in loop]
    return [
        Marginals(COLUMNS),
        Marginals(COLUMNS, [0.2, 0.8, 0.5, 0, 0.5, 0.6, 0.4, 0.1, 0.2, 0.7]),
        network([[], [0], [1], [2]], 30, 1),
        network([[3, 1], [], [0], []], 30, 0.5),
        network([[], [0], [0, 1], [1]], 8, 0),
        MarkovNetwork(Factors(COLUMNS, loop, tables)),
    ]


def test_discrete_models_by_summing_over_every_row(rng):
    values = []
    for q, p in itertools.product(discrete_models(rng), repeat=2):
        values.append(rel_entr(np.exp(q.log_prob(ROWS)), np.exp(p.log_prob(ROWS))).sum())
        assert kl_divergence(q, p) == pytest.approx(values[-1], abs=1e-12)
    assert math.inf in values


def test_real_models_by_the_textbook_formula(rng):
    data = Dataset(rng.standard_normal((30, 3)) @ rng.random((3, 3)), Columns.numbered([0] * 3))
    models = [
        Gaussian([0, 1, 2], [1, 2, 0.5]),
        Gaussian([1, 1, 0], [[1, 0, 0], [0.5, 2, 0], [-1, 1, 0.3]]),
        GaussianNetwork.fit(Graph.of([[2], [0], []]), data),
    ]
    for q, p in itertools.product(models, repeat=2):
        a, b = (getattr(model, "gaussian", model) for model in (q, p))
        ratio, shift = np.linalg.solve(b.covariance, a.covariance), a.mean - b.mean
        twice = ratio.trace() - 3 - np.log(np.linalg.det(ratio))
        twice += shift @ np.linalg.solve(b.covariance, shift)
        assert kl_divergence(q, p) == pytest.approx(twice / 2, abs=1e-9)
    assert kl_divergence(Gaussian([0], [0]), Gaussian([0], [1])) == math.inf


def test_what_has_no_divergence(rng, monkeypatch):
    with pytest.raises(InputError, match="same variables"):
        kl_divergence(Marginals(COLUMNS), Gaussian(np.zeros(4), np.ones(4)))
    with pytest.raises(InputError, match="no exact form"):
        kl_divergence(3, Marginals(COLUMNS))
    models = discrete_models(rng)
    monkeypatch.setattr(limits, "TABLE_ENTRIES", 8)
    with pytest.raises(LimitError, match="Estimate it instead"):
        kl_divergence(models[2], models[3])
