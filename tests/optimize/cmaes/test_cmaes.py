import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from threadpoolctl import ThreadpoolController

import fenbu
from fenbu import Real, methods
from fenbu.models import Gaussian
from fenbu.optimize.box import fold, unfold
from fenbu.optimize.cmaes.normals import normal_batches
from fenbu.optimize.cmaes.rates import epoch_length, rates_for
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.threads import one_thread

D = 8
ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((D, D)))[0]
HESSIAN = ROTATION * np.logspace(0, 5, D) @ ROTATION.T


def ellipsoid(x):
    return ((x - 1) @ HESSIAN * (x - 1)).sum(axis=-1)


def open_strategy(n, population, diagonal=False, rival=math.inf):
    box = np.array([[-1e9] * n, [1e9] * n, [1.0] * n])
    start, rates = Gaussian(np.zeros(n), np.ones(n)), rates_for(n, population, diagonal)
    return Strategy(box, start, rates, np.random.default_rng(0), rival), rates


@pytest.mark.parametrize("diagonal", [False, True])
def test_one_generation_matches_the_equations(diagonal, rng):
    n, population = 3, 40
    strategy, r = open_strategy(n, population, diagonal)
    assert epoch_length(n, r) == 1
    points, values = strategy.ask(), rng.random(population)
    strategy.tell(values)

    y, w = points[values.argsort()], r.weights
    step = w[: r.parents] @ y[: r.parents]
    path = math.sqrt(r.c_c * (2 - r.c_c) * r.mu_eff) * step
    active = np.where(w < 0, w * n / (y * y).sum(axis=1), w)
    c = (1 - r.c_1 - r.c_mu * w.sum()) * np.eye(n) + r.c_1 * np.outer(path, path)
    c += r.c_mu * (y.T * active) @ y
    length = math.sqrt(r.c_sigma * (2 - r.c_sigma) * r.mu_eff) * np.linalg.norm(step)
    sigma = math.exp(r.c_sigma / r.d_sigma * (length / stats.chi(n).mean() - 1))
    model = strategy.model()
    assert model.mean == pytest.approx(step)
    assert model.covariance == pytest.approx(sigma**2 * (c * np.eye(n) if diagonal else c), 1e-3)


def test_the_covariance_becomes_the_inverse_hessian():
    result = fenbu.minimize(ellipsoid, Real(-5, 5, size=D), "cma-es", 5000, 1e-10, seed=0)
    assert result.success
    factor = result.model.factor
    assert np.linalg.cond(factor.T @ HESSIAN @ factor) < 30


def test_only_the_order_of_values_steers_a_run():
    first, second = open_strategy(D, 10)[0], open_strategy(D, 10)[0]
    for _ in range(50):
        first.tell(ellipsoid(first.ask()))
        second.tell(np.log(ellipsoid(second.ask())))
    assert (first.ask() == second.ask()).all()


def test_the_diagonal_form_scales_hundreds_of_variables():
    weights, space = np.logspace(0, 4, 200), Real(-5, 5, size=200)
    options = {"budget": 100_000, "target": 1e-8, "vectorized": True, "seed": 0}
    assert fenbu.minimize(lambda x: (x - 4) ** 2 @ weights, space, "sep-cma-es", **options).success


@pytest.mark.parametrize("method", ["cma-es", "sep-cma-es"])
def test_an_optimum_on_the_bounds_is_reached_closely(method):
    result = fenbu.minimize(lambda x: x @ [1, -1, 1], Real(2, 3, size=3), method, 3000, seed=0)
    assert result.x == pytest.approx([2, 3, 2], abs=1e-12)


@pytest.mark.parametrize("scheme", [methods.IPOP, methods.BIPOP])
def test_restarts_solve_rastrigin(scheme):
    def f(x):
        return ((x - 2) ** 2 + 10 * (1 - np.cos(2 * math.pi * x))).sum(axis=1)

    method, space = scheme(methods.CMAES()), Real(-5, 5, size=5)
    assert fenbu.minimize(f, space, method, 300_000, 1e-8, vectorized=True, seed=0).success


@pytest.mark.parametrize(
    ("f", "rival", "reason"),
    [
        (lambda x: np.ones(len(x)), math.inf, "no longer differ"),
        (lambda x: np.full(len(x), math.inf), math.inf, "no longer differ"),
        (lambda x: np.abs(x - 1).sum(axis=1), math.inf, "too small|no longer differ"),
        (lambda x: np.sin(1e12 * x[:, 0]), math.inf, "stopped improving"),
        (ellipsoid, -1.0, "worse value"),
    ],
)
def test_a_run_ends_and_says_why(f, rival, reason):
    strategy = open_strategy(D, 10, rival=rival)[0]
    said = next(filter(None, (strategy.tell(f(strategy.ask())) for _ in range(3000))))
    assert any(words in said for words in reason.split("|"))


def test_an_injected_point_is_asked_for_or_approached():
    strategy = open_strategy(3, 10)[0]
    strategy.inject(np.array([1.0, -1.0, 0.5]))
    assert strategy.ask()[0] == pytest.approx([1, -1, 0.5])
    strategy.inject(np.array([1e6, 0.0, 0.0]))
    assert 2 < strategy.ask()[0, 0] < 4


def test_sigma_is_in_the_users_units():
    method, space = methods.CMAES(sigma=[0.01, 3.0], population=2000), Real(-99, 99, size=2)
    opt = fenbu.optimizer(space, method, seed=0, x0=[5, 5])
    opt.tell([0.0] * len(opt.ask()))
    assert np.std(opt.ask(), axis=0) == pytest.approx([0.01, 3.0], rel=0.06)


@pytest.mark.parametrize("settings", [{"sigma": 0}, {"sigma": [1, 2, 3]}, {"population": 1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(fenbu.InputError, match=next(iter(settings))):
        fenbu.optimizer(Real(0, 1, size=2), methods.CMAES(**settings))


def test_the_quick_draws_are_normal(rng):
    draws = next(normal_batches(5000, 4, rng))
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    assert np.cov(draws.T) == pytest.approx(np.eye(4), abs=0.06)


@given(st.floats(), st.floats(0, 1))
def test_folding_lands_in_the_box_and_unfolding_undoes_it(position, share):
    box = np.array([[-2.0, -2.0], [6.0, 6.0], [0.4, 0.4]])
    point = np.full(2, 8 * share - 2)
    positions = np.array([[position, unfold(point, box)[1]]])
    fold(positions, box)
    assert -2 <= positions[0, 0] <= 6
    assert positions[0, 1] == pytest.approx(point[1], abs=1e-12)


def test_the_objective_keeps_its_blas_threads():
    blas, seen = ThreadpoolController().select(user_api="blas"), set()

    def f(x):
        seen.update(library["num_threads"] for library in blas.info())
        return (x * x).sum(axis=1)

    with blas.limit(limits=2):
        assert {library["num_threads"] for library in one_thread(blas.info)()} == {1}
        fenbu.minimize(f, Real(-5, 5, size=40), "cma-es", 600, vectorized=True, seed=0)
    assert seen == {2}
