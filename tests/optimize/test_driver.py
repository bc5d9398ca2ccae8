import io
import math
import signal
import subprocess
import sys

import numba
import numpy as np
import pytest
from scipy.optimize import Bounds

import fenbu
from fenbu import Binary, Categorical, Integer, Real

BOX = Real(-5, 5, size=3)


def sphere(x):
    return float(x @ x)


def test_a_target_ends_the_run_and_a_missed_one_is_no_success():
    met = fenbu.minimize(sphere, BOX, target=1e-6, budget=10_000, seed=0)
    missed = fenbu.minimize(sphere, BOX, target=-1, budget=100, seed=0)
    assert met.success
    assert met.fun <= 1e-6
    assert met.nfev < 10_000
    assert not missed.success
    assert "target was not reached" in missed.message


def test_a_small_space_is_exhausted_once():
    seen = []
    result = fenbu.maximize(lambda x: seen.append(tuple(x)) or x.sum(), Binary(6), budget=1000)
    assert result.nfev == len(seen) == len(set(seen)) == 64
    assert result.fun == 6
    assert "every point" in result.message


def test_a_time_limit_ends_a_run_whose_clock_passes_it(monkeypatch):
    calls = []
    for module in ("driver", "evaluation.objective"):
        monkeypatch.setattr(f"fenbu.optimize.{module}.monotonic", lambda: len(calls))
    result = fenbu.minimize(lambda x: calls.append(x) or 1.0, BOX, "cma-es", time_limit=25)
    assert result.nfev == 25
    assert "time limit" in result.message


def test_an_exception_carries_its_cause_and_the_run_so_far():
    values = []

    def f(x):
        if len(values) == 30:
            raise KeyError("gone")
        values.append(sphere(x))
        return values[-1]

    with pytest.raises(fenbu.ObjectiveError, match="KeyError") as caught:
        fenbu.minimize(f, BOX, "cma-es", budget=100)
    assert isinstance(caught.value.__cause__, KeyError)
    assert (caught.value.result.nfev, caught.value.result.fun) == (30, min(values))


def test_skipped_exceptions_are_failed_evaluations():
    result = fenbu.minimize(lambda x: math.sqrt(x[0]), BOX, budget=300, on_error="skip", seed=0)
    assert result.failures > 0
    assert result.x[0] >= 0
    assert "ValueError" in result.message


def test_ctrl_c_carries_the_run_so_far():
    values = []

    def f(x):
        if len(values) == 17:
            signal.default_int_handler(signal.SIGINT, None)
        values.append(sphere(x))
        return values[-1]

    with pytest.raises(fenbu.Interrupted) as caught:
        fenbu.minimize(f, BOX, "cma-es", budget=100)
    assert (caught.value.result.nfev, caught.value.result.fun) == (17, min(values[:17]))


def test_a_callback_sees_the_run_and_can_stop_it():
    result = fenbu.minimize(sphere, BOX, budget=1000, callback=lambda r: r.nfev >= 40)
    assert 40 <= result.nfev < 1000
    assert "callback" in result.message


@pytest.mark.parametrize("scale", [1e-18, 1.0, 1e18])
def test_scales_need_no_rescaling(scale):
    units = np.array([scale, 1.0, 1 / scale])
    space = Real(-5 * units, 5 * units)
    result = fenbu.minimize(lambda x: sphere(x / units - 1), space, budget=2000, seed=0)
    assert result.x / units == pytest.approx(1, abs=1e-5)


def test_arithmetic_on_bits_does_not_wrap():
    seen = []
    fenbu.minimize(
        lambda x: seen.append((x @ x, (x - 2).max())) or 0, Binary(200), budget=1, x0=[1] * 200
    )
    assert seen == [(200, -1)]


@pytest.mark.parametrize("bounds", [[(0, 1), (2, 2)], Bounds([0, 2], [1, 2])])
def test_scipy_bounds_with_a_fixed_variable(bounds):
    result = fenbu.minimize(lambda x: (x[0] - 0.25) ** 2, bounds, budget=300, seed=0)
    assert result.x == pytest.approx([0.25, 2], abs=1e-5)


@pytest.mark.parametrize(("method", "space"), [("cma-es", BOX), ("umda", Binary(30))])
def test_plain_vectorised_and_compiled_objectives_give_one_result(method, space):
    def f(x):
        return float(np.abs(x - 1).sum())

    options = {"method": method, "target": 0.01, "seed": 3, "budget": 5000}
    results = [
        fenbu.minimize(f, space, **options),
        fenbu.minimize(numba.njit(f), space, **options),
        fenbu.minimize(lambda x: np.abs(x - 1).sum(axis=1), space, vectorized=True, **options),
    ]
    assert len({(r.nfev, r.fun, r.x.tobytes()) for r in results}) == 1


