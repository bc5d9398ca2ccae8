from collections import Counter
from itertools import combinations, pairwise, permutations

import numpy as np
import pytest

import fenbu
from fenbu.methods import EHBSA, NHBSA, Improved
from fenbu.models.streams import new_stream
from fenbu.optimize.permutation import moves

SIZE = 12
COSTS = np.random.default_rng(3).random((SIZE, SIZE))
HIDDEN = np.random.default_rng(4).permutation(SIZE)
SPACE = fenbu.Permutation(SIZE)

RANDOM = {
    "adjacency": lambda x: COSTS[x[:-1], x[1:]].sum(),
    "position": lambda x: COSTS[np.arange(SIZE), x].sum(),
    "precedence": lambda x: np.triu(COSTS[np.ix_(x, x)], 1).sum(),
}

# Each is 0 at its optimum.
PLANTED = {
    "adjacency": lambda x: (~np.isin(abs(np.diff(HIDDEN[x])), (1, SIZE - 1))).sum(),
    "position": lambda x: (x != HIDDEN).sum(),
    "precedence": lambda x: np.triu(HIDDEN[x][:, None] > HIDDEN[x]).sum(),
}


def features(view, order):
    size = len(order)
    if view == moves.POSITION:
        return Counter(place * size + item for place, item in enumerate(order))
    if view == moves.PRECEDENCE:
        return Counter(a * size + b for a, b in combinations(order, 2) if a < b)
    ring = view in (moves.RING, moves.ONE_WAY_RING)
    steps = pairwise([*order, order[0]] if ring else [size, *order, size])
    steps = steps if view >= moves.ONE_WAY_RING else map(sorted, steps)
    return Counter(a * (size + 1) + b for a, b in steps)


@pytest.mark.parametrize("size", [2, 3, 9])
def test_a_move_lists_exactly_the_features_that_it_changes(size, rng):
    stream, listed = new_stream(rng), np.zeros(200, np.int64)
    for trial in range(160):
        order = rng.permutation(size)
        move = moves.draw_move(trial % moves.KINDS, size, stream)
        moved = [order[moves.source(move, place)] for place in range(size)]
        assert sorted(moved) == list(range(size))
        assert moved != order.tolist()
        for view in range(moves.VIEWS):
            found = features(view, order.tolist())
            for feature in listed[: moves.changes(view, order, move, listed)]:
                found[max(feature, ~feature)] += 1 if feature >= 0 else -1
            assert found == features(view, moved)


@pytest.mark.parametrize("matters", RANDOM)
def test_auto_finds_out_what_matters(matters):
    model = fenbu.minimize(RANDOM[matters], SPACE, budget=1500, seed=0).model
    assert model.matters == matters
    assert model.explained[matters] > 0.8


def test_auto_solves_an_assignment_problem_as_the_exact_method_does():
    from scipy.optimize import linear_sum_assignment

    result = fenbu.minimize(RANDOM["position"], SPACE, budget=1500, seed=0)
    assert result.x.tolist() == linear_sum_assignment(COSTS)[1].tolist()


@pytest.mark.parametrize(
    ("method", "matters"),
    [
        ("edge-histogram", "adjacency"),
        (EHBSA(template=False), "adjacency"),
        ("node-histogram", "position"),
        (NHBSA(template=False), "position"),
        ("mallows", "precedence"),
        ("plackett-luce", "precedence"),
        ("gomea", "precedence"),
    ],
)
def test_each_method_solves_what_it_is_meant_for(method, matters):
    assert fenbu.minimize(PLANTED[matters], SPACE, method, 20_000, target=0, seed=0).fun == 0


def test_auto_fills_the_width():
    opt = fenbu.optimizer(fenbu.Permutation(50), seed=0, width=16)
    opt.tell([0.0] * len(opt.ask()))
    assert 12 <= len(opt.ask()) <= 16


@pytest.mark.parametrize("method", ["umda", "pbil", "gomea"])
def test_the_objective_sees_only_repaired_points(method):
    def repair(x):
        x[np.flatnonzero(x)[3:]] = 0
        return x

    def f(x):
        assert x.sum() <= 3
        return x @ np.arange(10)

    result = fenbu.maximize(f, fenbu.Binary(10), Improved(method, repair), target=24, seed=0)
    assert result.x.tolist() == [0] * 7 + [1] * 3


def test_an_eda_learns_from_the_repaired_points():
    def repair(x):
        return {"bits": x["bits"], "free": 2}

    space = {"bits": fenbu.Binary(30), "free": fenbu.Categorical([0, 1, 2])}
    method = Improved(fenbu.methods.UMDA(population=20), repair)
    result = fenbu.maximize(lambda x: x["bits"].sum(), space, method, budget=40, seed=0)
    assert result.model["free"][2] > 0.9


@pytest.mark.parametrize(
    ("improve", "message"),
    [(lambda x: None, "What improve returned"), (lambda x: 1 / 0, "improve raised ZeroDivision")],
)
def test_a_faulty_hook_is_named(improve, message):
    with pytest.raises(fenbu.ObjectiveError, match=message):
        fenbu.minimize(sum, SPACE, Improved("mallows", improve), budget=10)


def test_restarts_do_not_slip_past_the_hook():
    def repair(x):
        return x * (x.cumsum() <= 1)

    result = fenbu.maximize(sum, fenbu.Binary(4), Improved("umda", repair), budget=16, seed=0)
    assert (result.fun, result.nfev) == (1, 5)
    assert "improve returns only points" in result.message


def test_auto_reaches_a_small_feasible_region():
    def misplaced(x):
        return (x[:8] != HIDDEN[:8]).sum()

    f = RANDOM["adjacency"]
    result = fenbu.minimize(f, SPACE, budget=5000, constraints=misplaced, seed=0)
    assert result.fun == min(f(np.r_[HIDDEN[:8], rest]) for rest in permutations(HIDDEN[8:]))
