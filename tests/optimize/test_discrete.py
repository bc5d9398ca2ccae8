"""Each discrete method solves what its model can represent."""

import numpy as np
import pytest

import fenbu
from fenbu import Binary, Categorical, Integer, problems
from fenbu.methods import (
    EDA,
    Elitist,
    Generational,
    Population,
    RestrictedTournament,
    Tournament,
    Truncation,
)
from fenbu.models import MarginalLearner

MULTIVARIATE = ["ecga", "boa", "hboa", "ebna", "lfda", "moa", "gomea", "p3", "auto"]


def solve(problem, method, budget, seed=0, **options):
    hidden = problem.disguised(seed)
    options |= {"target": problem.optimum, "seed": seed, "vectorized": method != "auto"}
    return fenbu.maximize(hidden, hidden.space, method, budget, **options)


@pytest.mark.parametrize(
    ("method", "problem", "budget"),
    [
        *((m, problems.onemax(100), 20_000) for m in ("umda", "pbil", "cga")),
        *((m, problems.chain(30), 60_000) for m in ("mimic", "comit", "bmda")),
        *((m, problems.trap(60, 2), 60_000) for m in ("mimic", "comit", "bmda")),
        *((m, problems.trap(25), 200_000) for m in MULTIVARIATE),
        *((m, problems.hiff(64), 60_000) for m in ("hboa", "gomea", "p3", "auto")),
        *(pytest.param(m, problems.trap(100), 5e6, marks=pytest.mark.slow) for m in MULTIVARIATE),
    ],
    ids=str,
)
def test_it_reaches_the_optimum(method, problem, budget):
    assert solve(problem, method, budget).success


def test_a_univariate_model_is_deceived_by_traps():
    assert not solve(problems.trap(50), "umda", 50_000).success


def test_auto_shows_the_interactions_that_it_measured():
    trap, space = problems.trap(40), {"bit": Binary(40)}
    result = fenbu.maximize(lambda x: trap(x["bit"]), space, budget=1500, seed=0)
    assert result.fun == 40
    blocks = {tuple(f"bit[{i}]" for i in range(first, first + 5)) for first in range(0, 40, 5)}
    assert set(result.model.groups) == blocks


def test_auto_falls_back_when_the_objective_is_no_sum():
    trap = problems.trap(40).disguised(1)
    assert fenbu.maximize(lambda x: trap(x) ** 3, trap.space, budget=6000, seed=0).fun == 40**3


def test_auto_on_choices_and_integers():
    def f(x):
        return (x["c"][1:] != x["c"][:-1]).sum() + (x["c"][0] != "b") + np.abs(x["n"] - 7).sum()

    space = {"c": Categorical("abcd", size=15), "n": Integer(0, 12, size=4)}
    assert fenbu.minimize(f, space, budget=4000, target=0, seed=0).success


@pytest.mark.parametrize("method", ["umda", "pbil"])
def test_ordinal_models_cross_a_wide_range(method):
    space = Integer(0, 10**9, size=3)
    result = fenbu.minimize(
        lambda x: np.abs(x - 123_456_789).sum(axis=1),
        space,
        method,
        60_000,
        3,
        seed=0,
        vectorized=True,
    )
    assert result.success


def test_a_pairwise_method_refuses_too_many_variables_and_names_another():
    with pytest.raises(fenbu.LimitError, match="umda"):
        fenbu.minimize(sum, Binary(10_000), "boa")


def test_a_recipe_of_ones_own():
    recipe = EDA(MarginalLearner(rate=0.5), Tournament(3), Elitist(0.2), population=60)
    assert fenbu.maximize(sum, Binary(40), recipe, budget=3000, seed=0).fun == 40


def test_selection(rng):
    values = rng.permutation(2000).astype(float)
    assert sorted(values[Truncation(0.1).select(values, rng)]) == list(range(200))
    # The best of four uniform ranks lies a fifth of the way along, on average.
    assert values[Tournament(4).select(values, rng)].mean() == pytest.approx(400, abs=30)


def test_replacement(rng):
    zeros, ones = np.zeros((1, 40), np.uint8), np.ones((1, 40), np.uint8)
    parents = Population(np.repeat([*zeros, *ones], 20, axis=0), np.repeat([1.0, 5.0], 20))
    children = Population(zeros.repeat(20, axis=0), np.full(20, 3.0))
    assert (Generational().replace(parents, children, rng).values == 3).all()
    assert sorted(Elitist(0.5).replace(parents, children, rng).values) == [1] * 20 + [3] * 20
    # A child meets only the nearest of its window, so the worse niche survives.
    assert (RestrictedTournament(30).replace(parents, children, rng).values == parents.values).all()
