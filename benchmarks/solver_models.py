"""What each solver's model adds to restarts of its local search, on generated instances."""

from dataclasses import dataclass
from itertools import chain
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


def run():
    rows = []
    for name, problem in generated(2027).items():
        problem.solve(budget=200, seed=0)  # Compiles.
        methods = None, Improved(Restarts(problem), problem)
        runs = [
            [problem.solve(SECONDS, seed=seed, method=m, progress=False).objective for m in methods]
            for seed in SEEDS
        ]
        values = [*map(median, zip(*runs, strict=True)), or_tools.solve(problem, SECONDS)]
        found = [value for value in chain(values, *runs) if value is not None]
        best = (max if problem.maximize else min)(found)
        cells = ["-" if v is None else f"{v:,.9g} ({gap(v, best):.2f}%)" for v in values]
        rows.append([name, *cells])
    return table(["instance", "model and local search", "restarts", "OR-Tools"], rows)
