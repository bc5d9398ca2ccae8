"""The peak ratio of `find_optima` on the twenty CEC 2013 niching problems."""

import ioh
import numpy as np

import fenbu
from benchmarks.measure import table

SEEDS = (1, 2)
ACCURACIES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)

# Each problem's variables and budget, from the competition's report.
DIMENSIONS = (1, 1, 1, 2, 2, 2, 2, 3, 3, 2, 2, 2, 2, 3, 3, 5, 5, 10, 10, 20)
BUDGETS = [50_000] * 5 + [200_000] * 2 + [400_000] * 2 + [200_000] * 4 + [400_000] * 7


def peaks_found(problem, optima, accuracy):
    """The competition's count: points near the best value, a niche radius from any better one."""
    peaks = []
    for optimum in optima:
        apart = all(np.linalg.norm(optimum.x - x) > problem.rho for x in peaks)
        if abs(optimum.fun - problem.optimum.y) <= accuracy and apart:
            peaks.append(optimum.x)
    return min(len(peaks), problem.n_optima)


def peak_ratio(number, seed):
    """The share of the global optima found, averaged over the accuracies, and the evaluations."""
    problem = ioh.get_problem(1100 + number, 1, DIMENSIONS[number - 1], ioh.ProblemClass.CEC2013)
    space, best = fenbu.Real(problem.bounds.lb, problem.bounds.ub), []

    def has_all(optimum):  # The rest of the budget could not change the score.
        if optimum.fun < problem.optimum.y - min(ACCURACIES):
            return False
        best.append(optimum)
        return peaks_found(problem, best, min(ACCURACIES)) == problem.n_optima

    optima = fenbu.find_optima(problem, space, BUDGETS[number - 1], True, seed, callback=has_all)
    near = [optimum for optimum in optima if optimum.fun > problem.optimum.y - 1]
    found = np.mean([peaks_found(problem, near, accuracy) for accuracy in ACCURACIES])
    return found / problem.n_optima, optima.nfev


def run():
    runs = np.array([[peak_ratio(number, seed) for seed in SEEDS] for number in range(1, 21)])
    ratios, evaluations = runs.mean(axis=1).T
    rows = [
        [f"F{i + 1}", d, f"{ratios[i]:.3f}", evaluations[i], BUDGETS[i]]
        for i, d in enumerate(DIMENSIONS)
    ]
    flat = ratios[np.equal(DIMENSIONS, 2)].mean()
    rows += [["**two variables**", "", f"**{flat:.3f}**", "", ""]]
    rows += [["**all**", "", f"**{ratios.mean():.3f}**", "", ""]]
    return table(["problem", "d", "peak ratio", "evaluations used", "budget"], rows)
