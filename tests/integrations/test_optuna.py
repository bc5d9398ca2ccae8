import math
import pickle

import optuna
import pytest

from fenbu.integrations.optuna import Sampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


def loss(trial):
    rate = trial.suggest_float("value", 1e-5, 1, log=True)
    share = trial.suggest_float("share", 0, 1, step=0.1)
    depth = trial.suggest_int("depth", 2, 20, step=2)
    units = trial.suggest_int("units", 1, 1000, log=True)
    kind = trial.suggest_categorical("kind", [None, "a", 1.5])
    extra = trial.suggest_float("extra", 0, 1e-3) if kind == "a" else 1
    if depth == 20:
        raise optuna.TrialPruned
    bowl = (math.log10(rate) + 3) ** 2 + (share - 0.3) ** 2 + math.log10(units / 30) ** 2
    return bowl + abs(depth - 8) + extra


@pytest.mark.parametrize("sign", [1, -1])
def test_it_beats_random_sampling_in_either_direction(sign):
    def best(sampler):
        direction = "minimize" if sign > 0 else "maximize"
        study = optuna.create_study(sampler=sampler, direction=direction)
        study.optimize(lambda trial: sign * loss(trial), n_trials=300)
        return sign * study.best_value

    assert best(Sampler(seed=0)) < 0.1 < best(optuna.samplers.RandomSampler(0))


def test_threads_enqueued_trials_and_a_pickled_study():
    def f(trial):
        return sum((trial.suggest_float(name, -5, 5) - 1) ** 2 for name in "ab")

    study = optuna.create_study(sampler=Sampler("cma-es", seed=0))
    study.optimize(f, n_trials=20, n_jobs=3)
    study.enqueue_trial({"a": 4.0})
    study = pickle.loads(pickle.dumps(study))
    study.optimize(f, n_trials=250)
    assert study.best_value < 1e-3


def test_a_space_that_runs_out_goes_on_at_random():
    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(lambda trial: trial.suggest_int("n", 0, 4), n_trials=12)
    assert sorted(trial.value for trial in study.trials[:5]) == [0, 1, 2, 3, 4]
