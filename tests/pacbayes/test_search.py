import itertools

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.datasets import make_moons

import fenbu
from fenbu import InputError, pacbayes
from fenbu.pacbayes import CertifiedSearch

X, Y = make_moons(6000, noise=0.15, random_state=0)
BOX = fenbu.Real(-4, 4, size=3)


def network(x, X):
    return np.tanh(X @ x["in"].reshape(2, 5) + x["bias"]) @ x["out"] > 0


def line(x, X):
    return X @ x[:2] + x[2] > 0


def test_a_small_network_on_the_0_1_loss():
    sizes = {"in": 10, "bias": 5, "out": 5}
    space = {name: fenbu.Real(-4, 4, size=size) for name, size in sizes.items()}
    model = CertifiedSearch(network, space, draws=1000, random_state=0)
    certificate = model.fit(X[:1000], Y[:1000]).certificate_
    # No straight line errs on less than a tenth.
    assert np.mean(model.predict(X[1000:]) != Y[1000:]) < certificate.risk < 0.1
    Z = model.features_(X[1000:])
    gibbs = np.mean([network(x, Z) != Y[1000:] for x in model.sample_parameters(100, seed=0)])
    assert gibbs < certificate.gibbs_risk < 0.12
    assert certificate.kl == pacbayes.kl_divergence(model.posterior_, model.prior_)
    assert sum(share.delta for share in certificate.shares) == pytest.approx(0.05)


@pytest.mark.parametrize("method", [None, "comit"])
def test_the_search_nears_the_best_of_all_posteriors(method, rng):
    rows = rng.standard_normal((400, 6))
    labels = rows[:, :3].sum(axis=1) + 0.5 * rng.standard_normal(400) > 0
    settings = {"prior_share": 0, "theorem": "catoni", "scale": None, "random_state": 0}
    model = CertifiedSearch(lambda x, X: X @ x > 0, fenbu.Binary(6), method=method, **settings)
    found = model.set_params(budget=4000, draws=5000).fit(rows, labels, np.arange(400)).certificate_
    # Over all posteriors, the least of price * risk + KL is minus the log of a partition function.
    risks = [np.mean((rows @ x > 0) != labels) for x in itertools.product([0, 1], repeat=6)]
    price = found.c * found.rows
    least = (np.log(64) - logsumexp(-price * np.array(risks))) / price
    assert found.empirical_risk + found.kl / price == pytest.approx(least, abs=0.06)


def test_a_bounded_loss_for_regression_with_a_model_that_overwrites_its_parameters(rng):
    def model(x, X):
        x *= 2
        return X @ x[:2] + x[2]

    target = X[:, 0] - X[:, 1] + 0.1 * rng.standard_normal(len(X))
    loss = lambda y, guess: np.minimum(np.abs(y - guess), 1)  # noqa: E731
    search = CertifiedSearch(model, BOX, loss=loss, method="cma-es", budget=3000, draws=300)
    certificate = search.set_params(random_state=0).fit(X[:800], target[:800]).certificate_
    for _ in range(2):
        assert loss(target[800:], search.predict(X[800:])).mean() < certificate.risk < 0.25
    assert "mean loss of predict" in repr(certificate)


@pytest.mark.parametrize(
    ("model", "space", "settings", "message"),
    [
        (line, BOX, {"loss": lambda y, guess: 2.0 * (y != guess)}, "from 0 to 1, not 2"),
        (line, BOX, {"loss": lambda y, guess: np.nan * y}, "not nan"),
        (line, BOX, {"loss": lambda y, guess: 0.5}, "one value for each"),
        (lambda x, X: X, BOX, {}, "one value for each"),
        (lambda x, X: X[:, 0] - X[:, 0].mean(), BOX, {}, "different company"),
        (line, fenbu.Permutation(3), {}, "all real, or all discrete"),
        (line, fenbu.Integer(-1, 1, size=3), {"method": "moa"}, "cannot be a posterior"),
        ("line", BOX, {}, "must be a function"),
    ],
)
def test_bad_input(model, space, settings, message):
    with pytest.raises(InputError, match=message):
        CertifiedSearch(model, space, budget=200, draws=10, **settings).fit(X[:50], Y[:50])
