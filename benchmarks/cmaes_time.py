"""Microseconds per evaluation of CMA-ES, objective included, at the same population size."""

import math

import cma
import numpy as np
from fcmaes.cmaescpp import ACMA_C
from modcma import c_maes

import fenbu
from benchmarks.measure import side_by_side, table, times

# Few enough that nobody converges or restarts.
EVALUATIONS = {10: 3_000, 40: 15_000, 200: 19_000}


def contenders(d, budget):
    weights, x0 = np.logspace(0, 6, d), np.full(d, 3.0)
    population = 4 + int(3 * math.log(d))

    def plain(x):
        return (x * x).dot(weights)

    def ours(vectorized):
        method = fenbu.methods.CMAES(sigma=2.0)
        space = fenbu.Real(-math.inf, math.inf, size=d)
        options = {"budget": budget, "x0": x0, "vectorized": vectorized}
        return lambda seed: fenbu.minimize(plain, space, method, seed=seed, **options).nfev

    def modcma(variant):
        def contender(seed):
            c_maes.utils.set_seed(seed)
            settings = c_maes.settings_from_dict(
                d, x0=x0, sigma0=2.0, budget=budget, matrix_adaptation=variant
            )
            strategy = c_maes.ModularCMAES(settings)
            strategy.run(plain)
            return strategy.p.stats.evaluations

        return contender

    def fcmaes(seed):
        rng = np.random.default_rng(seed)
        strategy = ACMA_C(d, x0=x0, input_sigma=2.0, popsize=population, rg=rng)
        for _ in range(budget // population):
            strategy.tell(plain(strategy.ask()))
        return budget // population * population

    def pycma(seed):
        options = {"verbose": -9, "maxfevals": budget, "seed": seed}
        return cma.fmin2(plain, x0, 2, options)[1].countevals

    return {
        "vectorised": ours(True),
        "plain": ours(False),
        "matrix": modcma("MATRIX"),
        "cholesky": modcma("CHOLESKY"),
        "fcmaes": fcmaes,
        "pycma": pycma,
    }


def run():
    columns = []
    for d, budget in EVALUATIONS.items():
        t = {name: 1e6 * s for name, s in side_by_side(contenders(d, budget)).items()}
        modcma = min(t["matrix"], t["cholesky"])
        columns.append(
            {
                "fenbu, vectorised": t["vectorised"],
                "modcma, the faster of two variants": modcma,
                "fcmaes, vectorised": t["fcmaes"],
                "**the faster of those over fenbu**": times(
                    min(modcma, t["fcmaes"]) / t["vectorised"]
                ),
                "fenbu, plain callable": t["plain"],
                "pycma": t["pycma"],
                "**pycma over fenbu**": times(t["pycma"] / t["plain"]),
            }
        )
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return table(["µs per evaluation", *(f"d = {d}" for d in EVALUATIONS)], rows)
