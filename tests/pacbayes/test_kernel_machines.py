"""Each certificate's terms, worked out again by other means."""

import numpy as np
import pytest
from scipy.special import expit, ndtr
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import pairwise, roc_auc_score
from sklearn.svm import SVC

from fenbu import InputError, LimitError, limits, pacbayes
from fenbu.models import Gaussian
from fenbu.pacbayes import CertifiedGP, CertifiedSVC
from fenbu.pacbayes.functions import Kernel, total
from fenbu.pacbayes.machines import _fit, fit_machines
from fenbu.pacbayes.ranking import ranking_loss
from fenbu.pacbayes.split import divide

X, Y = make_moons(200, noise=0.25, random_state=0)
SIGNS = 2.0 * Y - 1


def split_of(model):
    return divide(len(Y), None, None, model._prior_share(), np.random.default_rng(0))


def recomputed(certificate, loss, kl):
    delta = certificate.shares[0].delta
    return pacbayes.bound(
        loss, kl, certificate.rows, delta, certificate.theorem, c=certificate.c or 1
    )


def test_kernels_are_scikit_learns():
    for form in ("rbf", "laplacian", "poly"):
        kernel = Kernel(form, 0.7)
        gram = pairwise.pairwise_kernels(X, metric=form, gamma=0.7)
        assert kernel(X, X) == pytest.approx(gram)
        assert kernel.variances(X) == pytest.approx(gram.diagonal() + 1)


def test_the_margin_bound_is_that_of_the_plain_svm():
    model = CertifiedSVC(C=3, gamma=2, posterior="svm", scale=None, random_state=0).fit(X, Y)
    certificate, rows = model.certificate_, split_of(model).bound
    svm = SVC(C=3, gamma=2).fit(X, Y)
    a, intercept = svm.dual_coef_[0], model.posterior_.kernel.intercept
    squared = a @ pairwise.rbf_kernel(svm.support_vectors_, gamma=2) @ a
    norm = np.sqrt((squared + svm.intercept_[0] ** 2 / intercept) * (1 + intercept))
    margins = (SIGNS * svm.decision_function(X))[rows] / norm
    mus = np.linspace(1, 20, 200)
    bounds = [recomputed(certificate, ndtr(-mu * margins).mean(), mu**2 / 2) for mu in mus]
    assert certificate.gibbs_risk == pytest.approx(min(bounds), rel=1e-3)
    assert certificate.risk == 2 * certificate.gibbs_risk
    assert (model.predict(X) == svm.predict(X)).all()


@pytest.mark.parametrize("threshold", [0, 0.5])
def test_a_linear_posterior_by_drawing_its_weights(threshold, rng):
    settings = {"prior_share": 0, "scale": None, "random_state": 0, "threshold": threshold}
    model = CertifiedSVC("linear", **settings).fit(X, Y)
    posterior, certificate, rows = model.posterior_, model.certificate_, split_of(model).bound
    unit = posterior.kernel.intercept**0.5
    (mean,), axes = posterior.mean, posterior.axes
    root = np.vstack([axes.weights, axes.intercept / unit]) * posterior.deviations
    q = Gaussian([*mean.weights, mean.intercept / unit], np.linalg.cholesky(root @ root.T))
    kl = pacbayes.kl_divergence(q, Gaussian(np.zeros(3), np.ones(3)))
    features = np.column_stack([X, np.full(len(X), unit)])[rows]
    features *= (SIGNS[rows] / np.linalg.norm(features, axis=1))[:, None]
    loss = np.mean(q.sample(20_000, rng) @ features.T <= threshold)
    assert certificate.kl == pytest.approx(kl)
    assert certificate.empirical_risk == pytest.approx(loss, abs=1e-3)
    assert certificate.risk == pytest.approx(
        recomputed(certificate, loss, kl) / ndtr(threshold), rel=0.01
    )


@pytest.mark.parametrize("kernel", ["rbf", "poly", lambda A, B: pairwise.laplacian_kernel(A, B)])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_kernel_posteriors_kl_is_that_of_its_values_at_the_rows(kernel, share):
    settings = {"threshold": 0, "scale": None, "random_state": 0, "prior_share": share}
    model = CertifiedSVC(kernel, C=3, gamma=1, **settings).fit(X, Y)
    posterior, certificate = model.posterior_, model.certificate_
    prior = posterior.kernel(X, X) + posterior.kernel.intercept + 1e-7 * np.eye(len(X))
    narrowing = posterior.narrowing(X)
    q = Gaussian(total(posterior.mean, X), np.linalg.cholesky(prior - narrowing @ narrowing.T))
    p = Gaussian(total(posterior.mean[:-1], X), np.linalg.cholesky(prior))
    assert 0.99 * certificate.kl <= pacbayes.kl_divergence(q, p) <= 1.0001 * certificate.kl
    loss = ndtr(-SIGNS * q.mean / q.deviations)[split_of(model).bound].mean()
    assert certificate.gibbs_risk == pytest.approx(recomputed(certificate, loss, certificate.kl))


def test_tightness_on_breast_cancer():
    data = load_breast_cancer(return_X_y=True)
    default = CertifiedSVC(random_state=0).fit(*data).certificate_
    assert default.holdout.risk < default.risk < 1.35 * default.holdout.risk
    assert default.gibbs_risk < default.risk < 0.1
    margin = CertifiedSVC("linear", posterior="svm", random_state=0).fit(*data).certificate_
    direct = CertifiedSVC("linear", prior_share=0, random_state=0).fit(*data).certificate_
    assert direct.gibbs_risk < 0.8 * margin.gibbs_risk < 0.14


