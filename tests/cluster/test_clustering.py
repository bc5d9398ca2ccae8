import numpy as np
import pytest
from scipy import special, stats
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score

from fenbu import InputError, LimitError, cluster
from fenbu.estimate import Dirichlet


def blobs(n=300, d=3, k=3, seed=2):
    return make_blobs(n, d, centers=k, random_state=seed)


@pytest.mark.parametrize(("load", "least"), [(load_iris, 0.9), (load_wine, 0.9)])
def test_real_tables(load, least):
    x, y = load(return_X_y=True)
    assert adjusted_rand_score(y, cluster.fit(x).labels) > least


@pytest.mark.parametrize("family", cluster.FAMILIES)
def test_the_count_and_the_family_are_inferred(family, rng):
    shared, full = cluster.FAMILIES[family]
    roots = [np.diag(rng.uniform(0.3, 2, 4)) + full * rng.normal(0, 0.7, (4, 4)) for _ in range(3)]
    parts = [rng.standard_normal((300, 4)) @ roots[0 if shared else k] + 25 * k for k in range(3)]
    groups = cluster.fit(np.vstack(parts))
    assert (groups.n_clusters, groups.family) == (3, family)
    assert max(groups.evidence, key=groups.evidence.get) == 3
    assert {1, 2, 3, 4} <= set(groups.evidence)
    assert sorted(groups.means["x[0]"]) == pytest.approx([x[:, 0].mean() for x in parts])
    assert sorted(groups.sds["x[1]"]) == pytest.approx(sorted(x[:, 1].std() for x in parts))


BLOBS = {
    "normal": lambda z: z,
    "one column": lambda z: z[:, :1],
    "correlated": lambda z: z.cumsum(axis=1),
    "skewed": lambda z: np.exp(0.7 * z),
    "heavy tails": lambda z: z[:, :2] / np.sqrt((z[::-1] ** 2).mean(axis=1, keepdims=True)),
    "flat": lambda z: special.ndtr(z[:, :2]),
    "rounded": lambda z: np.round(z.cumsum(axis=1) / 1.5),
    "capped": lambda z: np.clip(z, 0, 1.5),
    "copied": lambda z: np.repeat(z[:150], 10, axis=0),
    "collinear": lambda z: np.column_stack([z, z.sum(axis=1), 2.54 * z[:, 0]]),
    "an outlier": lambda z: np.vstack([z, np.full(3, 999999999.0)]),
}


@pytest.mark.parametrize("shape", BLOBS)
def test_one_blob_is_one_cluster(shape, rng):
    assert cluster.fit(BLOBS[shape](rng.standard_normal((1500, 3)))).n_clusters == 1


def test_merging_can_be_turned_off(rng):
    groups = cluster.fit(np.exp(rng.standard_normal((400, 2))), merge=False)
    assert groups.n_clusters == groups.n_components > 1


def test_units_change_nothing_but_the_density():
    x = np.round(blobs()[0])
    units = np.array([1e-18, 2.54, 1e18])
    plain, scaled = cluster.fit(x), cluster.fit((x + 32) * units)
    assert scaled.probabilities == pytest.approx(plain.probabilities, abs=1e-6)
    assert scaled.evidence[3] + 300 * np.log(units).sum() == pytest.approx(plain.evidence[3])


def test_a_rare_cluster_in_a_large_table(rng):
    x, y = blobs(60_000, 5)
    x[:25], y[:25] = x[y == 0].mean(axis=0) + 3.5 + 0.7 * rng.standard_normal((25, 5)), 3
    groups = cluster.fit(x)
    assert groups.n_clusters == 4
    assert (groups.labels[:25] == 3).all()
    assert groups.sizes[3] < 28


def test_a_lattice_of_clusters():
    centres = 6.0 * np.indices((5, 5)).reshape(2, -1).T
    x, y = make_blobs(2000, centers=centres, random_state=0)
    assert adjusted_rand_score(y, cluster.fit(x).labels) > 0.95


