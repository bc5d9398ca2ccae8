import math

import numpy as np
import pytest

import fenbu
from fenbu import Binary, Categorical, Permutation, Real

BOX = Real(-5, 5, size=3)


@pytest.mark.parametrize(
    ("space", "truth", "budget", "tolerance"),
    [
        (BOX, lambda x: (x - 1) @ (x - 1), 5000, 0.05),
        (Binary(30), np.sum, 5000, 1),
        (Categorical([3, 0, 1]), float, 300, 0),
        (Permutation(7), lambda x: np.abs(x - np.arange(7)).sum(), 4000, 0),
        ({"a": BOX, "b": Categorical([2, 0])}, lambda x: x["a"] @ x["a"] + x["b"], 5000, 0.3),
    ],
)
def test_the_recommendation_is_truly_good(space, truth, budget, tolerance, rng):
    result = fenbu.minimize(
        lambda x: truth(x) + rng.normal(), space, budget=budget, noisy=True, seed=0
    )
    assert result.nfev == budget
    assert truth(result.x) <= tolerance
    assert abs(result.fun - truth(result.x)) < 4 * result.stderr


@pytest.mark.parametrize("stop", [None, 150])
def test_the_estimate_is_not_the_luckiest_draw(stop, rng):
    options = {"budget": 300, "noisy": True, "callback": lambda r: stop and r.nfev > stop}
    results = [fenbu.maximize(lambda x: rng.normal(), BOX, seed=s, **options) for s in range(60)]
    scores = np.array([result.fun / result.stderr for result in results])
    assert abs(scores.mean()) < 0.5
    assert 0.7 < scores.std() < 1.7


@pytest.mark.parametrize("budget", [1, 2, 3, 5, 11, 30, 77])
@pytest.mark.parametrize("constraints", [None, lambda x: [x[0] - 9, -1.0]])
def test_any_budget_is_spent_exactly(budget, constraints, rng):
    result = fenbu.minimize(
        lambda x: x @ x + rng.normal(), BOX, budget=budget, noisy=True, constraints=constraints
    )
    assert (result.nfev, result.success) == (budget, True)


def test_noise_with_constraints_and_failures(rng):
    def f(x):
        return math.nan if rng.random() < 0.1 else x @ x + 0.3 * rng.normal()

    result = fenbu.minimize(f, BOX, budget=8000, noisy=True, constraints=lambda x: 1 - x[0], seed=0)
    assert result.x[0] >= 1
    assert result.x @ result.x < 1.3


@pytest.mark.parametrize("f", [lambda rng: rng.normal(), lambda rng: math.nan])
def test_without_a_budget_a_noisy_run_ends(f, rng):
    result = fenbu.minimize(lambda x: f(rng), Real(0, 1), noisy=True, seed=0)
    assert result.message.startswith("Stopped because")


def test_a_lucky_streak_of_passes_does_not_reach_a_target(rng):
    options = {"noisy": True, "budget": 1500, "target": 0.99}
    runs = [
        fenbu.maximize(lambda x: rng.random() < 0.8, Real(0, 1), seed=s, **options)
        for s in range(10)
    ]
    assert not any(run.success for run in runs)
    assert (
        fenbu.maximize(
            lambda x: rng.random() < x, Real(0, 1), seed=0, **options | {"target": 0.6}
        ).nfev
        < 1500
    )


def test_a_noisy_constraint_ends_on_its_feasible_side(rng):
    def both(x):
        return x.sum() + 0.1 * rng.normal(), x @ x - 3 + rng.normal()

    runs = [
        fenbu.minimize(both, BOX, budget=4000, noisy=True, constraints=True, seed=s)
        for s in range(10)
    ]
    assert sum(run.success and run.x @ run.x < 3.1 for run in runs) >= 9
    assert np.median([run.x.sum() for run in runs]) < -2.3


@pytest.mark.parametrize("budget", [1000, 1010, 1100])
def test_a_fresh_search_keeps_the_stored_recommendation_until_it_is_beaten(budget, tmp_path, rng):
    options = {"noisy": True, "checkpoint": tmp_path / "run.db"}
    for seed, total in enumerate((1000, budget)):
        result = fenbu.minimize(
            lambda x: x @ x + rng.normal(), BOX, budget=total, seed=seed, **options
        )
        assert result.x @ result.x < 0.2
    assert (fenbu.Checkpoint(tmp_path / "run.db").result.x == result.x).all()
