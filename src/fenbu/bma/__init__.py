"""Bayesian model averaging for linear regression."""

from typing import Any

from fenbu.bma.fitting import fit
from fenbu.bma.result import Average, Prediction, Submodel

__all__ = ["Average", "BMARegressor", "Prediction", "Submodel", "fit"]


def __getattr__(name: str) -> Any:
    if name == "BMARegressor":  # It imports scikit-learn, so it loads on first use.
        from fenbu.bma.regressor import BMARegressor

        return BMARegressor
    raise AttributeError(f"module 'fenbu.bma' has no attribute {name!r}")
