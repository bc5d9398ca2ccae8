"""How often a certificate is false, in simulations whose true risk is known exactly.

The tests run the same scenarios with fewer trials.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score

import fenbu
from benchmarks.measure import table
from fenbu.pacbayes import THEOREMS, CertifiedForest, CertifiedGP, CertifiedSearch, CertifiedSVC

DELTA = 0.05

# The whole distribution: 1,000 equally likely rows, so that a true risk is a mean over them.
_rng = np.random.default_rng(0)
WORLD_X = _rng.standard_normal((1000, 3))
NOISY = (WORLD_X[:, 0] + WORLD_X[:, 1] + 0.6 * _rng.standard_normal(1000) > -0.8).astype(int)
UNEVEN = (_rng.random(1000) < 0.85).astype(int)


class Trial(NamedTuple):
    """Rows to fit, and how. With no ``truth`` for the world's rows, every true risk is a half."""

    X: Any
    y: Any
    truth: Any = None
    groups: Any = None
    settings: Any = ()


def noisy(rng, leak=False):
    rows = rng.integers(len(WORLD_X), size=200)
    return Trial(WORLD_X[rows], NOISY[rows], NOISY)


def coin_flips(rng, leak=False):
    """More features than rows. The leak selects features on all the rows."""
    X, y = rng.standard_normal((160, 4000)), rng.integers(2, size=160)
    if leak:
        return Trial(SelectKBest(k=100).fit_transform(X, y), y)
    return Trial(X, y, settings={"preprocessor": SelectKBest(k=100)})


def _near_copies(rng, sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.standard_normal((len(sizes), 30))[groups]
    y = rng.integers(2, size=len(sizes))[groups]
    return X + 1e-3 * rng.standard_normal(X.shape), y, groups


def duplicated_groups(rng, leak=False):
    """Forty groups of near copies. The leak does not declare them."""
    X, y, groups = _near_copies(rng, rng.integers(5, 15, size=40))
    return Trial(X, y, groups=None if leak else groups)


def series(rng, leak=False):
    """Each state lasts ten rows. The leak does not declare the dependence."""
    X, y, _ = _near_copies(rng, np.full(41, 10))
    rows = slice(start := rng.integers(10), start + 400)
    return Trial(X[rows], y[rows], settings={} if leak else {"dependence": 9})


def sorted_by_label(rng, leak=False):
    """The leak splits the file in order, by calling it a series."""
    rows = sorted(rng.integers(len(WORLD_X), size=200), key=UNEVEN.__getitem__)
    return Trial(WORLD_X[rows], UNEVEN[rows], UNEVEN, settings={"dependence": 0} if leak else {})


SCENARIOS = (noisy, coin_flips, duplicated_groups, series, sorted_by_label)


def _threshold_unit(x, X):
    return X[:, :3] @ x[:3] + x[3] > 0


ESTIMATORS = {
    "SVC": partial(CertifiedSVC, C=[1, 100], gamma=[0.003, 0.03, 0.3]),
    "SVC, threshold 0": partial(CertifiedSVC, C=10, gamma="scale", threshold=0),
    "SVC, linear, with AUC": partial(CertifiedSVC, "linear", C=1, auc=True),
    "SVC, linear, no learnt prior": partial(CertifiedSVC, "linear", C=1, prior_share=0),
    "SVC, margin bound": partial(CertifiedSVC, C=[1, 10], gamma="scale", posterior="svm"),
    "GP": partial(CertifiedGP, amplitude=10, gamma=[0.003, 0.1], inducing=40),
    "forest": partial(CertifiedForest, 5),
    "search": partial(
        CertifiedSearch, _threshold_unit, fenbu.Real(-1, 1, size=4), budget=400, draws=200
    ),
}


def true_risks(model, truth):
    """Of predict, of the randomised model and of the hold-out model, and the true AUC."""
    if hasattr(model, "gibbs_proba"):
        gibbs = model.gibbs_proba(WORLD_X)[np.arange(len(truth)), 1 - truth].mean()
    else:
        Z, draws = model.features_(WORLD_X), model.sample_parameters(200, seed=0)
        gibbs = np.mean([model.model(x, Z) != truth for x in draws])
    certificate = model.certificate_
    holdout = certificate.holdout and np.mean(model.predict_holdout(WORLD_X) != truth)
    auc = certificate.auc and roc_auc_score(truth, model.decision_function(WORLD_X))
    return np.mean(model.predict(WORLD_X) != truth), gibbs, holdout, auc


def violations(estimator, scenario, trials, leak=False, **settings):
    """In how many trials any PAC-Bayes statement was false, and in how many the hold-out bound."""
    ours = theirs = 0
    for seed in range(trials):
        trial = scenario(np.random.default_rng([1, seed]), leak)
        model = ESTIMATORS[estimator](delta=DELTA, random_state=seed, **settings)
        model.set_params(**dict(trial.settings))
        if getattr(model, "auc", False):
            model.auc = trial.groups is None and model.dependence is None
        found = model.fit(trial.X, trial.y, groups=trial.groups).certificate_
        risk, gibbs, holdout, auc = (
            [0.5] * 4 if trial.truth is None else true_risks(model, trial.truth)
        )
        ours += risk > found.risk or gibbs > found.gibbs_risk or bool(found.auc and auc < found.auc)
        theirs += bool(found.holdout and holdout > found.holdout.risk)
    return int(ours), int(theirs)


def run(trials=100):
    def row(name, estimator, **options):
        return [name, *(str(violations(estimator, s, trials, **options)[0]) for s in SCENARIOS)]

    names = [scenario.__name__.replace("_", " ") for scenario in SCENARIOS]
    rows = [row(name, name) for name in ESTIMATORS]
    leaks = [str(violations("SVC", s, trials, leak=True)[0]) for s in SCENARIOS[1:]]
    rows.append(["SVC, with a deliberate leak", "", *leaks])
    by_theorem = [
        [name, *(str(violations(name, noisy, trials, theorem=t)[0]) for t in THEOREMS)]
        for name in ("SVC", "GP", "forest", "search")
    ]
    first = table([f"false in {trials} trials", *names], rows)
    return f"{first}\n\n{table(['the same, noisy, by theorem', *THEOREMS], by_theorem)}"
