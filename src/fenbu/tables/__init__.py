"""The one reader of tables: delimited files, Parquet, data frames, dicts and arrays."""

from fenbu.tables.cells import MISSING, label
from fenbu.tables.column import Column
from fenbu.tables.reader import read_table
from fenbu.tables.table import Table

__all__ = ["MISSING", "Column", "Table", "label", "read_table"]
