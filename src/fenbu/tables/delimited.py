"""Delimited files. CleverCSV tells the delimiter and Arrow parses; this finds the first row."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from fenbu import checks
from fenbu.errors import InputError
from fenbu.files import reading
from fenbu.tables.cells import MISSING, is_number, tidy
from fenbu.tables.table import FORMULA

_DELIMITERS = "\t;|,"

# The rows that settle the layout, and the lines and letters that settle the delimiter.
_HEAD, _SNIFFED_LINES, _SNIFFED_LETTERS = 200, 30, 2**15

Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """How a file is laid out. Its data start after ``skip`` lines."""

    path: Path
    encoding: str
    delimiter: str
    names: list[str]
    skip: int
    notes: list[str]

    def records(self) -> Iterator[Record]:
        """The rows of data, slowly, with their line numbers."""
        found = _records(self.path, self.encoding, self.delimiter)
        return (record for record in found if record[0] > self.skip)

    def line_of(self, row: int) -> int:
        """The line on which a row of the table ends."""
        return next(islice(self.records(), row, None), (row + 1 + self.skip,))[0]


def find_layout(
    path: Path, encoding: str | None, delimiter: str | None, header: bool | int | None
) -> Layout:
    """The layout that the first rows show. Where they leave it open, an error says so."""
    with reading(path) as stream:
        encoding = encoding or json.detect_encoding(stream.read(4))
    named, delimiter = delimiter, delimiter or _sniff(path, encoding)
    with closing(_records(path, encoding, delimiter)) as records:
        head = list(islice(records, _HEAD))
    if not named and _is_one_column_of_decimals(head):
        return find_layout(path, encoding, "\t", header)
    if not head:
        raise InputError(f"{path} is empty.")
    if header is None or isinstance(header, bool):
        first = _first_row(path, head)
    else:
        first = sum(line < checks.whole("header", header) for line, _ in head[:-1])
    if not named:
        _refuse_other_delimiter(path, head[: first + 2])
    line, cells = head[first]
    notes = [f"Passed over line {n}, a title: {checks.brief(row[0])}." for n, row in head[:first]]
    if _is_header(path, head[first:]) if header is None else header:
        return Layout(path, encoding, delimiter, list(map(unwrap, cells)), line, notes)
    notes += [f"Line {line} holds data, so the columns are numbered."] * (header is None)
    skip = head[first - 1][0] if first else 0
    return Layout(path, encoding, delimiter, [""] * len(cells), skip, notes)


def _sniff(path: Path, encoding: str) -> str:
    from clevercsv import Detector

    with _text(path, encoding) as text:
        sample = "".join(islice(filter(str.strip, text), _SNIFFED_LINES))[:_SNIFFED_LETTERS]
    if (dialect := Detector().detect(sample.replace("\0", ""), list(_DELIMITERS))) is None:
        raise InputError(f"{path} could have more than one delimiter. Say which it is.")
    return dialect.delimiter or "\t"  # One column needs none.


def _records(path: Path, encoding: str, delimiter: str) -> Any:
    """Each row that is not blank, after the number of its last line."""
    with _text(path, encoding) as text:
        reader = csv.reader(text, delimiter=delimiter)
        try:
            yield from ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
        except csv.Error as error:
            raise InputError(
                f"{path}, line {reader.line_num}: {error}. Is a quote left open?"
            ) from None


@contextmanager
def _text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with reading(path) as stream, io.TextIOWrapper(stream, encoding, newline="") as text:  # type: ignore[type-var]
            yield text
    except UnicodeError:
        raise InputError(
            f"{path} is not text in the encoding {encoding}. Save it as CSV in UTF-8, or name its "
            "encoding: older Windows programs use cp1252, or gbk for Chinese."
        ) from None
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8 or cp1252.") from None


def _width(head: list[Record]) -> int:
    """The usual number of cells. A tie goes to the later rows, since titles come first."""
    return Counter(len(cells) for _, cells in reversed(head)).most_common(1)[0][0]


def _is_one_column_of_decimals(head: list[Record]) -> bool:
    """Whether a single name heads numbers that were split at their decimal commas."""
    rows = [",".join(cells).strip() for _, cells in head[1:] if len(cells) > 1]
    return bool(rows) and len(head[0][1]) == 1 and all(map(is_number, rows))


def _refuse_other_delimiter(path: Path, top: list[Record]) -> None:
    """What passes for a title or a single name may be a header, split by the wrong character."""
    for (line, cells), (next_line, below) in pairwise(top):
        for mark in _DELIMITERS if len(cells) == 1 and next_line == line + 1 else "":
            if mark in cells[0] and mark in "".join(below):
                raise InputError(
                    f"{path}, line {line}: the delimiter could be {mark!r}. Say which it is."
                )


def _first_row(path: Path, head: list[Record]) -> int:
    """Where the table starts, below any titles."""
    width = _width(head)
    for i, (line, cells) in enumerate(head[:-1]):
        alone = not any(map(str.strip, cells[1:]))
        apart = head[i + 1][0] > line + 1 and len(head) > i + 2
        if width == 1:
            # Only a gap sets a title apart, unless the gap is below a header.
            if not apart or is_number(head[i + 1][1][0].strip()) or " " not in cells[0].strip():
                return i
        elif len(cells) == width and not alone:
            return i
        elif not (alone or apart or len(cells) < width - 1 or cells[0].startswith("#")):
            raise InputError(
                f"{path}, line {line} has {len(cells)} cells, but most rows have {width}. Give "
                "each column a name or, if this is a title, give the header's line number."
            )
    return len(head) - 1


def _is_header(path: Path, head: list[Record]) -> bool:
    line, cells = head[0][0], [cell.strip() for cell in head[0][1]]
    filled = [(j, cell) for j, cell in enumerate(cells) if cell and cell not in MISSING]
    below = [{row[j].strip() for _, row in head[1:] if j < len(row)} for j in range(len(cells))]
    numbers = [is_number(cell) for _, cell in filled]
    recurs = [cell in below[j] for j, cell in filled]
    if not all(map(max, numbers, recurs)):
        return True
    start = int(cells[0]) if cells[0].isdecimal() else 0
    counting = len(cells) > 1 and cells == [str(start + j) for j in range(len(cells))]
    if all(numbers) and not counting:
        return False
    if counting and (len(cells) > 2 or not all(recurs)) and start == 0:
        return True  # As pandas names the columns of an array.
    raise InputError(
        f"{path}, line {line} could be a header or data: its cells are like those below. Remove "
        "any repeated header, or say whether there is one (header=True or False)."
    )


def unwrap(cell: str) -> str:
    """A cell's text, without quotes that follow a space, or a guard against spreadsheets."""
    text = tidy(cell)
    if cell[:1].isspace() and len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"').strip()
    return text[1:] if text[:1] == "'" and text.lstrip("'").startswith(FORMULA) else text


