import math

import numpy as np
import pytest

import fenbu
from fenbu import Binary, Categorical, Integer, Permutation, Real, methods
from fenbu.optimize.mixed.auto import has_wide_integers
from fenbu.optimize.mixed.embedding import Embedding

both = pytest.mark.parametrize("method", ["auto", methods.MixedCMAES()], ids=["auto", "ranks"])
ORDER = np.array([3, 0, 5, 1, 4, 2])
EVERYTHING = {
    "rate": Real(1e-6, 1, log=True),
    "shift": Real(-5, 5, size=2),
    "depth": Integer(1, 50),
    "kind": Categorical(["a", None, (1, 2)]),
    "flags": Binary(5),
    "order": Permutation(6),
}


def everything(v):
    numbers = (math.log10(v["rate"]) + 4) ** 2 + ((v["shift"] - 4.7) ** 2).sum()
    choices = (v["kind"] is not None) + (v["flags"] != [1, 0, 1, 1, 0]).sum()
    return numbers + choices + (v["depth"] - 47) ** 2 / 100 + np.abs(v["order"] - ORDER).sum()


@both
@pytest.mark.parametrize("seed", range(3))
def test_every_kind_of_variable_at_once(method, seed):
    result = fenbu.minimize(everything, EVERYTHING, method, 30_000, 1e-9, seed=seed)
    assert result.success
    assert (result.x["depth"], result.x["kind"]) == (47, None)


@both
@pytest.mark.parametrize("seed", range(3))
def test_integers_do_not_stall_behind_steep_reals(method, seed):
    def f(v):
        return 1e6 * v["x"] @ v["x"] + 1e-3 * np.abs(v["z"] - [0, 20, 7, 13]).sum()

    space = {"x": Real(-5, 5, size=4), "z": Integer(0, 20, size=4)}
    assert fenbu.minimize(f, space, method, 8000, 1e-8, seed=seed).success


@pytest.mark.parametrize("seed", range(3))
def test_integers_coupled_with_reals(seed):
    rng = np.random.default_rng(seed)
    matrix = np.linalg.qr(rng.standard_normal((6, 6)))[0] * np.logspace(0, 1.5, 6)

    def f(v):
        return (((np.append(v["x"], v["z"]) - [0.3, 7.7, -8.1, 9, -4, 2]) @ matrix) ** 2).sum()

    space = {"x": Real(-10, 10, size=3), "z": Integer(-10, 10, size=3)}
    assert fenbu.minimize(f, space, budget=4000, target=1e-8, seed=seed).success


@both
def test_many_bits_beside_one_real(method):
    space = {"bits": Binary(150), "x": Real(0, 1)}

    def f(v):
        return (v["bits"] != np.arange(150) % 2).sum(axis=1) + (v["x"] - 0.9) ** 2

    assert fenbu.minimize(f, space, method, 30_000, 1e-6, vectorized=True, seed=0).success


@pytest.mark.parametrize("top", [10**3, 10**9, 2**62 - 1])
def test_wide_integers_are_found_exactly(top):
    wanted = [top // 3, top - 1, 0, top]

    def f(z):
        return float(sum(abs(a - b) for a, b in zip(z.tolist(), wanted, strict=True)))

    assert fenbu.minimize(f, Integer(0, top, size=4), budget=8000, target=0, seed=0).success


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (Integer(0, 1000, size=3), True),
        (Integer(0, 9, size=30), False),
        ({"n": Integer(0, 1000), "bits": Binary(100)}, False),
        (Categorical(range(100)), False),
    ],
)
def test_which_discrete_spaces_count_as_wide(space, expected):
    assert has_wide_integers(fenbu.Space(space)) == expected


def test_the_embedding_round_trips(rng):
    space = fenbu.Space(EVERYTHING)
    embedding, points = Embedding(space), space.sample(50, rng)
    coordinates = embedding.coordinates(points)
    assert (embedding.points(coordinates, points[:, embedding.categorical]) == points).all()


def test_the_model_shows_the_winning_category():
    result = fenbu.minimize(everything, EVERYTHING, methods.MixedCMAES(), 30_000, 1e-6, seed=0)
    assert result.model.marginals["kind"][None] > 0.9
    assert "kind" in repr(result.model)


@pytest.mark.parametrize("width", [1, 8])
def test_a_short_tuning_run_beats_five_times_as_many_random_trials(width, rng):
    space = {name: EVERYTHING[name] for name in ("rate", "depth", "kind")}

    def f(v):
        if v["rate"] > 0.1:
            return math.nan
        return abs(math.log10(v["rate"]) + 4) + abs(v["depth"] - 40) / 10 + (v["kind"] != "a")

    def tuned(seed):
        opt = fenbu.optimizer(space, seed=seed, budget=64, width=width)
        while not opt.done:
            opt.tell([f(v) for v in opt.ask()])
        return opt.result.fun

    flat = fenbu.Space(space)
    random = [np.nanmin([f(v) for v in flat.arguments(flat.sample(320, rng))]) for _ in range(5)]
    assert np.median([tuned(seed) for seed in range(5)]) < np.median(random)


def test_categories_alone_are_refused():
    with pytest.raises(fenbu.InputError, match="only categories"):
        fenbu.optimizer(Binary(5), methods.MixedCMAES())
