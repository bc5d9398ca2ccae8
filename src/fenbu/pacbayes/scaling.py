"""Putting features on one scale."""

from dataclasses import dataclass

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.pacbayes.functions import Kernel, spread
from fenbu.pacbayes.machines import inverse_diagonal, smooth_error

SCALINGS = ("auto", "standard", "range")

# Values are cut off this many units from the centre, so that no one value dominates.
_FARTHEST = 30.0

# A value that lies this many times the width of the middle 90% outside it, as a code like 99999
# may, has no say in the scale. The middle is found from the first rows.
_FENCE, _FENCE_ROWS = 10.0, 2000

# The rows, and the ridge, of the quick model that compares two scalings.
_PILOT_ROWS, _PILOT_RIDGE = 600, 0.1


@dataclass(frozen=True)
class Scaler:
    """(x - centre) / unit. A feature that was constant has an infinite unit."""

    centre: Floats
    unit: Floats

    def __call__(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            Z = X - self.centre
            Z /= self.unit
        return np.clip(Z, -_FARTHEST, _FARTHEST, out=Z)


def choose_scaler(name: str, X: Floats, signs: Floats | None) -> Scaler:
    """A scaler fitted to ``X``. With ``signs``, auto takes the one that predicts them better.

    Dividing by the deviation magnifies a feature that is rarely nonzero, and dividing by the range
    shrinks one with long tails, so neither suits all data.
    """
    checks.one_of("scale", name, SCALINGS)
    low, high = np.quantile(X[:_FENCE_ROWS], [0.05, 0.95], axis=0)
    reach = np.where(high > low, _FENCE * (high - low), np.inf)
    usual = np.where((low - reach <= X) & (high + reach >= X), X, (low + high) / 2)
    width, centre = np.ptp(usual, axis=0), usual.mean(axis=0)
    width[width <= 1e-14 * np.abs(centre)] = np.inf
    deviations = ((usual - centre) / width).std(axis=0)
    # Ranges are stretched alike, to the mean variance of 1 that C and gamma usually refer to.
    ranged = Scaler(centre, width * (np.sqrt(np.mean(deviations**2)) or 1.0))
    standard = Scaler(centre, width * np.where(deviations > 0, deviations, 1.0))
    if name != "auto" or signs is None:
        return standard if name == "standard" else ranged
    rows, signs = X[:_PILOT_ROWS], signs[:_PILOT_ROWS]
    return min(ranged, standard, key=lambda scaler: _pilot_error(scaler(rows), signs))


def _pilot_error(Z: Floats, signs: Floats) -> float:
    """The leave-one-out error of kernel ridge regression."""
    gram = Kernel("rbf", 1 / spread(Z))(Z, Z) + _PILOT_RIDGE * np.eye(len(Z))
    root, diagonal = inverse_diagonal(gram)
    return float(smooth_error(1 - signs * (root.T @ (root @ signs)) / diagonal))
