"""What workers gain, how busy `auto` keeps them, and what a task costs."""

import statistics
import time

import numpy as np
from distributed import Client, LocalCluster

import fenbu
from benchmarks.measure import table, times

BOX = fenbu.Real(-5, 5, size=10)
SPACES = {
    "10 reals": BOX,
    "60 bits": fenbu.Binary(60),
    "permutation of 20": fenbu.Permutation(20),
    "mixed": {"x": fenbu.Real(-5, 5, size=6), "n": fenbu.Integer(0, 9, size=4)},
}


def wall(*arguments, **options):
    start = time.perf_counter()
    fenbu.minimize(*arguments, seed=1, **options)
    return time.perf_counter() - start


def speed_up(method):
    def f(x):
        end = time.thread_time() + 0.01
        while time.thread_time() < end:
            pass
        return float(np.abs(x - 1).max())

    wall(f, BOX, method, 40, workers=2)
    ratios = [wall(f, BOX, method, 200) / wall(f, BOX, method, 200, workers=2) for _ in range(3)]
    return times(statistics.median(ratios))


def busy_share(space, workers, budget=1600):
    def value(x):
        flat = np.concatenate(list(x.values())) if isinstance(x, dict) else x
        return float(np.abs(np.cumsum(flat - flat.mean() + 0.1)).sum() + np.cos(3 * flat).sum())

    def sleeping(x):
        time.sleep(np.random.default_rng().uniform(0.05, 0.15))
        return value(x)

    wall(lambda x: time.sleep(0.05) or value(x), space, budget=200, workers=workers)
    return f"{0.1 * budget / 16 / wall(sleeping, space, budget=budget, workers=workers):.0%}"


def task_cost(workers, count=600):
    """Milliseconds of this process's CPU for each task of one point."""
    method, start = fenbu.methods.CMAES(population=100), time.process_time()
    wall(lambda x: time.sleep(0.025) or x @ x, BOX, method, count, workers=workers)
    return 1e3 * (time.process_time() - start) / count


def run():
    rows = [(f"2 workers, 10 ms of CPU, {m}", speed_up(m), "") for m in ("cma-es", "auto")]
    settings = {"n_workers": 4, "threads_per_worker": 4, "dashboard_address": "127.0.0.1:0"}
    busy = {name: [busy_share(space, 16)] for name, space in SPACES.items()}
    costs = [task_cost(16)]
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        for name, space in SPACES.items():
            busy[name].append(busy_share(space, client))
        costs.append(task_cost(client))
    rows += [(f"busy share of 16 workers, {name}", *shares) for name, shares in busy.items()]
    rows.append(("coordinator's CPU for a task, ms (Dask: with its scheduler)", *costs))
    return table(["", "processes", "Dask"], rows)
