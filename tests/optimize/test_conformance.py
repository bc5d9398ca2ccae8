"""The promises, for every method in the registry on every kind of space that it claims."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fenbu
from fenbu import Binary, Categorical, Integer, Permutation, Real
from fenbu.optimize.registry import METHODS

CASES = [(name, kind) for name, entry in METHODS.items() for kind in entry.kinds]
every_case = pytest.mark.parametrize(("method", "kind"), CASES)
few = settings(max_examples=10)

sizes = st.none() | st.integers(1, 4)


@st.composite
def reals(draw):
    unit = 10.0 ** draw(st.sampled_from([-18, -3, 0, 0, 6, 18]))
    low = draw(st.sampled_from([-5, 0, 1, 1000])) * unit
    high = low + draw(st.sampled_from([1e-3, 1, 10])) * unit
    return Real(low, high, draw(sizes), log=low > 0 and draw(st.booleans()))


@st.composite
def integers(draw):
    low = draw(st.sampled_from([-3, 0, 10**15]))
    return Integer(low, low + draw(st.sampled_from([1, 2, 9, 300, 10**9])), draw(sizes))


choices = st.sampled_from([["a", "b"], [None, "None", (1, 2)], [0.5, 8.0, -1.0, 3.0, 4.0]])
discretes = (
    integers() | st.builds(Binary, st.integers(1, 9)) | st.builds(Categorical, choices, sizes)
)
permutations = st.builds(Permutation, st.integers(2, 9))
fixed = st.lists(st.sampled_from([Real(0.25, 0.25), Integer(7, 7), Categorical(["z"])]), max_size=1)
VARIABLES = {
    "real": st.lists(reals(), min_size=1, max_size=3),
    "discrete": st.lists(discretes, min_size=1, max_size=3),
    "permutation": st.tuples(permutations),
    "mixed": st.tuples(reals(), discretes) | st.tuples(permutations, reals() | discretes),
}


def spaces(kind):
    both = st.tuples(fixed, VARIABLES[kind])
    return both.map(lambda parts: {f"v{i}": v for i, v in enumerate([*parts[0], *parts[1]])})


TYPICAL = {
    "real": {"a": Real(-5, 5, size=3), "b": Real(1e-3, 10, log=True)},
    "discrete": {"a": Binary(12), "b": Integer(-2, 4, size=2), "c": Categorical("xyz", size=2)},
    "permutation": {"a": Permutation(9)},
    "mixed": {"a": Real(-5, 5, size=2), "b": Integer(0, 9), "c": Categorical("xyz")},
}


def shares(variable, value):
    """Where each element lies in its range, from 0 to 1. Fails if it is outside."""
    values = [value] if variable.size is None else list(value)
    assert len(values) == variable.length
    if isinstance(variable, Categorical):
        return [variable.choices.index(v) / max(1, len(variable.choices) - 1) for v in values]
    if isinstance(variable, Permutation):
        assert sorted(values) == list(range(variable.size))
        return [abs(v - i) / variable.size + 0.3 for i, v in enumerate(values)]
    assert np.asarray(value).dtype == (np.float64 if isinstance(variable, Real) else np.int64)
    low, high = variable.low[0], variable.high[0]
    assert all(low <= v <= high for v in values)
    return [(v - low) / (high - low) if high > low else 0.0 for v in values]


class Bowl:
    """An objective for any dict of variables, which checks and records what it is given."""

    def __init__(self, space, sign=1):
        self.space, self.sign, self.seen, self.values = space, sign, [], []

    def value(self, x):
        parts = [share for name, v in self.space.items() for share in shares(v, x[name])]
        return self.sign * float(sum((share - 0.3) ** 2 for share in parts))

    def __call__(self, x):
        self.seen.append(
            repr({name: np.asarray(v, dtype=object).tolist() for name, v in x.items()})
        )
        self.values.append(self.value(x))
        for value in x.values():  # The objective may overwrite its argument.
            if isinstance(value, np.ndarray):
                value[:] = 99
        return self.values[-1]


@every_case
@few
@given(data=st.data(), budget=st.sampled_from([1, 2, 37, 500]), seed=st.integers(0, 9))
def test_spends_the_budget_inside_the_space_and_returns_the_best(method, kind, data, budget, seed):
    space = data.draw(spaces(kind))
    f = Bowl(space)
    result = fenbu.minimize(f, space, method, budget=budget, seed=seed)
    assert result.nfev == len(f.seen) == min(budget, result.space.cardinality)
    assert result.success
    assert result.fun == min(f.values) == f.value(result.x)
    assert all(f.values[nfev - 1] == fun for nfev, fun in result.history)
    if kind in ("discrete", "permutation"):
        assert len(set(f.seen)) == len(f.seen)


@every_case
def test_a_seed_fixes_the_points_however_the_run_is_driven(method, kind):
    space, options = TYPICAL[kind], {"method": method, "budget": 400, "seed": 0}
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, mirrored, told, other = Bowl(space), Bowl(space, -1), Bowl(space), Bowl(space)
    low = fenbu.minimize(first, space, **options)
    high = fenbu.maximize(mirrored, space, **options)
    fenbu.minimize(other, space, **options | {"seed": 1})
    opt = fenbu.optimizer(space, **options)
    while not opt.done:
        opt.tell([told(x) for x in opt.ask()])
    assert first.seen == mirrored.seen == told.seen != other.seen
    assert low.fun == -high.fun == opt.result.fun
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


@every_case
@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e308])
def test_bad_values_rank_last(method, kind, bad):
    bowl = Bowl(TYPICAL[kind])

    def f(x):
        value = bowl(x)
        return bad if hash(value) % 3 == 0 else value

    result = fenbu.minimize(f, bowl.space, method, budget=600, seed=0)
    good = [value for value in bowl.values if hash(value) % 3]
    assert (result.nfev, result.fun) == (600, min(good))
    assert result.failures == (600 - len(good) if math.isnan(bad) else 0)


@every_case
@pytest.mark.parametrize("value", [math.nan, 0.0])
def test_a_featureless_objective_ends_by_itself(method, kind, value):
    result = fenbu.minimize(lambda x: value, TYPICAL[kind], method, seed=0)
    assert result.success == (value == 0)
    assert result.message.startswith("Stopped because")


@every_case
def test_defaults_beat_random_search_and_leave_a_model(method, kind, rng):
    f = Bowl(TYPICAL[kind])
    result = fenbu.minimize(f, f.space, method, budget=3000, seed=0)
    space = result.space
    assert result.fun < min(map(f.value, space.arguments(space.sample(3000, rng))))
    model = pickle.loads(pickle.dumps(result)).model
    samples = model.sample(5, rng)
    assert samples.shape == (5, space.dimension)
    assert np.isfinite(model.log_prob(samples)).all()
    assert f"{space.dimension} variables" in repr(model)


@every_case
def test_x0_is_evaluated_first(method, kind, rng):
    f, space = Bowl(TYPICAL[kind]), fenbu.Space(TYPICAL[kind])
    x0 = space.arguments(space.sample(1, rng))[0]
    fenbu.minimize(f, f.space, method, budget=50, x0=x0, seed=0)
    assert f.values[0] == pytest.approx(f.value(x0), rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", TYPICAL)
def test_the_registry_says_which_spaces_are_refused(method, kind):
    if kind in METHODS[method].kinds:
        assert len(fenbu.optimizer(TYPICAL[kind], method).ask())
    else:
        with pytest.raises(fenbu.InputError, match=f"this one is {kind}"):
            fenbu.optimizer(TYPICAL[kind], method)
