"""What the journal costs, how fast it resumes, and what survives kill -9."""

import os
import signal
import tempfile
import time
from pathlib import Path

import numpy as np

import fenbu
from benchmarks.measure import in_new_process, side_by_side, table

BOX, KILLS = fenbu.Real(-5, 5, size=10), 200


def cost(folder, pause, budget):
    def run(path):
        def f(x):
            if pause:
                time.sleep(pause)
            return x @ x

        return fenbu.minimize(f, BOX, "cma-es", budget, seed=1, checkpoint=path).nfev

    contenders = {"without": lambda s: run(None), "with": lambda s: run(folder / f"{pause}-{s}.db")}
    seconds = side_by_side(contenders, repeats=3)
    return 1e6 * (seconds["with"] - seconds["without"])


def resume(path):
    code = f"""if True:
        import fenbu
        space = fenbu.Real(-5, 5, size=10)
        fenbu.minimize(lambda x: x @ x, space, "cma-es", 100_000, seed=1, checkpoint={str(path)!r})
    """
    in_new_process(code)
    start = time.perf_counter()
    exec(code)
    return time.perf_counter() - start, min(in_new_process(code)[0] for _ in range(3))


def kills(folder, rng):
    """Runs are killed until they finish. Returns the repeats beyond one a kill, and the misses."""
    made = repeats = changed = 0
    while made < KILLS:
        path, log = folder / f"killed-{made}.db", folder / f"calls-{made}"
        space, method = [(BOX, "auto"), (BOX, "cma-es"), (fenbu.Binary(30), "auto")][
            rng.integers(3)
        ]
        options = {"space": space, "method": method, "budget": 250, "seed": made}
        unbroken, here = fenbu.minimize(lambda x: np.abs(np.diff(x) - 1).sum(), **options), 0

        def f(x, log=log):
            with log.open("ab") as file:
                file.write(b".")
            time.sleep(0.0011)
            return np.abs(np.diff(x) - 1).sum()

        while True:
            if not (child := os.fork()):
                try:
                    fenbu.minimize(f, checkpoint=path, **options)
                    os._exit(0)
                finally:
                    os._exit(1)
            time.sleep(rng.uniform(0, 0.08))
            os.kill(child, signal.SIGKILL)
            if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
                break
            here += 1
        result = fenbu.minimize(f, checkpoint=path, **options)
        repeats += max(0, log.stat().st_size - result.nfev - here)
        changed += (result.history, result.nfev) != (unbroken.history, unbroken.nfev)
        made += here
    return made, repeats, changed


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        quick, slow = cost(folder, 0, 50_000), cost(folder, 0.0011, 1000)
        inside, whole = resume(folder / "long.db")
        made, repeats, changed = kills(folder, np.random.default_rng(0))
    rows = [
        ("journal's CPU for each quick evaluation, µs", quick),
        ("for each evaluation over 1 ms, which commits alone, µs", slow),
        ("resuming 100,000 evaluations of cma-es at d = 10, s", inside),
        ("the same with starting Python, s", whole),
        (f"{made} kills at random moments: finished evaluations repeated", repeats),
        ("results changed", changed),
    ]
    return table(["", "measured"], rows)
