"""The default search of real spaces, on landscapes that break one or another of its parts."""

import math

import numpy as np
import pytest

import fenbu
from fenbu import Real
from fenbu.optimize.registry import METHODS

D = 6
BOX = Real(-5, 5, size=D)
OPTIMUM = np.array([4.1, -3.3, 4.6, -4.4, 2.9, -0.7])
ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((D, D)))[0]
REAL_METHODS = [name for name, entry in METHODS.items() if "real" in entry.kinds]


def turned(x):
    return (x - OPTIMUM) @ ROTATION


def ellipsoid(x, condition=6):
    return turned(x) ** 2 @ np.logspace(0, condition, D)


def rosenbrock(x):
    return (100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2).sum(axis=-1)


def rastrigin(z):
    return (z**2 + 10 * (1 - np.cos(2 * math.pi * z))).sum()


# Each has the minimum 0, and comes with a budget for reaching 1e-8.
LANDSCAPES = {
    "ill-conditioned": (ellipsoid, 500),
    "separable and rugged": (lambda x: rastrigin(x - OPTIMUM), 1500),
    "rugged": (lambda x: rastrigin(turned(x) / 3), 200_000),
    "kinks": (lambda x: np.abs(turned(x)).sum(), 8000),
    "largest error": (lambda x: np.abs(turned(x)).max(), 8000),
    "plateaus": (lambda x: (np.rint(4 * turned(x)) ** 2).sum(), 3000),
    "mostly one plateau": (lambda x: min(ellipsoid(x, 0), 30.0), 10_000),
    "jumps": (lambda x: ellipsoid(x, 2) + np.floor(ellipsoid(x, 0)), 3000),
    "mostly NaN": (lambda x: ellipsoid(x, 2) if x[0] > 3 and x[1] < 0 else math.nan, 3000),
    "on the edge of NaN": (lambda x: ellipsoid(x, 2) if turned(x)[0] >= 0 else math.nan, 8000),
    "scattered NaN": (lambda x: ellipsoid(x, 2) if hash(x.sum()) % 5 else math.nan, 5000),
    "single precision": (lambda x: ellipsoid(x.astype(np.float32), 2), 3000),
    "relative jitter": (lambda x: ellipsoid(x, 2) * (1 + 1e-3 * math.sin(1e9 * x.sum())), 3000),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", LANDSCAPES)
def test_reaches_the_optimum_within_a_small_budget(name, seed):
    f, budget = LANDSCAPES[name]
    assert fenbu.minimize(f, BOX, budget=budget, target=1e-8, seed=seed).success


@pytest.mark.parametrize("seed", range(3))
def test_an_optimum_on_the_bounds_matches_bounded_least_squares(seed):
    from scipy.optimize import lsq_linear

    matrix = np.random.default_rng(seed).standard_normal((20, D)) * np.logspace(0, 2, D) @ ROTATION
    wanted = matrix @ (2 * OPTIMUM)
    exact = lsq_linear(matrix, wanted, (-5, 5), method="bvls")
    assert exact.active_mask.any()
    result = fenbu.minimize(
        lambda x: ((matrix @ x - wanted) ** 2).sum(), BOX, budget=600, seed=seed
    )
    assert result.fun == pytest.approx(2 * exact.cost, rel=1e-9)


def test_the_units_of_variables_and_values_do_not_matter():
    units = np.logspace(-18, 18, D)
    space, scaled = Real(-5 * units, 5 * units), lambda x: 1e-100 * ellipsoid(x / units)
    assert fenbu.minimize(scaled, space, budget=500, target=1e-108, seed=0).success


def test_open_variables_travel_far_from_x0():
    space, x0 = Real(-math.inf, math.inf, size=D), np.zeros(D)
    result = fenbu.minimize(lambda x: ellipsoid(x - 1e4), space, budget=2000, x0=x0, seed=0)
    assert result.x == pytest.approx(OPTIMUM + 1e4, abs=1e-4)


def test_x0_leads_into_its_own_narrow_basin():
    def f(x):
        return min(ellipsoid(-x, 0) / 100, 1e3 * ellipsoid(x, 1) - 1)

    result = fenbu.minimize(f, BOX, budget=400, x0=OPTIMUM + 0.005, seed=0)
    assert result.fun == pytest.approx(-1)


def test_hundreds_of_coupled_variables_are_solved_in_linear_memory():
    def chain(x):
        return (np.diff(x) ** 2).sum(axis=1) + 0.1 * ((x - 3) ** 2).sum(axis=1)

    options = {"budget": 60_000, "target": 1e-8, "vectorized": True, "seed": 0}
    result = fenbu.minimize(chain, Real(-5, 5, size=600), **options)
    assert result.success
    assert result.model.factor.ndim == 1


def test_a_very_short_run_finds_the_global_basin():
    def branin(x):
        valley = x[1] - 5.1 / (4 * math.pi**2) * x[0] ** 2 + 5 / math.pi * x[0] - 6
        return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10

    ends = [fenbu.minimize(branin, [(-5, 10), (0, 15)], budget=40, seed=s).fun for s in range(5)]
    assert np.median(ends) == pytest.approx(0.397887, abs=0.01)


@pytest.mark.parametrize("width", [8, 32])
def test_batches_are_about_as_wide_as_asked(width):
    opt, sizes = fenbu.optimizer(BOX, seed=0, budget=20_000, width=width), []
    while not opt.done:
        sizes.append(len(batch := opt.ask()))
        opt.tell(rosenbrock(batch))
    assert opt.result.fun < 1e-12
    assert 0.5 * width <= np.median(sizes) <= 3 * width


def test_the_model_has_the_shape_of_the_valley():
    result = fenbu.minimize(lambda x: ellipsoid(x, 4), BOX, budget=1000, target=1e-12, seed=0)
    flattest = np.linalg.eigh(result.model.covariance)[1][:, -1]
    assert abs(flattest @ ROTATION[:, 0]) > 0.9


@pytest.mark.parametrize("method", REAL_METHODS)
@pytest.mark.parametrize(
    ("f", "x0"),
    [
        (lambda x: -x.max(axis=1), 1e250),
        (lambda x: np.abs(x).max(axis=1), 1e-200),
        (lambda x: np.abs(x[:, 0] - x[:, 1]), 1.0),
    ],
    ids=["unbounded", "vanishing", "singular"],
)
def test_overflow_and_singular_covariances_reach_nobody(method, f, x0):
    def checked(x):
        assert np.isfinite(x).all()
        return f(x)

    space, start = Real(-math.inf, math.inf, size=2), np.array([x0, x0 / 2])
    result = fenbu.minimize(checked, space, method, 30_000, x0=start, vectorized=True, seed=0)
    assert result.nfev == 30_000
    assert result.fun < f(start[None])[0]
    assert "2 variables" in repr(result.model)


@pytest.mark.parametrize("method", ["cma-es", "emna", "egna", "amalgam", "mimic", "mixture"])
def test_a_covariance_that_would_not_fit_is_refused(method):
    with pytest.raises(fenbu.LimitError, match="sep-cma-es"):
        fenbu.optimizer(Real(0, 1, size=10_000), method)
