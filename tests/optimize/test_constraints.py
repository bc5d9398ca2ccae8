import math

import numpy as np
import pytest
from scipy.optimize import linprog

import fenbu
from fenbu import Binary, Categorical, Integer, Permutation, Real
from fenbu.optimize.registry import METHODS

BOX = Real(-5, 5, size=4)


@pytest.mark.parametrize("method", [name for name, e in METHODS.items() if "real" in e.kinds])
def test_every_real_method_converges_onto_a_curved_constraint(method):
    result = fenbu.minimize(sum, BOX, method, 12_000, constraints=lambda x: x @ x - 4, seed=0)
    assert result.fun == pytest.approx(-4, abs=2e-3)
    assert result.x @ result.x <= 4
    assert result.constraints == [result.x @ result.x - 4]


@pytest.mark.parametrize(("method", "budget"), [("auto", 150), ("cma-es", 15_000)])
def test_a_vertex_of_a_linear_program(method, budget, rng):
    c, a, b = rng.normal(size=4), rng.normal(size=(9, 4)), rng.uniform(0.5, 1, 9)
    result = fenbu.minimize(c.dot, BOX, method, budget, constraints=lambda x: a @ x - b, seed=0)
    assert result.fun == pytest.approx(linprog(c, a, b, bounds=(-5, 5)).fun, abs=1e-6)


def test_kinks_and_an_objective_that_fails_outside():
    def f(x):
        return np.abs(x + 1).sum() if x.min() >= 0 else math.nan

    result = fenbu.minimize(f, BOX, budget=8000, constraints=lambda x: -x, seed=0)
    assert result.fun == pytest.approx(4, abs=1e-4)


@pytest.mark.parametrize("method", ["auto", "umda", "gomea"])
def test_a_knapsack_against_brute_force(method, rng):
    worth, weight = rng.integers(1, 50, (2, 14))
    every = (np.arange(2**14)[:, None] >> np.arange(14)) & 1
    result = fenbu.maximize(
        lambda x: (x @ worth, x @ weight - 100),
        Binary(14),
        method,
        3000,
        constraints=True,
        vectorized=True,
        seed=0,
    )
    assert result.fun == (every @ worth)[every @ weight <= 100].max()


def test_a_permutation_with_a_precedence():
    def f(x):
        return np.abs(x - np.arange(8)).sum()

    def g(x):
        return list(x).index(7) - list(x).index(0)

    assert fenbu.minimize(f, Permutation(8), budget=4000, constraints=g, seed=0).fun == 14


def test_a_mixed_space():
    space = {"r": Real(-5, 5, size=2), "n": Integer(0, 9), "c": Categorical([3, 0, 1])}
    result = fenbu.minimize(
        lambda x: x["r"] @ x["r"] + (x["n"] - 6) ** 2 + x["c"],
        space,
        budget=6000,
        constraints=lambda x: [2 - x["r"].sum(), x["n"] - 4],
        seed=0,
    )
    assert result.fun == pytest.approx(6, abs=1e-3)


@pytest.mark.parametrize("space", [BOX, Integer(-5, 5, size=4)])
def test_with_no_feasible_point_the_nearest_is_no_success(space):
    result = fenbu.minimize(sum, space, budget=1500, constraints=lambda x: x @ x + 1, seed=0)
    assert not result.success
    assert "No feasible point" in result.message
    assert result.constraints == pytest.approx([1], abs=0.05)
    assert (result.fun, result.history) == (sum(result.x), [])


def test_failed_constraints_fail_the_evaluation_and_get_their_own_argument():
    def f(x):
        value, x[:] = x[0], 99
        return value

    result = fenbu.minimize(
        f, BOX, budget=500, constraints=lambda x: math.nan if x[0] < -2 else x[1] - 6, seed=0
    )
    assert result.failures > 0
    assert -2 <= result.fun < -1.9


def test_ask_and_tell_take_constraints():
    opt = fenbu.optimizer(BOX, seed=0, budget=200, constrained=True)
    with pytest.raises(fenbu.InputError, match="constrained=True"):
        opt.tell([0.0] * len(opt.ask()))
    while not opt.done:
        batch = opt.ask()
        opt.tell(batch.sum(axis=1), (batch**2).sum(axis=1) - 4)
    assert opt.result.fun == pytest.approx(-4, abs=1e-6)


@pytest.mark.parametrize("method", ["auto", "cma-es"])
def test_islands_keep_their_methods_handling_of_an_equality(method):
    def g(x):
        return [x @ x - 4 - 1e-6, 4 - x @ x - 1e-6]

    result = fenbu.minimize(
        sum, BOX, fenbu.methods.Islands(method, 2), 12_000, constraints=g, seed=0
    )
    assert result.fun == pytest.approx(-4, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_an_equality_beside_an_integer_and_a_permutation(seed):
    def both(x):
        gap = x["n"] + x["r"].sum() - 6.5
        return (x["n"] - 3) ** 2 + x["r"] @ x["r"] + x["p"][0], [gap - 1e-6, -gap - 1e-6]

    space = {"n": Integer(0, 20), "r": Real(-5, 5, size=2), "p": Permutation(3)}
    assert fenbu.minimize(both, space, budget=200, constraints=True, seed=seed).success
    result = fenbu.minimize(both, space, budget=8000, constraints=True, seed=seed)
    assert result.fun == pytest.approx(1 + 2.5**2 / 2, abs=1e-4)
