"""Inference, sampling and EM against pyAgrum and PyBNesian. About a minute."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum
import pybnesian

from benchmarks.measure import side_by_side, table, times
from benchmarks.networks import public, shuffled_sample, timed
from fenbu import bayesnet

NETWORKS = {"alarm": 100, "hepar2": 60, "andes": 8, "pigs": 5}  # Queries in a round.
OBSERVED = 5


def in_pyagrum(network):
    with tempfile.TemporaryDirectory() as folder:
        network.write(path := Path(folder, "network.bif"))
        return gum.loadBN(str(path))


def evidence_sets(network, count):
    rows, rng = network.simulate(count), np.random.default_rng(0)
    chosen = (rng.choice(network.variables, OBSERVED, replace=False).tolist() for _ in range(count))
    return [{name: rows[name][r] for name in names} for r, names in enumerate(chosen)]


def marginals(name, fresh):
    """With ``fresh``, each query starts from the loaded tables and builds its own tree."""
    network, count = public(name), NETWORKS[name]
    model, questions = in_pyagrum(network), evidence_sets(network, 7 * count)
    nodes = [(name, model.idFromName(name)) for name in network.variables]

    def ours(seed):
        for evidence in questions[seed * count : (seed + 1) * count]:
            parts = network.columns, network.graph, network.probabilities
            (bayesnet.Network(*parts) if fresh else network).query(evidence=evidence)
        return count

    def theirs(kind):
        kept = kind(model)

        def contender(seed):
            for evidence in questions[seed * count : (seed + 1) * count]:
                engine = kind(model) if fresh else kept
                engine.setEvidence(evidence)
                engine.makeInference()
                for name, node in nodes:
                    if name not in evidence:
                        engine.posterior(node)
            return count

        return contender

    engines = {kind: theirs(kind) for kind in (gum.ShaferShenoyInference, gum.LazyPropagation)}
    seconds = side_by_side({"ours": ours} | engines, repeats=3)
    return seconds.pop("ours"), min(seconds.values())


def sampling(name):
    network = public(name)
    model = pybnesian.DiscreteBN(network.variables, network.edges)
    model.fit(shuffled_sample(network, 20_000, 0))
    contenders = {
        "ours": lambda seed: bool(network.simulate(100_000, seed)),
        "theirs": lambda seed: bool(model.sample(100_000, seed).num_rows),
    }
    return tuple(side_by_side(contenders, repeats=3).values())


def em_iteration():
    """The whole fit divided by its iterations, so reading the table counts too."""
    network = public("alarm")
    frame = pd.DataFrame(network.simulate(5000))
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2, "?")
    bayesnet.fit(network, frame[:50])
    ours, fitted = timed(bayesnet.fit, network, frame, iterations=10)
    model = in_pyagrum(network)
    learner = gum.BNLearner(frame, model, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1)
    learner.useEM(1e-9)
    learner.EMsetMaxIter(1)
    theirs = timed(learner.learnParameters, model.dag())[0]
    return ours / len(fitted.history), theirs / max(1, learner.EMnbrIterations())


def run():
    gum.setNumberOfThreads(1)
    rows = [("all marginals, new evidence", n, "pyAgrum", *marginals(n, False)) for n in NETWORKS]
    rows += [("a first query", name, "pyAgrum", *marginals(name, True)) for name in NETWORKS]
    rows += [("100,000 samples", name, "PyBNesian", *sampling(name)) for name in NETWORKS]
    rows += [("an EM iteration, 5,000 rows, 20% missing", "alarm", "pyAgrum", *em_iteration())]
    lines = [[*row[:3], 1e3 * row[3], 1e3 * row[4], times(row[4] / row[3])] for row in rows]
    return table(["task", "network", "peer", "fenbu, ms", "peer, ms", "speed"], lines)
