"""The counting core: contingency tables of integer-coded rows.

A *family* is an array of column indices. Its *cells* are its joint values, numbered with the last
column varying fastest. A *plane* is one code of one column, numbered by `Columns.offsets`.
"""

import numpy as np

from fenbu.arrays import Array, Bools, Ints
from fenbu.kernels import kernel
from fenbu.stats.columns import Columns

# A popcount covers 64 rows but visits every cell; a histogram visits every row once. They cost the
# same at about this many cells per column.
_POPCOUNT_CELLS = 160


def row_set(chosen: Bools) -> Array:
    """The rows where ``chosen`` is true, as a bit set."""
    words = np.zeros(-(-len(chosen) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(chosen) // 8)] = np.packbits(chosen, bitorder="little")
    return words


def plane_counts(rows: Array, offsets: Ints) -> Ints:
    """Rows per plane."""
    counts = np.zeros((1, offsets[-1]), np.int64)
    _crosstab_by_histogram(
        rows, offsets, np.empty(0, np.int64), row_set(np.ones(len(rows), bool)), counts
    )
    return counts.ravel()


def pack(rows: Array, columns: Columns) -> Array:
    """Bit r % 64 of entry [r // 64, plane] says whether row r holds that plane.

    Where columns have too many codes for popcounts ever to pay, nothing is packed.
    """
    width = int(columns.offsets[-1])
    useful = 2 * width <= _POPCOUNT_CELLS * len(columns)
    planes = np.zeros((-(-len(rows) // 64) if useful else 0, width), np.uint64)
    if useful:
        _set_bits(rows, columns.offsets, planes)
    return planes


@kernel
def _set_bits(rows: Array, offsets: Ints, planes: Array) -> None:
    for r in range(len(rows)):
        word, bit = planes[r >> 6], np.uint64(1) << np.uint64(r & 63)
        for column in range(rows.shape[1]):
            word[np.uint64(offsets[column] + rows[r, column])] |= bit


@kernel
def popcount(word: np.uint64) -> np.int64:
    """The number of set bits. The compiler turns this idiom into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def cell_count(offsets: Ints, family: Ints) -> int:
    """The number of joint values of ``family``."""
    cells = 1
    for column in family:
        cells *= offsets[column + 1] - offsets[column]
    return cells


@kernel
def cell_of(rows: Array, r: int, offsets: Ints, family: Ints) -> int:
    """The cell of ``family`` that row ``r`` falls in."""
    cell = 0
    for column in family:
        cell = cell * (offsets[column + 1] - offsets[column]) + rows[r, column]
    return cell


@kernel
def histogram(rows: Array, offsets: Ints, family: Ints) -> Ints:
    """Rows per cell of ``family``."""
    counts = np.zeros(cell_count(offsets, family), np.int64)
    for r in range(len(rows)):
        counts[cell_of(rows, r, offsets, family)] += 1
    return counts


@kernel
def crosstab(rows: Array, planes: Array, offsets: Ints, family: Ints, within: Array) -> Ints:
    """Rows per (cell of ``family``, plane): the family counted against every column at once.

    Only the rows in the bit set ``within`` count.
    """
    counts = np.zeros((cell_count(offsets, family), offsets[-1]), np.int64)
    if len(planes) and counts.size <= _POPCOUNT_CELLS * rows.shape[1]:
        _crosstab_by_popcount(planes, offsets, family, within, counts)
    else:
        _crosstab_by_histogram(rows, offsets, family, within, counts)
    return counts


@kernel
def _crosstab_by_popcount(
    planes: Array, offsets: Ints, family: Ints, within: Array, counts: Ints
) -> None:
    masks = np.empty(len(counts), np.uint64)
    for w in range(len(planes)):
        # Split the word's 64 rows by one column after another, until each mask is one cell.
        masks[0], cells = within[w], 1
        for column in family:
            arity = offsets[column + 1] - offsets[column]
            for cell in range(cells - 1, -1, -1):
                mask = masks[cell]
                for code in range(arity):
                    masks[cell * arity + code] = mask & planes[w, offsets[column] + code]
            cells *= arity
        for cell in range(cells):
            mask = masks[cell]
            if mask:
                for plane in range(planes.shape[1]):
                    counts[cell, plane] += popcount(mask & planes[w, plane])


@kernel
def _crosstab_by_histogram(
    rows: Array, offsets: Ints, family: Ints, within: Array, counts: Ints
) -> None:
    for r in range(len(rows)):
        if not (within[r >> 6] >> np.uint64(r & 63)) & np.uint64(1):
            continue
        cell = counts[cell_of(rows, r, offsets, family)]
        for column in range(rows.shape[1]):
            cell[np.uint64(offsets[column] + rows[r, column])] += 1
