"""Model averaging on the growth data of Fernandez, Ley and Steel. Needs FENBU_DATA."""

import json
import os
import statistics
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import figure, in_new_process, table
from fenbu import bma
from fenbu.tables import read_table

# From four chains of 4e7 flips under g = 41², with standard errors of up to 0.0015.
REFERENCE = json.loads("""
[0.0435, 0.0559, 0.0501, 0.0389, 0.0766, 0.2142, 0.7367, 0.039, 0.03, 0.2075, 0.9331, 0.9989,
0.4601, 0.4589, 0.5095, 0.085, 0.1979, 0.1306, 0.9889, 0.0574, 0.126, 0.0363, 0.64, 0.099,
0.4545, 0.4921, 0.0385, 0.0434, 0.0769, 0.0444, 0.0314, 0.0305, 0.0947, 0.1278, 0.0698, 0.0675,
0.0809, 0.9239, 0.4316, 0.049, 0.1812]
""")


def timed(*arguments, **settings):
    start = time.process_time()
    fit = bma.fit(*arguments, **settings)
    return time.process_time() - start, fit


def enumeration(path, names):
    growth, rows = read_table(path), []
    for size, g, stated in [(20, "n", "11.7 s, 2,200 MB"), (20, "hyper-g", ""), (25, "n", "")]:
        settings = {"columns": names[:size], "g": g, "method": "enumerate"}
        _, megabytes = in_new_process(
            f"from fenbu import bma; bma.fit({str(path)!r}, 'y', **{settings})"
        )
        seconds = statistics.median(timed(growth, "y", **settings)[0] for _ in range(3))
        rows.append([f"{size} regressors, g = {g}", seconds, megabytes, stated])
    return table(
        ["enumeration, with means and deviations", "seconds", "peak MB", "BAS 2.0.2"], rows
    )


def sampling(path, names):
    growth = read_table(path)
    runs = [timed(growth, "y", g="bric", seed=seed) for seed in range(11)][1:]
    seconds = [x for x, _ in runs]
    errors = [
        np.abs([fit.inclusion[x] for x in names] - np.array(REFERENCE)).max() for _, fit in runs
    ]
    rows = [
        ["seconds", statistics.median(seconds), max(seconds), "19"],
        [
            "largest error of an inclusion probability",
            statistics.median(errors),
            max(errors),
            "0.01",
        ],
    ]
    return table(["MCMC on all 41, 10 seeds", "median", "worst", "BAS 2.0.2"], rows)


def growth_in_rows():
    rows = []
    for n in (10_000, 100_000, 1_000_000):
        setup = f"import numpy as np; x = np.random.default_rng(0).standard_normal(({n}, 16))"
        _, megabytes = in_new_process(f"{setup}; from fenbu import bma; bma.fit(x, 'x[0]')")
        x = np.random.default_rng(0).standard_normal((n, 16))
        rows.append([figure(n), timed(x, "x[0]")[0], megabytes])
    return table(["rows of 15 regressors", "seconds", "peak MB"], rows)


def run():
    path = Path(os.environ["FENBU_DATA"]) / "tables" / "fls.csv"
    names = list(read_table(path))[2:]
    return "\n\n".join([enumeration(path, names), sampling(path, names), growth_in_rows()])
