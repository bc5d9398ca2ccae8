import hashlib
import math
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import fenbu
from fenbu import Binary, Categorical, Checkpoint, CheckpointError, Integer, Permutation, Real

BOX = Real(-5, 5, size=3)
MIXED = {
    "rate": Real(1e-3, 1, log=True),
    "value": Integer(-2, 10**17),
    "kind": Categorical(["=1+1", "NA", None, 0.5, (1, 2), "007", 'a,"b"', "中"]),
    "order": Permutation(3),
}


class Counted:
    """A bumpy objective that records its calls, and is interrupted at call number ``stop``."""

    def __init__(self, stop=None):
        self.seen, self.stop = [], stop

    def __call__(self, x):
        if len(self.seen) == self.stop:
            raise KeyboardInterrupt
        self.seen.append(tuple(x))
        return math.nan if x[0] > 4 else float(np.abs(np.diff(x) - 1).sum() + np.cos(x @ x))


def same(a, b):
    fields = ("nfev", "fun", "history", "failures", "seed", "message", "stderr")
    return all(getattr(a, name) == getattr(b, name) for name in fields) and (a.x == b.x).all()


def digest(path):
    return hashlib.sha256(path.read_bytes()).digest()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run ?#.db"


@pytest.mark.parametrize(
    ("space", "options"),
    [
        (BOX, {}),
        (BOX, {"method": "cma-es", "target": 0.0}),
        (BOX, {"noisy": True}),
        (BOX, {"constraints": lambda x: [x[0] - 1, x[2] - x[1]]}),
        (Binary(25), {}),
        (Binary(25), {"method": "boa", "constraints": lambda x: x.sum() - 9}),
        (Binary(12), {"method": fenbu.methods.UMDA(population=20), "budget": None}),
    ],
)
def test_a_run_broken_many_times_is_the_unbroken_run(path, space, options):
    options = {"budget": 400, "seed": 1} | options
    unbroken = fenbu.minimize(whole := Counted(), space, **options)
    seen = []
    for stop in (0, 1, 7, 13, 20):
        with pytest.raises(fenbu.Interrupted):
            fenbu.minimize(f := Counted(stop), space, checkpoint=path, **options)
        seen += f.seen
    for _ in range(2):
        f = Counted()
        assert same(fenbu.minimize(f, space, checkpoint=path, **options), unbroken)
        seen += f.seen
    assert seen == whole.seen
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_a_larger_budget_continues_with_the_stored_seed(path):
    first = fenbu.minimize(Counted(), BOX, "cma-es", budget=101, checkpoint=path)
    more = fenbu.minimize(f := Counted(), BOX, "cma-es", budget=300, checkpoint=path)
    assert len(f.seen) == 199
    assert same(more, fenbu.minimize(Counted(), BOX, "cma-es", budget=300, seed=first.seed))
    less = fenbu.minimize(Counted(0), BOX, "cma-es", budget=101, checkpoint=path)
    assert (less.history, "holds 300" in less.message) == (first.history, True)
    assert same(fenbu.minimize(Counted(0), BOX, "cma-es", budget=300, checkpoint=path), more)


@pytest.mark.parametrize("space", [BOX, Binary(30)])
def test_changes_of_budget_and_workers_replay_without_a_fresh_start(path, space):
    with ThreadPoolExecutor(3) as pool:
        for budget, workers in ((90, 1), (250, pool), (400, 1), (400, pool)):
            fenbu.minimize(Counted(), space, budget=budget, workers=workers, checkpoint=path)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT sum(fresh) FROM stages").fetchone() == (1,)
    assert Checkpoint(path).positions == list(range(400))


def test_a_far_larger_budget_repeats_no_point(path):
    f = Counted()
    for budget in (20, 3000):
        fenbu.minimize(f, Binary(13), "umda", budget, checkpoint=path)
    assert len(set(f.seen)) == 3000


