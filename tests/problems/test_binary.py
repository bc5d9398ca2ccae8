import numpy as np
import pytest

import fenbu
from fenbu import problems


@pytest.mark.parametrize(
    "problem",
    [
        problems.onemax(9),
        problems.trap(10),
        problems.trap(12, k=2),
        problems.chain(9),
        problems.hiff(8),
        problems.nk(12, 3, seed=1),
        problems.ising(4, seed=2),
        problems.maxsat(12, seed=3),
    ],
    ids=repr,
)
def test_the_optimum_is_that_of_brute_force(problem):
    every = (np.arange(2**problem.size)[:, None] >> np.arange(problem.size)) & 1
    values = problem.disguised(0)(every)
    assert values.max() == problem.optimum
    assert sorted(values) == sorted(problem(every))
    assert problem(every[5]) == problem(every)[5]


def test_known_values():
    assert problems.labs(13).optimum == pytest.approx(169 / 12)  # The Barker sequence.
    assert problems.trap(10)([0, 0, 0, 0, 0, 1, 1, 1, 1, 0]) == 4 + 0
    assert problems.hiff(4)([0, 0, 1, 1]) == 4 + 2 + 2
    with pytest.raises(fenbu.InputError, match="multiple"):
        problems.trap(12)
