"""Model averaging as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fenbu.arrays import Floats
from fenbu.bma.fitting import fit
from fenbu.bma.result import Prediction
from fenbu.tables import Column, Table


class BMARegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression averaged over the subsets of numeric features. See `fenbu.bma.fit`.

    ``forced`` holds the names or the positions of features.

    Attributes:
        coef_, intercept_: posterior means.
        inclusion_: each feature's inclusion probability; 0 for a constant one.
        average_: the whole result.
    """

    def __init__(
        self,
        g: float | str = "n",
        model_prior: Any = None,
        prior_size: float | None = None,
        forced: Sequence[str | int] = (),
        method: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.g, self.model_prior, self.prior_size = g, model_prior, prior_size
        self.forced, self.method, self.random_state = forced, method, random_state

    @property
    def _names(self) -> list[str]:
        return list(
            getattr(self, "feature_names_in_", (f"x[{j}]" for j in range(self.n_features_in_)))
        )

    def _table(self, values: Floats, names: list[str]) -> Table:
        return Table(
            {name: Column(x, kind="numeric") for name, x in zip(names, values.T, strict=True)}
        )

    def fit(self, X: Any, y: Any) -> Self:
        """Average the regressions of ``y`` on the columns of ``X``."""
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=4)
        names, target = self._names, "y"
        while target in names:
            target += "_"
        by_place: dict[Any, str] = dict(enumerate(names))
        self.average_ = fit(
            self._table(np.column_stack([X, y]), [*names, target]),
            target,
            g=self.g,
            model_prior=self.model_prior,
            prior_size=self.prior_size,
            forced=[by_place.get(x, str(x)) for x in self.forced],
            method=self.method,
            seed=self.random_state,
        )
        self.coef_ = np.array([self.average_.mean.get(name, 0.0) for name in names])
        self.inclusion_ = np.array([self.average_.inclusion.get(name, 0.0) for name in names])
        self.intercept_ = self.average_.intercept
        return self

    def _new(self, X: Any) -> Table:
        check_is_fitted(self)
        return self._table(validate_data(self, X, dtype=np.float64, reset=False), self._names)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior means and, with ``return_std``, the deviations of new observations."""
        table = self._new(X)
        if return_std:
            return self.average_.predict_interval(table)[:2]
        return self.average_.predict(table)

    def predict_interval(self, X: Any, level: float = 0.95) -> Prediction:
        """Predictions, with an interval for each new observation."""
        table = self._new(X)
        return self.average_.predict_interval(table, level)
