import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.certificate_coverage import DELTA, ESTIMATORS, SCENARIOS, noisy, violations
from fenbu import pacbayes

TRIALS = [4, pytest.param(200, marks=pytest.mark.slow)]


@pytest.mark.parametrize("trials", TRIALS)
@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_certificates_are_rarely_false(estimator, scenario, trials):
    ours, holdout = violations(estimator, scenario, trials)
    assert ours <= DELTA * trials
    # The hold-out bound is nearly exact, so by chance it is false in a little over delta of trials.
    assert holdout <= binom.isf(1e-4, trials, DELTA)


@pytest.mark.parametrize("trials", TRIALS)
@pytest.mark.parametrize("theorem", pacbayes.THEOREMS)
@pytest.mark.parametrize("estimator", ["SVC", "GP", "forest", "search"])
def test_under_every_theorem(estimator, theorem, trials):
    assert violations(estimator, noisy, trials, theorem=theorem)[0] <= DELTA * trials


@pytest.mark.parametrize("scenario", SCENARIOS[1:])
def test_a_leak_fails_the_same_test(scenario):
    assert violations("SVC", scenario, 4, leak=True)[0] >= 3


@pytest.mark.parametrize("chi", [1, 5])
@pytest.mark.parametrize("theorem", pacbayes.THEOREMS)
def test_exact_chance_that_a_theorem_fails_for_the_luckiest_model(theorem, chi):
    """Fifty models err independently, on forty rows that each occur ``chi`` times."""
    errors = np.arange(41)
    bounds = [pacbayes.bound(k / 40, np.log(50), 40 * chi, DELTA, theorem, chi=chi) for k in errors]
    for risk in np.linspace(0.02, 0.98, 49):
        one = binom.pmf(errors, 40, risk) @ (np.array(bounds) < risk)
        assert 1 - (1 - one) ** 50 <= DELTA
