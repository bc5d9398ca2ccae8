"""A table as a network's inputs and targets."""

from typing import Any

import numpy as np

from fenbu import checks, limits
from fenbu.arrays import Array, Floats
from fenbu.errors import InputError
from fenbu.tables import Table, read_table

# With more different values than this, a target is unlikely to be meant as classes.
_MOST_CLASSES = 100


class Features:
    """Numbers stay as they are, and a column of words has an input for each label.

    ``classify`` says whether the target holds classes. With None, its column's type decides.
    """

    def __init__(self, source: Any, target: Any, classify: bool | None) -> None:
        table = read_table(source)
        answers = table if isinstance(target, str) else read_table({"target": target})
        name = target if isinstance(target, str) else "target"
        if len(answers[name]) != table.rows:
            raise InputError(f"The target has {answers.rows} values for {table.rows} rows.")
        self.classes, self.y = _targets(answers, name, classify)
        others = {
            key: column for key, column in table.items() if answers is not table or key != name
        }
        used, unused = Table(others, table.source, line_of=table.line_of).usable()
        self.notes = table.notes + [
            f"Column {key!r} is left out: {why}." for key, why in unused.items()
        ]
        if not used:
            raise InputError(
                " ".join([f"{table.source} has no column to predict from.", *self.notes])
            )
        self._labels = {
            key: None if table[key].holds_numbers else table[key].labels for key in used
        }
        self.inputs = [
            key if label is None else f"{key}={label}"
            for key, labels in self._labels.items()
            for label in labels or [None]
        ]
        self.x = self.encode(table)

    def encode(self, source: Any) -> Floats:
        """The (rows, inputs) matrix. A missing or unknown word sets none of its inputs."""
        table = read_table(source)
        cells = table.rows * len(self.inputs)
        limits.require(
            cells, limits.POPULATION_ENTRIES, "rows times inputs", "Use fewer of either."
        )
        blocks: list[Array] = []
        for name, labels in self._labels.items():
            if labels is None:
                blocks.append(table.numbers([name]))
            else:
                words = np.array([*table[name].labels, None], object)[table[name].codes]
                blocks.append(words[:, None] == np.array(labels, object))
        return np.hstack(blocks).astype(np.float64)


def _targets(table: Table, name: str, classify: bool | None) -> tuple[list[str] | None, Array]:
    column = table[name]
    if classify is None:
        classify = column.kind == "categorical" or not (
            column.holds_numbers or column.kind == "mixed"
        )
    if not classify:
        return None, table.numbers([name])[:, 0]
    for row in np.flatnonzero(column.missing).tolist():
        raise InputError(
            f"{table.place(row, name)}: the class is missing. Fill it in or remove the row."
        )
    present, codes = np.unique(column.codes, return_inverse=True)
    classes = [column.labels[code] for code in present]
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise InputError(
            f"The target {name!r} has {len(classes)} classes, {checks.brief(classes)}, and needs 2 "
            f'to {_MOST_CLASSES}. To predict a number, use the loss "squared".'
        )
    return classes, codes
