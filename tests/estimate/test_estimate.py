import math

import numpy as np
import pytest
from scipy import integrate, stats

from fenbu import InputError, estimate
from fenbu.estimate import Beta, Dirichlet, Gamma, Normal, NormalInverseGamma

TOSSES = [1] * 7 + [0] * 3


@pytest.mark.parametrize(
    ("values", "model", "mle"),
    [
        (TOSSES, "bernoulli", 0.7),
        ([True, False, True, True], "bernoulli", 0.75),
        (["Yes", "no", "yes", None, "NO"], "bernoulli", 0.5),
        ([0, 0, 0], "bernoulli", 0),
        (["red", "blue", "red", "red"], "categorical", {"blue": 0.25, "red": 0.75}),
        ([3, 0, 2, 5, 1, 1], "poisson", 2),
        ([171, 168, 175, 170, 169, 173], "normal", 171),
        ([1, 90, 4, 300, 5], "normal", 80),
        ([1.5, 2.5], "normal", 2),
    ],
)
def test_the_model_follows_from_the_values(values, model, mle):
    result = estimate.fit(values)
    assert (result.model, result.mle) == (model, pytest.approx(mle))
    assert ("not counted: 1 of 5" in repr(result)) == (None in values)


def test_a_stated_prior():
    result = estimate.fit(
        {"x": TOSSES, "other": TOSSES}, "x", prior=Beta(2, 2), null=0.5, level=0.9
    )
    assert (result.map, result.mean) == pytest.approx((8 / 12, 9 / 14))
    assert result.interval == pytest.approx(stats.beta(9, 5).interval(0.9))
    assert result.bayes_factor == pytest.approx(
        stats.betabinom.pmf(7, 10, 2, 2) / stats.binom.pmf(7, 10, 0.5)
    )
    assert estimate.fit(list("aab"), prior=Dirichlet(1)).mean == pytest.approx({"a": 0.6, "b": 0.4})
    assert estimate.fit([1, 2, 2], prior=Dirichlet({1: 1, 2: 1, 3: 1})).mean["3"] == 1 / 6
    assert estimate.fit(list("abcb"), success="b").posterior == Beta(2.5, 2.5)
    assert estimate.fit([2.0], prior=Normal(0, 1), sigma=1).mean == 1


def test_the_deviation_has_the_chi_square_interval(rng):
    x = rng.normal(3, 2, 12)
    expected = np.sqrt(12 * x.var() / stats.chi2.ppf([0.975, 0.025], 11))
    assert estimate.fit(x).noise["interval"] == pytest.approx(expected)


def test_bayes_factors():
    assert estimate.bayes_factor(TOSSES, Beta(1, 1), 0.5) == pytest.approx(1024 / 1320)
    assert estimate.bayes_factor(TOSSES, 0.5, Beta(1, 1)) == pytest.approx(1320 / 1024)
    assert estimate.bayes_factor(TOSSES, Beta(2, 1), Beta(1, 1)) == pytest.approx(16 / 12)
    assert estimate.bayes_factor([1] * 5000, Beta(1, 1), 0.5) == math.inf
    x, prior = [0.3, 1.9, 1.1], NormalInverseGamma(0, 1, 2, 2)

    def at_zero(variance):
        return stats.norm.pdf(x, 0, variance**0.5).prod() * stats.invgamma.pdf(variance, 2.5, 0, 2)

    expected = prior.log_evidence(x) - math.log(integrate.quad(at_zero, 0, np.inf)[0])
    assert estimate.log_bayes_factor(x, prior, 0) == pytest.approx(expected)


def test_empirical_bayes_recovers_the_prior_that_made_the_groups(rng):
    def recovered(like, draw):
        return estimate.empirical_bayes(like, [draw() for _ in range(600)])

    found = recovered(Beta.jeffreys(), lambda: rng.random(30) < rng.beta(3, 9))
    assert (found.a, found.b) == pytest.approx((3, 9), rel=0.2)
    found = recovered(Gamma.jeffreys(), lambda: rng.poisson(rng.gamma(4, 2), 5))
    assert (found.shape, found.rate) == pytest.approx((4, 0.5), rel=0.2)
    found = recovered(Normal.jeffreys(2e6), lambda: rng.normal(rng.normal(1e8, 3e6), 2e6, 4))
    assert (found.mean, found.sd) == pytest.approx((1e8, 3e6), rel=0.1)
    found = recovered(Dirichlet.jeffreys(3), lambda: rng.choice(3, 20, p=rng.dirichlet([1, 2, 5])))
    assert found.alpha == pytest.approx([1, 2, 5], rel=0.2)

    def measurements():
        sd = (8 / rng.gamma(5)) ** 0.5
        return rng.normal(rng.normal(10, sd * 2), sd, 12)

    found = recovered(NormalInverseGamma.jeffreys(), measurements)
    assert list(vars(found).values()) == pytest.approx([10, 0.25, 5, 8], rel=0.25)


def test_groups_shrink_together_but_never_to_a_point(rng):
    chances = rng.beta(20, 60, 60)
    table = {"player": np.repeat(range(60), 15), "hit": rng.random(900) < np.repeat(chances, 15)}
    groups = estimate.fit(table, by="player", prior="empirical")
    errors = np.array([(x.mean, x.mle) for x in groups.values()]) - chances[:, None]
    assert (errors[:, 0] ** 2).sum() < (errors[:, 1] ** 2).sum() / 2
    alike = estimate.empirical_bayes(Beta.jeffreys(), [TOSSES] * 4)
    assert alike.a + alike.b < 42
    for like in (Beta.jeffreys(), Gamma.jeffreys()):
        assert estimate.empirical_bayes(like, [[0] * 3] * 3).interval()[1] > 0.05


def test_whether_groups_differ():
    table = {"x": [*TOSSES, 0, 0, 0, 1], "arm": ["A"] * 10 + ["B"] * 4}
    groups = estimate.fit(table, "x", by="arm", prior=Beta(1, 1))
    assert groups["B"].posterior == Beta(2, 4)
    assert math.exp(groups.log_bayes_factor) == pytest.approx(15 * math.comb(14, 8) / 1320 / 20)


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        ({"a": [1], "b": [2]}, {}, "Say which column"),
        ([None, None], {}, "no values"),
        ([2.5], {}, "two values that differ"),
        ([1, 2.5], {"model": "poisson"}, "row 2, column 'x.0.': 2.5 is not a count"),
        (list("ab"), {"model": "bernoulli"}, "Say which label"),
        (list("ab"), {"success": "A"}, "Did you mean 'a'"),
        (TOSSES, {"model": "poisson", "prior": Beta(1, 1)}, "different models"),
        (TOSSES, {"prior": "empirical"}, "learnt from groups"),
        (TOSSES, {"null": 1}, "between 0 and 1"),
        ([1.5, 2.5], {"null": 0}, "State a proper prior"),
        (["1.5", "2.5", "3.5", "4.5", "5.5", "oops"], {}, "row 6.*'oops' is not a number"),
        (["1.5", "2.5", "oops"], {}, "row 3.*'oops' is not a number"),
    ],
)
def test_bad_input(values, settings, message):
    with pytest.raises(InputError, match=message):
        estimate.fit(values, **settings)
