"""From raw columns to scaled numbers. Whatever is learnt here comes from the prior's rows alone."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_array

from fenbu import checks, limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import FenbuError, InputError
from fenbu.pacbayes.scaling import Scaler, choose_scaler
from fenbu.tables import Table, read_table

# A column of text gives an indicator for each of its commonest values, up to this many.
_MOST_INDICATORS = 100

# The solvers fail, or never end, on features far above this or far below its inverse.
_LARGEST_UNSCALED = 1e12


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Raise scikit-learn's complaints about data as our own."""
    try:
        yield
    except FenbuError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None


def seeded_clone(estimator: Any, rng: Generator) -> Any:
    """An unfitted copy whose random choices come from ``rng``."""
    copy = clone(estimator)
    names = [name for name in copy.get_params() if name.endswith("random_state")]
    return copy.set_params(**{name: int(rng.integers(2**31)) for name in names}) if names else copy


def is_table(X: Any) -> bool:
    """Whether ``X`` has named columns."""
    return (isinstance(X, Mapping) or hasattr(X, "columns")) and not sparse.issparse(X)


def numbers(X: Any) -> Floats:
    """``X`` as a matrix of finite floats."""
    with as_input_errors():
        matrix = check_array(X, dtype=np.float64, ensure_all_finite=False)
    if not (finite := np.isfinite(matrix)).all():
        row, column = np.unravel_index(finite.argmin(), finite.shape)
        raise InputError(
            f"The features have {'NaN' if np.isnan(matrix[row, column]) else 'infinity'} at "
            f"[{row}, {column}]. Remove the row, or give an imputer as the preprocessor."
        )
    return matrix


def require_rowwise(what: str, apply: Callable[[Ints], Array], rows: Ints, whole: Array) -> None:
    """Refuse a function that gave ``whole`` for ``rows``, but gives a few of them alone another."""
    for part in (slice(0, 2), slice(-3, None)):
        alone, together = apply(rows[part]), whole[part]
        if alone.shape != together.shape or not (
            np.allclose(alone, together, 1e-4, 1e-5 * np.abs(together).max())
            if alone.dtype.kind == "f"
            else (alone == together).all()
        ):
            raise InputError(
                f"{what} gives a row different results in different company, so no certificate "
                "can hold. It must treat each row by itself, the same way every time."
            )


class Features:
    """A user's preprocessor, or else indicators for text, followed by a scaler."""

    def __init__(self, preprocessor: Any, scale: str | None, rng: Generator) -> None:
        if preprocessor is not None and (
            isinstance(preprocessor, type) or not hasattr(preprocessor, "fit_transform")
        ):
            raise InputError(
                "preprocessor must be a scikit-learn transformer, such as PCA(), not "
                f"{checks.brief(preprocessor)}."
            )
        self.preprocessor: Any = None if preprocessor is None else seeded_clone(preprocessor, rng)
        self.scale = scale
        self.scaler: Scaler | None = None
        #: For each column of a table, the labels that have indicators, or None for numbers.
        self.columns: dict[str, list[str] | None] = {}

    def read(self, X: Any) -> Any:
        """``X`` in a form that has been checked, as far as it can be before preprocessing."""
        if self.preprocessor is not None:
            return X.tocsr() if sparse.issparse(X) else X
        if not is_table(X):
            return _dense(X)
        text = [name for name, labels in self.columns.items() if labels is not None]
        return read_table(X, types=dict.fromkeys(text, "categorical"))

    def learn(self, raw: Any, y: Array, prior: Ints, signs: Floats | None) -> Floats:
        """Fit to the ``prior`` rows, and transform all. ``signs`` help to choose the scaler."""
        if self.preprocessor is not None:
            Z = self._preprocess(raw, y, prior)
        else:
            if isinstance(raw, Table):
                self.columns = {name: _common_labels(raw, name, prior) for name in raw}
            Z = self._encode(raw)
        largest = _LARGEST_UNSCALED if self.scale is None else limits.REAL_MAGNITUDE
        if (size := max(Z.max(), -Z.min())) > largest or 0 < size < 1 / largest:
            raise InputError(
                f"The largest feature has the size {size:.3g}, which is outside {1 / largest:g} to "
                f"{largest:g}. Rescale it."
            )
        if self.scale is not None:
            self.scaler = choose_scaler(
                self.scale, Z[prior], None if signs is None else signs[prior]
            )
        return self._scaled(Z)

    def __call__(self, raw: Any) -> Floats:
        return self._scaled(self._encode(raw))

    def _scaled(self, Z: Floats) -> Floats:
        return Z if self.scaler is None else self.scaler(Z)

    def _preprocess(self, raw: Any, y: Array, prior: Ints) -> Floats:
        rest = np.setdiff1d(np.arange(len(y)), prior)
        with as_input_errors():
            seen = _dense(self.preprocessor.fit_transform(_safe_indexing(raw, prior), y[prior]))
        _require_room(len(y), seen.shape[1])

        def apply(rows: Ints) -> Floats:
            return self._encode(_safe_indexing(raw, rows))

        Z = np.empty((len(y), seen.shape[1]))
        Z[prior], Z[rest] = seen, apply(rest)
        require_rowwise("The preprocessor", apply, rest, Z[rest])
        return Z

    def _encode(self, raw: Any) -> Floats:
        if self.preprocessor is not None:
            with as_input_errors():
                return _dense(self.preprocessor.transform(raw))
        if not isinstance(raw, Table):
            if any(labels is not None for labels in self.columns.values()):
                raise InputError("The model was fitted to a table with text. Give it a table.")
            return raw
        # A model that was fitted to an array takes a table's columns in order.
        columns = self.columns or dict.fromkeys(raw)
        _require_room(raw.rows, sum(1 if x is None else len(x) for x in columns.values()))
        parts = [
            raw.numbers([name]) if labels is None else _indicators(raw, name, labels)
            for name, labels in columns.items()
        ]
        return np.hstack(parts, dtype=np.float64)


def _require_room(rows: int, columns: int) -> None:
    remedy = "Reduce the features in the preprocessor, with TruncatedSVD for one."
    limits.require(rows * columns, limits.CERTIFIED_CELLS, "rows times features", remedy)


def _dense(Z: Any) -> Floats:
    if sparse.issparse(Z):
        _require_room(*Z.shape)
        Z = Z.toarray()
    return numbers(Z)


def _common_labels(table: Table, name: str, rows: Ints) -> list[str] | None:
    """The labels that repeat among ``rows``, or the commonest. None for a column of numbers."""
    column = table[name]
    if (column.holds_numbers and column.declared != "categorical") or column.kind == "mixed":
        return None
    codes = column.codes[rows]
    counts = np.bincount(codes[codes >= 0], minlength=len(column.labels))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]
    return [column.labels[code] for code in commonest if counts[code] > 1] or [""]


def _indicators(table: Table, name: str, labels: list[str]) -> Array:
    """A cell that is missing, or has another label, gets all zeros."""
    places = {label: code for code, label in enumerate(table[name].labels)}
    return table[name].codes[:, None] == np.array([places.get(label, -2) for label in labels])
