"""What a model has learnt, as JSON."""

from typing import Any

import numpy as np

# A summary lists at most this many groups, edges or correlations; the last only from this size on.
_MOST, _NOTABLE = 2000, 0.3

# Correlations are worked out for up to this many variables.
_DENSE = 300


def summary(model: Any) -> dict[str, Any]:
    """Its ``text``, and any ``groups``, ``edges`` and ``correlations`` of named variables."""
    found: dict[str, Any] = {"kind": type(model).__name__, "text": repr(model)}
    for key in ("groups", "edges"):
        if (items := getattr(model, key, None)) is not None:
            found[key] = [list(map(str, item)) for item in items[:_MOST]]
    factor = getattr(model, "factor", None)
    if isinstance(factor, np.ndarray) and factor.ndim == 2 and len(factor) <= _DENSE:
        with np.errstate(all="ignore"):
            unit = factor / model.deviations[:, None]
        strengths, names = np.nan_to_num(np.triu(unit @ unit.T, 1)), model.columns.names
        pairs = sorted(np.argwhere(abs(strengths) >= _NOTABLE), key=lambda p: -abs(strengths[*p]))
        found["correlations"] = [
            [names[i], names[j], round(float(strengths[i, j]), 3)] for i, j in pairs[:_MOST]
        ]
    return found
