"""The parts of the real default, each alone."""

import numpy as np
import pytest
from scipy.optimize import rosen

import fenbu
from fenbu import Real, methods
from fenbu.models import Gaussian
from fenbu.optimize.continuous.quadratic import Quadratic
from fenbu.optimize.continuous.separable import is_separable, search_lines
from fenbu.optimize.phases import Sample, best_of, together


def finish(phase, f):
    """What ``phase`` returns, and the sizes of its batches."""
    sizes, values = [], None
    try:
        while True:
            sizes.append(len(batch := phase.send(values)))
            values = np.array([f(x) for x in batch])
    except StopIteration as end:
        return end.value, sizes


def test_quasi_newton_solves_rosenbrock_and_says_so():
    space = Real(-5, 5, size=2)
    result = fenbu.minimize(rosen, space, methods.QuasiNewton(), x0=[-1.2, 1], seed=0)
    assert result.x == pytest.approx([1, 1], abs=1e-7)
    assert result.nfev < 300
    assert "gradient" in result.message


@pytest.mark.parametrize(("coupling", "expected"), [(0, True), (1e-3, False)])
def test_the_separability_test(coupling, expected, rng):
    def f(x):
        return np.sin(x).sum() + coupling * x.sum() ** 2

    a, b = (Sample(x, f(x)) for x in rng.uniform(-5, 5, (2, 8)))
    assert finish(is_separable(a, b, rng), f)[0] == expected


def test_line_searches_match_a_fine_grid():
    def terms(x):
        return np.sin(x * [3, 5, 7]) + 0.05 * (x - [4, -3, 1]) ** 2

    start, region = Sample(np.zeros(3), terms(np.zeros(3)).sum()), np.array([[-5.0] * 3, [5.0] * 3])
    best = finish(search_lines(start, region), lambda x: terms(x).sum())[0]
    assert best.value <= terms(np.linspace(-5, 5, 100_001)[:, None]).min(axis=0).sum()


def test_the_model_recovers_a_quadratic_with_indicators(rng):
    matrix, optimum = rng.standard_normal((4, 4)), rng.standard_normal(4)

    def sample(n):
        x, flags = rng.standard_normal((n, 4)), rng.integers(2, size=(n, 2))
        return np.hstack((x, flags)), (((x - optimum) @ matrix) ** 2).sum(axis=1) + flags @ [1, -3]

    model = Quadratic(4, 10, indicators=2)
    model.add(*sample(60))
    model.fit(Gaussian(np.ones(4), np.tril(np.ones((4, 4)))))
    points, values = sample(5)
    assert np.ptp(model.predict(points) - values) < 1e-4
    assert model.lowest() == pytest.approx(optimum, abs=1e-3)
    assert model.agreement(15) == 1


def test_screening_saves_most_evaluations_on_a_smooth_function():
    def count(method):
        return fenbu.minimize(rosen, Real(-2, 2, size=5), method, target=1e-8, seed=0).nfev

    assert 2 * count("lq-cma-es") < count("cma-es")


@pytest.mark.parametrize("lanes", [1, 3])
def test_phases_run_together_get_their_own_values(lanes):
    received = {}

    def phase(k):
        for turn in range(k % 4):
            received[k, turn] = (yield from best_of(np.full((2, 1), 10.0 * k + turn))).value

    sizes = finish(together(map(phase, range(9)), lanes), np.sum)[1]
    assert received == {(k, turn): 10 * k + turn for k in range(9) for turn in range(k % 4)}
    assert max(sizes) == 2 * lanes
