import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from fenbu import InputError
from fenbu.pacbayes import THEOREMS, bound, holdout_bound, kl_inverse, monte_carlo_bound
from fenbu.pacbayes.bounds import Theorem, _xi

# Empirical risk, KL, m and delta; then Langford-Seeger, Maurer and Catoni, from 120-digit sums.
REFERENCE = [
    (0.0, 0.0, 1, 0.05, 0.975, 0.975, 1.0),
    (0.0, 0.0, 100, 0.05, 0.0732843734028999, 0.05424056009001338, 0.0466889570270161),
    (0.0, 10.0, 1000, 0.05, 0.019707700558000606, 0.016553621231590668, 0.02042593328966174),
    (0.05, 5.0, 500, 0.05, 0.11922098907441125, 0.1102434622753508, 0.10102684445469522),
    (0.1, 20.0, 1000, 0.01, 0.19148817397753215, 0.18594416702270633, 0.18533583648832672),
    (0.2, 100.0, 200, 0.05, 0.7030827640113221, 0.6980730362943275, 0.808069666881801),
]


def exact_kl(q, p):
    with localcontext(prec=400):
        q, p = Decimal(q), Decimal(p)
        return sum(a * (a / b).ln() for a, b in ((q, p), (1 - q, 1 - p)) if a)


def assert_is_the_inverse(q, epsilon):
    p = kl_inverse(q, epsilon)
    assert q <= p <= 1
    assert p == 1 or exact_kl(q, p) >= epsilon
    assert p - 1e-13 <= q or exact_kl(q, p - 1e-13) <= epsilon


@pytest.mark.parametrize("q", [0.0, 5e-324, 1e-300, 1e-12, 1e-3, 0.25, 0.5, 0.999999, 1.0])
def test_the_inverse_is_never_low_and_nearly_exact(q):
    for epsilon in (0.0, 1e-40, 1e-18, 1e-12, 1e-6, 0.01, 1.0, 10.0, 50.0, 1000.0, math.inf):
        assert_is_the_inverse(q, epsilon)


@given(st.floats(0, 1), st.floats(-40, 4))
def test_the_inverse_anywhere(q, log_epsilon):
    assert_is_the_inverse(q, math.exp(log_epsilon))


@pytest.mark.parametrize("case", REFERENCE)
def test_reference_values(case):
    for theorem, value in zip(("langford-seeger", "maurer", "catoni"), case[4:], strict=True):
        assert value <= bound(*case[:4], theorem) <= value + 1e-12


def test_mcallester_and_chromatic_by_their_formulas():
    assert bound(0.1, 5, 400, 0.05, "mcallester") == pytest.approx(
        0.1 + ((5 + math.log(800)) / 800) ** 0.5
    )
    chromatic = kl_inverse(0.1, 4 / 400 * (5 + math.log(404 / (0.05 * 4))))
    assert bound(0.1, 5, 400, 0.05, "chromatic", chi=4) == pytest.approx(chromatic)


@pytest.mark.parametrize("m", [1, 2, 17, 999, 10_000, 10_001, 200_000])
def test_xi_is_its_defining_sum(m):
    k = np.arange(m + 1)
    assert -1e-12 < _xi(m) / binom.pmf(k, m, k / m).sum() - 1 < 1e-7


def test_xi_is_concave_as_dependent_rows_need():
    assert (np.diff([1, *map(_xi, range(1, 2000))], 2) < 0).all()


@pytest.mark.parametrize("name", THEOREMS)
def test_the_price_is_the_slope_of_the_bound(name):
    theorem, h = Theorem(name, 500, 0.7), 1e-6
    by_risk = theorem(0.1 + h, 8, 0.05) - theorem(0.1 - h, 8, 0.05)
    by_kl = theorem(0.1, 8 + h, 0.05) - theorem(0.1, 8 - h, 0.05)
    assert theorem.price(0.1, 8, 0.05) == pytest.approx(by_risk / by_kl, rel=1e-4)


@pytest.mark.parametrize("theorem", THEOREMS)
def test_a_vacuous_bound_is_one(theorem):
    for risk, kl in ((1.0, 0.0), (0.3, 1e6), (0.0, math.inf)):
        assert bound(risk, kl, 50, theorem=theorem, chi=1) == 1


def test_the_holdout_bound_inverts_the_binomial_tail():
    for errors, m, delta in ((0, 100, 0.05), (7, 228, 0.05), (50, 1000, 1e-9)):
        assert binom.cdf(errors, m, holdout_bound(errors, m, delta)) == pytest.approx(delta)
    assert holdout_bound(10, 10) == 1


def test_the_monte_carlo_bound_covers_the_mean():
    bounds = np.array([monte_carlo_bound(k / 60, 60, 0.1) for k in range(61)])
    chances = [binom.pmf(range(61), 60, p) @ (bounds < p) for p in np.linspace(0.01, 0.99, 99)]
    assert 0.02 < max(chances) <= 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kl_inverse(1.5, 1), "q must be"),
        (lambda: kl_inverse(0.5, math.nan), "epsilon must be"),
        (lambda: bound(0.1, -1, 10), "kl must be"),
        (lambda: bound(0.1, 1, 0), "m must be"),
        (lambda: bound(0.1, 1, 10, delta=0), "delta must be"),
        (lambda: bound(0.1, 1, 10, delta=1), "delta must be"),
        (lambda: bound(0.1, 1, 10, theorem="mauer"), "Did you mean 'maurer'"),
        (lambda: bound(0.1, 1, 10, theorem="chromatic"), "needs chi"),
        (lambda: bound(0.1, 1, 10, chi=0.5), "chi must be"),
        (lambda: holdout_bound(11, 10), "errors must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
