"""What the estimators share: conventions, splits, preprocessing, certificates and bad input."""

import json
import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from fenbu import InputError
from fenbu.pacbayes import CertifiedForest, CertifiedGP, CertifiedSVC
from fenbu.pacbayes.split import divide

SVC = partial(CertifiedSVC, C=[1, 10], gamma="scale", random_state=0)
GP = partial(CertifiedGP, amplitude=10, gamma="scale", inducing=30, random_state=0)
FOREST = partial(CertifiedForest, 5, random_state=0)
every = pytest.mark.parametrize("make", [SVC, GP, FOREST], ids=["svc", "gp", "forest"])


@pytest.fixture
def data(rng):
    X = rng.standard_normal((300, 3))
    return X, (X[:, 0] + 0.2 * rng.standard_normal(300) > 0).astype(int)


CHECKS = parametrize_with_checks([SVC(), CertifiedSVC("linear", prior_share=0), GP(), FOREST()])


@pytest.mark.parametrize(CHECKS.args[0], list(CHECKS.args[1]), **CHECKS.kwargs)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@every
@pytest.mark.parametrize("labels", [("ham", "spam"), (False, True), (0.5, 2.5), (-7, 3)])
def test_any_two_labels(make, labels, data):
    X, y = data
    plain, named = make().fit(X, y), make().fit(X, [labels[k] for k in y])
    assert named.predict(X).tolist() == [labels[k] for k in plain.predict(X)]
    assert named.certificate_.risk == plain.certificate_.risk


@every
def test_units_do_not_matter(make, data):
    X, y = data
    moved = X * [1e-150, 1, 1e150] + [0, 1e6, 0]
    risk = make().fit(X, y).certificate_.risk
    assert make().fit(moved, y).certificate_.risk == pytest.approx(risk, rel=0.02)


@every
def test_a_few_wild_values_do_not_ruin_the_scale(make, data):
    X, y = data
    X[::50, 0] = 99999
    assert make().fit(X, y).score(X, y) > 0.87


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_tables_with_text(frame, rng):
    colours = rng.choice(["red", "green", "blue"], 300)
    columns = {"size": rng.random(300), "colour": colours.tolist()}
    model = SVC().fit(frame(columns), colours == "red")
    new = frame({"size": [0.5, 0.5, 0.5], "colour": ["red", "blue", "mauve"]})
    assert model.predict(new)[:2].tolist() == [True, False]
    assert model.certificate_.risk < 0.05


def test_a_preprocessor_takes_whatever_it_can_read(data):
    X, y = data
    X[::7, 1] = np.nan
    assert SVC(preprocessor=SimpleImputer()).fit(X, y).score(X, y) > 0.85
    texts = [f"{'good' if label else 'bad'} film number{i % 40}" for i, label in enumerate(y)]
    model = CertifiedSVC("linear", preprocessor=TfidfVectorizer(), random_state=0).fit(texts, y)
    assert model.predict(["good film", "bad film"]).tolist() == [1, 0]


