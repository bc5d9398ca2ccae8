"""Instances for the solvers' suites: public ones with their optima, and generated ones."""

import csv
import os
from pathlib import Path

import numpy as np

from fenbu.problems import TSP, BinPacking, FlowShop, JobShop, Knapsack, NeuralNetwork, read


def known(*patterns):
    """(problem, best known value) for each file in optima.csv that has one of the patterns."""
    folder = Path(os.environ["FENBU_DATA"])
    with (folder / "optima.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if any(p in row["file"] for p in patterns)]
    places = [row["file"].partition("#") for row in rows]
    problems = [read(folder / path, instance=name or None) for path, _, name in places]
    return [(problem, float(row["optimum"])) for problem, row in zip(problems, rows, strict=True)]


def gap(value, best):
    """Per cent worse than ``best``."""
    return 100 * abs(value - best) / best


def generated(seed):
    """One instance of each kind, made as the public ones were."""
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 1000, (400, 2))
    ends = starts + rng.normal(0, 40, starts.shape)
    large = rng.integers(380, 491, 167)
    middle = rng.integers(250, (1000 - large) // 2 + 1)
    weights = rng.integers(1, 1001, (30, 250))
    x = rng.normal(size=(1000, 5))
    classes = x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(0, 0.7, 1000) > 0
    return {
        "TSP, 1,000 cities": TSP(rng.uniform(0, 1e6, (1000, 2)), metric="EUC_2D"),
        "ATSP, 400 deliveries": TSP(distances=np.hypot(*(starts[:, None] - ends).T).round()),
        "job shop, 20 x 20": JobShop(
            rng.random((20, 20)).argsort(), rng.integers(1, 100, (20, 20))
        ),
        "flow shop, 50 x 20": FlowShop(rng.integers(1, 100, (50, 20))),
        "bin packing, 167 triplets": BinPacking(np.r_[large, middle, 1000 - large - middle], 1000),
        "knapsack, 250 x 30": Knapsack(
            (weights.mean(axis=0) + rng.uniform(0, 500, 250)).round(), weights, weights.sum(1) // 4
        ),
        "network, 1,000 noisy rows": NeuralNetwork(x, classes, hidden=4, loss="error"),
    }
