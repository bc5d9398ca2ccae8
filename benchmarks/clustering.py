"""Clustering with the count unknown: agreement with known groups, time and memory."""

import os
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import figure, in_new_process, table, times
from fenbu import cluster
from fenbu.tables import read_table

MOST = 12


def sweep(x, families=("full", "tied", "diag")):
    """scikit-learn's usual recipe: the lowest BIC over counts and families."""
    fits = (
        GaussianMixture(k, covariance_type=family, random_state=0).fit(x)
        for k in range(1, MOST + 1)
        for family in families
    )
    return min(fits, key=lambda fit: fit.bic(x)).predict(x)


def variational(x):
    return BayesianGaussianMixture(n_components=MOST, random_state=0).fit_predict(x)


def tables():
    for name in ("iris", "wine", "breast_cancer"):
        yield name.replace("_", " "), *getattr(datasets, f"load_{name}")(return_X_y=True)
    x, y = datasets.load_digits(return_X_y=True)
    yield "digits, 12 principal components", x @ np.linalg.eigh(np.cov(x.T))[1][:, -12:], y
    if "FENBU_DATA" in os.environ:
        folder = Path(os.environ["FENBU_DATA"]) / "tables"
        votes = read_table(folder / "house-votes-84.csv")
        party = votes.pop("Class").codes
        codes = np.column_stack([column.codes for column in votes.values()])
        yield "house votes: yes, no or missing", np.where(codes < 0, np.nan, codes), party
    rng = np.random.default_rng(7)

    def blobs(n, d, k):
        return datasets.make_blobs(n, d, centers=k, random_state=7)

    def noise(*shape):
        return rng.standard_normal(shape)

    y = rng.integers(0, 3, 600)
    yield (
        "3 thin parallel sheets",
        np.column_stack([y + noise(600) / 10, noise(600, 3)]) @ noise(4, 4),
        y,
    )
    yield "3 groups, 19 noise columns", np.column_stack([6 * y + noise(600), noise(600, 19)]), y
    yield "3 skewed groups", np.exp(0.6 * noise(600, 3)) + 7 * np.eye(3)[y], y
    yield "3 groups, whole numbers", np.round(0.6 * noise(600, 3) + 3 * np.eye(3)[y]), y
    x, y = blobs(1500, 5, 4)
    yield "4 blobs, a quarter missing", np.where(rng.random(x.shape) < 0.25, np.nan, x), y
    yield "2 moons", *datasets.make_moons(600, noise=0.07, random_state=7)
    yield "1 heavy-tailed blob", rng.standard_t(3, (1000, 3)), np.zeros(1000)


def agreement():
    def cell(labels):
        return f"{adjusted_rand_score(y, labels):.2f} ({len(set(labels))})"

    rows = []
    for name, x, y in tables():
        fits = [cluster.fit(x, seed=seed).labels for seed in range(5)]
        worst = min(adjusted_rand_score(y, labels) for labels in fits)
        standard = np.nan_to_num(StandardScaler().fit_transform(x))
        peers = cell(sweep(standard)), cell(variational(standard))
        rows.append([f"{name} ({len(set(y))})", cell(fits[0]), f"{worst:.2f}", *peers])
    header = ["fenbu", "its worst of 5 seeds", "BIC sweep", "BayesianGaussianMixture"]
    return table(["adjusted Rand index (clusters)", *header], rows)


def timed(function, x):
    start = time.process_time()
    labels = function(x)
    return time.process_time() - start, labels


def ours(x):
    return cluster.fit(x).labels


def speed():
    x, y = datasets.make_blobs(100_000, 10, centers=8, random_state=0)
    theirs, found = timed(lambda x: sweep(x, ["full"]), x)
    runs = [timed(ours, x) for _ in range(3)]
    seconds = statistics.median(seconds for seconds, _ in runs)
    rows = [
        ["fenbu", seconds, adjusted_rand_score(y, runs[0][1])],
        ["BIC sweep, full covariances only", theirs, adjusted_rand_score(y, found)],
        ["**sweep over fenbu**", times(theirs / seconds), ""],
    ]
    return table(["100,000 x 10, 8 blobs", "seconds", "adjusted Rand index"], rows)


def growth_in_rows():
    rows = []
    for n in (10_000, 100_000, 1_000_000):
        make = f"datasets.make_blobs({n}, 10, centers=8, random_state=1)[0]"
        code = f"from sklearn import datasets; from fenbu import cluster; cluster.fit({make})"
        x = datasets.make_blobs(n, 10, centers=8, random_state=1)[0]
        rows.append([figure(n), timed(ours, x)[0], in_new_process(code)[1]])
    return table(["rows of 10 columns, 8 blobs", "seconds", "peak MB"], rows)


def run():
    with warnings.catch_warnings(action="ignore"):  # The peers report steps that did not converge.
        return "\n\n".join([agreement(), speed(), growth_in_rows()])
