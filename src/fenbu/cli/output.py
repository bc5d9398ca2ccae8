"""Printing results, for people and as JSON."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """``value`` in Python's own types. A number that JSON cannot hold becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(fields: Mapping[str, Any]) -> None:
    """Print one JSON object."""
    print(json.dumps(plain(fields), default=str))


def aligned(fields: Mapping[str, Any]) -> str:
    """Indented lines of names and values, with the values in one column."""
    width = max(map(len, fields), default=0)
    return "\n".join(f"  {name:<{width}}  {value}" for name, value in fields.items())
