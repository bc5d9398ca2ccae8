"""The ready solvers on public instances, beside OR-Tools at the same time limit."""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import or_tools
from benchmarks.instances import gap, known
from benchmarks.measure import in_new_process, table

SEEDS = range(5)

# Files, seconds, and runs of OR-Tools. Its routing solver has no seed.
SINGLES = [
    (("kroA100", "ch150", "a280", "pcb442", "dsj1000", "ftv33"), 10, 1),
    (("ft10", "la21", "ta01."), 10, 3),
    (("flowshop/",), 10, 1),
]

# Names, files, seconds, and how many of the instances OR-Tools gets.
SETS = [
    (
        "the other TSPLIB files",
        ("n52", "l51", "t48", "s22", "gr96", "r17", "29.", "l58", "i175"),
        10,
        0,
    ),
    ("bin packing, u120", ("binpack1",), 5, 3),
    ("bin packing, t60", ("binpack5",), 5, 3),
    ("knapsack", ("knapPI",), 5, 6),
    ("multidimensional knapsack", ("mknap1",), 5, 7),
]


def ours(problem, optimum, seconds):
    """The median objective, and the median CPU seconds."""
    problem.solve(budget=200, seed=0)  # Compiles.
    runs = []
    for seed in SEEDS:
        start = time.process_time()
        found = problem.solve(seconds, seed=seed, target=optimum, progress=False)
        runs.append((found.objective, time.process_time() - start))
    return map(median, zip(*runs, strict=True))


def singles():
    for patterns, seconds, runs in SINGLES:
        for problem, optimum in known(*patterns):
            value, spent = ours(problem, optimum, seconds)
            theirs = [or_tools.solve(problem, seconds, optimum, seed) for seed in range(runs)]
            peer = "no answer" if None in theirs else f"{gap(median(theirs), optimum):.2f}"
            yield [problem.name, seconds, f"{gap(value, optimum):.2f}", f"{spent:.2f}", peer]


def sets():
    for name, patterns, seconds, shared in SETS:
        cases = known(*patterns)
        values, spent = zip(*(ours(*case, seconds) for case in cases), strict=True)
        theirs = [or_tools.solve(problem, seconds, best) for problem, best in cases[:shared]]
        counts = [
            sum(
                value is not None and (value >= best if problem.maximize else value <= best)
                for value, (problem, best) in zip(found, cases, strict=False)
            )
            for found in (values, theirs)
        ]
        peer = f"{counts[1]} of the first {shared}" if shared else "not run"
        yield [name, seconds, f"{counts[0]} of {len(cases)}", f"{max(spent):.2f}", peer]


def large():
    with tempfile.TemporaryDirectory() as folder:
        cities = np.random.default_rng(0).integers(10**6, size=(10_000, 2))
        lines = [f"{k} {x} {y}" for k, (x, y) in enumerate(cities, 1)]
        header = ["DIMENSION: 10000", "EDGE_WEIGHT_TYPE: EUC_2D", "NODE_COORD_SECTION"]
        (path := Path(folder) / "large.tsp").write_text("\n".join(header + lines))
        arguments = ["solve", str(path), "--time-limit", "10"]
        seconds, megabytes = in_new_process(f"from fenbu.cli.app import main; main({arguments})")
    return (
        f"`fenbu solve --time-limit 10` on 10,000 cities: {seconds:.1f} s from start to exit, "
        f"{megabytes:.0f} MB."
    )


def run():
    gaps = table(["instance", "limit, s", "fenbu, %", "its CPU s", "OR-Tools, %"], singles())
    header = ["best known reached", "limit, s", "fenbu", "its slowest, CPU s", "OR-Tools"]
    return "\n\n".join([gaps, table(header, sets()), large()])
