"""`auto` on problems that are not BBOB: curve fitting, an ODE, and tuning a learner."""

import contextlib
import math
import statistics
import warnings

import cma
import numpy as np
import optuna
from scipy.integrate import ODEintWarning, odeint
from scipy.optimize import differential_evolution
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

import fenbu
from benchmarks.measure import table

SEEDS = range(1, 8)
FITTING_BUDGET, TUNING_BUDGET = 10_000, 60


def predators(t, *p):
    def rates(y, _):
        return p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]

    with warnings.catch_warnings(action="error", category=ODEintWarning):
        try:
            return odeint(rates, [10.0, 5.0], t, mxstep=60).ravel()
        except ODEintWarning:
            return np.nan


def peaks(t, *p):
    return sum(a * np.exp(-(((t - m) / s) ** 2)) for a, m, s in np.reshape(p, (-1, 3)))


#: The model, its times, the true parameters, their bounds, and the noise.
CURVES = {
    "predator-prey ODE, solver may fail": (
        predators,
        np.linspace(0, 10, 21),
        (1.1, 0.4, 0.1, 0.4),
        [(0, 5)] * 4,
        0.1,
    ),
    "two exponentials": (
        lambda t, a, b, c, d, e: a * np.exp(-b * t) + c * np.exp(-d * t) + e,
        np.linspace(0, 5, 40),
        (3, 4, 1.5, 0.6, 0.2),
        [(0, 20)] * 5,
        0.01,
    ),
    "dose response": (
        lambda t, low, high, half, slope: low + (high - low) / (1 + (half / t) ** slope),
        np.logspace(-3, 2, 30),
        (5, 95, 0.3, 1.4),
        [(0, 200), (0, 200), (1e-4, 100), (0.1, 10)],
        1.0,
    ),
    "damped wave": (
        lambda t, a, b, w, phase: a * np.exp(-b * t) * np.sin(w * t + phase),
        np.linspace(0, 6, 120),
        (2, 0.3, 17, 0.5),
        [(0, 10), (0, 3), (0, 20), (0, 2 * math.pi)],
        0.05,
    ),
    "three peaks": (
        peaks,
        np.linspace(0, 10, 80),
        (4, 1.5, 0.5, 2, 3, 0.8, 1, 8.5, 0.4),
        [(0, 10), (0, 10), (0.05, 3)] * 3,
        0.02,
    ),
}


class _Finished(BaseException):
    """The target or the budget was reached."""


def evaluations_to_fit(solve, name, seed):
    """Until the residuals are no larger than those of the true parameters."""
    model, t, truth, bounds, noise = CURVES[name]
    clean = model(t, *truth)
    data = clean + noise * np.random.default_rng(seed).standard_normal(len(clean))
    target, count = ((clean - data) ** 2).sum(), 0

    def f(p):
        nonlocal count
        loss, count = ((model(t, *p) - data) ** 2).sum(), count + 1
        if loss <= target or count == FITTING_BUDGET:
            raise _Finished
        return loss

    with contextlib.suppress(_Finished), np.errstate(all="ignore"):
        while True:
            solve(f, np.array(bounds, dtype=float), seed)
            seed += 1000
    return count


def ours(f, bounds, seed):
    fenbu.minimize(f, bounds, budget=FITTING_BUDGET, seed=seed)


def pycma(f, bounds, seed):
    rng, (low, high) = np.random.default_rng(seed), bounds.T
    options = {"verbose": -9, "seed": seed, "bounds": [low, high], "CMA_stds": high - low}
    cma.fmin2(f, lambda: rng.uniform(low, high), 0.2, options, restarts=9, bipop=True)


def scipy_de(f, bounds, seed):
    differential_evolution(lambda p: np.nan_to_num(f(p), nan=1e100), bounds, rng=seed)


def held_out_error(learner, load):
    """The mean squared error of ``learner(**settings)``'s output over two folds."""
    x, y = load(return_X_y=True)
    x, y = scale(x), scale(y) if learner is not SVC else y
    halves = np.random.default_rng(0).permutation(len(y)) % 2 == 0

    def error(settings):
        models = [(learner(**settings).fit(x[h], y[h]), ~h) for h in (halves, ~halves)]
        return statistics.mean(((m.predict(x[h]) - y[h]) ** 2).mean() for m, h in models)

    return error


def tasks():
    def tree(**settings):
        return DecisionTreeRegressor(random_state=0, **settings)

    svm = {"C": fenbu.Real(1e-3, 1e3, log=True), "gamma": fenbu.Real(1e-6, 1, log=True)}
    kernels = svm | {"kernel": fenbu.Categorical(["rbf", "sigmoid", "poly"])}
    kernels |= {"coef0": fenbu.Real(-1, 1), "max_iter": fenbu.Categorical([5000])}
    trees = {
        "max_depth": fenbu.Integer(1, 20),
        "min_samples_leaf": fenbu.Integer(1, 100),
        "ccp_alpha": fenbu.Real(1e-5, 1, log=True),
        "max_features": fenbu.Real(0.1, 1),
        "splitter": fenbu.Categorical(["best", "random"]),
    }
    tube = {"epsilon": fenbu.Real(1e-3, 2, log=True)}
    return {
        "SVC on breast cancer, 4 settings": (held_out_error(SVC, load_breast_cancer), kernels),
        "SVC on wine, 2 settings": (held_out_error(SVC, load_wine), svm),
        "SVR on diabetes, 3 settings": (held_out_error(SVR, load_diabetes), svm | tube),
        "tree on diabetes, 5 settings": (held_out_error(tree, load_diabetes), trees),
    }


def tuned_by_us(error, space, seed):
    return fenbu.minimize(error, space, budget=TUNING_BUDGET, seed=seed).fun


def tuned_by_optuna(error, space, seed):
    def suggest(trial, name, v):
        if isinstance(v, fenbu.Categorical):
            return trial.suggest_categorical(name, v.choices)
        if isinstance(v, fenbu.Integer):
            return trial.suggest_int(name, v.low.item(0), v.high.item(0))
        return trial.suggest_float(name, v.low[0], v.high[0], log=v.log)

    optuna.logging.disable_default_handler()
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda t: error({n: suggest(t, n, v) for n, v in space.items()}), TUNING_BUDGET)
    return study.best_value


def fitting_rows(solvers, seeds=SEEDS):
    def median(solve, name):
        return statistics.median(evaluations_to_fit(solve, name, seed) for seed in seeds)

    return [[name, *(median(solve, name) for solve in solvers)] for name in CURVES]


def tuning_rows(tuners, seeds=SEEDS):
    def mean(tune, task):
        return f"{statistics.mean(tune(*task, seed) for seed in seeds):.4f}"

    with warnings.catch_warnings(action="ignore"):  # Some settings stop the learner early.
        return [[name, *(mean(tune, task) for tune in tuners)] for name, task in tasks().items()]


def run():
    fitting = ["median evaluations", "auto", "pycma BIPOP", "SciPy differential evolution"]
    tuning = [f"mean error after {TUNING_BUDGET} trials", "auto", "Optuna TPE"]
    return "\n\n".join(
        [
            table(fitting, fitting_rows((ours, pycma, scipy_de))),
            table(tuning, tuning_rows((tuned_by_us, tuned_by_optuna))),
        ]
    )
