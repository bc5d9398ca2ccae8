import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, minimize, rosen

import fenbu
from fenbu.integrations.scipy import method

OPTIONS = {"maxfev": 3000, "seed": 0}


def test_without_bounds_and_with_arguments():
    result = minimize(
        lambda x, a: rosen(x - a), [0.0, 0.0], args=(2,), method=method, options=OPTIONS
    )
    assert (result.success, result.nfev) == (True, 3000)
    assert result.x == pytest.approx([3, 3], abs=1e-4)


@pytest.mark.parametrize("bounds", [Bounds(-2, 2), [(-2, 2), (None, 2), (-2, None)]])
@pytest.mark.parametrize(
    "constraints",
    [
        {"type": "ineq", "fun": lambda x, r: r - x @ x, "args": (1,)},
        [{"type": "eq", "fun": lambda x: x.sum() - 1}],
        [LinearConstraint([[1, 1, 0], [0, 1, 1]], [0, -np.inf], [1, 0.2])],
        NonlinearConstraint(lambda x: x @ x, 0.5, 1.5),
    ],
)
def test_constraints_against_slsqp(bounds, constraints):
    given = {"x0": [0.5, 0.1, 3.0], "bounds": bounds, "constraints": constraints}
    expected = minimize(rosen, method="SLSQP", tol=1e-12, **given)
    result = minimize(rosen, method=method, options=OPTIONS, **given)
    assert result.fun == pytest.approx(expected.fun, abs=1e-4)


def test_both_forms_of_callback():
    def stop(intermediate_result):
        if intermediate_result.fun < 0.5:
            raise StopIteration

    points = []
    assert minimize(rosen, [0.0, 0.0], method=method, callback=stop, options=OPTIONS).nfev < 3000
    result = minimize(rosen, [0.0, 0.0], method=method, callback=points.append, options=OPTIONS)
    assert (points[-1] == result.x).all()


def test_an_unknown_option_is_named():
    with pytest.raises(fenbu.InputError, match="Did you mean 'budget'"):
        minimize(rosen, [0.0, 0.0], method=method, options={"budjet": 5})


def test_maxiter_counts_batches():
    assert minimize(rosen, [0.0, 0.0], method=method, options={"maxiter": 7}).nit == 7
