"""The counting core: contingency tables of integer-coded rows.

A *family* is an array of column indices. Its *cells* are its joint values, numbered with the last
column varying fastest. A *plane* is one code of one column, numbered by `Columns.offsets`.
"""

import numpy as np

from fenbu.arrays import Array, Bools, Ints
from fenbu.kernels import kernel
from fenbu.stats.columns import Columns

# A popcount covers 64 rows but visits each cell that they fall in; a histogram visits every row
# once. Without an instruction for vectors of popcounts, they cost the same at about this many cells
# per column.
_POPCOUNT_CELLS = 1200

# Past this many codes per column, packing takes more time and memory than it saves.
_PACKED_CODES = 32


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
    """Bit r % 64 of entry [r // 64, plane - column] says whether row r holds that plane.

    Each column's last plane is left out, since the others imply it. Where columns have too many
    codes, nothing is packed.
    """
    width = int(columns.offsets[-1]) - len(columns)
    useful = width <= _PACKED_CODES * len(columns)
    planes = np.zeros((-(-len(rows) // 64) if useful else 0, width), np.uint64)
    if useful:
        _set_bits(rows, columns.offsets, planes)
    return planes


@kernel
def _set_bits(rows: Array, offsets: Ints, planes: Array) -> None:
    words = np.zeros(offsets[-1], np.uint64)
    for w in range(len(planes)):
        for r in range(64 * w, min(64 * w + 64, len(rows))):
            bit = np.uint64(1) << np.uint64(r & 63)
            for column in range(rows.shape[1]):
                words[np.uint64(offsets[column] + rows[r, column])] |= bit
        for column in range(rows.shape[1]):
            for plane in range(offsets[column], offsets[column + 1] - 1):
                planes[w, plane - column], words[plane] = words[plane], 0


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
    # Each cell queues four (mask, word) pairs, then counts them in one pass over its row.
    # The ninth entry is the length of its queue.
    queues, parts = np.zeros((len(counts), 9), np.uint64), np.empty((2, 65, 2), np.uint64)
    zero, one = np.uint64(0), np.uint64(1)
    for w in range(len(planes)):
        # Split the word's 64 rows by one column after another, into (mask, cell), none empty.
        parts[0, 0, 0], parts[0, 0, 1], live = within[w], zero, np.uint64(within[w] != 0)
        for i in range(len(family)):
            column, old, new, kept = family[i], i & 1, ~i & 1, zero
            first, others = offsets[column] - column, offsets[column + 1] - offsets[column] - 1
            for k in range(live):
                rest, cell = parts[old, k, 0], parts[old, k, 1] * np.uint64(others + 1)
                for code in range(others):
                    mask = rest & planes[w, np.uint64(first + code)]
                    parts[new, kept, 0], parts[new, kept, 1] = mask, cell
                    rest, cell, kept = rest ^ mask, cell + one, kept + np.uint64(mask != 0)
                parts[new, kept, 0], parts[new, kept, 1] = rest, cell
                kept += np.uint64(rest != 0)
            live = kept
        for k in range(live):
            mask, cell = parts[len(family) & 1, k, 0], parts[len(family) & 1, k, 1]
            place = queues[cell, 8]
            queues[cell, place], queues[cell, place + one] = mask, w
            queues[cell, 8] = (place + np.uint64(2)) & np.uint64(7)
            counts[cell, counts.shape[1] - 1] += popcount(mask)
            if place == 6:
                _count_queue(planes, queues, cell, counts)
    for cell in range(np.uint64(len(counts))):
        if queues[cell, 8]:
            for place in range(queues[cell, 8], np.uint64(8)):
                queues[cell, place] = 0
            _count_queue(planes, queues, cell, counts)
        # Spread the counts to their planes, from the right, and fill in each column's last.
        total = counts[cell, counts.shape[1] - 1]
        for column in range(len(offsets) - 2 if total else -1, -1, -1):
            left, plane = total, offsets[column + 1] - 2
            while plane >= offsets[column]:
                count = counts[cell, np.uint64(plane - column)]
                counts[cell, np.uint64(plane)] = count
                left, plane = left - count, plane - 1
            counts[cell, np.uint64(offsets[column + 1] - 1)] = left


@kernel
def _count_queue(planes: Array, queues: Array, cell: int, counts: Ints) -> None:
    a, i, b, j = queues[cell, 0], queues[cell, 1], queues[cell, 2], queues[cell, 3]
    c, k, d, m = queues[cell, 4], queues[cell, 5], queues[cell, 6], queues[cell, 7]
    for p in range(planes.shape[1]):
        pair = popcount(a & planes[i, p]) + popcount(b & planes[j, p])
        counts[cell, p] += pair + popcount(c & planes[k, p]) + popcount(d & planes[m, p])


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
