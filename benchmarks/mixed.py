"""Evaluations to a target in mixed spaces, beside `cmaes.CatCMAwM`.

Every optimum is at a random place. In the last two functions a rotation couples the integers and
the reals, so that no variable can be settled alone.
"""

import statistics

import numpy as np
from cmaes import CatCMAwM

import fenbu
from benchmarks.measure import table, times

SIZES = (3, 6)
SEEDS = range(1, 6)
CHOICES, REACH, TARGET, BUDGET = 5, 10, 1e-6, 10_000


def functions(n, rng):
    """Each takes n reals, n integers and n category numbers, and has the minimum 0."""
    x0, z0 = rng.uniform(-8, 8, n), rng.integers(-8, 9, n)
    c0, weights = rng.integers(CHOICES, size=n), np.logspace(0, 6, 2 * n)
    rotation = np.linalg.qr(rng.standard_normal((2 * n, 2 * n)))[0]

    def gaps(x, z):
        return np.concatenate((x - x0, z - z0))

    def unmatched(c):  # LeadingOnes: only the categories up to the first wrong one count.
        return n - np.cumprod(c == c0).sum()

    def proximity(x, z, c):  # Each category has its own best real and integer.
        shift = (c - c0) % CHOICES
        return ((gaps(x, z) - np.tile(shift, 2)) ** 2).sum() / REACH**2 + shift.sum() / CHOICES

    def rotated(condition):
        scales = np.logspace(0, np.log10(condition), 2 * n)
        return lambda x, z, c: scales @ (rotation @ gaps(x, z)) ** 2 + (c != c0).sum()

    return {
        "sphere": lambda x, z, c: (gaps(x, z) ** 2).sum() + (c != c0).sum(),
        "ellipsoid, heavy integers": lambda x, z, c: weights @ gaps(x, z) ** 2 + unmatched(c),
        "ellipsoid, heavy reals": lambda x, z, c: weights[::-1] @ gaps(x, z) ** 2 + unmatched(c),
        "proximity": proximity,
        "rotated, condition 100": rotated(1e2),
        "rotated, condition 10,000": rotated(1e4),
    }


def ours(f, n, seed, method="auto"):
    space = {
        "x": fenbu.Real(-REACH, REACH, size=n),
        "z": fenbu.Integer(-REACH, REACH, size=n),
        "c": fenbu.Categorical(range(CHOICES), size=n),
    }
    return fenbu.minimize(lambda v: f(**v), space, method, BUDGET, TARGET, seed=seed).nfev


def catcma(f, n, seed):
    """At its defaults, restarted with twice the population whenever it asks to stop."""
    count, population = 0, None
    while True:
        integers = [list(range(-REACH, REACH + 1))] * n
        search = CatCMAwM([[-REACH, REACH]] * n, integers, [CHOICES] * n, population, seed=seed)
        while not search.should_stop():
            told = []
            for _ in range(search.population_size):
                point, count = search.ask(), count + 1
                told.append((point, f(point.x, point.z, point.c.argmax(axis=1))))
                if told[-1][1] <= TARGET or count == BUDGET:
                    return count
            search.tell(told)
        population, seed = 2 * search.population_size, seed + 1000


def median(solve, name, n, seeds=SEEDS):
    return statistics.median(
        solve(functions(n, np.random.default_rng(seed))[name], n, seed) for seed in seeds
    )


def run():
    def ranked(f, n, seed):
        return ours(f, n, seed, fenbu.methods.MixedCMAES())

    rows = []
    for name in functions(1, np.random.default_rng(0)):
        for n in SIZES:
            rows.append([name, 3 * n, *(median(s, name, n) for s in (catcma, ranked, ours))])
    gains = [row[2] / row[4] for row in rows]
    rows = [[*row, times(gain)] for row, gain in zip(rows, gains, strict=True)]
    rows.append(["**geometric mean**", *[""] * 4, f"**{times(statistics.geometric_mean(gains))}**"])
    header = ["function", "variables", "CatCMAwM", "MixedCMAES", "auto", "CatCMAwM over auto"]
    return table(header, rows)
