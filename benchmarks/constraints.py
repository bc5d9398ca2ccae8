"""Constrained problems, beside pycma's augmented Lagrangian."""

import math
import statistics
import warnings

import cma
import numpy as np
from scipy.optimize import linprog

import fenbu
from benchmarks.measure import table, times

SEEDS, BUDGET = range(1, 8), 60_000


def g04(x):
    a, b, c, d, e = x
    u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
    v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c * c
    w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
    value = 5.3578547 * c * c + 0.8356891 * a * e + 37.293239 * a - 40792.141
    return value, [u - 92, -u, v - 110, 90 - v, w - 25, 20 - w]


def g06(x):
    a, b = x
    limits = [100 - (a - 5) ** 2 - (b - 5) ** 2, (a - 6) ** 2 + (b - 5) ** 2 - 82.81]
    return (a - 10) ** 3 + (b - 20) ** 3, limits


def g09(x):
    a, b, c, d, e, f, g = x
    value = (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2 + 10 * e**6
    return value + 7 * f * f + g**4 - 4 * f * g - 10 * f - 8 * g, [
        2 * a * a + 3 * b**4 + c + 4 * d * d + 5 * e - 127,
        7 * a + 3 * b + 10 * c * c + d - e - 282,
        23 * a + b * b + 6 * f * f - 8 * g - 196,
        4 * a * a + b * b - 3 * a * b + 2 * c * c + 5 * f - 11 * g,
    ]


def spring(x):
    wire, coil, turns = x
    shear = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4) or 1e-9)
    return (turns + 2) * coil * wire**2, [
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]


def problems():
    """Name, function, low, high and optimum. The first four are standard engineering tests."""
    rng = np.random.default_rng(0)
    c, a, b = rng.normal(size=8), rng.normal(size=(24, 8)), rng.uniform(0.5, 1, 24)
    scales, box = np.geomspace(1, 1e3, 10), (np.full(10, -5.0), np.full(10, 5.0))
    vertex = linprog(c, a, b, bounds=(-5, 5)).fun
    return [
        ("G04", g04, [78, 33, 27, 27, 27], [102, 45, 45, 45, 45], -30665.538671783),
        ("G06", g06, [13, 0], [100, 100], -6961.81387558),
        ("G09", g09, [-10] * 7, [10] * 7, 680.630057374),
        ("spring", spring, [0.05, 0.25, 2], [2, 1.3, 15], 0.0126652328),
        ("linear, d = 8", lambda x: (c @ x, a @ x - b), [-5] * 8, [5] * 8, vertex),
        ("ellipsoid, 5 active", lambda x: (scales @ x**2, 1 - x[::2]), *box, scales[::2].sum()),
        ("kinks, 3 active", lambda x: (np.abs(x).sum(), 1 - x[:3]), *box, 3.0),
        ("max norm in a ball", lambda x: (np.abs(x - 2).max(), [x @ x - 10]), *box, 1.0),
    ]


def ours(function, low, high, target, seed, method):
    result = fenbu.minimize(
        function, fenbu.Real(low, high), method, BUDGET, target, constraints=True, seed=seed
    )
    return result.nfev if result.success else math.inf


def pycma(function, low, high, target, seed):
    """With restarts, in a box scaled to the unit cube. One call gives the value and constraints."""
    rng, count = np.random.default_rng(seed), 0
    low, high, latest = np.array(low, float), np.array(high, float), {}

    def both(u):
        nonlocal count
        if u.tobytes() not in latest:
            latest.clear()
            value, limits = latest[u.tobytes()] = function(low + u * (high - low))
            count += 1
            if (value <= target and max(limits) <= 0) or count >= BUDGET:
                raise StopIteration
        return latest[u.tobytes()]

    try:
        while True:
            options = {"bounds": [0, 1], "verbose": -9, "seed": int(rng.integers(1, 2**31))}
            es = cma.CMAEvolutionStrategy(rng.random(len(low)), 0.2, options | {"tolstagnation": 0})
            fitness = cma.ConstrainedFitnessAL(
                lambda u: both(u)[0], lambda u: both(u)[1], logging=0
            )
            while not es.stop():
                points = es.ask()
                es.tell(points, [fitness(u) for u in points])
                fitness.update(es)
    except StopIteration:
        return count if count < BUDGET else math.inf


def run():
    warnings.simplefilter("ignore")
    rows = []
    for name, function, low, high, optimum in problems():
        task = function, low, high, optimum + 1e-6 * abs(optimum)
        auto, plain = (
            statistics.median(ours(*task, seed, method) for seed in SEEDS)
            for method in ("auto", "cma-es")
        )
        peer = statistics.median(pycma(*task, seed) for seed in SEEDS)
        rows.append((name, auto, plain, peer, times(peer / auto)))
    return table(["problem", "auto", "cma-es", "pycma", "gain of auto"], rows)
