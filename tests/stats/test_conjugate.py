import math

import numpy as np
import pytest
from scipy import integrate, stats

from fenbu import InputError
from fenbu.stats.conjugate import Beta, Dirichlet, Gamma, InverseGamma, Normal, NormalInverseGamma

TOSSES, COUNTS, LENGTHS = [1, 0, 1, 1, 0, 1, 1], [3, 0, 2, 5, 1], [4.1, 5.3, 3.2, 6.0, 4.4]

MODELS = [
    (Beta(2, 3), TOSSES, lambda p: stats.bernoulli.pmf(TOSSES, p), (0, 1)),
    (Gamma(2, 0.5), COUNTS, lambda rate: stats.poisson.pmf(COUNTS, rate), (0, 30)),
    (Normal(3, 2, 1.5), LENGTHS, lambda mean: stats.norm.pdf(LENGTHS, mean, 1.5), (-10, 20)),
]
PRIORS = [case[:2] for case in MODELS] + [(NormalInverseGamma(3, 2, 1.5, 4), LENGTHS)]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Beta(2.5, 4), stats.beta(2.5, 4)),
        (Gamma(3, 2), stats.gamma(3, scale=0.5)),
        (Normal(1, 2), stats.norm(1, 2)),
        (InverseGamma(4, 3), stats.invgamma(4, scale=3)),
        (NormalInverseGamma(1, 4, 3, 12), stats.t(6, 1, 1)),
    ],
)
def test_summaries_match_scipy(ours, theirs, rng):
    x = np.array([-1, 0, 0.2, 0.7, 3])
    assert (ours.mean, ours.sd) == pytest.approx((theirs.mean(), theirs.std()))
    assert ours.estimate("absolute") == pytest.approx(theirs.median())
    assert ours.interval(0.9) == pytest.approx(theirs.interval(0.9))
    assert ours.cdf(x) == pytest.approx(theirs.cdf(x))
    assert ours.log_prob(x) == pytest.approx(theirs.logpdf(x))
    assert theirs.pdf(ours.mode) > theirs.pdf(ours.mode + np.array([-1e-4, 1e-4])).max()
    assert stats.kstest(ours.sample(2000, rng), theirs.cdf).pvalue > 0.01


@pytest.mark.parametrize(("prior", "data", "likelihood", "span"), MODELS)
def test_updating_is_bayes_rule(prior, data, likelihood, span):
    def joint(value):
        return math.exp(prior.log_prob(value)) * likelihood(value).prod()

    evidence = integrate.quad(joint, *span, epsabs=0)[0]
    assert prior.log_evidence(data) == pytest.approx(math.log(evidence))
    assert prior.update(data).log_prob(0.6) == pytest.approx(math.log(joint(0.6) / evidence))


@pytest.mark.parametrize(("prior", "data"), PRIORS)
def test_steps_and_predictions_chain_to_the_whole(prior, data):
    belief, total = prior, 0.0
    for value in data:
        following = belief.predictive()
        total += (following.logpmf if hasattr(following, "pmf") else following.logpdf)(value)
        belief = belief.update(value)
    assert vars(belief) == pytest.approx(vars(prior.update(data)))
    assert total == pytest.approx(prior.log_evidence(data))
    assert prior.update([]) == prior
    if not isinstance(prior, Beta):
        assert belief.predictive_interval(0.9) == pytest.approx(belief.predictive().interval(0.9))


def test_classroom_formulas():
    coin = Beta(2, 3).update(TOSSES)
    assert (coin.mode, coin.mean) == pytest.approx((6 / 10, 7 / 12))
    assert Gamma(2, 0.5).update(COUNTS).mean == pytest.approx(13 / 5.5)
    assert Normal(3, 2, 1.5).update(LENGTHS).mean == pytest.approx((20 * 4.6 + 6.75) / 22.25)


def test_jeffreys_prior_gives_the_t_interval_far_from_zero():
    values = np.array(LENGTHS) + 1e9
    low, high = NormalInverseGamma.jeffreys().update(values).interval()
    expected = stats.ttest_1samp(LENGTHS, 0).confidence_interval()
    assert (low - 1e9, high - 1e9) == pytest.approx(expected, abs=1e-6)


def test_modes_at_the_edge():
    modes = [Beta(*shape).mode for shape in [(0.5, 3), (3, 0.5), (1, 0.5), (1, 1), (1, 4)]]
    assert modes == [0, 1, 1, 0.5, 0]


def test_dirichlet_by_label():
    prior, data = Dirichlet({"a": 1, "b": 2, "c": 3}), list("abbac")
    belief = prior.update(data)
    assert belief == Dirichlet({"a": 3, "b": 4, "c": 4}) == prior.add({"a": 2, "b": 2, "c": 1})
    assert belief.mode == pytest.approx({"a": 2 / 8, "b": 3 / 8, "c": 3 / 8})
    assert belief.interval(0.8)["a"] == pytest.approx(stats.beta(3, 8).interval(0.8))
    assert belief.sd["b"] == pytest.approx(stats.beta(4, 7).std())
    assert math.exp(prior.log_evidence(data)) == pytest.approx(1 * 2 * 3 * 2 * 3 / 30240)
    assert belief.predictive().pmf([1, 0, 0]) == pytest.approx(3 / 11)


def test_dirichlet_handles_a_table_at_once(rng):
    counts = rng.integers(0, 9, (2, 3, 4))
    table = Dirichlet([0.01] * 4).add(counts)
    row = Dirichlet(counts[1, 2] + 0.01)
    assert table.interval()[1][1, 2] == pytest.approx(row.interval()[1])
    draws = table.sample(4000, rng)
    assert draws.mean(axis=0) == pytest.approx(table.mean, abs=0.015)
    assert np.log(Dirichlet([2, 5]).sample(9000, rng)).mean(axis=0) == pytest.approx(
        Dirichlet([2, 5]).mean_log, abs=0.02
    )
    assert Dirichlet([3]).interval() == (1, 1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Beta(0, 1), "above 0"),
        (lambda: Beta(1, 1).update([1, 2]), "Observation 2 is 2"),
        (lambda: Beta(1, 1).update(["heads"]), "must be numbers"),
        (lambda: Beta(1, 1).interval(95), "between 0 and 1"),
        (lambda: Gamma(1, 1).update([1.5]), "count"),
        (lambda: Gamma.jeffreys().log_evidence([1]), "improper"),
        (lambda: Normal(0, 1).update([1]), "sigma"),
        (lambda: Normal(0, 1, 1).update([1, None]), "Observation 2 is nan"),
        (lambda: NormalInverseGamma.jeffreys().update([0.1] * 7).interval(), "two that differ"),
        (lambda: Dirichlet({"a": 1}).update("b"), "'b' is not one of"),
        (lambda: Dirichlet([1, 1]).add([1, -1]), "negative"),
        (lambda: Dirichlet([1, 1]).add([1, 1, 1]), "Expected 2"),
    ],
)
def test_bad_input(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
