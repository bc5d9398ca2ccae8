"""Black-box search of permutations: the gap after 50,000 evaluations, with no local search."""

from statistics import median

import numpy as np

import fenbu
from benchmarks.instances import gap, known
from benchmarks.measure import table
from fenbu.problems import TSP, FlowShop

BUDGET, SEEDS = 50_000, range(5)
NAMED = ("edge-histogram", "node-histogram", "mallows", "plackett-luce", "gomea")


class Annealing:
    """The baseline: reversals, swaps and insertions, cooled once over the budget."""

    def search(self, space, rng, context):
        x = space.sample(1, rng)[0]
        value, changes = (yield x[None])[0], []
        for step in range(context.budget):
            i, j = sorted(rng.choice(len(x), 2, replace=False).tolist())
            y, part = x.copy(), x[i : j + 1].tolist()
            moves = (
                part[::-1],
                [part[-1], *part[1:-1], part[0]],
                part[1:] + part[:1],
                part[-1:] + part[:-1],
            )
            y[i : j + 1] = moves[rng.integers(4)]
            change = (yield y[None])[0] - value
            if step < 100:
                changes.append(abs(change))
            heat = 0.1 * sum(changes) / len(changes) * 0.03 ** (step / context.budget)
            if change <= heat * rng.exponential():
                x, value = y, value + change
        return "it has cooled"


def cases():
    """(name, objective, size, optimum or None). Each objective takes a batch."""
    for problem, optimum in known("berlin52", "kroA100", "ta011"):
        yield problem.name, problem._values, problem.size, optimum
    rng = np.random.default_rng(2027)
    cities, shop = TSP(rng.random((80, 2))), FlowShop(rng.integers(1, 100, (30, 10)))
    for name, problem in (("new TSP, 80", cities), ("new flow shop, 30", shop)):
        yield name, problem._values, problem.size, problem.solve(budget=3000, seed=0).objective
    flows, lengths = rng.integers(10, size=(2, 25, 25)) * (rng.random((2, 25, 25)) < 0.4)
    yield (
        "new QAP, 25",
        lambda x: (lengths[x[:, :, None], x[:, None]] * flows).sum((1, 2)),
        25,
        None,
    )


def search(f, size, optimum, method, seed):
    options = {"budget": BUDGET, "target": optimum, "seed": seed, "progress": False}
    if method in NAMED:  # Their results do not depend on how the objective is called.
        return fenbu.minimize(f, fenbu.Permutation(size), method, vectorized=True, **options).fun
    return fenbu.minimize(lambda x: f(x[None])[0], fenbu.Permutation(size), method, **options).fun


def run():
    methods = {"auto": "auto", "plain annealing": Annealing()} | {name: name for name in NAMED}
    columns = {}
    for name, f, size, optimum in cases():
        runs = [
            [search(f, size, optimum, m, seed) for seed in (SEEDS if m == "auto" else SEEDS[:3])]
            for m in methods.values()
        ]
        best = optimum or min(map(min, runs))
        columns[name] = [f"{gap(median(values), best):.2f}" for values in runs]
    return table(["% above the best", *columns], zip(methods, *columns.values(), strict=True))
