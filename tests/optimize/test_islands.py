import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fenbu
from fenbu import Binary, Categorical, Integer, Permutation, Real, Space, problems
from fenbu.methods import CMAES, UMDA, Islands
from fenbu.spaces.regions import split

SPACES = [
    Real(-1, 3, size=2),
    Binary(5),
    {"a": Integer(3, 300), "b": Categorical("xyz"), "c": Real(2, 2)},
    {"p": Permutation(4), "a": Categorical("xy"), "r": Real(1e-3, 1, log=True)},
]


@given(space=st.sampled_from(SPACES), count=st.integers(1, 9))
def test_regions_cover_the_space_and_do_not_overlap(space, count):
    whole, rng = Space(space), np.random.default_rng(count)
    regions = split(whole, count)
    assert len(regions) == count
    for point in whole.sample(30, rng):
        assert sum(region.locate(point) is not None for region in regions) == 1
    for region in regions:
        assert whole.holds(region.embed(region.space.sample(10, rng)))


def test_split_islands_each_find_the_optimum_of_their_region():
    seen = []
    islands = Islands(CMAES(population=8), count=4, split=True)
    fenbu.minimize(
        lambda x: seen.append(x) or ((np.abs(x) - 2) ** 2).sum(),
        Real(-5, 5, size=2),
        islands,
        budget=1600,
        seed=0,
    )
    assert {tuple(np.round(x, 2)) for x in seen} >= {(2, 2), (2, -2), (-2, 2), (-2, -2)}


def test_split_islands_exhaust_a_small_space():
    result = fenbu.maximize(sum, Binary(3), Islands("umda", 8, split=True), budget=100)
    assert (result.nfev, result.fun) == (8, 3)


@pytest.mark.parametrize("exchange", ["points", "models"])
def test_exchange_lets_small_populations_do_what_they_cannot_alone(exchange):
    def best(exchange, seed):
        islands = Islands(UMDA(population=16), 6, exchange=exchange, interval=2)
        problem = problems.onemax(300).disguised(seed)
        return fenbu.maximize(problem, problem.space, islands, 3000, seed=seed, vectorized=True).fun

    assert sum(best(exchange, seed) - best(None, seed) for seed in range(4)) > 0


def test_a_method_that_takes_no_migrants_restarts_from_them():
    starts = []

    class Stuck:
        def search(self, space, rng, context):
            starts.append(context.x0)
            point = space.sample(1, rng) if context.x0 is None else context.x0[None]
            while True:
                yield point

    result = fenbu.minimize(abs, Real(0, 1), Islands(Stuck(), 2, interval=2), budget=20, seed=0)
    assert [None if x is None else x[0] for x in starts] == [None, None, result.x]


@pytest.mark.parametrize(
    ("islands", "message"),
    [
        (Islands(count=9, split=True), "too few values"),
        (Islands("cma-es"), "this one is discrete"),
        (Islands(exchange="model"), "Did you mean 'models'"),
        (Islands(split=True, exchange="models"), "separate regions"),
    ],
)
def test_bad_settings_are_named(islands, message):
    with pytest.raises(fenbu.InputError, match=message):
        fenbu.minimize(sum, Binary(3), islands)