def read_cells(layout: Layout) -> Iterator[tuple[list[str], Any]]:
    """For each column, its distinct texts and each row's index into them."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    names = [str(j) for j in range(len(layout.names))]
    encoding = layout.encoding.replace("utf-8-sig", "utf8")
    blank = layout.delimiter + ' \t"'
    try:
        with reading(layout.path) as stream:
            columns = arrow.read_csv(
                stream,
                arrow.ReadOptions(
                    use_threads=False,
                    block_size=2**22,
                    skip_rows=layout.skip,
                    column_names=names,
                    encoding=encoding,
                ),
                arrow.ParseOptions(
                    delimiter=layout.delimiter,
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
                ),
                arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ).columns
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise _fault(layout, error) from None
    filled = _filled_rows(columns)
    while columns:
        coded = columns.pop(0).combine_chunks().dictionary_encode()
        texts = coded.dictionary.to_pylist()
        joined = "".join(texts)
        if "\n" in joined or "\r" in joined:
            _refuse_open_quote(layout, texts)
        if not joined.isascii() or any(mark in joined for mark in " \t\r\n\0'"):
            texts = [unwrap(text).replace("\r\n", "\n") for text in texts]
        yield texts, np.from_dlpack(coded.indices)[filled]
        pa.default_memory_pool().release_unused()


def _filled_rows(columns: list[Any]) -> Any:
    """An index that leaves out the rows of nothing but delimiters, as spreadsheets save them."""
    from pyarrow import compute

    filled = np.zeros(len(columns[0]), bool)
    for column in columns:
        lengths = compute.binary_length(compute.utf8_trim_whitespace(column))
        filled |= np.from_dlpack(lengths.combine_chunks()) > 0
        if filled.all():
            return slice(None)
    return filled


def _fault(layout: Layout, error: Exception) -> InputError:
    line = 0
    for line, cells in layout.records():
        if len(cells) != len(layout.names):
            return InputError(
                f"{layout.path}, line {line} has {len(cells)} cells, but the table has "
                f"{len(layout.names)} columns. Complete or remove the row, and quote any cell "
                f"that holds {layout.delimiter!r}."
            )
    return InputError(
        f"Cannot read {layout.path}: {error}." if line else f"{layout.path} has no rows."
    )


def _refuse_open_quote(layout: Layout, texts: list[str]) -> None:
    """A quote left open swallows the rows below it, and the parser does not mind."""
    for text in texts:
        rows = text.splitlines()[1:]
        if rows and all(
            row.count(layout.delimiter) >= len(layout.names) - 1 for row in rows if row
        ):
            start = checks.brief(text.splitlines()[0])
            raise InputError(f"{layout.path}: the quote before {start} is left open. Close it.")
