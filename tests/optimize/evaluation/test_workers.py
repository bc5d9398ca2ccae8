import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import fenbu
from fenbu import Binary, Categorical, Real
from fenbu.methods import Islands

BOX = Real(-5, 5, size=3)
CMA = {"method": "cma-es", "budget": 150, "seed": 0}


def same(a, b):
    return (a.nfev, a.fun, a.history, a.failures) == (b.nfev, b.fun, b.history, b.failures)


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(host="127.0.0.1", silence_logs=50, **settings) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.fixture(params=["count", "dask"])
def isolating(request):
    return 2 if request.param == "count" else request.getfixturevalue("client")


@pytest.fixture(params=["count", "dask", "threads", "processes"])
def workers(request):
    if request.param in ("count", "dask"):
        yield 2 if request.param == "count" else request.getfixturevalue("client")
    elif request.param == "threads":
        with ThreadPoolExecutor(3) as executor:
            yield executor
    else:
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
            yield executor


def test_a_named_method_gives_the_same_result_on_any_workers(workers):
    shift = 1.0
    for f, space, options in [
        (lambda x: ((x - shift) ** 2).sum(), BOX, CMA | {"target": 0.5}),
        (lambda x: x.sum(axis=1), Binary(20), CMA | {"method": "umda", "vectorized": True}),
        (lambda x: x[0], BOX, CMA | {"constraints": lambda x: x @ x - 4}),
    ]:
        alone = fenbu.minimize(f, space, **options)
        assert same(fenbu.minimize(f, space, workers=workers, **options), alone)


def test_arguments_arrive_as_they_are(workers):
    space = {"call": Categorical([(len, "abc"), "key", None]), "n": Binary(3)}
    result = fenbu.minimize(lambda x: len(x["call"] or ()) + x["n"].sum(), space, workers=workers)
    assert (result.nfev, result.fun, result.x["call"]) == (24, 0, None)


def test_an_exception_on_a_worker_keeps_its_type_and_the_other_results(workers):
    def f(x):
        return 1 / int(x[0] < 1)

    with pytest.raises(fenbu.ObjectiveError, match="ZeroDivisionError") as caught:
        fenbu.minimize(f, BOX, workers=workers, **CMA)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert caught.value.result.nfev < 150


@pytest.mark.parametrize("fate", ["death", "timeout"])
def test_a_lost_evaluation_costs_only_itself(isolating, fate):
    points = []
    fenbu.minimize(lambda x: points.append(x[0]) or x @ x, BOX, **CMA)
    fatal = points[40]  # By now quick evaluations travel in groups.

    def f(x):
        if x[0] == fatal:
            os._exit(1) if fate == "death" else time.sleep(600)
        return x @ x

    timeout = 2 if fate == "timeout" else None
    result = fenbu.minimize(f, BOX, workers=isolating, timeout=timeout, **CMA)
    assert same(result, fenbu.minimize(lambda x: np.nan if x[0] == fatal else x @ x, BOX, **CMA))
    assert result.failures == 1
    assert fate in result.message


@pytest.mark.parametrize("method", ["cma-es", Islands("cma-es", 2, interval=3)])
def test_a_dask_worker_killed_mid_run_changes_nothing(client, method):
    client.wait_for_workers(2)
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill(result):
        if result.nfev > 50 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    options = CMA | {"method": method}
    result = fenbu.minimize(lambda x: x @ x, BOX, workers=client, callback=kill, **options)
    assert not victims
    assert same(result, fenbu.minimize(lambda x: x @ x, BOX, **options))


def test_islands_build_their_models_on_dask_workers(client):
    class Reporter:
        def search(self, space, rng, context):
            while True:
                yield np.array([[float(os.getpid())]])

    client.wait_for_workers(2)
    result = fenbu.minimize(abs, Real(0, 1e9), Islands(Reporter(), 2), budget=6, workers=client)
    assert result.fun in client.run(os.getpid).values()


def test_workers_persist_between_calls_and_follow_the_folder(tmp_path, monkeypatch):
    def pids():
        return {
            fenbu.minimize(lambda x, s=s: s * os.getpid(), BOX, workers=2, **CMA).fun
            for s in (1, -1)
        }

    before = {abs(pid) for pid in pids()}
    assert before & {abs(pid) for pid in pids()}
    assert os.getpid() not in before
    (tmp_path / "here").touch()
    monkeypatch.chdir(tmp_path)
    assert fenbu.minimize(lambda x: os.path.exists("here"), BOX, workers=2, **CMA).fun == 1


def test_workers_see_an_edited_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 22):
        (tmp_path / "edited.py").write_text(f"VALUE = {value}")
        result = fenbu.minimize(lambda x: __import__("edited").VALUE, BOX, workers=2, **CMA)
        assert result.fun == value


@pytest.mark.parametrize("space", [Binary(100), Real(0, 1, size=8)])
def test_auto_fills_the_workers(space):
    sizes = [0]
    with ThreadPoolExecutor(8) as pool:
        fenbu.maximize(
            sum, space, budget=1000, workers=pool, callback=lambda r: sizes.append(r.nfev)
        )
    assert np.median(np.diff(sizes)) >= 16


def test_what_workers_cannot_do_is_named():
    lock = threading.Lock()
    with pytest.raises(fenbu.InputError, match="cannot be sent"):
        fenbu.minimize(lambda x: lock.locked(), BOX, workers=2)
    with ThreadPoolExecutor(2) as pool, pytest.raises(fenbu.InputError, match="cannot end a call"):
        fenbu.minimize(sum, BOX, workers=pool, timeout=1)
    with pytest.raises(fenbu.ObjectiveError, match="could not run"):
        fenbu.minimize(sum, BOX, workers=pool)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_run(tmp_path, signal_number):
    code = """if True:
        import os, signal, time, fenbu
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def f(x):
            os.write(1, b"%d\\n" % os.getpid())
            time.sleep(600)
        try:
            fenbu.minimize(f, fenbu.Real(0, 1, size=2), "cma-es", workers=2)
        except fenbu.Interrupted as error:
            raise SystemExit(40 + error.result.nfev)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as run:
        busy = psutil.Process(int(run.stdout.readline()))
        run.send_signal(signal_number)
        assert run.wait(60) == (40 if signal_number == signal.SIGINT else -9)
        run.stdout.read()  # Ends once no worker holds the pipe.
    assert not busy.is_running() or busy.status() == psutil.STATUS_ZOMBIE


def test_choices_stay_the_objects_that_the_objective_knows(workers):
    a, b = object(), object()
    assert fenbu.minimize(lambda c: c is not b, Categorical([a, b]), workers=workers).x is b


@pytest.mark.parametrize("count", [1, 2])
def test_sys_exit_is_an_error_like_any_other(count):
    def f(x):
        return sys.exit(0) if x[0] > 1 else x @ x

    assert fenbu.minimize(f, BOX, workers=count, on_error="skip", **CMA).failures > 0
    with pytest.raises(fenbu.ObjectiveError, match="SystemExit"):
        fenbu.minimize(f, BOX, workers=count, **CMA)
