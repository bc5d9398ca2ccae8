"""What each solver's model adds to restarts of its local search, on generated instances."""

import time
from dataclasses import dataclass
from statistics import median

from benchmarks import or_tools
from benchmarks.instances import gap, generated
from benchmarks.measure import table
from fenbu.methods import Improved
from fenbu.problems import Problem

SECONDS, SEEDS = 5, range(3)


@dataclass(frozen=True)
class Restarts:
    """The solver's own starting points, without end."""

    problem: Problem

    def search(self, space, rng, context):
        while True:
            yield self.problem.starts(8, rng)


def attempts(problem, method):
    """Each seed's objective, and the median CPU seconds. A run ends early at the bound."""
    values, spent = [], []
    for seed in SEEDS:
        start = time.process_time()
        values.append(problem.solve(SECONDS, seed=seed, method=method, progress=False).objective)
        spent.append(time.process_time() - start)
    return values, median(spent)


def cell(problem, value, best, seconds=None):
    if value is None:
        return "-"
    if seconds is not None and value == problem.bound:
        return f"{value:,.9g} (optimal in {seconds:.2f} s)"
    return f"{value:,.9g} ({gap(value, best):.2f}%)"


def run():
    rows = []
    for name, problem in generated(2027).items():
        problem.solve(budget=200, seed=0)  # Compiles.
        ours = [attempts(problem, m) for m in (None, Improved(Restarts(problem), problem))]
        peer = or_tools.solve(problem, SECONDS)
        found = [*ours[0][0], *ours[1][0], *([] if peer is None else [peer])]
        best = (max if problem.maximize else min)(found)
        cells = [cell(problem, median(values), best, spent) for values, spent in ours]
        rows.append([name, *cells, cell(problem, peer, best)])
    return table(["instance", "model and local search", "restarts", "OR-Tools"], rows)
