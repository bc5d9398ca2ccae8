import itertools
import math

import numpy as np
import pytest

import fenbu
from fenbu import Real, find_optima

SQUARE = Real(-5, 5, size=2)
CENTRES = np.array([[-4.0, 4.2], [3.0, 3.0], [0.5, -4.0]])


def places(optima, digits=3):
    return sorted(tuple(np.round(np.atleast_1d(one.x), digits) + 0.0) for one in optima)


def three(distance):
    return lambda x: (distance(x - CENTRES) + np.arange(3)).min()


def squares(steps):
    return (steps**2).sum(axis=1)


def himmelblau(x):
    return (x[..., 0] ** 2 + x[..., 1] - 11) ** 2 + (x[..., 0] + x[..., 1] ** 2 - 7) ** 2


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("maximize", [False, True])
def test_every_optimum_of_a_sum_of_sines(n, maximize):
    space = Real(0, 6 * math.pi, size=n)
    found = find_optima(lambda x: np.sin(x).sum(), space, maximize=maximize, seed=n)
    # Three interior settings for each variable, and the bound that the slope runs into.
    settings = math.pi * np.array([0.5, 2.5, 4.5, 6] if maximize else [0, 1.5, 3.5, 5.5])
    assert places(found) == list(itertools.product(settings.round(3), repeat=n))
    assert found.complete
    assert all(one.fun == np.sin(one.x).sum() for one in found)
    assert [one.fun for one in found] == sorted((one.fun for one in found), reverse=maximize)


LANDSCAPES = {
    "smooth": three(squares),
    "kinks": three(lambda steps: np.abs(steps).sum(axis=1)),
    "flat bottoms": three(lambda steps: squares(steps) ** 2),
    "narrow valleys": three(lambda steps: squares(steps @ [[30, 1], [30, -1]])),
    "far from zero": lambda x: 1e6 + three(squares)(x),
    "tiny values": lambda x: 1e-30 * three(squares)(x),
    "single precision": lambda x: np.float32(1 + three(squares)(x)),
    "jitter": lambda x: three(squares)(x) + 1e-9 * math.sin(1e9 * x[0] + 7e8 * x[1]),
    "NaN between": lambda x: value if (value := three(squares)(x)) < 4 else math.nan,
    "a plateau between": lambda x: min(three(squares)(x), 4),
}


@pytest.mark.parametrize("budget", [None, 20_000])
@pytest.mark.parametrize("name", LANDSCAPES)
def test_three_basins_give_three_optima(name, budget):
    found = find_optima(LANDSCAPES[name], SQUARE, budget, seed=0)
    assert np.array([one.x for one in found]) == pytest.approx(CENTRES, abs=2e-3)
    assert found.nfev == budget if budget else found.complete


def test_a_bent_valley_is_one_optimum():
    found = find_optima(lambda x: 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2, SQUARE, seed=0)
    assert places(found) == [(1, 1)]


def test_saddles_and_inflections_are_no_optima():
    assert places(find_optima(lambda x: x**3, Real(-1, 1), seed=0, x0=0.0)) == [(-1,)]
    found = find_optima(lambda x: x[0] ** 2 - x[1] ** 2, SQUARE, seed=0, x0=[0, 0])
    assert places(found) == [(0, -5), (0, 5)]


def test_a_slope_without_end_has_no_optimum():
    space = Real(-math.inf, math.inf, size=2)
    assert find_optima(lambda x: x[0], space, 30_000, seed=0, x0=[1, 1]) == []


def test_a_staircase_has_one_optimum():
    found = find_optima(lambda x: (np.rint(x - 1) ** 2).sum(), SQUARE, seed=0)
    assert [one.fun for one in found] == [0]


def test_close_optima_are_told_apart():
    found = find_optima(lambda x: ((x - 3) ** 2 - 1e-4) ** 2, Real(-5, 5), seed=0)
    assert places(found) == [(2.99,), (3.01,)]


def test_a_short_budget_goes_to_the_best_optima():
    def f(x):
        return ((x - 3) ** 2 + 10 * (1 - np.cos(2 * math.pi * x))).sum()

    found = find_optima(f, SQUARE, 2500, seed=0)
    assert not found.complete
    assert [round(one.fun) for one in found[:5]] == [0, 1, 1, 1, 1]


def test_vectorised_named_and_log_scaled_variables():
    def f(v):
        return himmelblau(np.column_stack((v["a"], np.log10(v["b"]))))

    space = {"a": Real(-5, 5), "b": Real(1e-5, 1e5, log=True), "c": Real(1, 1)}
    found = find_optima(f, space, seed=0, vectorized=True)
    assert sorted(round(one.x["a"], 3) for one in found) == [-3.779, -2.805, 3.0, 3.584]
    assert repr(found).startswith("4 optima in")


def test_a_seed_repeats_the_search():
    first = find_optima(himmelblau, SQUARE, 1000)
    again = find_optima(himmelblau, SQUARE, 1000, seed=first.seed)
    assert places(first, 15) == places(again, 15)


def test_a_callback_stops_it_and_an_error_keeps_what_was_found():
    assert len(find_optima(himmelblau, SQUARE, seed=0, callback=lambda optimum: True)) == 1
    calls = itertools.count()
    with pytest.raises(fenbu.ObjectiveError) as caught:
        find_optima(lambda x: himmelblau(x) / (next(calls) < 800 or None), SQUARE, seed=0)
    assert len(caught.value.result) == 4


@pytest.mark.parametrize(("f", "budget"), [(himmelblau, 5), (lambda x: math.nan, None)])
def test_finding_nothing_is_explained(f, budget):
    found = find_optima(f, SQUARE, budget, seed=0)
    assert found == []
    assert "No optimum was confirmed" in found.message


def test_constant_functions_and_fixed_variables_have_one_optimum():
    assert len(find_optima(lambda x: 1.0, SQUARE, seed=0)) == 1
    assert places(find_optima(abs, Real(2, 2))) == [(2,)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"space": fenbu.Binary(4)}, "real variables"),
        ({"space": SQUARE, "radius": 0.1}, "Unknown option"),
        ({"space": SQUARE, "maximize": "no"}, "maximize"),
        ({"space": SQUARE, "budget": 0}, "budget"),
    ],
)
def test_bad_input(arguments, words):
    with pytest.raises(fenbu.InputError, match=words):
        find_optima(np.sum, **arguments)
