"""Evaluations that CMA-ES needs on the unimodal BBOB functions, beside pycma's."""

import statistics

import cma
import ioh
import numpy as np

import fenbu
from benchmarks.measure import table

FUNCTIONS = (1, 2, 6, 8, 9, 10, 11, 12, 13, 14)
DIMENSIONS = (5, 10, 20)
INSTANCES = range(1, 16)
PRECISION = 1e-8


def ours(problem, x0, budget, seed):
    space = fenbu.Real(-np.inf, np.inf, size=len(x0))
    method, target = fenbu.methods.CMAES(sigma=2.0), problem.optimum.y + PRECISION
    fenbu.minimize(problem, space, method, budget=budget, target=target, x0=x0, seed=seed)


def pycma(problem, x0, budget, seed):
    target = problem.optimum.y + PRECISION
    options = {"verbose": -9, "maxfevals": budget, "ftarget": target, "seed": seed}
    cma.fmin2(problem, x0, 2, options, restarts=9, bipop=True)


def median_evaluations(solve, function, d):
    counts = []
    for instance in INSTANCES:
        problem = ioh.get_problem(function, instance, d)
        solve(problem, np.random.default_rng(instance).uniform(-4, 4, d), 10_000 * d, instance)
        counts.append(problem.state.evaluations)
    return statistics.median(counts)


def run():
    rows, ratios = [], []
    for function in FUNCTIONS:
        pairs = [[median_evaluations(s, function, d) for s in (ours, pycma)] for d in DIMENSIONS]
        ratios.append([a / b for a, b in pairs])
        rows.append([f"f{function}", *(f"{a:,} / {b:,} = {a / b:.2f}" for a, b in pairs)])
    means = [f"**{statistics.geometric_mean(column):.2f}**" for column in zip(*ratios, strict=True)]
    header = ["fenbu / pycma", *(f"d = {d}" for d in DIMENSIONS)]
    return table(header, [*rows, ["**geometric mean**", *means]])
