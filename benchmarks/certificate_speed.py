"""Choosing and certifying an SVM against a 5-fold grid search, and a million rows."""

import time

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from benchmarks.certificate_tightness import data_sets
from benchmarks.measure import in_new_process, table
from fenbu.pacbayes import CertifiedSVC

MILLION = """
import numpy as np
from fenbu.pacbayes import CertifiedSVC
rng = np.random.default_rng(0)
X = rng.standard_normal((1_000_000, 50))
y = X @ rng.standard_normal(50) + 2 * rng.standard_normal(len(X)) > 0
CertifiedSVC("linear", random_state=0, {}).fit(X, y)
"""


def _seconds(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def run():
    rows, sets = [], data_sets()
    CertifiedSVC().fit(*sets["breast cancer"])
    for name, (X, y) in sets.items():
        rbf = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.1, 0.3, 1, 3]) / X.shape[1]}
        linear = {"C": [0.001, 0.01, 0.1, 1, 10]}
        for kernel, peer, grid in (("rbf", SVC(), rbf), ("linear", LinearSVC(), linear)):
            ours = _seconds(CertifiedSVC(kernel, **grid, random_state=0), X, y)
            pipeline = make_pipeline(StandardScaler(), peer)
            settings = {f"{pipeline.steps[1][0]}__{key}": values for key, values in grid.items()}
            theirs = _seconds(GridSearchCV(pipeline, settings, cv=5), X, y)
            rows.append([name, kernel, ours, theirs, ours / theirs])
    large = [
        [f"`{settings}`" if settings else "default", *in_new_process(MILLION.format(settings))]
        for settings in ("", "prior_share=0")
    ]
    first = table(["data", "kernel", "CertifiedSVC, s", "GridSearchCV, s", "ratio"], rows)
    return f"{first}\n\n{table(['linear, a million rows by 50', 'wall s', 'peak MB'], large)}"
