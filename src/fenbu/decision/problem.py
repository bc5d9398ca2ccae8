"""A decision problem as checked arrays."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.decision.attitude import Attitude
from fenbu.errors import InputError

# How far from 1 a row of probabilities may sum, for rounding.
_SLACK = 1e-5

# Squares of amounts must not overflow.
_LARGEST = 1e150


class Experiment(NamedTuple):
    """``likelihood`` is (signals, states)."""

    signals: tuple[Any, ...]
    likelihood: Floats
    cost: float


@dataclass(frozen=True)
class Problem:
    """``gains`` is (actions, states). ``sign`` is -1 if the user speaks of losses, else 1."""

    states: tuple[Any, ...]
    actions: tuple[Any, ...]
    prior: Floats
    gains: Floats
    sign: int
    experiments: dict[Any, Experiment]
    attitude: Attitude


def read_problem(
    prior: Any, payoffs: Any, losses: Any, experiments: Mapping[Any, Any], attitude: Attitude
) -> Problem:
    """Check the user's tables. Each message names the row at fault."""
    if (payoffs is None) == (losses is None):
        raise InputError("Give payoffs or losses, but not both.")
    states = tuple(table("The prior", prior, "state to its probability"))
    noun, sign, amounts = ("payoff", 1, payoffs) if losses is None else ("loss", -1, losses)
    rows = table(f"The {noun} table", amounts, f"action to its {noun} in each state")
    gains = []
    for action, row in rows.items():
        row = row if isinstance(row, Mapping) else dict.fromkeys(states, row)
        _require_states(row, states, f"Action {action!r}", noun)
        gains.append([_amount(f"The {noun} of {action!r} in {s!r}", row[s]) for s in states])
    tests = {name: _experiment(name, given, states) for name, given in experiments.items()}
    chances = _distribution("The prior", prior, states)
    return Problem(states, tuple(rows), chances, sign * np.array(gains), sign, tests, attitude)


def table(what: str, given: Any, meaning: str) -> Mapping[Any, Any]:
    """``given``, if it is a mapping with something in it."""
    if not (isinstance(given, Mapping) and given):
        raise InputError(f"{what} must map each {meaning}, not be {checks.brief(given)}.")
    return given


def _require_states(row: Mapping[Any, Any], states: tuple[Any, ...], where: str, noun: str) -> None:
    known = set(states)
    for key in row:
        if key not in known:
            listed = checks.brief(list(states))
            raise InputError(
                f"{where} has a {noun} for {key!r}, which is not among the states {listed}."
            )
    for state in states:
        if state not in row:
            raise InputError(f"{where} has no {noun} for the state {state!r}. Add it.")


def _amount(what: str, value: Any) -> float:
    if not (checks.is_number(value) and abs(value) <= _LARGEST):
        raise InputError(f"{what} must be a finite number, not {checks.brief(value)}.")
    return float(value)


def _distribution(where: str, row: Mapping[Any, Any], keys: tuple[Any, ...]) -> Floats:
    chances = [
        _probability(f"{where}: the probability of {key!r}", row.get(key, 0)) for key in keys
    ]
    if abs((total := math.fsum(chances)) - 1) > _SLACK:
        raise InputError(
            f"{where}: the probabilities sum to {total:.6g}, not 1. "
            'Correct them; a third may be written "1/3".'
        )
    return np.array(chances) / total


def _probability(what: str, value: Any) -> float:
    if isinstance(value, str) and "e" not in value.lower():
        with contextlib.suppress(ValueError, ArithmeticError):
            text = value.strip()
            value = float(Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    return checks.number(what, value, 0, 1)


def _experiment(name: Any, given: Any, states: tuple[Any, ...]) -> Experiment:
    where = f"Experiment {name!r}"
    for key in table(where, given, "of likelihood and cost to its value"):
        checks.one_of(f"key of experiment {name!r}:", key, ("likelihood", "cost"))
    meaning = "signal to its probability"
    rows = table(f"{where}: the likelihood", given.get("likelihood"), "state to a row of signals")
    _require_states(rows, states, where, "likelihood")
    places = {state: f"{where}, row {state!r}" for state in states}
    signals = tuple(dict.fromkeys(x for s in states for x in table(places[s], rows[s], meaning)))
    # A signal that a row leaves out is impossible there, so a slip would invent a perfect test.
    spellings: dict[str, Any] = {}
    for signal in signals:
        first = spellings.setdefault("".join(str(signal).casefold().split()), signal)
        if first != signal and not any(first in row and signal in row for row in rows.values()):
            raise InputError(f"{where} has the signals {first!r} and {signal!r}. Spell them alike.")
    likelihood = np.array([_distribution(places[s], rows[s], signals) for s in states]).T
    cost = checks.number(f"{where}: the cost", given.get("cost", 0), 0, _LARGEST)
    return Experiment(signals, likelihood, cost)
