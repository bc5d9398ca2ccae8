"""When a solver first reaches each of 51 targets on the BBOB functions, and what that sums to."""

import contextlib
from pathlib import Path

import cma
import ioh
import numpy as np

import fenbu

FUNCTIONS = range(1, 25)
TARGETS = np.logspace(2, -8, 51)
BUDGET_PER_VARIABLE = 10_000
# pycma's counts do not depend on the machine, and take minutes to repeat.
_CACHE = Path(__file__).parent.parent / ".benchmark_cache"


class _Finished(BaseException):
    """The last target or the budget was reached."""


def hitting_times(solve, function, instance, d, budget):
    """The evaluation that first reached each target, or infinity."""
    problem = ioh.get_problem(function, instance, d)
    optimum, waiting, hits, count = problem.optimum.y, TARGETS[::-1].tolist(), [], 0

    def f(x):
        nonlocal count
        value, count = problem(x), count + 1
        while waiting and value - optimum <= waiting[-1]:
            hits.append(count)
            waiting.pop()
        if not waiting or count == budget:
            raise _Finished
        return value

    with contextlib.suppress(_Finished):
        solve(f, d, budget, 1000 * instance + function)
    return np.array(hits + [np.inf] * len(waiting))


def times_of(solve, d, instances, functions=FUNCTIONS, per_variable=BUDGET_PER_VARIABLE):
    """A (function, instance, target) array of `hitting_times`."""
    budget = per_variable * d
    return np.array([[hitting_times(solve, f, i, d, budget) for i in instances] for f in functions])


def ours(method):
    """A solver that calls `fenbu.minimize` at its defaults."""

    def solve(f, d, budget, seed):
        fenbu.minimize(f, fenbu.Real(-5, 5, size=d), method, budget=budget, seed=seed)

    return solve


def bipop(f, d, budget, seed):
    """pycma as it is run on BBOB: sigma 2, and each run from a random point of [-4, 4]^d."""
    rng = np.random.default_rng(seed)
    while True:
        options = {"verbose": -9, "seed": int(rng.integers(1, 2**31))}
        cma.fmin2(f, lambda: rng.uniform(-4, 4, d), 2, options, restarts=9, bipop=True)


def bipop_times(d, instances):
    """`times_of` pycma's BIPOP-CMA-ES, from the cache where they are in it."""
    _CACHE.mkdir(exist_ok=True)
    paths = {i: _CACHE / f"bipop-{cma.__version__.split()[0]}-d{d}-i{i}.npy" for i in instances}
    for instance, path in paths.items():
        if not path.exists():
            np.save(path, times_of(bipop, d, [instance]))
    return np.concatenate([np.load(path) for path in paths.values()], axis=1)


def saving(times, baseline, budget):
    """The geometric mean of the baseline's evaluations over ours, a miss counting as the budget."""
    return np.exp(np.log(np.minimum(baseline, budget) / np.minimum(times, budget)).mean())


def share(times, budget):
    """The share of targets reached within ``budget``."""
    return (times <= budget).mean()
