"""``fenbu learn`` on a long table and a wide one, each in a new process. About a minute."""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import in_new_process, table
from fenbu import bayesnet


def random_network(size, rng):
    """Two to four states, and up to three parents among the last fifty variables."""
    arities, nodes = rng.integers(2, 5, size), []
    for i in range(size):
        parents = rng.permutation(np.arange(max(0, i - 50), i))[: rng.integers(1, 4)]
        rows = rng.dirichlet(np.full(arities[i], 0.7), tuple(arities[parents]))
        states = ["none", "low", "medium", "high"][: arities[i]]
        nodes.append(bayesnet.Node(f"v{i}", states, rows, [f"v{p}" for p in parents]))
    return bayesnet.build(*(nodes[i] for i in rng.permutation(size)))


def learnt(rows, size, folder):
    truth = random_network(size, np.random.default_rng(size))
    data, saved = Path(folder, "data.csv"), Path(folder, "network.json")
    truth.simulate(rows).write(data)
    arguments = ["learn", str(data), "-o", str(saved)]
    before = sum(os.times()[2:4])
    seconds, memory = in_new_process(f"from fenbu.cli.app import main; main({arguments})")
    spent = sum(os.times()[2:4]) - before
    errors = f"{bayesnet.shd(bayesnet.read(saved), truth):,} of {len(truth.edges):,} edges"
    return [f"{rows:,} x {size:,}", data.stat().st_size / 2**20, spent, seconds, memory, errors]


def run():
    with tempfile.TemporaryDirectory() as folder:
        learnt(300, 5, folder)  # Compile.
        rows = [learnt(*shape, folder) for shape in ((300, 8), (1_000_000, 40), (5000, 1000))]
    return table(
        ["rows x columns", "CSV, MB", "CPU seconds", "wall seconds", "peak MB", "SHD"], rows
    )
