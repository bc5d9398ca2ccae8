import numpy as np
import pytest
from scipy.integrate import trapezoid

import fenbu
from fenbu import Real, methods
from fenbu.models import Dataset, GaussianLearner
from fenbu.optimize.continuous.adaptive import StepLearner

EDAS = ["umda", "pbil", "mimic", "emna", "egna", "cauchy", "mixture", "amalgam"]


def solve(f, space, method, budget, **options):
    return fenbu.minimize(f, space, method, budget, 1e-8, vectorized=True, seed=0, **options)


def distant_bowl(x):
    return ((x - 100) ** 2).sum(axis=1)


def from_afar(method):
    space = Real(-np.inf, np.inf, size=4)
    return solve(distant_bowl, space, method, 60_000, x0=np.ones(4))


@pytest.mark.parametrize("method", [*EDAS, methods.UMDA(variance="elitist")], ids=str)
def test_the_defaults_descend_a_long_slope(method):
    assert from_afar(method).success


@pytest.mark.parametrize("method", [methods.UMDA, methods.PBIL, methods.EMNA, methods.EGNA])
def test_the_textbook_variance_collapses_on_it(method):
    assert from_afar(method(100, variance="textbook")).fun > 1000


@pytest.mark.parametrize("method", EDAS)
def test_an_optimum_in_a_corner(method):
    assert solve(lambda x: x.sum(axis=1), Real(0, 1, size=4), method, 20_000).success


@pytest.mark.parametrize("method", ["emna", "egna", "amalgam", "cauchy", "mixture"])
def test_full_models_follow_a_tilted_valley(method, rng):
    matrix = np.linalg.qr(rng.standard_normal((5, 5)))[0] * np.logspace(0, 2.5, 5)
    result = solve(
        lambda x: (((x - 3) @ matrix) ** 2).sum(axis=1), Real(-5, 5, size=5), method, 6e4
    )
    assert result.success


@pytest.mark.parametrize(
    "method", [methods.EGNA(400), methods.EGNA(400, score="bge"), methods.MIMIC(400)], ids=str
)
def test_networks_show_which_variables_interact(method):
    def f(x):
        return 1e3 * ((x[:, :3] - x[:, 3:]) ** 2).sum(axis=1) + (x**2).sum(axis=1)

    edges = {frozenset(edge) for edge in solve(f, Real(-5, 5, size=6), method, 2e4).model.edges}
    assert edges >= {frozenset((f"x[{i}]", f"x[{i + 3}]")) for i in range(3)}
    assert len(edges) <= 9


def test_the_mixture_holds_two_basins():
    def f(x):
        return (np.abs(x[:, 0]) - 3) ** 2 + x[:, 1] ** 2

    model = solve(f, Real(-5, 5, size=2), methods.MixtureEDA(300), 20_000).model
    assert {round(part.mean[0]) for part in model.components} == {-3, 3}


def test_the_elitist_form_follows_the_best_point_and_shrinks_without_it(rng):
    learner, rows = StepLearner(shrink=0.5), np.array([[0.0, 0.0], [2.0, 2.0]])
    first = learner.fit(Dataset(rows), None, rng)
    idle = learner.fit(Dataset(rows), first, rng)
    moved = learner.fit(Dataset(np.array([[5.0, 0.0], [0.0, 0.0]])), first, rng)
    assert (first.mean.tolist(), moved.mean.tolist()) == ([0, 0], [5, 0])
    assert idle.deviations == pytest.approx(first.deviations / 2)
    assert moved.deviations[0] > first.deviations[0] > moved.deviations[1]


def test_a_stretched_model_samples_its_own_density(rng):
    learner = methods.Adaptive(GaussianLearner())
    model = learner.fit(Dataset(rng.normal(size=(30, 1))), None, rng)
    model = learner.fit(Dataset(rng.normal(3, 1, size=(30, 1))), model, rng)
    assert model.multiplier > 1
    grid = np.linspace(-10, 25, 2001)
    density = np.exp(model.log_prob(grid[:, None]))
    assert trapezoid(density, grid) == pytest.approx(1)
    assert model.sample(40_000, rng).mean() == pytest.approx(trapezoid(grid * density, grid), 0.02)


@pytest.mark.parametrize(
    "method",
    [
        methods.UMDA(variance="wide"),
        methods.EMNA(variance="elitist"),
        methods.EGNA(score="k2"),
        methods.PBIL(rate=0),
        methods.MixtureEDA(components=0),
        methods.MixtureEDA(components="two"),
        methods.AMaLGaM(population=1),
    ],
    ids=str,
)
def test_bad_settings_are_refused_before_any_evaluation(method):
    with pytest.raises(fenbu.InputError):
        fenbu.optimizer(Real(0, 1, size=2), method)


@pytest.mark.parametrize("kind", [methods.EMNA, methods.EGNA, methods.MIMIC, methods.MixtureEDA])
@pytest.mark.parametrize("population", [2, 7])
def test_a_population_too_small_for_its_model_still_runs(kind, population):
    assert solve(distant_bowl, Real(-5, 5, size=12), kind(population), 1000).nfev == 1000
