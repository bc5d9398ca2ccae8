"""One column of a table, and the rules that infer its type."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fenbu.arrays import Array, Bools, Floats
from fenbu.tables.cells import is_amount, label, share_a_unit

#: Whole numbers are categories if a column has at most this many different ones, each used twice
#: on average. Any two values are.
MOST_CATEGORIES = 10

# Below this many rows, a column may well have no repeats by chance.
_FEW_ROWS = 10


class Column(Sequence[Any]):
    """Numbers with NaN where missing or, given ``labels``, their codes with -1 where missing.

    It reads like a NumPy array of floats, or of labels with None where missing.
    """

    def __init__(
        self, cells: Array, labels: Sequence[str] | None = None, kind: str | None = None
    ) -> None:
        self._cells, self._labels = cells, None if labels is None else tuple(labels)
        self.declared = kind

    @property
    def holds_numbers(self) -> bool:
        """Whether the cells are numbers, whatever the column's `kind`."""
        return self._labels is None

    @property
    def missing(self) -> Bools:
        """Which cells are missing."""
        return np.isnan(self._cells) if self.holds_numbers else self._cells < 0

    @property
    def labels(self) -> tuple[str, ...]:
        """The distinct values as text, in order."""
        return self._coded[1]

    @property
    def codes(self) -> Array:
        """Each cell's place in `labels`, or -1 where it is missing."""
        return self._coded[0]

    @cached_property
    def _coded(self) -> tuple[Array, tuple[str, ...]]:
        if self._labels is not None:
            return self._cells, self._labels
        values = self._distinct()
        codes = np.where(self.missing, -1, np.searchsorted(values, self._cells))
        return narrow(codes, len(values)), tuple(map(label, values.tolist()))

    def _distinct(self) -> Floats:
        return np.unique(self._cells[~self.missing])

    @cached_property
    def kind(self) -> str:
        """categorical, numeric, identifier, constant, empty, mixed (numbers and words), ignore."""
        if self.declared:
            return self.declared
        present = self._cells[~self.missing]
        if not len(present):
            return "empty"
        if present.min() == present.max():
            return "constant"
        return self._kind_of_numbers(present) if self.holds_numbers else self._kind_of_text(present)

    def _kind_of_numbers(self, present: Floats) -> str:
        values = self._distinct()
        whole = (values == np.floor(values)).all()
        if len(values) == 2 < len(present):
            return "categorical"
        if whole and len(values) <= min(MOST_CATEGORIES, len(present) / 2):
            return "categorical"
        if whole and len(values) == len(present) >= _FEW_ROWS:
            # Row numbers: in any order if they leave few gaps, and otherwise rising by mostly 1.
            steps = np.diff(present)
            dense = values[-1] - values[0] < 1.1 * len(values)
            if dense or (steps.min() > 0 and np.median(steps) == 1):
                return "identifier"
        return "numeric"

    def _kind_of_text(self, present: Array) -> str:
        if len(self.labels) <= min(MOST_CATEGORIES, len(present) / 2):
            return "categorical"
        seen = [self.labels[code] for code in np.unique(present)]
        if len(seen) >= 5 and share_a_unit(seen):
            return "mixed"
        amounts = [text for text in seen if is_amount(text) and not text.isdigit()]
        digits = [text for text in seen if text.isdigit()]
        # Digits alone became text because they are codes, with leading zeros or of great length.
        if len(digits) < len(seen) and len(amounts) + len(digits) >= max(0.75 * len(seen), 5):
            return "mixed"
        unique = len(seen) == len(present) >= _FEW_ROWS or len(seen) > max(len(present) / 2, 20)
        return "identifier" if unique else "categorical"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype, copy=True if copy else None)

    def __getitem__(self, index: Any) -> Any:
        cells = self._cells[index]
        return cells if self.holds_numbers else self._lookup[cells]

    @cached_property
    def _lookup(self) -> Array:
        return np.array([*self.labels, None], object)

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __eq__(self, other: object) -> Any:
        return self[:] == other

    def __ne__(self, other: object) -> Any:
        return self[:] != other

    def tolist(self) -> list[Any]:
        """The cells as Python's own values."""
        return self[:].tolist()

    def __repr__(self) -> str:
        return f"Column({np.array2string(self[:], separator=', ', threshold=10)})"


def narrow(codes: Array, count: int) -> Array:
    """``codes`` from -1 to below ``count``, in a small type."""
    return codes.astype(np.int8 if count < 128 else np.int32, copy=False)
