"""The public networks and their samples, for the suites on Bayesian networks."""

import os
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from fenbu import bayesnet


def public(name):
    """The network of this name in FENBU_DATA."""
    folder = Path(os.environ["FENBU_DATA"], "networks")
    return bayesnet.read(next(p for k in ("bif", "gaussian") for p in folder.glob(f"{k}/{name}.*")))


def shuffled_sample(network, rows, seed):
    """An Arrow batch of simulated rows, with its columns in a random order."""
    table = network.simulate(rows, seed)
    return pa.record_batch(
        {
            name: column[:]
            if column.holds_numbers
            else pa.DictionaryArray.from_arrays(column.codes, column.labels)
            for name in np.random.default_rng(seed).permutation(list(table)).tolist()
            for column in [table[name]]
        }
    )


def timed(function, *arguments, **options):
    """CPU seconds, and the result."""
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result
