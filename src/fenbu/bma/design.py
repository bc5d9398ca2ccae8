"""From a table to the correlations that decide every regression on it."""

import re
from collections.abc import Sequence

import numpy as np

from fenbu import checks, limits
from fenbu.arrays import Bools, Floats, Ints
from fenbu.errors import InputError
from fenbu.models.display import counted
from fenbu.stats.moments import moments
from fenbu.tables import Table
from fenbu.tables.variables import choose_variables, column_names

#: A column is collinear with others that leave less than this share of its variance.
COLLINEAR = 1e-10

# The posterior variance divides by rows - 3.
_FEWEST_ROWS = 4

_ROW_NUMBER = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|no|nr|obs|rows?|rownames)\W*$|^unnamed)|I[Dd]$|^#"
)


def _is_trend(table: Table, name: str) -> bool:
    """Whether a column of consecutive numbers is a regressor, such as a year or a dose."""
    unnamed = table.line_of is not None and name.startswith("x[")
    counting = table[name].holds_numbers and table[name].kind == "identifier"
    return counting and not (unnamed or _ROW_NUMBER.search(name))


class Design:
    """The terms of a regression. Each is a numeric column, or a categorical one's indicators.

    Attributes:
        terms: their names: the ``forced`` first, then the free ones by falling width.
        starts: where each term's columns start, and the last one's end.
        levels: each categorical term's labels. The first is the baseline, and has no indicator.
        gram: the correlations of all columns, with the target last.
        centres, lengths: the mean of each of those columns, and its length once centred.
    """

    def __init__(
        self,
        table: Table,
        target: str,
        columns: Sequence[str] | None,
        ignore: Sequence[str],
        forced: Sequence[str],
        drop: bool,
    ) -> None:
        (self.target,), forced = column_names(table, [target]), column_names(table, forced)
        ignore = [self.target, *column_names(table, ignore)]
        trends = [name for name in table if columns is None and _is_trend(table, name)]
        numeric, categorical, self.notes = choose_variables(table, columns, ignore, forced + trends)
        for name in sorted(set(trends) - {*forced, *ignore}):
            self.notes.append(f"Used {name!r} as a trend. If it only numbers the rows, ignore it.")
        kept = self._complete(table, [self.target, *numeric, *categorical], drop)
        self.rows, self.dropped = int(kept.sum()), np.flatnonzero(~kept)
        self.levels = {
            name: [table[name].labels[code] for code in np.unique(table[name].codes[kept])]
            for name in categorical
        }
        usable = {name for name in numeric + categorical if self._varies(table, name, kept)}
        for name in set(forced) - usable:
            raise InputError(f"{name!r} cannot be forced: it is the target, ignored or constant.")
        if not usable:
            raise InputError(" ".join([f"{table.source} has no regressors to use.", *self.notes]))
        #: The terms in the table's order.
        self.listed = [name for name in table if name in usable]
        self.terms = sorted(self.listed, key=lambda name: (name not in forced, -self._width(name)))
        self.forced = len(forced)
        self.starts = np.cumsum([0, *map(self._width, self.terms)])
        size, remedy = int(self.starts[-1]), "Ignore columns, above all those with many labels."
        limits.require(size + 1, limits.PAIRWISE_VARIABLES, "columns", remedy)
        limits.require(size * table.rows, limits.DESIGN_ENTRIES, "entries", remedy)
        self._correlate(table, kept)

    def _complete(self, table: Table, names: list[str], drop: bool) -> Bools:
        kept = ~np.logical_or.reduce([table[name].missing for name in names])
        if lost := int((~kept).sum()):
            row = int(kept.argmin())
            place = table.place(row, next(name for name in names if table[name].missing[row]))
            if not drop:
                raise InputError(
                    f"{place}: the value is missing; {lost:,} of {table.rows:,} rows have gaps. "
                    "Fill them in, ignore the column, or drop those rows with drop_incomplete "
                    "(--drop-incomplete)."
                )
            self.notes.append(f"Dropped {counted(lost, 'incomplete row')}; the first is {place}.")
        if kept.sum() < _FEWEST_ROWS:
            raise InputError(f"Averaging needs {_FEWEST_ROWS} complete rows, not {kept.sum()}.")
        return kept

    def _varies(self, table: Table, name: str, kept: Bools) -> bool:
        values = (table[name].codes if name in self.levels else table[name][:])[kept]
        if values.min() == values.max():
            self.notes.append(f"Left out {name!r}: it is constant in the complete rows.")
        return values.min() != values.max()

    def _width(self, name: str) -> int:
        return len(self.levels[name]) - 1 if name in self.levels else 1

    def _correlate(self, table: Table, kept: Bools) -> None:
        values = self.matrix(table, kept, [*self.terms, self.target])
        if values[:, -1].min() == values[:, -1].max():
            raise InputError(f"The target {self.target!r} is constant, so nothing explains it.")
        self.centres, deviations, self.gram = moments(values)
        self.lengths = deviations * np.sqrt(self.rows)

    def matrix(self, table: Table, kept: Bools | None, names: Sequence[str]) -> Floats:
        """The columns of the terms ``names``, for the rows ``kept``, or for all."""
        rows = slice(None) if kept is None else kept
        parts = []
        for name in names:
            if name not in self.levels:
                parts.append(table.numbers([name], missing=kept is not None)[rows])
                continue
            places = {label: i for i, label in enumerate(self.levels[name])}
            column = table[name]
            codes = np.array([*(places.get(x, -1) for x in column.labels), -1])[column.codes][rows]
            if codes.min() < 0:
                row = int(codes.argmin())
                raise InputError(
                    f"{table.place(row, name)}: {checks.brief(column[row])} is not one of the "
                    f"fitted labels {checks.brief(self.levels[name])}. Correct it."
                )
            parts.append(codes[:, None] == np.arange(1, len(places)))
        return np.hstack(parts, dtype=np.float64)

    @property
    def free(self) -> int:
        """The number of terms that may be in or out."""
        return len(self.terms) - self.forced

    def columns(self, model: Bools) -> Ints:
        """The columns of the forced terms, and of the free ones that ``model`` marks."""
        chosen = np.concatenate([np.ones(self.forced, bool), model])
        return np.flatnonzero(np.repeat(chosen, np.diff(self.starts)))

    def coefficients(self, name: str) -> dict[str, int]:
        """The name of each of a term's coefficients, and its column."""
        start = int(self.starts[self.terms.index(name)])
        if name not in self.levels:
            return {name: start}
        return {f"{name}={x}": start + i for i, x in enumerate(self.levels[name][1:])}

    def collinear(self, count: int) -> list[list[str]]:
        """Among the first ``count`` terms, each set in which the last follows from the others."""
        size = int(self.starts[count])
        owners = np.repeat(self.terms[:count], np.diff(self.starts[: count + 1])).tolist()
        factor, basis = np.zeros((size, size)), np.zeros(size, bool)
        found: list[tuple[str, ...]] = []
        for j in range(size):
            left = self.gram[j, :size] - factor[:j, j] @ factor[:j]
            basis[j] = left[j] > COLLINEAR
            if basis[j]:
                factor[j] = left / np.sqrt(left[j])
            elif len(found) < 10:
                slopes = np.linalg.solve(factor[np.ix_(basis, basis)], factor[basis, j])
                used = [*np.flatnonzero(basis)[np.abs(slopes) > 1e-4], j]
                found.append(tuple(dict.fromkeys(owners[i] for i in used)))
        return [list(names) for names in dict.fromkeys(found)]

    def twins(self) -> Ints:
        """For each term, the first that is the same column in other units: most often itself."""
        firsts, single = self.starts[:-1], np.diff(self.starts) == 1
        same = 1 - self.gram[np.ix_(firsts, firsts)] ** 2 < COLLINEAR
        return np.where(single, (same & single).argmax(axis=1), np.arange(len(firsts)))
