import numpy as np
import pytest
from scipy import special, stats

from fenbu import InputError, bayesnet
from fenbu.bayesnet import Node

EDGE = [("a", "b")]
SMALL = {"a": list("xxxxyy"), "b": list("uuuvvv")}

# With b missing at random given a, and a missing completely at random.
COUNTS = {"xu": 30, "xv": 10, "yu": 8, "yv": 22, "x?": 25, "?u": 12, "?v": 20}
GAPS = dict(
    zip("ab", zip(*(k for k, n in COUNTS.items() for _ in range(n)), strict=True), strict=True)
)


@pytest.fixture(scope="module")
def integrated():
    """The likelihood of GAPS on a grid of P(x), P(u | x) and P(u | y), and that grid."""
    grid = np.meshgrid(*[(np.arange(100) + 0.5) / 100] * 3, indexing="ij")
    x, p, q = grid
    u = x * p + (1 - x) * q
    cells = [x * p, x * (1 - p), (1 - x) * q, (1 - x) * (1 - q), x, u, 1 - u]
    return sum(n * np.log(cell) for n, cell in zip(COUNTS.values(), cells, strict=True)), grid


def three(tables):
    return [tables("a")[0], *tables("b")[:, 0]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"estimate": "mle"}, [3 / 4, 0]),
        ({}, [3.5 / 5, 0.5 / 3]),
        ({"prior": 1}, [4 / 6, 1 / 4]),
        ({"sample_size": 8}, [5 / 8, 2 / 6]),
        ({"estimate": "map", "prior": 3}, [5 / 8, 2 / 6]),
        ({"estimate": "map"}, [3.5 / 5, 0.5 / 3]),
    ],
)
def test_estimates(options, expected):
    assert bayesnet.fit(EDGE, SMALL, **options).table("b")[:, 0] == pytest.approx(expected)


def test_the_posterior_of_a_complete_table():
    posterior = bayesnet.fit(EDGE, SMALL, prior=1).posterior
    low, high = posterior.interval("b", 0.9)
    assert (low[0, 0], high[0, 0]) == pytest.approx(stats.beta(4, 2).interval(0.9))
    assert posterior.log_evidence == pytest.approx(bayesnet.score(EDGE, SMALL, "k2"))


def test_a_network_keeps_its_unseen_states(burglary):
    net = bayesnet.fit(burglary, {name: ["no"] * 9 for name in "XBEAJM"})
    assert (net.states, set(net.edges)) == (burglary.states, set(burglary.edges))
    assert net.table("B").tolist() == [0.05, 0.95]


def test_em_finds_the_peak(integrated):
    logs, grid = integrated
    net = bayesnet.fit(EDGE, GAPS, "mle")
    assert three(net.table) == pytest.approx([axis.flat[logs.argmax()] for axis in grid], abs=0.01)
    assert np.diff(net.history).min() > -1e-9
    assert net.log_likelihood(GAPS).sum() == pytest.approx(net.history[-1])
    assert net.history[-1] >= logs.max()
    assert "NOT CONVERGED" in repr(bayesnet.fit(EDGE, GAPS, iterations=2))


@pytest.mark.parametrize("method", ["gibbs", "laplace", "variational"])
def test_posteriors_agree_with_integration(integrated, method):
    logs, grid = integrated
    weights, evidence = special.softmax(logs), special.logsumexp(logs) - np.log(logs.size)
    net = bayesnet.fit(EDGE, GAPS, prior=1, method=method)
    assert three(net.table) == pytest.approx([(weights * axis).sum() for axis in grid], abs=0.01)
    ends = np.interp([0.025, 0.975], weights.sum(axis=(0, 2)).cumsum(), np.arange(1, 101) / 100)
    low, high = (end[0, 0] for end in net.posterior.interval("b"))
    if method == "variational":  # It is a bound, and too sure of itself.
        assert evidence - 1 < net.posterior.log_evidence < evidence
        assert ends[0] < low < high < ends[1]
        assert np.diff(net.history).min() > -1e-9
    else:
        assert [low, high] == pytest.approx(ends, abs=0.025)
    if method == "laplace":
        assert net.posterior.log_evidence == pytest.approx(evidence, abs=0.05)


@pytest.mark.parametrize("method", ["em", "variational", "laplace"])
def test_a_hidden_cause_is_recovered(method):
    signs = [Node(f"s{i}", [0, 1], [0.9, 0.2], "h") for i in range(5)]
    truth = bayesnet.build(Node("h", [0, 1], 0.3), *signs)
    table = truth.simulate(3000)
    del table["h"]
    net = bayesnet.fit(truth.edges, table, hidden={"h": 2}, method=method)
    assert sorted(net.table("h")) == pytest.approx([0.3, 0.7], abs=0.03)
    assert sorted(net.table("s0")[:, 0]) == pytest.approx([0.2, 0.9], abs=0.04)
    with pytest.raises(InputError, match="'h'"):
        bayesnet.fit(truth.edges, table)


def test_gaussian_em_matches_the_factored_likelihood(rng):
    # Where only y is ever missing, its regression needs only the complete rows (Anderson 1957).
    x = rng.normal(size=4000)
    y = np.where(x > 0.5, np.nan, 2 + x + rng.normal(size=4000))
    slope, intercept = np.polyfit(x[x <= 0.5], y[x <= 0.5], 1)
    net = bayesnet.fit([("y", "x")], {"x": x, "y": y})
    assert net.query("y")["y"].mean == pytest.approx(intercept + slope * x.mean(), abs=1e-3)
    assert net.query("y", {"x": 0})["y"].sd == pytest.approx(np.nanstd(y - slope * x), abs=2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": 1, "sample_size": 1}, "not both"),
        ({"prior": 0}, "prior must be"),
        ({"estimate": "mle", "method": "gibbs"}, "Use em"),
        ({"hidden": {"a": 2}}, "not hidden"),
        ({"hidden": ["h"]}, "must map"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        bayesnet.fit(EDGE, SMALL, **options)
