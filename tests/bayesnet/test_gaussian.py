import numpy as np
import pytest
from scipy import stats

from fenbu import InputError
from fenbu.bayesnet import GaussianNetwork, GaussianScore, Graph, greedy
from fenbu.stats.dataset import Dataset

GRAPH = Graph.of([[3], [], [0, 1], [], [2, 3]])


@pytest.fixture
def rows(rng):
    x = rng.standard_normal((400, 5))
    for parent, child in GRAPH.edges:
        x[:, child] += 0.9 * x[:, parent]
    return x + np.arange(5)


def test_bic_is_that_of_least_squares(rows):
    design = np.column_stack([np.ones(400), rows[:, [2, 3]]])
    residuals = rows[:, 4] - design @ np.linalg.lstsq(design, rows[:, 4])[0]
    expected = stats.norm.logpdf(residuals, 0, residuals.std(ddof=3)).sum() - 2 * np.log(400)
    assert GaussianScore(Dataset(rows)).local(4, [2, 3]) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["bic", "bge"])
@pytest.mark.parametrize("standardize", [True, False])
def test_toggled_agrees_with_local_and_equivalent_graphs_tie(rows, name, standardize):
    score = GaussianScore(Dataset(rows), name, standardize=standardize)
    expected = [score.local(4, sorted(({0, 2, 3} ^ {v}) - {4})) for v in range(5)]
    assert score.toggled(4, np.array([3, 0, 2])) == pytest.approx(expected)
    forward = score.local(0, [3]) + score.local(2, [0, 3])
    assert forward == pytest.approx(score.local(2, [3]) + score.local(0, [2, 3]))


@pytest.mark.parametrize("name", ["bic", "bge"])
def test_units_do_not_matter(rows, name):
    scales = np.array([1e-18, 1e18, 1, 1e-9, 1e9])
    plain, scaled = (GaussianScore(Dataset(x), name) for x in (rows, rows * scales))
    shift = 400 * np.log(scales[2:4])
    assert scaled.local(3, [0, 1]) == pytest.approx(plain.local(3, [0, 1]) - shift[1])
    nets = [GaussianNetwork.fit(GRAPH, Dataset(x)) for x in (rows, rows * scales)]
    assert nets[1].gaussian.factor / scales[:, None] == pytest.approx(nets[0].gaussian.factor)


def test_the_joint_is_the_network(rows, rng):
    net = GaussianNetwork.fit(GRAPH, Dataset(rows))
    joint = net.gaussian
    assert net.log_prob(rows) == pytest.approx(joint.log_prob(rows))
    assert np.cov(net.sample(200_000, rng).T) == pytest.approx(joint.covariance, abs=0.1)
    assert joint.covariance == pytest.approx(np.cov(rows.T), abs=0.4)


@pytest.mark.parametrize("name", ["bic", "bge"])
@pytest.mark.parametrize("count", [1, 2, 4, 50])
def test_singular_data_gives_a_usable_model(rng, name, count):
    x = rng.standard_normal((count, 8))
    x[:, 1], x[:, 2], x[:, 3], x[:, 4] = x[:, 0], 0.0, 0.1, x[:, 5] - x[:, 6]
    data = Dataset(x)
    net = GaussianNetwork.fit(greedy(GaussianScore(data, name), 8), data)
    draws = net.gaussian.sample(50, rng)
    assert np.isfinite(net.gaussian.log_prob(draws)).all()
    assert np.abs(draws).max() < 100


def test_nan_is_refused():
    with pytest.raises(InputError, match="finite"):
        GaussianScore(Dataset([[1.0], [np.nan]]))