def test_a_compiled_objective_is_not_called_from_python_until_it_raises():
    @numba.njit
    def f(x):
        if x[0] > 4.5:
            raise ValueError("too far")
        return -x[0]

    result = fenbu.minimize(f, BOX, "cma-es", budget=500, on_error="skip", seed=0)
    plain = fenbu.minimize(f.py_func, BOX, "cma-es", budget=500, on_error="skip", seed=0)
    assert (result.fun, result.failures) == (plain.fun, plain.failures)
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(frame.f_code.co_name))
    try:
        fenbu.minimize(f, Real(0, 1, size=3), "cma-es", budget=500, seed=0)
    finally:
        sys.setprofile(None)
    assert "_compiled" in calls
    assert "_one_by_one" not in calls


def test_the_bar_is_silent_unless_on_a_terminal_or_wanted(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    fenbu.minimize(sphere, BOX, budget=50)
    assert stream.getvalue() == ""
    fenbu.minimize(sphere, BOX, budget=50, progress=True)
    assert "50 evaluations" in stream.getvalue()


def test_history_is_thinned():
    steps = iter(range(10**6))
    result = fenbu.minimize(lambda x: -next(steps), Binary(60), budget=20_000, seed=0)
    assert len(result.history) < 1500
    assert result.history[-1] == (20_000, -19_999)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "cmaes"}, "Did you mean 'cma-es'"),
        ({"method": "boa"}, "this one is real"),
        ({"method": fenbu.Real}, "method must be"),
        ({"x0": [0, 0, 9]}, "outside"),
        ({"x0": [0, 0]}, "expected 3 values"),
        ({"budget": 0}, "budget must be"),
        ({"budget": 2.5}, "budget must be"),
        ({"seed": -1}, "seed must be"),
        ({"target": math.nan}, "target must be"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"on_error": "ignore"}, "Unknown on_error"),
        ({"vectorized": "no"}, "true or false"),
        ({"workers": 0}, "workers must be"),
        ({"workers": "4"}, "workers must be"),
        ({"timeout": -1}, "timeout must be"),
        ({"constraints": [sphere]}, "constraints must be a function"),
        ({"checkpoint": 5}, "path of a file"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(fenbu.InputError, match=message):
        fenbu.minimize(sphere, BOX, **options)


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        (lambda x: None, {}, "Is a return missing"),
        (lambda x: None, {"on_error": "skip"}, "Is a return missing"),
        (lambda x: x, {}, "instead of one real number"),
        (lambda x: "1.5", {}, "instead of one real number"),
        (lambda x: x, {"vectorized": True}, "one number for each point"),
        (sphere, {"constraints": lambda x: x[0] < 1}, "truth value"),
        (sphere, {"constraints": lambda x: x[x > 0.0].tolist() + [0.0] * 2}, "same number"),
        (sphere, {"constraints": True}, r"give \(value, constraints\)"),
    ],
)
def test_what_is_not_a_value_is_named(f, options, message):
    with pytest.raises(fenbu.ObjectiveError, match=message):
        fenbu.minimize(f, BOX, "cma-es", budget=50, seed=0, **options)


def test_ask_repeats_until_told_and_tell_needs_an_ask():
    opt = fenbu.optimizer({"a": Integer(0, 99), "b": Categorical("xy")}, "umda", seed=0)
    with pytest.raises(fenbu.InputError, match="ask"):
        opt.tell([1.0])
    batch = opt.ask()
    with pytest.raises(fenbu.InputError, match="one number for each"):
        opt.tell([1.0])
    assert opt.ask() == batch
    opt.tell([x["a"] for x in batch])
    assert opt.result.fun == min(x["a"] for x in batch)


def test_import_and_help_load_nothing_heavy():
    code = (
        "import sys, fenbu.cli.app as app; app.main(['--help']);"
        "print('loaded', [m for m in ('numba', 'sklearn', 'matplotlib') if m in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "loaded []" in done.stdout


def test_an_open_search_stays_near_after_it_has_converged():
    def f(x):
        assert np.abs(x).max() < 1e6
        return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2

    for seed in range(16, 34):
        assert fenbu.minimize(f, [(None, None)] * 2, x0=[0, 0], budget=1200, seed=seed).fun < 1e-9
