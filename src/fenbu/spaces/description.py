"""A space as JSON, and back."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from fenbu import limits
from fenbu.spaces.space import Space
from fenbu.spaces.variables import Binary, Categorical, Integer, Permutation, Real, Variable

#: The variable types by the names that files use.
TYPES = {kind.__name__.lower(): kind for kind in (Real, Integer, Binary, Categorical, Permutation)}


def describe(space: Space) -> list[dict[str, Any]]:
    """One entry for each variable. A lone variable's name is None."""
    variables = space.variables
    named = variables.items() if isinstance(variables, Mapping) else [(None, variables)]
    return [{"name": name, "size": v.size, **_settings(v)} for name, v in named]


def rebuild(description: list[dict[str, Any]]) -> Space:
    """A space with the same coordinates. Open bounds close far out, and odd choices stay text."""
    variables = {}
    for entry in description:
        settings = {key: value for key, value in entry.items() if key not in ("name", "type")}
        if entry["type"] == "real":
            for key, far in (("low", -limits.REAL_MAGNITUDE), ("high", limits.REAL_MAGNITUDE)):
                settings[key] = [far if bound is None else bound for bound in settings[key]]
        if entry["type"] in ("real", "integer") and len(settings["low"] + settings["high"]) == 2:
            settings |= {"low": settings["low"][0], "high": settings["high"][0]}
        if entry["type"] == "categorical":
            settings["choices"] = [
                _Shown(choice["shown"]) if isinstance(choice, dict) else choice
                for choice in entry["choices"]
            ]
        variables[entry["name"]] = TYPES[entry["type"]](**settings)
    return Space(variables.get(None, variables))


def shown(choice: Any) -> str:
    """A choice as text that is the same in every process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(choice))


class _Shown:
    """Stands for a choice of which only the text was stored."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


def _settings(variable: Variable) -> dict[str, Any]:
    if isinstance(variable, Categorical):
        return {"type": "categorical", "choices": [_stored(c) for c in variable.choices]}
    if isinstance(variable, Binary) or not isinstance(variable, Real | Integer):
        return {"type": "binary" if isinstance(variable, Binary) else "permutation"}
    bounds = np.array([variable.low, variable.high])
    bounds = bounds[:, :1] if (bounds == bounds[:, :1]).all() else bounds
    low, high = ([None if math.isinf(x) else x for x in side] for side in bounds.tolist())
    if isinstance(variable, Real):
        return {"type": "real", "low": low, "high": high, "log": variable.log}
    return {"type": "integer", "low": low, "high": high}


def _stored(choice: Any) -> Any:
    plain = type(choice) in (str, int, bool, type(None))
    finite = type(choice) is float and math.isfinite(choice)
    return choice if plain or finite else {"shown": shown(choice)}
