import json
import math

import numpy as np
import pytest
from scipy.stats import chisquare

import fenbu
from fenbu import Binary, Categorical, Integer, Permutation, Real, Space
from fenbu.spaces.description import describe, rebuild

EVERYTHING = {
    "rate": Real(1e-6, 1, log=True),
    "fixed": Real(2, 2),
    "box": Real([-1, 0], [1, 1e18]),
    "count": Integer(-3, 10**6, size=2),
    "on": Binary(),
    "kind": Categorical([1, True, "1", None, (2, 3), math.inf]),
    "order": Permutation(4),
}


def test_values_encode_to_the_points_they_came_from(rng):
    space = Space(EVERYTHING)
    points = space.sample(50, rng)
    assert space.holds(points)
    assert not space.holds(points + 10)
    again = [space.encode(x) for x in space.arguments(points)]
    assert again == pytest.approx(points, rel=1e-14)
    assert {x["fixed"] for x in space.arguments(points)} == {2.0}


def test_a_description_is_strict_json_and_rebuilds_the_same_coordinates(rng):
    space = Space(EVERYTHING)
    rebuilt = rebuild(json.loads(json.dumps(describe(space), allow_nan=False)))
    assert describe(rebuilt) == describe(space)
    assert (rebuilt.sample(5, np.random.default_rng(0)) == space.sample(5, rng)).all()


@pytest.mark.parametrize(
    ("variable", "size"), [(Integer(3, 9), 7), (Binary(3), 8), (Permutation(4), 24)]
)
def test_samples_are_uniform(variable, size, rng):
    space = Space(variable)
    counts = np.unique(space.sample(5000, rng), axis=0, return_counts=True)[1]
    assert len(counts) == space.cardinality == size
    assert chisquare(counts).pvalue > 1e-3


def test_a_log_scale_gives_each_decade_its_share(rng):
    space = Space(Real(1e-4, 1, log=True))
    assert (space.decode(space.sample(4000, rng)) < 1e-3).mean() == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Real(1, 0), "low is above high"),
        (lambda: Real(math.nan, 1), "NaN"),
        (lambda: Real(0, 1, log=True), "log scale"),
        (lambda: Real([0, 0], [1, 1, 1]), "disagree"),
        (lambda: Real("0", 1), "must be a number"),
        (lambda: Integer(0, 2.5), "whole"),
        (lambda: Binary(0), "size"),
        (lambda: Categorical([]), "empty"),
        (lambda: Categorical({"a", "b"}), "fixed order"),
        (lambda: Categorical("aa"), "twice"),
        (lambda: Space({}), "empty"),
        (lambda: Space([]), "empty"),
        (lambda: Space({"a": (0, 1)}), "Describe it"),
        (lambda: Space((0, 1)), "not a space"),
        (lambda: Space(Real(0, math.inf)), "Give x0"),
        (lambda: Space({"a": Binary()}, x0={"b": 1}), "Unknown variable"),
        (lambda: Space(Permutation(3), x0=[0, 1, 1]), "not an ordering"),
    ],
)
def test_bad_spaces_are_named(build, message):
    with pytest.raises(fenbu.InputError, match=message):
        build()


def test_a_huge_space_is_refused():
    with pytest.raises(fenbu.LimitError):
        Binary(10**9)


def test_a_log_scale_reaches_its_bounds_exactly():
    space = Space(Real(3e-5, 0.3, log=True))
    assert space.arguments(np.array([space.low, space.high])) == [3e-5, 0.3]