def test_numbers_categories_and_gaps_together(rng):
    # Numbers part the first cluster from the others, and only categories part those two.
    y = rng.integers(0, 3, 900)
    table = {"size": 8.0 * (y == 0) + rng.standard_normal(900), "noise": rng.standard_normal(900)}
    for name in "abcde":
        table[name] = np.where((y == 1) ^ (rng.random(900) < 0.03), "yes", "no").astype(object)
        table[name][rng.random(900) < 0.1] = None
    table["noise"][rng.random(900) < 0.3] = np.nan
    groups = cluster.fit(table)
    assert adjusted_rand_score(y, groups.labels) > 0.95
    assert groups.predict_proba(table) == pytest.approx(groups.probabilities)
    assert groups.frequencies["a"]["yes"].max() == pytest.approx(0.97, abs=0.03)
    blank = dict.fromkeys(table, (None,)) | {"a": ["never seen"]}
    assert groups.predict_proba(blank)[0] == pytest.approx(groups.weights.mean, abs=0.01)


def test_gaps_that_depend_on_other_cells_bias_nothing(rng):
    x = rng.standard_normal((1500, 2)) @ [[1, 0.9], [0, 0.4]]
    x[x[:, 0] > 0.3, 1] = np.nan
    groups = cluster.fit(x)
    assert (groups.n_components, groups.family) == (1, "shared")


def test_the_evidence_of_one_component_is_near_the_exact_value(rng):
    labels = rng.choice(list("abc"), 200, p=[0.6, 0.3, 0.1])
    counts = np.unique(labels, return_counts=True)[1]
    exact = Dirichlet(3 * (counts + 0.5) / 201.5).log_marginal(counts)
    assert cluster.fit({"x": labels}).evidence[1] == pytest.approx(exact)
    # For numbers, integrate over a Student mean and a log-normal variance, in standard units.
    x = rng.normal(50, 7, 200)
    z, unit = (x - x.mean()) / x.std(), x.std()
    mean, log_variance = np.meshgrid(np.linspace(-0.5, 0.5, 101), np.linspace(-1, 1, 101))
    logs = stats.norm.logpdf(z[:, None, None], mean, np.exp(log_variance / 2)).sum(axis=0)
    logs += stats.t.logpdf(mean, 4) + stats.norm.logpdf(log_variance, 0, 2)
    exact = special.logsumexp(logs) + np.log(0.01 * 0.02) - 200 * np.log(unit)
    assert cluster.fit(x).evidence[1] == pytest.approx(exact, abs=0.3)


@pytest.mark.parametrize("n", [300, 6000])
def test_a_stated_count_and_family(n):
    x = blobs(n)[0]
    for count in (1, 2, 7):
        groups = cluster.fit(x, n_clusters=count, family="full")
        assert (groups.n_clusters, groups.family) == (count, "full")
        assert len(set(groups.labels)) == count
        assert groups.probabilities.sum(axis=1) == pytest.approx(1)
    assert "Allow more" in repr(cluster.fit(x, max_components=2))


@pytest.mark.parametrize("n", [2, 3, 5])
def test_a_few_rows(n, rng):
    groups = cluster.fit(rng.standard_normal((n, 8)))
    assert groups.n_clusters == 1
    assert np.isfinite(list(groups.evidence.values())).all()


def test_what_is_left_out_is_said():
    x = blobs()[0]
    groups = cluster.fit({"id": range(300), "same": [1] * 300, "x": x[:, 0], "flag": x[:, 1] > -5})
    assert (groups.numeric, groups.categorical) == (["x"], ["flag"])
    assert "Left out 'id'" in repr(groups)
    assert "Left out 'same'" in repr(groups)
    assert "both 'Red' and 'red.'" in repr(cluster.fit({"x": ["Red", "red.", "blue"] * 5}))


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        ({"x": [1, 1, 1]}, {}, "No column"),
        ({"x": [1.5, 2, np.inf]}, {}, "row 3, column 'x': the value is infinite"),
        ({"x": [1.5, 2, 4]}, {"n_clusters": 4}, "3 different rows"),
        ({"x": [1.5, 2, 4]}, {"family": "ful"}, "Did you mean 'full'"),
        ({"x": [1.5, 2, 4]}, {"ignore": ["z"]}, "Unknown column"),
        ({"x": [1.5, 2, 4]}, {"max_components": 1000}, "past the limit"),
    ],
)
def test_bad_input(table, settings, message):
    with pytest.raises((InputError, LimitError), match=message):
        cluster.fit(table, **settings)
