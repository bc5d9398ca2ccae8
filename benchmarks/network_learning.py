"""Structure learning against PyBNesian and flopsearch. About 2 minutes."""

from functools import partial
from statistics import median

import flopsearch
import numpy as np
import pybnesian

from benchmarks.measure import figure, table, times
from benchmarks.networks import public, shuffled_sample, timed
from fenbu import bayesnet

SAMPLES = 5
DISCRETE = {"alarm": 20_000, "hepar2": 20_000, "andes": 10_000}


def their_greedy(batch):
    kind = pybnesian.DiscreteBN if hasattr(batch[0], "indices") else pybnesian.GaussianNetwork
    operators, score, start = (
        pybnesian.ArcOperatorSet(),
        pybnesian.BIC(batch),
        kind(batch.schema.names),
    )
    return pybnesian.GreedyHillClimbing().estimate(operators, score, start).arcs()


def their_pc(batch):
    found = pybnesian.PC().estimate(pybnesian.ChiSquare(batch))
    return found.arcs(), found.edges()


def flop(batch):
    marks, names = (
        flopsearch.flop(np.column_stack(batch.columns), 2.0, restarts=20),
        batch.schema.names,
    )
    return tuple([(names[a], names[b]) for a, b in np.argwhere(marks == k)] for k in (1, 2))


def distance(found, truth):
    """The SHD of a graph or, where a peer returns (directed, undirected), of that class itself."""

    def marks(directed, undirected):
        return {(frozenset(e), e[1]) for e in directed} | {(frozenset(e), None) for e in undirected}

    found = found if isinstance(found, tuple) else bayesnet.equivalence_class(found)
    return len({pair for pair, _ in marks(*found) ^ marks(*bayesnet.equivalence_class(truth))})


def compare(name, rows, task, ours, peer=None, theirs=None):
    truth = public(name)
    ours(shuffled_sample(truth, 200, 0))
    runs = {learner: [] for learner in (ours, theirs) if learner}
    for seed in range(1, SAMPLES + 1):
        batch = shuffled_sample(truth, rows, seed)
        for learner, results in runs.items():
            seconds, found = timed(learner, batch)
            results.append((seconds, distance(found, truth)))
    seconds = [median(s for s, _ in results) for results in runs.values()]
    cells = [
        f"{figure(time)} s, SHD {median(shds)} ({min(shds)} to {max(shds)})"
        for time, results in zip(seconds, runs.values(), strict=True)
        for shds in [[shd for _, shd in results]]
    ]
    rest = [f"{peer}: {cells[1]}", times(seconds[1] / seconds[0])] if theirs else ["", ""]
    return [task, f"{name}, {rows:,}", cells[0], *rest]


def run():
    greedy, pc = (partial(bayesnet.learn, search=search) for search in ("greedy", "pc"))
    rows = [
        compare(name, count, *contest)
        for contest in (
            ("default", bayesnet.learn),
            ("greedy, BIC", greedy, "PyBNesian", their_greedy),
            ("PC", pc, "PyBNesian", their_pc),
        )
        for name, count in DISCRETE.items()
    ]
    rows += [
        compare("ecoli70", 10_000, "default", bayesnet.learn, "flopsearch", flop),
        compare("ecoli70", 10_000, "greedy, BIC", greedy, "PyBNesian", their_greedy),
    ]
    return table(["search", "network, rows", "fenbu", "peer", "speed"], rows)
