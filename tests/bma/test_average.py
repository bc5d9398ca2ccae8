import itertools

import numpy as np
import pytest
from scipy import integrate, special, stats

from fenbu import InputError, LimitError, bma
from fenbu.estimate import Beta
from fenbu.tables import read_table


def example(rng, n=30):
    x = rng.standard_normal((n, 4)) @ (np.eye(4) + 0.5) * [1, 1e6, 1e-6, 3]
    table = dict(zip("abcd", x.T, strict=True)) | {"kind": np.resize(["p", "q", "r"], n)}
    return table | {"y": 5 + x[:, 0] + (table["kind"] == "q") + rng.standard_normal(n)}


def moments_of_shrinkage(g, n, k, r2):
    """The Bayes factor, and the first two moments of g / (1 + g)."""

    def factor(g):
        return (1 + g) ** ((n - 1 - k) / 2) * (1 + g * (1 - r2)) ** (-(n - 1) / 2)

    if g != "hyper-g":
        return factor(g), g / (1 + g), (g / (1 + g)) ** 2

    def integrand(log_g, power):
        g = np.exp(log_g)
        return factor(g) * g / 2 * (1 + g) ** -1.5 * (g / (1 + g)) ** power

    total, first, second = (
        integrate.quad(integrand, -30, 45, (i,), limit=200)[0] for i in range(3)
    )
    return total, first / total, second / total


def every_model(table, g, log_prior, forced=()):
    """Each model by least squares: its terms, probability, and moments of all coefficients."""
    y, n = table["y"] - table["y"].mean(), len(table["y"])
    blocks = {
        name: x[:, None] if x.dtype.kind == "f" else x[:, None] == np.unique(x)[1:]
        for name, x in table.items()
        if name != "y"
    }
    owners = np.repeat(list(blocks), [x.shape[1] for x in blocks.values()])
    design = np.hstack(list(blocks.values()))
    units, free, models = design.std(axis=0), [x for x in blocks if x not in forced], []
    for marks in itertools.product([0, 1], repeat=len(free)):
        terms = {*forced, *itertools.compress(free, marks)}
        used = np.isin(owners, list(terms))
        x = ((design - design.mean(axis=0)) / units)[:, used]
        if used.any() and np.linalg.matrix_rank(x) < used.sum():
            continue
        inverse = np.zeros((len(used), len(used)))
        inverse[np.ix_(used, used)] = np.linalg.inv(x.T @ x) / np.outer(units[used], units[used])
        slopes = inverse @ design.T @ y
        r2 = slopes @ design.T @ y / (y @ y)
        factor, s, s2 = moments_of_shrinkage(g, n, used.sum(), r2)
        second = s2 * np.outer(slopes, slopes) + (s - s2 * r2) * (y @ y) / (n - 3) * inverse
        weight = factor * np.exp(log_prior(sum(marks), len(free)))
        models.append([terms, weight, s * slopes, second, (1 - s * r2) * (y @ y) / (n - 3)])
    terms, weights, means, seconds, noises = map(np.array, zip(*models, strict=True))
    return terms, weights / weights.sum(), means, seconds, noises, design


def uniform(count, free):
    return 0


CASES = [
    ({}, 30, uniform),
    (
        {"g": "bric", "model_prior": "beta-binomial"},
        36,
        lambda k, p: special.betaln(1 + k, 1 + p - k),
    ),
    ({"g": 4.5, "model_prior": 0.2, "forced": ["b"]}, 4.5, lambda k, p: k * np.log(0.25)),
    ({"model_prior": "binomial", "prior_size": 1}, 30, lambda k, p: k * np.log(0.25)),
    (
        {"g": "hyper-g", "model_prior": Beta(2, 5), "forced": ["kind"]},
        "hyper-g",
        lambda k, p: special.betaln(2 + k, 5 + p - k),
    ),
]


