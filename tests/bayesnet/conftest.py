import itertools

import numpy as np
import pytest

from fenbu.bayesnet import Node, build, read


@pytest.fixture
def burglary():
    states = ["yes", "no"]
    alarm = {("yes", "yes"): 0.95, ("yes", "no"): 0.94, ("no", "yes"): 0.29, ("no", "no"): 0.001}
    return build(
        Node("B", states, 0.001),
        Node("E", states, {"no": 0.998, "yes": 0.002}),
        Node("A", states, alarm, parents=["B", "E"]),
        Node("J", states, {"yes": 0.9, ...: 0.05}, parents="A"),
        Node("M", states, [[0.7, 0.3], [0.01, 0.99]], parents=["A"]),
    )


@pytest.fixture(scope="session")
def random_network():
    """Makes networks of mixed arity, whose columns are not in the graph's order."""

    def make(seed, size=7, zeros=0.0, fewest=2, most_parents=3):
        rng = np.random.default_rng(seed)
        arities, nodes = rng.integers(fewest, 4, size), []
        for i in range(size):
            parents = rng.permutation(i)[: rng.integers(1, most_parents + 1)]
            table = rng.dirichlet(np.ones(arities[i]), tuple(arities[parents]))
            table[(rng.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
            table /= table.sum(-1, keepdims=True)
            nodes.append(
                Node(f"v{i}", list("abc")[: arities[i]], table, [f"v{p}" for p in parents])
            )
        return build(*(nodes[i] for i in rng.permutation(size)))

    return make


@pytest.fixture(scope="session")
def enumerated():
    """Gives every row of a model, and its probability together with some evidence."""

    def rows_and_weights(net, evidence=()):
        rows = np.array(list(itertools.product(*map(range, net.columns.arities))))
        weights = np.exp(net.log_prob(rows))
        for name, state in dict(evidence).items():
            weights *= rows[:, net.variables.index(name)] == net.states[name].index(state)
        return rows, weights

    return rows_and_weights


@pytest.fixture(scope="session")
def alarm(data_folder):
    return read(data_folder / "networks/bif/alarm.bif")
