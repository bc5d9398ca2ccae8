"""What the columns of a dataset, or the variables of a model, are called and can hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fenbu import checks
from fenbu.arrays import Bools, Ints


@dataclass(frozen=True)
class Columns:
    """Names, and for each discrete column the label of each code.

    A ``range`` of labels marks an integer column, whose codes are ordered. A real column has no
    labels.
    """

    names: tuple[str, ...]
    labels: tuple[Sequence[Any], ...]

    @classmethod
    def numbered(cls, arities: Iterable[int]) -> "Columns":
        """Unordered columns ``x[0]``, ``x[1]``, ... labelled by their codes. Arity 0 is real."""
        labels = tuple(tuple(range(arity)) for arity in arities)
        return cls(tuple(f"x[{i}]" for i in range(len(labels))), labels)

    def __len__(self) -> int:
        return len(self.names)

    def index(self, name: str) -> int:
        """The position of the column called ``name``."""
        return self._positions[checks.one_of("variable", name, self._positions)]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def take(self, indices: Iterable[int]) -> "Columns":
        """The columns at ``indices``."""
        chosen = list(indices)
        return Columns(tuple(self.names[i] for i in chosen), tuple(self.labels[i] for i in chosen))

    @cached_property
    def arities(self) -> Ints:
        """The number of codes in each column; 0 for a real one."""
        return np.array([len(labels) for labels in self.labels], dtype=np.int64)

    @cached_property
    def offsets(self) -> Ints:
        """Where each column starts, and the last ends, when all their codes are laid end to end."""
        return np.concatenate(([0], np.cumsum(self.arities)))

    @cached_property
    def ordered(self) -> Bools:
        """Which columns are integers with more than two values."""
        return np.array([isinstance(x, range) and len(x) > 2 for x in self.labels], dtype=bool)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The one element type of rows over these columns."""
        if (self.arities == 0).any():
            return np.dtype(np.float64)
        return np.dtype(np.uint8 if self.arities.max(initial=0) <= 256 else np.int64)