@pytest.mark.parametrize("method", ["enumerate", "mcmc"])
@pytest.mark.parametrize("twin", [False, True])
@pytest.mark.parametrize(("settings", "g", "log_prior"), CASES)
def test_against_least_squares_on_every_subset(settings, g, log_prior, twin, method, rng):
    table = example(rng)
    if twin:
        table["d"] = 3 - 2 * table["a"]
    terms, weights, means, seconds, *_ = every_model(
        table, g, log_prior, settings.get("forced", ())
    )
    fit = bma.fit(table, "y", method=method, tolerance=0.01, **settings)
    slack = 1e-8 if fit.exact else 0.02
    assert fit.exact == (method == "enumerate")
    for name, chance in fit.inclusion.items():
        assert chance == pytest.approx(weights @ [name in x for x in terms], abs=slack)
    sd = np.sqrt(weights @ seconds.diagonal(0, 1, 2) - (weights @ means) ** 2)
    assert list(fit.mean) == ["a", "b", "c", "d", "kind=q", "kind=r"]
    assert list(fit.mean.values()) / sd == pytest.approx(weights @ means / sd, abs=3 * slack)
    assert list(fit.sd.values()) == pytest.approx(sd, rel=3 * slack)
    best = fit.top_models(1)[0]
    assert best.probability == pytest.approx(weights.max(), abs=slack)
    assert weights[list(terms).index(set(best.variables))] == pytest.approx(weights.max())
    if twin:
        assert "a" in fit.median_model
        assert "d" not in fit.median_model
        assert "never all in one model: a, d" in repr(fit)


@pytest.mark.parametrize("n", [9, 10, 11, 14])
def test_hyper_g_with_few_rows_to_spare(n, rng):
    table = example(rng, n)
    _, weights, means, *_ = every_model(table, "hyper-g", uniform)
    fit = bma.fit(table, "y", g="hyper-g")
    assert list(fit.mean.values()) == pytest.approx(weights @ means, rel=1e-6)


def test_predictions_are_the_mixture_of_each_models(rng):
    table = example(rng)
    _, weights, means, seconds, noises, design = every_model(table, 30, uniform)
    x, fit = design[0] - design.mean(axis=0), bma.fit(table, "y")
    row = {name: values[:1] for name, values in table.items() if name != "y"}
    for of, share in [("observation", 31 / 30), ("mean", 1 / 30)]:
        variances = seconds @ x @ x - (means @ x) ** 2 + share * noises
        parts = stats.t(29, table["y"].mean() + means @ x, np.sqrt(variances * 27 / 29))
        mean, sd, low, high = fit.predict_interval(row, 0.9, of)
        assert mean == pytest.approx(weights @ parts.mean()) == fit.predict(row)
        assert sd**2 == pytest.approx(weights @ (variances + (parts.mean() - mean) ** 2))
        assert (weights @ parts.cdf(low), weights @ parts.cdf(high)) == pytest.approx((0.05, 0.95))
    assert mean == pytest.approx(fit.intercept + design[0] @ list(fit.mean.values()))
    with pytest.raises(InputError, match="row 1, column 'kind': 's' is not one of"):
        fit.predict(row | {"kind": ["s"]})


def test_large_trees_and_chains_agree_and_intervals_cover(rng):
    x = rng.standard_normal((1060, 18)) @ (np.eye(18) + 0.3)
    data = np.column_stack([x, x[:, :4] @ [1, -1, 0.5, 0.3] + rng.standard_normal(1060)])
    exact, sampled = (bma.fit(data[:60], "x[18]", method=m) for m in ("enumerate", "mcmc"))
    errors = np.array([sampled.inclusion[k] - exact.inclusion[k] for k in exact.inclusion])
    assert sampled.converged
    assert (np.abs(errors) < 4 * np.array(list(sampled.inclusion_error.values())) + 1e-4).all()
    ours, theirs = (fit.predict_interval(data[60:260], 0.8) for fit in (exact, sampled))
    assert ours.low == pytest.approx(theirs.low, abs=0.05)
    assert ((ours.low < data[60:260, 18]) & (data[60:260, 18] < ours.high)).mean() > 0.7
    hasty = bma.fit(data[:60], "x[18]", method="mcmc", tolerance=1e-5, max_steps=1)
    assert not hasty.converged
    assert "NOT CONVERGED" in repr(hasty)


def test_more_columns_than_rows(rng):
    x = rng.standard_normal((30, 80))
    data = np.column_stack([x, 3 * x[:, 5] - 2 * x[:, 70] + rng.standard_normal(30)])
    fit = bma.fit(data, "x[80]", tolerance=0.02)
    assert fit.median_model == ("x[5]", "x[70]")
    assert fit.top_models(1)[0].r_squared < 0.99
    assert "a model has 14 at most" in repr(fit)
    lax = bma.fit(data, "x[80]", model_prior="uniform", tolerance=0.05)
    assert "fitting noise" in repr(lax)
    assert np.isfinite(list(lax.sd.values())).all()


@pytest.mark.parametrize("method", ["enumerate", "mcmc"])
@pytest.mark.parametrize("g", ["n", "hyper-g"])
def test_an_exact_fit_stays_finite(g, method, rng):
    table = example(rng)
    table |= {"y": table["a"] - table["d"], "sum": table["b"] * 1e-6 + table["c"] * 1e6}
    fit = bma.fit(table, "y", g=g, method=method, tolerance=0.05)
    assert fit.median_model == ("a", "d")
    assert np.isfinite([*fit.sd.values(), *fit.predict_interval(table).low]).all()
    assert "fits exactly" in repr(fit)