class Spy(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_ = X[:, 0].astype(int)
        return self

    def transform(self, X):
        return X[:, 1:]


@every
def test_the_preprocessor_sees_only_the_priors_groups(make, data):
    X, y = data
    groups = np.arange(300) // 5
    model = make(preprocessor=Spy()).fit(np.column_stack([np.arange(300), X]), y, groups)
    seen, certificate = model.features_.preprocessor.seen_, model.certificate_
    assert len(seen) == certificate.prior_rows == 300 - certificate.rows
    assert len(seen) == 5 * len(set(groups[seen]))
    assert certificate.holdout is None
    with pytest.raises(InputError, match="no hold-out model"):
        model.predict_holdout(np.ones((1, 4)))


@pytest.mark.parametrize("make", [partial(CertifiedSVC, random_state=0), GP])
def test_the_prior_is_blind_to_the_bounds_rows(make, data, rng):
    X, y = data
    first = make().fit(X, y)
    bound = divide(300, None, None, None, np.random.default_rng(0)).bound
    other_X, other_y = X.copy(), y.copy()
    other_X[bound], other_y[bound] = 50 * rng.standard_normal((len(bound), 3)), 1 - y[bound]
    second = make().fit(other_X, other_y)
    new = rng.standard_normal((2000, 3))
    assert (first.predict_holdout(new) == second.predict_holdout(new)).all()
    assert (first.features_(new) == second.features_(new)).all()
    assert first.certificate_.c == second.certificate_.c
    assert first.certificate_.risk < second.certificate_.risk


def test_splits(rng):
    sizes = rng.integers(1, 9, 50)
    groups = np.repeat([f"g{i}" for i in range(50)], sizes)
    split = divide(len(groups), groups, None, 0.5, rng)
    assert not set(groups[split.prior]) & set(groups[split.bound])
    assert split.size == 25
    assert pd.Series(split.weights).groupby(groups[split.bound]).sum().tolist() == pytest.approx(
        [0.04] * 25
    )
    series = divide(100, None, 4, 0.5, rng)
    assert (series.prior.max(), series.bound.min(), series.size) == (49, 54, 46 / 5)
    assert [len(divide(n, None, None, 0, rng).prior) for n in (500, 5000)] == [50, 200]


@every
def test_the_certificate_explains_itself(make, data, tmp_path):
    model = pickle.loads(pickle.dumps(make(delta=0.01).fit(*data)))
    certificate = model.certificate_
    assert sum(share.delta for share in certificate.shares) == pytest.approx(0.01)
    for words in ("99% confidence", "predict_holdout", "independent draws", "Shares of delta"):
        assert words in repr(certificate)
    certificate.save(tmp_path / "c.json")
    saved = json.loads((tmp_path / "c.json").read_text())
    assert (saved["risk"], saved["vacuous"]) == (certificate.risk, False)
    assert saved["holdout"]["risk"] == certificate.holdout.risk
    assert "at most 0.124\n" in repr(replace(certificate, risk=0.12301))


@every
def test_a_vacuous_bound_is_one_and_says_so(make, rng):
    certificate = make(delta=1e-30).fit(rng.random((20, 2)), np.arange(20) % 2).certificate_
    assert certificate.risk == 1
    assert certificate.vacuous
    assert "vacuous" in repr(certificate)


def test_the_seed_repeats_a_fit_and_numpy_is_untouched(data):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    for make in (SVC, FOREST, partial(CertifiedSVC, "linear")):
        first = make(random_state=None).fit(*data).certificate_
        assert make(random_state=first.seed).fit(*data).certificate_ == first
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@every
def test_a_class_that_the_prior_never_sees(make, rng):
    y = np.zeros(200, int)
    y[divide(200, None, None, None, np.random.default_rng(0)).bound[0]] = 1
    certificate = make().fit(rng.random((200, 2)), y).certificate_
    assert 0.005 < certificate.risk < 0.6
    assert "commonest class" in certificate.notes[0]


def test_copies_are_refused_and_chance_repeats_are_not(data, rng):
    X, y = data
    with pytest.raises(InputError, match="300 rows each occur exactly 2 times"):
        SVC().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    for values in (3, 100, 300):
        rows = rng.integers(values, size=600)
        assert "repeat the features" in SVC().fit(X[rows], y[rows]).certificate_.notes[0]


def with_nan(X):
    X[4, 1] = np.nan
    return X


@every
@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda X, y: (X, 0 * y), {}, "only one class"),
        (lambda X, y: (X[:6], [0, 1] * 3), {}, "at least 10 rows"),
        (lambda X, y: (with_nan(X), y), {}, r"NaN at \[4, 1\]"),
        (lambda X, y: (pd.DataFrame(with_nan(X)), y), {}, "row 5, column '1'"),
        (lambda X, y: (X, [None, *y[1:]]), {}, r"y\[0\] is missing"),
        (lambda X, y: (X, y[1:]), {}, "must match"),
        (lambda X, y: (X, y, [1, 2]), {}, "one label for each"),
        (lambda X, y: (X, y, y), {}, "at least 4 groups"),
        (lambda X, y: (X, y, [None, *range(299)]), {}, "Row 1 has no group"),
        (lambda X, y: (X, y, np.arange(300)), {"dependence": 2}, "not both"),
        (None, {"dependence": 200}, "too few for a series"),
        (lambda X, y: (X * 1e120, y), {"scale": None}, "Rescale it"),
        (lambda X, y: (X * 1e-150, y), {"scale": None}, "Rescale it"),
        (None, {"delta": 1}, "delta must be"),
        (None, {"delta": -0.1}, "delta must be"),
        (None, {"prior_share": 1}, "prior_share must be"),
        (None, {"theorem": "best"}, "Unknown theorem"),
        (None, {"preprocessor": "pca"}, "must be a scikit-learn transformer"),
        (None, {"preprocessor": FunctionTransformer(lambda X: X - X.mean(0))}, "different company"),
    ],
)
def test_bad_input_leaves_no_certificate(make, change, settings, message, data):
    model = make().fit(*data).set_params(**settings)
    with pytest.raises(InputError, match=message):
        model.fit(*(change(*data) if change else data))
    with pytest.raises(NotFittedError):
        model.predict(data[0])


@pytest.mark.parametrize("make", [SVC, GP])
@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("sigmoid", "not positive semi-definite"),
        (lambda A, B: np.tanh(A @ B.T + 1), "has the eigenvalue"),
        (lambda A, B: A @ B.T + A[:, :1], "differs from"),
        (lambda A, B: 1.0, "finite matrix"),
        ("precomputed", "Give the function"),
        ("rfb", "Did you mean 'rbf'"),
    ],
)
def test_bad_kernels(make, kernel, message, data):
    with pytest.raises(InputError, match=message):
        make(kernel=kernel).fit(*data)


@pytest.mark.parametrize("make", [SVC, GP])
def test_three_classes(make, data):
    with pytest.raises(InputError, match="CertifiedForest covers"):
        make().fit(data[0], np.arange(300) % 3)
