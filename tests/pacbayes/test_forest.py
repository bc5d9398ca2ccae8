import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_blobs

from fenbu import InputError, pacbayes
from fenbu.pacbayes import CertifiedForest
from fenbu.pacbayes.split import divide

X, Y = make_blobs(3000, centers=4, cluster_std=1.2, random_state=2)


class Guesser(ClassifierMixin, BaseEstimator):
    """Right on rows that it saw, and on most others. A row is its number and its label."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.seen_ = np.isin(np.arange(600), X[:, 0])
        rng = np.random.default_rng(self.random_state)
        self.wrong_ = ~self.seen_ & (rng.random(600) < rng.uniform(0.1, 0.2))
        return self

    def predict(self, X):
        rows, labels = X.astype(int).T
        return (labels + self.wrong_[rows]) % 3


@pytest.mark.parametrize("size", [1, 2])
def test_both_bounds_by_counting_out_of_bag(size):
    rows, groups = np.arange(600), np.arange(600) // size
    model = CertifiedForest(12, estimator=Guesser(), scale=None, random_state=0)
    model.fit(np.column_stack([rows, rows % 3]), rows % 3, groups)
    bound = divide(600, groups, None, 0, np.random.default_rng(0)).bound
    voters, rho = model.estimators_, model.weights_
    assert all((voter.seen_.reshape(-1, size).std(axis=1) == 0).all() for voter in voters)
    judged = [[bound[~(a.seen_ | b.seen_)[bound]] for a in voters] for b in voters]
    counts = np.array([[len(shared) // size for shared in line] for line in judged])
    losses = np.array(
        [
            [np.mean((a.wrong_ & b.wrong_)[judged[i][j]]) for i, a in enumerate(voters)]
            for j, b in enumerate(voters)
        ]
    )
    kl = entropy(rho, np.ones(12))
    first = pacbayes.bound(rho @ losses.diagonal(), kl, counts.diagonal().min(), 0.025)
    tandem = pacbayes.bound(rho @ losses @ rho, 2 * kl, counts.min(), 0.025)
    assert model.certificate_.gibbs_risk == pytest.approx(first)
    assert model.certificate_.risk == pytest.approx(min(2 * first, 4 * tandem))
    assert f"({4 * tandem:.3g}, on {counts.min()} rows)" in model.certificate_.argument


def test_many_classes_and_optimised_weights():
    fits = {
        name: CertifiedForest(20, weighting=name, random_state=0).fit(X[:1000], Y[:1000])
        for name in ("tandem", "first-order", "uniform")
    }
    for model in fits.values():
        assert 1 - model.score(X[1000:], Y[1000:]) < model.certificate_.risk < 0.4
    gibbs = {name: model.certificate_.gibbs_risk for name, model in fits.items()}
    assert gibbs["first-order"] < min(gibbs["tandem"], gibbs["uniform"])


def test_voters_of_a_series_learn_only_from_before_the_gap():
    rows = np.arange(600)
    model = CertifiedForest(5, estimator=Guesser(), dependence=3, scale=None, random_state=0)
    certificate = model.fit(np.column_stack([rows, rows % 3]), rows % 3).certificate_
    assert not any(voter.seen_[360:].any() for voter in model.estimators_)
    assert certificate.effective_rows == pytest.approx(237 / 4)


@pytest.mark.parametrize("settings", [{"n_estimators": 0}, {"weighting": "x"}, {"estimator": 3}])
def test_bad_settings(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        CertifiedForest(**settings).fit(X, Y)