def test_missing_cells_are_refused_or_dropped_aloud(rng):
    table = example(rng) | {"same": np.ones(30), "id": np.arange(30)}
    table["b"][[4, 9]] = np.nan
    with pytest.raises(InputError, match="row 5, column 'b': the value is missing; 2 of 30"):
        bma.fit(table, "y")
    fit = bma.fit(table, "y", drop_incomplete=True)
    clean = {name: np.delete(table[name], [4, 9]) for name in ["a", "b", "c", "d", "kind", "y"]}
    assert fit.inclusion == pytest.approx(bma.fit(clean, "y").inclusion)
    assert fit.dropped.tolist() == [4, 9]
    assert all(text in repr(fit) for text in ("Dropped 2", "Left out 'same'", "Left out 'id'"))
    assert "id" in bma.fit(table, "y", ignore="b", forced="id").inclusion
    assert "Used 'year' as a trend" in repr(bma.fit(clean | {"year": range(1990, 2018)}, "y"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "Y"}, "Did you mean 'y'"),
        ({"target": "kind"}, "not a number"),
        ({"g": 0}, "above 0"),
        ({"g": "hyperg"}, "Did you mean 'hyper-g'"),
        ({"model_prior": 1}, "force it"),
        ({"model_prior": "uniform", "prior_size": 2}, "prior_size needs"),
        ({"prior_size": 6}, "below the 6"),
        ({"forced": ["a", "twin"]}, "a, twin are collinear"),
        ({"forced": ["y"]}, "cannot be forced"),
        ({"columns": ["y"]}, "no regressors"),
    ],
)
def test_bad_settings(settings, message, rng):
    table = example(rng)
    with pytest.raises(InputError, match=message):
        bma.fit(table | {"twin": table["a"]}, **{"target": "y"} | settings)


def test_a_hopeless_enumeration_is_refused(rng):
    with pytest.raises(LimitError, match="Use MCMC"):
        bma.fit(rng.random((60, 41)), "x[0]", method="enumerate")


# From R's BAS 2.0.2: the inclusion probability and mean of Po2, and the top model's probability.
@pytest.mark.parametrize(
    ("g", "model_prior", "expected"),
    [
        ("n", "uniform", (0.4215796563689443, 0.32633061619183235, 0.024695812395061113)),
        ("n", "beta-binomial", (0.45052302405821254, 0.3014816853361355, 0.015890139017550205)),
        ("bric", "uniform", (0.38599089929032276, 0.36323870856702845, 0.03518578583442134)),
        ("bric", "beta-binomial", (0.3789761175145997, 0.39307928446951723, 0.04700613891909864)),
        ("hyper-g", "uniform", (0.4654535864023404, 0.3168871961047014, 0.014902837201809987)),
        ("hyper-g", "beta-binomial", (0.5588593851221362, 0.2434843641419049, 0.04400563306713576)),
    ],
)
def test_us_crime(g, model_prior, expected, data_folder):
    fit = bma.fit(data_folder / "tables" / "uscrime_log.csv", "y", g=g, model_prior=model_prior)
    found = fit.inclusion["Po2"], fit.mean["Po2"], fit.top_models()[0].probability
    assert found == pytest.approx(expected, abs=1e-9, rel=0)


def test_growth_regressions(data_folder):
    fit = bma.fit(read_table(data_folder / "tables" / "fls.csv"), "y", g="bric")
    long_run = {"SubSahara": 0.737, "YrsOpen": 0.510, "EcoOrg": 0.459, "Muslim": 0.640}
    assert {name: fit.inclusion[name] for name in long_run} == pytest.approx(long_run, abs=0.01)


def test_the_regressor_keeps_scikit_learns_conventions(rng):
    from sklearn.utils.estimator_checks import check_estimator

    check_estimator(bma.BMARegressor(), on_skip=None)
    x = rng.standard_normal((40, 3))
    y = x[:, 0] + rng.standard_normal(40)
    model = bma.BMARegressor(forced=[2]).fit(x, y)
    fit = bma.fit(np.column_stack([x, y]), "x[3]", forced=["x[2]"])
    assert model.predict(x) == pytest.approx(x @ model.coef_ + model.intercept_)
    assert model.predict(x, return_std=True)[1] == pytest.approx(fit.predict_interval(x).sd)
    assert model.inclusion_[2] == 1
