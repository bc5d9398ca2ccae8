"""Tables that are already typed: Parquet files, data frames, dicts of columns and arrays."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fenbu import checks
from fenbu.arrays import Array
from fenbu.errors import InputError
from fenbu.files import reading
from fenbu.tables.cells import LARGEST_WHOLE, label, tidy
from fenbu.tables.column import Column, narrow

#: A finished column, or distinct texts and each row's index into them, with -1 for none.
Cells: TypeAlias = Column | tuple[list[str], Array]


def parquet_columns(path: Path) -> list[tuple[Any, Cells]]:
    """The named columns of a Parquet file."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with reading(path) as stream:
            table = parquet.ParquetFile(stream).read()
    except pa.ArrowException as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from None
    return list(zip(table.column_names, map(_from_arrow, table.columns), strict=True))


def memory_columns(source: Any) -> list[tuple[Any, Cells]]:
    """The named columns of a data frame, a dict, an array or a list of rows."""
    if isinstance(source, list | tuple) and source and all(isinstance(r, Mapping) for r in source):
        names = dict.fromkeys(name for row in source for name in row)
        source = {name: [row.get(name) for row in source] for name in names}
    elif isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    elif isinstance(source, np.ndarray | list | tuple):
        array = source if isinstance(source, np.ndarray) else np.array(source, object)
        if array.ndim not in (1, 2):
            raise InputError(f"A table has rows and columns, not the shape {array.shape}.")
        columns = array.T if array.ndim == 2 else [array]
        return [("", _from_values(f"x[{j}]", values)) for j, values in enumerate(columns)]
    if isinstance(source, Mapping):
        return [(name, _from_values(name, values)) for name, values in source.items()]
    return list(_frame_columns(source))


def _frame_columns(source: Any) -> Iterator[tuple[Any, Cells]]:
    import narwhals

    try:
        frame = narwhals.from_native(source, allow_series=True)
    except TypeError:
        if not hasattr(source, "__arrow_c_stream__"):
            raise InputError(
                "A table is a path, a data frame, a dict of columns or an array, "
                f"not {checks.brief(source)}."
            ) from None
        frame = narwhals.from_arrow(source, backend="pyarrow")
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(f"Give each column its own name. {error}") from None
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    for series in [frame] if isinstance(frame, narwhals.Series) else frame.iter_columns():
        try:
            cells = _from_arrow(series.to_arrow())
        except (TypeError, ValueError, OverflowError):  # Python objects of several types.
            cells = _from_values(series.name, series.to_list())
        yield "" if series.name is None else series.name, cells


def _from_arrow(array: Any) -> Cells:
    import pyarrow as pa

    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        coded = array.dictionary_encode()
        return list(map(tidy, coded.dictionary.to_pylist())), _indices(coded)
    if pa.types.is_dictionary(array.type):
        labels = list(map(label, array.dictionary.to_pylist()))
        if len(set(labels)) == len(labels):
            return Column(narrow(_indices(array), len(labels)), labels)
    elif pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        return _from_values("", array.to_numpy(zero_copy_only=False))
    return _from_values("", array.to_pylist())


def _indices(coded: Any) -> Array:
    indices = coded.indices
    return (indices.cast("int32").fill_null(-1) if indices.null_count else indices).to_numpy()


def _from_values(name: Any, values: Any) -> Cells:
    if isinstance(values, Column):
        return values
    if isinstance(values, range | list | tuple):
        values = np.fromiter(values, object, len(values))
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"Column {name!r} must be a list of cells, not {checks.brief(values)}.")
    absent = np.ma.getmaskarray(values) if np.ma.isMaskedArray(values) else False
    whole = array.dtype.kind in "iu" and np.abs(array).max(initial=0) <= LARGEST_WHOLE
    if whole or array.dtype.kind == "f":
        return Column(np.where(absent, np.nan, array.astype(np.float64, copy=False)))
    cells = array.tolist()
    if set(map(type, cells)) <= {int, float, np.float64, type(None)} and float in map(type, cells):
        return Column(np.where(absent, np.nan, np.array(cells, np.float64)))
    if set(map(type, cells)) != {str}:
        if any(isinstance(cell, list | dict | np.ndarray) for cell in cells):
            raise InputError("Each cell must hold one value, and each row as many as the others.")
        cells = ["" if _is_absent(cell) else label(cell) for cell in cells]
    places = {text: i for i, text in enumerate(dict.fromkeys(cells))}
    indices = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    return list(map(tidy, places)), np.where(absent, -1, indices)


def _is_absent(cell: Any) -> bool:
    """None, or one of the several things that NumPy and pandas use for it."""
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "NaT", "<NA>"))
