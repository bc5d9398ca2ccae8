"""Short budgets on objectives that are no sparse sums, beside PyPI's gomea and a (1+1) EA."""

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.datasets import load_digits

import fenbu
from benchmarks.discrete_generations import gomea_run
from benchmarks.measure import table
from fenbu import problems

SEEDS, BUDGETS = range(200, 209), (20, 100)


def objectives():
    """Each name with its number of bits, and a function to maximise."""
    rng = np.random.default_rng(2027)
    x, y = load_digits(return_X_y=True)
    x, y = x[:400] / 16, y[:400]
    centres = np.array([x[::2][y[::2] == k].mean(axis=0) for k in range(10)])
    gaps, labels = (x[1::2, None] - centres) ** 2, y[1::2]

    design = rng.normal(size=(120, 8)) @ rng.normal(size=(8, 50)) + rng.normal(size=(120, 50))
    response = design[:, :10] @ rng.normal(size=10) + 2 * rng.normal(size=120)
    gram, moments, total = design.T @ design, design.T @ response, response @ response

    def regression(use):
        on = np.flatnonzero(use)
        explained = moments[on] @ np.linalg.solve(gram[np.ix_(on, on)], moments[on])
        return -120 * np.log(total - explained) - np.log(120) * len(on)

    weights = rng.integers(1, 100, (5, 80))
    worth, room = weights.mean(axis=0) + rng.integers(40, size=80), weights.sum(axis=1) // 3
    dense = np.triu(rng.normal(size=(60, 60)))
    covers = rng.random((300, 80)) < 0.04
    distances, opening = rng.random((60, 50)), rng.uniform(0.5, 1.5, 50)
    return {
        "features, nearest centre": (
            64,
            lambda b: ((gaps @ b).argmin(1) == labels).mean() - 1e-3 * b.sum(),
        ),
        "features, regression by BIC": (50, regression),
        "LABS": (48, problems.labs(48)),
        "MAX-SAT": (100, problems.maxsat(100, seed=7)),
        "five knapsacks": (80, lambda b: worth @ b - 5 * (weights @ b - room).clip(0).sum()),
        "dense quadratic": (60, lambda b: b @ dense @ b),
        "coverage": (80, lambda b: (covers @ b > 0).sum() - 4 * b.sum()),
        "facility location": (50, lambda b: -(distances + 9 * (1 - b)).min(1).sum() - opening @ b),
    }


class Meter:
    """The best value after so many distinct points, with a random half of the bits flipped."""

    def __init__(self, f, size, seed):
        self._f, self._mask = f, np.random.default_rng(seed + 1000).integers(2, size=size)
        self.values = {}

    def __call__(self, x):
        bits = np.asarray(x, np.int64) ^ self._mask
        if (key := bits.tobytes()) not in self.values:
            self.values[key] = float(self._f(bits))
        return self.values[key]

    def best(self, budget):
        return max(list(self.values.values())[:budget])


def one_plus_one(f, size, budget, seed):
    rng = np.random.default_rng(seed)
    point = rng.integers(2, size=size)
    while len(f.values) < budget:
        child = point ^ (rng.random(size) < 1 / size)
        point = child if f(child) >= f(point) else point


def verdict(ours, theirs):
    """By a rank-sum test at 5%."""
    if len({*ours, *theirs}) == 1 or mannwhitneyu(ours, theirs).pvalue > 0.05:
        return "tie"
    return "better" if mannwhitneyu(ours, theirs).statistic > len(ours) ** 2 / 2 else "worse"


def run():
    rows = []
    for name, (size, f) in objectives().items():
        peers = [[Meter(f, size, seed) for seed in SEEDS] for _ in range(2)]
        for seed, first, second in zip(SEEDS, *peers, strict=True):
            gomea_run(first, size, 2 * max(BUDGETS) * size, seed)  # Its repeats are not charged.
            one_plus_one(second, size, max(BUDGETS) * size, seed)
        for factor in BUDGETS:
            budget, space = factor * size, fenbu.Binary(size)
            ours = [
                fenbu.maximize(Meter(f, size, s), space, budget=budget, seed=s).fun for s in SEEDS
            ]
            others = [[meter.best(budget) for meter in meters] for meters in peers]
            cells = [f"{np.median(values):.5g} ({verdict(ours, values)})" for values in others]
            rows.append((name, f"{factor}n", f"{np.median(ours):.5g}", *cells))
    return table(["problem", "budget", "auto", "gomea (auto is)", "(1+1) EA (auto is)"], rows)