@pytest.mark.parametrize("change", [{"method": "gomea"}, {"seed": 5}])
def test_after_a_divergence_stored_evaluations_count_and_are_not_repeated(path, change):
    options = {"method": "umda", "seed": 0, "checkpoint": path}
    first = fenbu.minimize(f := Counted(), Binary(14), budget=200, **options)
    for budget in (350, 500):
        second = fenbu.minimize(f, Binary(14), budget=budget, **options | change)
    assert second.nfev == len(f.seen) == len(set(f.seen)) == 500
    assert second.fun <= first.fun


def test_evaluations_that_finish_beside_an_error_are_kept(path):
    calls, points = [], []
    fenbu.minimize(lambda x: points.append(x[0]) or x @ x, BOX, "cma-es", budget=30, seed=0)
    bad = points[9]
    with ThreadPoolExecutor(4) as pool, pytest.raises(fenbu.ObjectiveError):
        fenbu.minimize(
            lambda x: 1 / 0 if x[0] == bad else calls.append(x[0]) or x @ x,
            BOX,
            "cma-es",
            budget=30,
            seed=0,
            workers=pool,
            checkpoint=path,
        )
    assert sorted(Checkpoint(path).points[:, 0]) == sorted(calls)
    fenbu.minimize(lambda x: calls.append(x[0]) or x @ x, BOX, "cma-es", budget=30, checkpoint=path)
    assert sorted(calls) == sorted(points)


def test_slow_evaluations_commit_at_once_and_quick_ones_soon(path):
    calls, stored = [], []

    def f(x):
        calls.append(x)
        if len(calls) <= 5:
            stored.append(len(Checkpoint(path).values))
            time.sleep(0.002)
        if len(calls) == 20:  # It hangs until the quick ones before it are in the file.
            for _ in range(3000):
                if len(Checkpoint(path).values) == 19:
                    return 0.0
                time.sleep(0.01)
        return 1.0

    assert fenbu.minimize(f, BOX, "cma-es", budget=25, checkpoint=path).fun == 0
    assert stored == [0, 1, 2, 3, 4]


SCRIPT = """if True:
    import os, resource, signal, sys, time, fenbu
    def f(x):
        calls.append(x)
        if len(calls) == int(sys.argv[2]):
            os.kill(os.getpid(), signal.SIGKILL)
        if len(calls) == -int(sys.argv[2]):
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))
        time.sleep(0.0011)
        return x @ x
    calls = []
    try:
        fenbu.minimize(f, fenbu.Real(-5, 5, size=3), "cma-es", 5000, seed=0, checkpoint=sys.argv[1])
    except fenbu.CheckpointError as error:
        print(error.result.nfev, error)
"""


