"""How tight the certificates are, and how accurate the certified models, on three data sets."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.measure import table, times
from fenbu.pacbayes import CertifiedForest, CertifiedGP, CertifiedSVC
from fenbu.tables import read_table

MODELS = {
    "SVC, default": CertifiedSVC,
    "SVC, prior_share=0.5, threshold=0": partial(CertifiedSVC, prior_share=0.5, threshold=0),
    "SVC, linear": partial(CertifiedSVC, "linear"),
    "SVC, linear, prior_share=0": partial(CertifiedSVC, "linear", prior_share=0),
    "SVC, linear, margin bound": partial(CertifiedSVC, "linear", posterior="svm"),
    "GP": CertifiedGP,
    "forest": CertifiedForest,
}


def data_sets():
    digits, numbers = load_digits(return_X_y=True)
    spam = read_table(Path(os.environ["FENBU_DATA"]) / "tables" / "spambase.csv")
    return {
        "breast cancer": load_breast_cancer(return_X_y=True),
        "digits odd/even": (digits, numbers % 2),
        "spambase": (np.log(spam.numbers(list(spam)[:-1]) + 0.1), spam["type"].codes),
    }


def _certified(make, seed, X, test_X, y, test_y):
    model = make(random_state=seed).fit(X, y)
    found = model.certificate_
    return found.gibbs_risk, found.risk, found.holdout.risk, 1 - model.score(test_X, test_y)


def _cross_validated(X, test_X, y, test_y):
    grid = {"svc__C": [1, 3, 10, 100], "svc__gamma": np.array([0.3, 1, 3]) / X.shape[1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=5)
    return 1 - search.fit(X, y).score(test_X, test_y)


def run():
    rows = []
    for name, data in data_sets().items():
        splits = [train_test_split(*data, test_size=0.2, random_state=seed) for seed in range(10)]
        for label, make in MODELS.items():
            results = [_certified(make, seed, *split) for seed, split in enumerate(splits)]
            gibbs, risk, holdout, error = np.mean(results, axis=0)
            bounds = (f"{value:.3f}" for value in (gibbs, risk, holdout))
            rows.append([name, label, *bounds, times(risk / holdout), f"{error:.3f}"])
        error = np.mean([_cross_validated(*split) for split in splits])
        rows.append([name, "scikit-learn SVC, 5-fold grid search", "", "", "", "", f"{error:.3f}"])
    header = [
        "data",
        "model",
        "Gibbs risk",
        "`risk`",
        "hold-out",
        "`risk` / hold-out",
        "test error",
    ]
    return table(header, rows)
