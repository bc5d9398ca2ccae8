"""Evaluations that `auto` needs to reach the optimum of the standard problems on bits."""

import statistics

import numpy as np

import fenbu
from benchmarks.measure import table, times
from fenbu import problems

SEEDS = range(1000, 1015)

# Each problem, with the median evaluations of P3 and of the best of P3, CGOMEA and DSMGA-II.
PROBLEMS = {
    "trap-5, 100": (lambda seed: problems.trap(100), 9_748, 6_031),
    "trap-5, 200": (lambda seed: problems.trap(200), 25_515, 19_932),
    "Ising 10x10": (lambda seed: problems.ising(10, seed), 11_387, 9_609),
    "NK 50, k = 4": (lambda seed: problems.nk(50, 4, seed), 21_848, 12_817),
    "HIFF 64": (lambda seed: problems.hiff(64), 3_726, 3_007),
    "HIFF 128": (lambda seed: problems.hiff(128), 10_519, 10_519),
    "OneMax 1000": (lambda seed: problems.onemax(1000), 1_001, 1_000),
}
WARPED = list(PROBLEMS)[:4]


def evaluations(problem, seed, warped=False, vectorized=False):
    scale = abs(problem.optimum)

    def warp(value):
        return np.exp(3 * value / scale) if warped else value

    result = fenbu.maximize(
        lambda x: warp(problem(x)),
        problem.space,
        target=float(warp(problem.optimum)) * (1 - 1e-12),
        seed=seed,
        vectorized=vectorized,
    )
    return result.nfev


def rows(names, seeds=SEEDS):
    for name in names:
        make, p3, best = PROBLEMS[name]
        instances = {seed: make(seed).disguised(seed) for seed in seeds}
        for warped in (False, True)[: 1 + (name in WARPED)]:
            plain, wide = (
                statistics.median(evaluations(p, seed, warped, v) for seed, p in instances.items())
                for v in (False, True)
            )
            title = name + ", warped" * warped
            yield title, plain, p3, best, times(p3 / plain), times(best / plain), wide


def run():
    header = ["problem", "auto", "P3", "best", "gain on P3", "gain on best", "auto, vectorised"]
    return table(header, rows(PROBLEMS))