@pytest.mark.parametrize("call", [31, -1])
def test_a_kill_or_a_full_disk_loses_no_committed_evaluation(path, call):
    command = [sys.executable, "-c", SCRIPT, path, str(call)]
    done = subprocess.run(command, capture_output=True, text=True)
    kept = len(Checkpoint(path).values)
    if call > 0:
        assert (done.returncode, kept) == (-9, 30)
    else:
        assert "If the disk is full" in done.stdout
        assert 0 <= int(done.stdout.split()[0]) - kept <= 1
    calls, options = [], {"method": "cma-es", "budget": 5000, "seed": 0}
    result = fenbu.minimize(lambda x: calls.append(x) or x @ x, BOX, checkpoint=path, **options)
    assert len(calls) == 5000 - kept
    assert same(result, fenbu.minimize(lambda x: x @ x, BOX, **options))


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        (Real(-5, 6, size=3), {}, r"high = \[5.0\], not \[6.0\]"),
        (Real(-5, 5, size=4), {}, "size = 3, not 4"),
        (Integer(-5, 5, size=3), {}, "type = 'real'"),
        ({"y": BOX}, {}, "its variables are"),
        (BOX, {"noisy": True}, "noisy"),
        (BOX, {"constraints": sum}, "constrained"),
    ],
)
def test_another_problem_is_refused_and_the_file_untouched(path, space, options, message):
    fenbu.minimize(sum, BOX, budget=20, checkpoint=path)
    before = digest(path)
    with pytest.raises(CheckpointError, match=message):
        fenbu.minimize(sum, space, checkpoint=path, **options)
    with pytest.raises(CheckpointError, match="goal"):
        fenbu.maximize(sum, BOX, checkpoint=path)
    assert digest(path) == before


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: b"x,y\n1,2\n", "not a fenbu checkpoint"),
        (lambda data: b"\n", "not a fenbu checkpoint"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-4096] + bytes(4096), "damaged"),
        ("PRAGMA application_id = 0", "not a fenbu checkpoint"),
        ("CREATE TRIGGER t AFTER INSERT ON models BEGIN DELETE FROM run; END", "not a fenbu"),
        ("PRAGMA user_version = 2", "Upgrade"),
        ("UPDATE evaluations SET value = -1e9 WHERE position = 7", "checksum"),
        ("UPDATE run SET value = '{'", "damaged"),
        ("UPDATE run SET value = '[1]' WHERE key = 'space'", "damaged"),
        ("DROP TABLE stages", "damaged"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused_and_untouched(path, harm, message):
    fenbu.minimize(sum, BOX, "cma-es", budget=500, checkpoint=path)
    if callable(harm):
        path.write_bytes(harm(path.read_bytes()))
    else:
        with closing(sqlite3.connect(path)) as db:
            db.executescript(harm)
    before = digest(path)
    with pytest.raises(CheckpointError, match=message):
        fenbu.minimize(sum, BOX, "cma-es", budget=600, checkpoint=path)
    with pytest.raises(CheckpointError, match=message):
        Checkpoint(path)
    assert digest(path) == before


def test_a_second_writer_is_refused_and_the_first_goes_on(path):
    def f(x):
        with pytest.raises(CheckpointError, match="Another run is writing"):
            fenbu.minimize(sum, BOX, checkpoint=path)
        return 1.0

    assert fenbu.minimize(f, BOX, budget=2, checkpoint=path).nfev == 2
    assert len(Checkpoint(path).values) == 2
    with pytest.raises(CheckpointError, match="folder that exists"):
        fenbu.minimize(sum, BOX, checkpoint=path.parent / "absent" / "run.db")


def test_ask_and_tell_may_each_come_from_a_new_optimizer(path):
    def reopened():
        return fenbu.optimizer(BOX, "cma-es", checkpoint=path, budget=30)

    while not reopened().done:
        batch = reopened().ask()
        assert (reopened().ask() == batch).all()
        reopened().tell([x @ x for x in batch])
    result = reopened().result
    assert same(result, fenbu.minimize(lambda x: x @ x, BOX, "cma-es", 30, seed=result.seed))


def test_points_that_were_handed_out_get_their_values_after_a_divergence(path):
    batch = fenbu.optimizer(BOX, "cma-es", 0, path).ask()
    later = fenbu.optimizer(BOX, "sep-cma-es", 1, path)
    later.tell([x @ x for x in batch])
    assert later.result.nfev == len(batch)
    assert later.result.fun == later.result.x @ later.result.x
    later.tell([x @ x for x in later.ask()])
    assert later.result.nfev == len(Checkpoint(path).values) == 2 * len(batch)


def test_an_optimizer_notices_that_another_has_written(path):
    stale, fresh = (fenbu.optimizer(BOX, "cma-es", checkpoint=path) for _ in range(2))
    fresh.tell([1.0] * len(fresh.ask()))
    with pytest.raises(CheckpointError, match="since this one read it"):
        stale.ask()


def test_the_exported_table_warm_starts_a_run(path, tmp_path):
    def f(x):
        return x["rate"] + x["value"] % 7 + len(str(x["kind"])) + x["order"][0]

    options = {"constraints": lambda x: 0.01 - x["rate"], "method": Uniform(), "seed": 0}
    first = fenbu.minimize(f, MIXED, budget=60, checkpoint=path, **options)
    Checkpoint(path).table().write(csv := tmp_path / "run.csv")
    assert "'=1+1" in csv.read_text(encoding="utf-8")
    for _ in range(2):
        other = tmp_path / "other.db"
        second = fenbu.minimize(
            lambda x: 99, MIXED, budget=5, warm_start=csv, checkpoint=other, **options
        )
        assert (second.nfev, second.fun, second.x["kind"]) == (5, first.fun, first.x["kind"])
    old, new = Checkpoint(path), Checkpoint(other)
    assert new.positions == list(range(-60, 5))
    assert new.points[:60] == pytest.approx(old.points, rel=1e-14)
    assert (new.constraints[:60] == old.constraints).all()


class Uniform:
    def search(self, space, rng, context):
        while True:
            yield space.sample(10, rng)


def test_a_warm_start_leads_the_search_and_is_not_paid_for_again():
    rows = np.ones((3, 40), int) - np.eye(3, 40, dtype=int)
    table = {f"x[{j}]": rows[:, j] for j in range(40)} | {"value": [39, 39, 39]}
    seen = []
    result = fenbu.maximize(
        lambda x: seen.append(tuple(x)) or x.sum(),
        Binary(40),
        "umda",
        300,
        warm_start=table,
        seed=0,
    )
    assert not set(seen) & set(map(tuple, rows))
    assert result.fun > max(39, fenbu.maximize(sum, Binary(40), "umda", 100, seed=0).fun)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A;B;Value\n1;x;2\n9;x;3\n", "line 3.*outside"),
        ("a,b,value\n1,x,2\n1,z,3\n", "line 3, column 'b'"),
        ("a,b,value\n1,x,2\n,x,3\n", "line 3, column 'a'"),
        ("a,b,cost\n1,x,2\n", "'value'"),
    ],
)
def test_a_bad_table_is_located(tmp_path, text, message):
    (csv := tmp_path / "old.csv").write_text(text)
    with pytest.raises(fenbu.InputError, match=message):
        fenbu.minimize(len, {"a": Integer(0, 5), "b": Categorical("xy")}, warm_start=csv)


