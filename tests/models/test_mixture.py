import numpy as np
import pytest
from scipy import stats

from fenbu import InputError
from fenbu.models.gaussian import Gaussian
from fenbu.models.mixture import Mixture, MixtureLearner
from fenbu.models.mixture_steps import Components, add_log_kernels, gather
from fenbu.stats.dataset import Dataset

TRUTH = Mixture([3, 1], [Gaussian([0, 0], [[1, 0], [0.8, 0.6]]), Gaussian([4, -1], [0.5, 1.5])])


def test_density_and_samples(rng):
    x = TRUTH.sample(4000, rng)
    parts = [stats.multivariate_normal(c.mean, c.covariance).pdf(x) for c in TRUTH.components]
    assert TRUTH.log_prob(x) == pytest.approx(np.log(0.75 * parts[0] + 0.25 * parts[1]))
    assert TRUTH.responsibilities(x[:2000]).mean(axis=0) == pytest.approx([0.75, 0.25], abs=0.03)
    assert "75.0%  x[0] 0 ± 1" in repr(TRUTH)
    with pytest.raises(InputError, match="weight"):
        Mixture([1], TRUTH.components)


@pytest.mark.parametrize("diagonal", [False, True])
def test_em_reaches_scikit_learns_maximum(diagonal, rng):
    from sklearn.mixture import GaussianMixture

    x = TRUTH.sample(700, rng)
    learner = MixtureLearner(2, diagonal, prior=0, iterations=500, tolerance=1e-12)
    kind = "diag" if diagonal else "full"
    peer = GaussianMixture(2, covariance_type=kind, tol=1e-12, reg_covar=0, random_state=0)
    ours = learner.fit(Dataset(x), None, rng)
    assert ours.log_prob(x) == pytest.approx(peer.fit(x).score_samples(x), abs=1e-3)


def test_warm_steps_never_lower_the_likelihood(rng):
    data, model, scores = Dataset(TRUTH.sample(300, rng)), None, []
    for _ in range(15):
        model = MixtureLearner(3, prior=0, iterations=1).fit(data, model, rng)
        scores.append(model.log_prob(data.rows).sum())
    assert np.diff(scores).min() > 0


def test_tight_basins_on_wild_scales(rng):
    noise = rng.standard_normal((200, 2)) * np.repeat([1e-9, 1e-3], 100)[:, None]
    x = (np.repeat([0.0, 1.0], 100)[:, None] + noise) * [1e-18, 1e18]
    model = MixtureLearner(2).fit(Dataset(x), None, rng)
    spreads = sorted(component.deviations[1] for component in model.components)
    assert spreads == pytest.approx([1e9, 1e15], rel=0.25)


@pytest.mark.parametrize("diagonal", [False, True])
def test_degenerate_rows_give_a_usable_model(diagonal, rng):
    line = np.outer(rng.random(40), [1, 2, 3])
    twins = np.repeat(rng.random((3, 4)), 9, axis=0)
    for x in (np.ones((1, 3)), np.zeros((20, 2)), rng.random((7, 30)), line, twins):
        learner = MixtureLearner(5, diagonal)
        model = learner.fit(Dataset(x), learner.fit(Dataset(x + 1), None, rng), rng)
        assert np.isfinite(model.log_prob(x)).all()
        assert np.abs(model.sample(20, rng)).max() < 10


@pytest.mark.parametrize("diagonal", [False, True])
def test_missing_cells_are_integrated_out(diagonal, rng):
    root = rng.standard_normal((4, 4)) * (np.eye(4) if diagonal else 1)
    mean, covariance = rng.standard_normal(4), root @ root.T + np.eye(4)

    def blocks(matrix):
        return np.array(matrix.diagonal().reshape(1, 4, 1, 1) if diagonal else matrix[None, None])

    normal = Components(mean[None], blocks(np.linalg.inv(covariance)))
    point, seen = np.array([0.3, np.nan, -1, np.nan]), [0, 2]
    logs = np.full((1, 1), -0.5 * np.linalg.slogdet(2 * np.pi * covariance)[1])
    add_log_kernels(point[:, None], normal, True, logs)
    known = covariance[np.ix_(seen, seen)]
    assert logs == pytest.approx(stats.multivariate_normal(mean[seen], known).logpdf(point[seen]))
    slopes = covariance[:, seen] @ np.linalg.inv(known)
    scatter = gather(point[:, None], np.ones((1, 1)), normal, True)
    assert scatter.means[0] == pytest.approx(mean + slopes @ (point - mean)[seen])
    left = covariance - slopes @ covariance[seen]
    assert scatter.squares == pytest.approx(blocks(left))
