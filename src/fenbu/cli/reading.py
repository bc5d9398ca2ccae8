"""The options of every command that reads a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from cyclopts import Parameter

from fenbu.errors import InputError

if TYPE_CHECKING:
    from fenbu.tables import Table

#: An option that takes one or more words.
Words: TypeAlias = Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative=())]

#: An option that is given or not.
Switch: TypeAlias = Annotated[bool, Parameter(negative=())]


@Parameter(name="*", group="Reading the table")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table, where the file leaves it open.

    Args:
        categorical: Columns to take as categories.
        numeric: Columns to take as numbers.
        missing: The texts that mean a missing cell, in place of NA, NaN, NULL, ? and the like.
        encoding: Of a file that is not UTF-8, such as cp1252.
        delimiter: The character between cells.
        decimal: The decimal mark: a point or a comma.
        header: The number of the line with the column names, or 0 if there is none.
    """

    categorical: Words = ()
    numeric: Words = ()
    missing: Words = ()
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None

    def read(self, path: Path, *, typed: bool = True) -> "Table":
        """The table. Further rows for a fitted model are not ``typed``: it knows their types."""
        from fenbu.tables import read_table

        for name in set(self.categorical) & set(self.numeric):
            raise InputError(f"{name!r} cannot be both categorical and numeric.")
        types = dict.fromkeys(self.categorical, "categorical") | dict.fromkeys(
            self.numeric, "numeric"
        )
        return read_table(
            path,
            types=types if typed else None,
            missing=self.missing or None,
            encoding=self.encoding,
            delimiter=self.delimiter,
            decimal=self.decimal,
            header=False if self.header == 0 else self.header,
        )


def check_outputs(
    inputs: Iterable[Path | None], output: Path | None, *pictures: Path | None
) -> None:
    """Before long work, refuse a picture of no known format, or writing over an input."""
    from fenbu.plot import picture_format

    for path in filter(None, pictures):
        picture_format(path)
    for source in filter(None, inputs):
        if output and output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{output} is an input, and would be lost. Name another output.")


def write_beside(table: "Table", results: dict[str, object], path: Path) -> None:
    """Save ``table`` with more columns. One whose name is taken gets underscores."""
    from fenbu.tables import read_table

    extended = read_table(table)
    for name, column in read_table(results).items():
        while name in extended:
            name += "_"
        extended[name] = column
    extended.write(path)
