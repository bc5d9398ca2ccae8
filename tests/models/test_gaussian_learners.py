import numpy as np
import pytest
from scipy import stats

from fenbu.models import Cauchy, Dataset, Gaussian, GaussianLearner

FACTOR = np.array([[2.0, 0, 0], [-1, 0.5, 0], [0.3, 0.2, 1]])


@pytest.mark.parametrize("full", [False, True])
def test_the_worked_gaussian_step(full, rng):
    model = GaussianLearner(full).fit(Dataset([[1.015], [-1.383], [-1.284]]), None, rng)
    assert (model.mean[0], model.deviations[0]) == pytest.approx((-0.550667, 1.107831), abs=1e-6)


@pytest.mark.parametrize("unit", [1.0, 1e-120, 1e120])
def test_a_step_blends_the_covariances_on_any_scale(unit, rng):
    rows, old = rng.standard_normal((20, 3)), Gaussian([1, 2, 3], FACTOR)
    scaled = Gaussian(unit * old.mean, unit * FACTOR)
    model = GaussianLearner(True, 0.3, 0.5).fit(Dataset(unit * rows), scaled, rng)
    expected = 0.3 * np.cov(rows.T, bias=True) + 0.7 * old.covariance
    assert model.covariance / unit**2 == pytest.approx(expected)
    assert model.mean / unit == pytest.approx((rows.mean(axis=0) + old.mean) / 2)


@pytest.mark.parametrize("rows", [np.ones((5, 4)), np.eye(4)[:2], np.outer(range(9), [1.0, 2, 3])])
def test_singular_rows_give_a_usable_model(rows, rng):
    model = GaussianLearner(full=True).fit(Dataset(rows), None, rng)
    assert np.isfinite(model.log_prob(model.sample(10, rng))).all()


@pytest.mark.parametrize("factor", [FACTOR, FACTOR.diagonal()])
def test_densities_and_samples_match_scipy(factor, rng):
    gaussian = Gaussian([1, -2, 3], factor)
    mean, shape, x = gaussian.mean, gaussian.covariance, rng.standard_normal((7, 3))
    assert gaussian.log_prob(x) == pytest.approx(stats.multivariate_normal(mean, shape).logpdf(x))
    assert np.cov(gaussian.sample(50_000, rng).T) == pytest.approx(shape, abs=0.08)
    cauchy = Cauchy(gaussian)
    assert cauchy.log_prob(x) == pytest.approx(stats.multivariate_t(mean, shape, df=1).logpdf(x))
    assert stats.kstest(cauchy.sample(5000, rng)[:, 0], stats.cauchy(1, 2).cdf).pvalue > 0.01