def test_the_bound_chooses_and_pays_for_the_choice():
    settings = {"C": [1, 10], "gamma": [1e-4, 1, 1e4], "posterior": "svm", "random_state": 0}
    certificate = CertifiedSVC(**settings).fit(X, Y).certificate_
    assert certificate.settings["gamma"] == 1
    assert certificate.risk == min(choice.risk for choice in certificate.choices)
    assert certificate.shares[0].delta == pytest.approx(0.05 / 3)


@pytest.mark.parametrize("kernel", [Kernel("rbf", 0.05), Kernel("linear")])
def test_left_out_margins_are_near_those_of_refitting(kernel, rng):
    signs, estimates = SIGNS[:80], np.zeros((80, 1))
    rows = rng.standard_normal((80, 10)) + 0.2 * signs[:, None]
    own = signs * _fit(kernel, [3.0], rows, signs, estimates)(rows)[:, 0]
    refitted = [
        signs[i]
        * fit_machines(kernel, [3.0], np.delete(rows, i, 0), np.delete(signs, i))(rows)[i, 0]
        for i in range(80)
    ]
    assert np.abs(estimates[:, 0] - refitted).mean() < 0.5 * np.abs(own - refitted).mean()


def test_the_ranking_loss_by_drawing_functions(rng):
    model = CertifiedSVC(C=3, gamma=1, prior_share=0, scale=None, random_state=0).fit(X, Y)
    posterior, rows, signs = model.posterior_, X[:60], SIGNS[:60]
    narrowing = posterior.narrowing(rows)
    covariance = posterior.kernel(rows, rows) + posterior.kernel.intercept - narrowing @ narrowing.T
    draws = rng.multivariate_normal(total(posterior.mean, rows), covariance, 4000)
    swapped = np.mean(draws[:, signs > 0, None] <= draws[:, None, signs < 0])
    loss, size = ranking_loss(posterior, rows, signs, 0)
    assert (loss, size) == (pytest.approx(swapped, abs=1e-3), np.bincount(Y[:60]).min())


def test_the_auc_bound():
    rows, labels = make_moons(8000, noise=0.35, random_state=1)
    model = CertifiedSVC("linear", auc=True, random_state=0).fit(rows, labels)
    auc, certificate = roc_auc_score(labels, model.decision_function(rows)), model.certificate_
    assert auc - 0.05 < certificate.auc < auc
    assert sum(share.delta for share in certificate.shares) == pytest.approx(0.05)
    with pytest.raises(InputError, match="needs independent rows"):
        model.fit(rows, labels, groups=np.arange(8000) // 2)


def test_too_large_a_gram_matrix_is_refused_and_random_features_serve(monkeypatch):
    monkeypatch.setattr(limits, "GRAM_ROWS", 100)
    with pytest.raises(LimitError, match="Nystroem"):
        CertifiedSVC().fit(X, Y)
    features = Nystroem(gamma=2, n_components=30)
    model = CertifiedSVC("linear", preprocessor=features, scale=None, random_state=0).fit(X, Y)
    assert 1 - model.score(X, Y) < model.certificate_.risk < 0.25


@pytest.mark.parametrize("share", [0, 0.5])
def test_the_gaussian_process_is_scikit_learns_and_its_kl_is_exact(share):
    settings = {"scale": None, "random_state": 0, "prior_share": share}
    model = CertifiedGP(amplitude=3, gamma=2, **settings).fit(X, Y)
    certificate, split = model.certificate_, split_of(model)
    kernel = 9 * (RBF(0.5) + ConstantKernel(model.posterior_.kernel.intercept))
    gram = kernel(X)

    def approximation(rows):
        """Laplace's, given ``rows``, at all the rows (Rasmussen and Williams, 3.21 and 3.24)."""
        peer = GaussianProcessClassifier(kernel, optimizer=None).fit(X[rows], Y[rows])
        p = expit(peer.base_estimator_.f_cached)
        noisy = gram[np.ix_(rows, rows)] + np.diag(1 / (p * (1 - p)))
        covariance = gram - gram[:, rows] @ np.linalg.solve(noisy, gram[rows])
        factor = np.linalg.cholesky(covariance + 1e-7 * np.eye(len(X)))
        return Gaussian(gram[:, rows] @ (Y[rows] - p), factor), peer

    q, peer = approximation(np.arange(len(X)))
    flat = Gaussian(np.zeros(len(X)), np.linalg.cholesky(gram + 1e-7 * np.eye(len(X))))
    kl = pacbayes.kl_divergence(q, approximation(split.prior)[0] if share else flat)
    loss = ndtr(-SIGNS * q.mean / q.deviations)[split.bound].mean()
    assert certificate.kl == pytest.approx(kl, rel=0.01)
    assert certificate.risk == pytest.approx(2 * recomputed(certificate, loss, kl), rel=0.003)
    assert model.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=0.01)
    wrong = model.gibbs_proba(X)[np.arange(len(X)), 1 - Y]
    assert wrong[split.bound].mean() == pytest.approx(certificate.empirical_risk)
