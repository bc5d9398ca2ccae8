"""Noisy problems, beside pycma's noise handler: the true value of the recommended point."""

import statistics
import warnings

import cma
import numpy as np

import fenbu
from benchmarks.measure import table

SEEDS, BUDGET = range(1, 8), 10_000


def ellipsoid(x):
    return np.geomspace(1, 100, len(x)) @ np.cumsum(x) ** 2


def rosenbrock(x):
    return (100 * (x[1:] + 1 - (x[:-1] + 1) ** 2) ** 2 + x[:-1] ** 2).sum()


def lopsided(x):
    return (np.exp(x) - x - 1).sum()


def added(value, rng):
    return value + rng.normal()


# Name, dimension, true function with its minimum of 0 at the origin, and noise.
PROBLEMS = [
    ("sphere, added noise", 2, lambda x: x @ x, added),
    ("sphere, added noise", 10, lambda x: x @ x, added),
    ("sphere, added noise", 30, lambda x: x @ x, added),
    ("ellipsoid, added noise", 8, ellipsoid, added),
    ("Rosenbrock, added noise", 4, rosenbrock, added),
    ("lopsided bowl, added noise", 6, lopsided, added),
    ("sphere, heavy tails", 6, lambda x: x @ x, lambda v, rng: v + rng.standard_t(2)),
    ("sphere, noise as a factor", 10, lambda x: x @ x, lambda v, rng: v * rng.lognormal()),
]


def ours(f, size, budget, seed):
    return fenbu.minimize(f, fenbu.Real(-5, 5, size), budget=budget, noisy=True, seed=seed).x


def pycma(f, size, budget, seed):
    """Its distribution's mean, which is what it advises under noise."""
    start = np.random.default_rng(seed).uniform(-5, 5, size)
    options = {"bounds": [-5, 5], "verbose": -9, "seed": seed, "maxfevals": budget}
    handler = cma.NoiseHandler(size, maxevals=[1, 1, 30], aggregate=np.mean)
    return cma.fmin2(f, start, 2, options, noise_handler=handler)[1].result.xfavorite


def regret(optimize, problem, budget):
    _, size, truth, noise = problem
    values = []
    for seed in SEEDS:
        rng = np.random.default_rng(100 + seed)
        shift = rng.uniform(-3, 3, size)
        x = optimize(lambda x, r=rng, s=shift: noise(truth(x - s), r), size, budget, seed)
        values.append(truth(x - shift))
    return statistics.median(values)


def run():
    warnings.simplefilter("ignore")
    runs = (ours, BUDGET // 2), (ours, BUDGET), (pycma, BUDGET)
    rows = [(*p[:2], *(regret(optimize, p, budget) for optimize, budget in runs)) for p in PROBLEMS]
    return table(["problem", "d", "auto, 5,000", "auto, 10,000", "pycma, 10,000"], rows)