def test_version_1_opens_whole_and_resumes(path):
    shutil.copy(Path(__file__).parents[2] / "fixtures" / "checkpoint-1.db", path)
    stored = Checkpoint(path)

    def f(x):
        return math.nan if x["n"] == 3 else x["rate"] + x["n"] + len(x["kind"]) + x["order"][0]

    arguments = stored.space.arguments(stored.points)
    assert stored.positions == list(range(-1, 40))
    assert stored.values == pytest.approx([f(x) for x in arguments], nan_ok=True)
    assert stored.constraints[1:, 0] == pytest.approx([0.01 - x["rate"] for x in arguments[1:]])
    space = {
        "rate": Real(1e-3, 1, log=True),
        "n": Integer(-2, 9),
        "kind": Categorical(["a", "中文"]),
        "order": Permutation(3),
        "on": Binary(2),
    }
    result = fenbu.minimize(
        f, space, Uniform(), 50, constraints=lambda x: 0.01 - x["rate"], checkpoint=path
    )
    assert (result.nfev, len(Checkpoint(path).values)) == (50, 51)
    assert result.fun <= stored.result.fun


def test_choices_that_print_alike_are_refused(path):
    with pytest.raises(CheckpointError, match="print alike"):
        fenbu.minimize(id, Categorical([object(), object()]), checkpoint=path)


def test_a_checkpoint_warm_starts_another_run(path):
    first = fenbu.minimize(sum, BOX, budget=50, checkpoint=path)
    assert fenbu.minimize(lambda x: 99, BOX, budget=1, warm_start=path).fun == first.fun
