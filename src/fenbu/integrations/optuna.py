"""fenbu as a sampler for Optuna."""

import math
import threading
from collections.abc import Sequence
from typing import Any

from fenbu import checks
from fenbu.errors import FenbuError, InputError
from fenbu.optimize.asktell import Optimizer, optimizer
from fenbu.optimize.method import Method
from fenbu.optimize.registry import resolve
from fenbu.spaces import Categorical, Integer, Real, Variable

try:
    from optuna import Study, distributions
    from optuna.samplers import BaseSampler, RandomSampler
    from optuna.search_space import intersection_search_space
    from optuna.study import StudyDirection
    from optuna.trial import FrozenTrial, TrialState
except ModuleNotFoundError:
    raise FenbuError("Optuna is missing. In fenbu's folder, run: pip install '.[optuna]'") from None

Distributions = dict[str, distributions.BaseDistribution]


class Sampler(BaseSampler):
    """Searches the parameters that every finished trial has. Others are drawn at random.

    The search starts from the study's finished trials. Pruned and failed ones rank last.

    Args:
        method, seed, noisy: see `fenbu.minimize`.
        budget: the expected number of trials, if known.
        width: the number of trials that run at once. Beyond the batch, trials are random.
    """

    def __init__(
        self,
        method: str | Method = "auto",
        seed: int | None = None,
        *,
        budget: int | None = None,
        width: int = 1,
        noisy: bool = False,
    ) -> None:
        self._options = {"method": resolve(method), "budget": None, "width": width, "noisy": noisy}
        self._rng = checks.generator(seed)
        self._random = RandomSampler(int(self._rng.integers(2**31)))
        self._budget, self._lock = budget, threading.Lock()
        self._search: _Search | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_search": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        if len(study.directions) > 1:
            raise InputError("fenbu optimises one objective, and this study has several.")
        shared = intersection_search_space(study.get_trials(deepcopy=False))
        return {name: spread for name, spread in shared.items() if not spread.single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            if self._search is None or self._search.key != (study.study_name, search_space):
                self._search = self._start(study, search_space)
            if (params := self._search.hand_out(trial.number)) is None and self._search.spent:
                self._budget, self._search = None, self._start(study, search_space)
            return params or {}

    def _start(self, study: Study, space: Distributions) -> "_Search":
        # Plain names, since a parameter may be called anything.
        variables = {f"v{k}": _variable(spread) for k, spread in enumerate(space.values())}
        trials = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        trials = [t for t in trials if _fits(t, space)]
        table: dict[str, Any] = {"value": [_loss(study, t.value) for t in trials]}
        for key, (name, spread) in zip(variables, space.items(), strict=True):
            table[key] = [_encode(spread, t.params[name]) for t in trials]
        options: dict[str, Any] = self._options | {"budget": self._budget}
        seed, earlier = int(self._rng.integers(2**62)), table if trials else None
        return _Search(study, space, optimizer(variables, seed=seed, warm_start=earlier, **options))

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: distributions.BaseDistribution,
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        finished = state == TrialState.COMPLETE and values
        with self._lock:
            if self._search is not None:
                self._search.take(trial, _loss(study, values[0] if finished and values else None))


class _Search:
    """An optimizer's batch, handed out a trial at a time."""

    def __init__(self, study: Study, space: Distributions, opt: Optimizer) -> None:
        self.key, self._space, self._opt = (study.study_name, space), space, opt
        self._next_batch()

    def _next_batch(self) -> None:
        self._batch = [
            {
                name: _decode(d, value)
                for (name, d), value in zip(self._space.items(), x.values(), strict=True)
            }
            for x in self._opt.ask()
        ]
        self._waiting, self.spent = list(range(len(self._batch)))[::-1], not self._batch
        self._running: dict[int, int] = {}
        self._losses: dict[int, float] = {}

    def hand_out(self, number: int) -> dict[str, Any] | None:
        if not self._waiting:
            return None
        self._running[number] = self._waiting.pop()
        return self._batch[self._running[number]]

    def take(self, trial: FrozenTrial, loss: float) -> None:
        if (index := self._running.pop(trial.number, None)) is None:
            return
        if any(trial.params.get(name, v) != v for name, v in self._batch[index].items()):
            self._waiting.append(index)  # The user fixed a parameter, so this was another point.
            return
        self._losses[index] = loss
        if len(self._losses) == len(self._batch):
            self._opt.tell([self._losses[k] for k in range(len(self._batch))])
            self._next_batch()


def _loss(study: Study, value: float | None) -> float:
    if value is None:
        return math.nan
    return -value if study.direction == StudyDirection.MAXIMIZE else value


def _fits(trial: FrozenTrial, space: Distributions) -> bool:
    """An enqueued trial may lie outside the space."""
    return all(
        name in trial.params and (not hasattr(d, "low") or d.low <= trial.params[name] <= d.high)  # type: ignore[attr-defined]
        for name, d in space.items()
    )


def _variable(spread: Any) -> Variable:
    if isinstance(spread, distributions.CategoricalDistribution):
        return Categorical(range(len(spread.choices)))
    if spread.log or spread.step is None:
        return Real(spread.low, spread.high, log=spread.log)
    return Integer(0, round((spread.high - spread.low) / spread.step))


def _encode(spread: Any, value: Any) -> float:
    if isinstance(spread, distributions.CategoricalDistribution):
        return int(spread.to_internal_repr(value))
    return value if spread.log or spread.step is None else round((value - spread.low) / spread.step)


def _decode(spread: Any, value: Any) -> Any:
    if isinstance(spread, distributions.CategoricalDistribution):
        return spread.choices[value]
    if spread.log or spread.step is None:
        return round(value) if isinstance(spread, distributions.IntDistribution) else value
    return min(spread.low + value * spread.step, spread.high)
