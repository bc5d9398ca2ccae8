"""One Markov chain over models, on a matrix kept in swept form (Goodnight 1979).

With the target last, sweeping or unsweeping column j changes 1 - R² by -T[y, j]² / T[j, j], so a
proposal costs a few operations. Only the diagonal, and the rows of the target and of the columns in
the model, are kept: a move costs the model's size times the number of columns.

``members`` lists those rows, the target's first, and its last entry counts them.
"""

import math

import numpy as np

from fenbu.arrays import Bools, Floats, Ints
from fenbu.bma.design import COLLINEAR
from fenbu.kernels import kernel
from fenbu.stats.moments import LEAST_RESIDUAL

# Rounding builds up, so the matrix is swept anew after so many scans, or after so small a pivot.
_FRESH_SCANS, _SHAKY = 64, 1e-4


@kernel
def walk(
    gram: Floats,
    starts: Ints,
    marks: Bools,
    moves: Ints,
    by_count: Floats,
    widest: int,
    rows: int,
    g: float,
    g_steps: Floats,
    thresholds: Floats,
    swept: Floats,
    second: Floats,
    totals: Floats,
    trail: Bools,
    rests: Floats,
) -> float:
    """Scan the ``moves`` once for each row of ``thresholds``, which are standard exponentials.

    A move flips one term or two in ``marks``; its second is -1 if there is none. If there are
    ``g_steps``, g moves too, and is returned. Each scan adds the marks to ``totals[0]``, the
    coefficients to ``totals[1]`` and their squares to ``second``. Evenly spaced scans leave their
    marks in ``trail`` and their 1 - R² in ``rests``.
    """
    y, scans, forced = len(gram) - 1, len(thresholds), len(marks) + 1 - len(by_count)
    diagonal, members = np.empty(y + 1), np.empty(y + 2, np.int64)
    half, stride = (rows - 1) / 2, scans // len(trail)
    count = -forced
    for term in range(len(marks)):
        count += marks[term]
    for scan in range(scans):
        if scan % _FRESH_SCANS == 0:
            _sweep_all(gram, starts, marks, swept, diagonal, members)
        toll, misfit = (
            0.5 * math.log1p(g),
            half * math.log(1 + g * max(diagonal[y], LEAST_RESIDUAL)),
        )
        for m in range(len(moves)):
            a, b = moves[m, 0], moves[m, 1]
            # Terms gained, columns gained, and the least pivot of a column that comes in.
            gained = 1 - 2 * marks[a]
            grown, pivot = gained * (starts[a + 1] - starts[a]), 1.0
            simple = abs(grown) == 1
            if b >= 0:
                gained += 1 - 2 * marks[b]
                grown += (1 - 2 * marks[b]) * (starts[b + 1] - starts[b])
                simple &= starts[b + 1] - starts[b] == 1
                if marks[b]:  # Leave before entering, so that twins can change places.
                    a, b = b, a
            if members[-1] - 1 + grown > widest:
                continue
            if simple:
                i = starts[a]
                rest = diagonal[y] - swept[y, i] ** 2 / diagonal[i]
                pivot = 1.0 if marks[a] else diagonal[i]
                if b >= 0:
                    j = starts[b]
                    link = swept[i, j] if marks[a] else _residual(gram, swept, members, i, j)
                    next_pivot = diagonal[j] - link * link / diagonal[i]
                    rest -= (swept[y, j] - link * swept[y, i] / diagonal[i]) ** 2 / next_pivot
                    pivot = pivot if marks[b] else min(pivot, next_pivot)
            else:
                pivot = _flip_terms(gram, starts, marks, swept, diagonal, members, a, b)
                rest = diagonal[y]
            proposed = half * math.log(1 + g * max(rest, LEAST_RESIDUAL))
            loss = proposed - misfit + grown * toll + by_count[count] - by_count[count + gained]
            accepted = pivot > COLLINEAR and loss < thresholds[scan, m]
            if accepted:
                count, misfit = count + gained, proposed
            if accepted == simple:  # Make the move that was only foreseen, or take back a made one.
                if not simple and b >= 0:
                    a, b = b, a
                if pivot > COLLINEAR:
                    _flip_terms(gram, starts, marks, swept, diagonal, members, a, b)
                else:
                    marks[a] ^= True
                    marks[max(b, 0)] ^= b >= 0
                    _sweep_all(gram, starts, marks, swept, diagonal, members)
        rest, size = max(diagonal[y], LEAST_RESIDUAL), members[-1] - 1
        if len(g_steps):
            other = g * math.exp(g_steps[scan])
            loss = (half - size / 2 - 1.5) * (math.log1p(g) - math.log1p(other)) - g_steps[scan]
            if loss + half * math.log(1 + other * rest) - misfit < thresholds[scan, -1]:
                g = other
        _record(swept, members, g / (1 + g), rest, rows, totals[1], second)
        for term in range(len(marks)):
            totals[0, term] += marks[term]
        if scan % stride == 0:
            rests[scan // stride] = rest
            for term in range(len(marks)):
                trail[scan // stride, term] = marks[term]
    return g


@kernel
def _record(
    swept: Floats, members: Ints, s: float, rest: float, rows: int, first: Floats, second: Floats
) -> None:
    y, spread = members[0], s * (1 - s + s * rest) / (rows - 3)
    for u in range(1, members[-1]):
        i = members[u]
        first[i] += s * swept[y, i]
        for v in range(1, members[-1]):
            j = members[v]
            second[i, j] += s * s * swept[y, i] * swept[y, j] - spread * swept[i, j]


@kernel
def _residual(gram: Floats, swept: Floats, members: Ints, i: int, j: int) -> float:
    """T[i, j], for two columns that are not in the model."""
    value = gram[i, j]
    for u in range(1, members[-1]):
        value -= gram[i, members[u]] * swept[members[u], j]
    return value


@kernel
def _flip_terms(
    gram: Floats,
    starts: Ints,
    marks: Bools,
    swept: Floats,
    diagonal: Floats,
    members: Ints,
    a: int,
    b: int,
) -> float:
    """Flip term ``a``, then ``b``. Returns the least pivot of a column that came in."""
    least = 1.0
    for term in (a, b):
        if term >= 0:
            marks[term], shaky = not marks[term], False
            for j in range(starts[term], starts[term + 1]):
                least = min(least, diagonal[j]) if marks[term] else least
                shaky |= diagonal[j] < -1 / _SHAKY
                _sweep(gram, swept, diagonal, members, j, marks[term])
            if shaky and not marks[term]:
                _sweep_all(gram, starts, marks, swept, diagonal, members)
    return least


@kernel
def _sweep_all(
    gram: Floats, starts: Ints, marks: Bools, swept: Floats, diagonal: Floats, members: Ints
) -> None:
    y = len(gram) - 1
    members[0], members[-1] = y, 1
    for j in range(y + 1):
        swept[y, j], diagonal[j] = gram[y, j], gram[j, j]
    for term in range(len(marks)):
        for j in range(starts[term], starts[term + 1] if marks[term] else 0):
            _sweep(gram, swept, diagonal, members, j, marks[term])


@kernel
def _sweep(
    gram: Floats, swept: Floats, diagonal: Floats, members: Ints, j: int, enters: bool
) -> None:
    size, count = len(gram), members[-1]
    if enters:
        for c in range(size):
            swept[j, c] = gram[j, c]
        for u in range(1, count):
            i = members[u]
            factor = gram[j, i]
            for c in range(size):
                swept[j, c] -= factor * swept[i, c]
        for u in range(1, count):
            swept[j, members[u]] = swept[members[u], j]
    else:
        count -= 1
        for u in range(1, count):
            if members[u] == j:
                members[u] = members[count]
    inverse = 1 / swept[j, j]
    for u in range(count):
        i = members[u]
        factor = swept[i, j] * inverse
        for c in range(size):
            swept[i, c] -= factor * swept[j, c]
        swept[i, j] = factor if enters else -factor
    for c in range(size):
        diagonal[c] -= swept[j, c] ** 2 * inverse
        swept[j, c] *= inverse
    diagonal[j] = swept[j, j] = -inverse
    if enters:
        members[count] = j
    members[-1] = count + enters
