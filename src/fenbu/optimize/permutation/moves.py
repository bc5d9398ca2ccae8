"""Small changes to a permutation, and the features that they add and remove.

A move is ``(i, j, k, l, flip)``. The pieces A = [i, j), B = [j, k) and C = [k, l) are put in the
order C B A; flip 1 also reverses A, and flip 2 reverses C.
"""

from typing import TypeAlias

from fenbu.arrays import Array, Ints
from fenbu.kernels import kernel
from fenbu.models.streams import below, uniform

Move: TypeAlias = tuple[int, int, int, int, int]

#: The kinds of move. Kind + SHAPES is the same shape over a distance that tends to be short.
REVERSE, SWAP, INSERT, SHIFT, SHAPES = range(5)
KINDS = 2 * SHAPES

#: The views: ways to write a permutation as a set of features. The first four are its steps from
#: item to item, either way or one way, round a ring or from a fixed end to a fixed end.
RING, PATH, ONE_WAY_RING, ONE_WAY_PATH, POSITION, PRECEDENCE, VIEWS = range(7)


@kernel
def draw_move(kind: int, size: int, stream: Array) -> Move:
    """A random move of this ``kind``, which changes the permutation."""
    if kind < SHAPES:
        a, b = below(stream, size), below(stream, size - 1)
        first, length = min(a, b), abs(b + (b >= a) - a) + 1
    else:
        length = 1 + int(size ** uniform(stream))
        first = below(stream, size - length + 1)
    shape, end = kind % SHAPES, first + length
    if shape == REVERSE:
        return first, end, end, end, 1
    if shape == SWAP:
        return first, first + 1, end - 1, end, 0
    block = 1 if shape == INSERT else min(length - 1, 1 + int(length ** (uniform(stream) ** 2)))
    flipped = below(stream, 2) if block > 1 else 0
    if below(stream, 2):
        return first, first + block, first + block, end, flipped
    return first, end - block, end - block, end, 2 * flipped


@kernel
def source(move: Move, place: int) -> int:
    """The position from which ``move`` fills ``place``."""
    i, j, k, l, flip = move  # noqa: E741
    if place < i or place >= l:
        return place
    offset = place - i
    if offset < l - k:
        return l - 1 - offset if flip == 2 else k + offset
    if offset < l - j:
        return j + offset - (l - k)
    return i + l - 1 - place if flip == 1 else j - (l - place)


@kernel
def changes(view: int, order: Ints, move: Move, features: Ints) -> int:
    """List the features that ``move`` adds, and as ``~feature`` those that it removes.

    Returns their count, or 0 if ``features`` cannot hold them.
    """
    i, j, k, l, flip = move  # noqa: E741
    size, count = len(order), 0
    if view == POSITION:
        for place in range(i, l):
            if source(move, place) != place:
                features[count] = place * size + order[source(move, place)]
                features[count + 1] = ~(place * size + order[place])
                count += 2
        return count
    first, end = (i, j) if flip == 1 else (k, l) if flip == 2 else (0, 0)
    if view == PRECEDENCE:
        if (j - i) * (l - j) + (k - j) * (l - k) + (end - first) ** 2 // 2 > len(features):
            return 0
        for p in range(i, l):
            for q in range(p + 1 if first <= p < end else j if p < j else k if p < k else l, l):
                a, b = order[p], order[q]
                features[count] = b * size + a if b < a else ~(a * size + b)
                count += 1
        return count
    ring, one_way = view in (RING, ONE_WAY_RING), view >= ONE_WAY_RING
    last_old = last_new = -1
    for old, new in ((i, i), (j, i + l - k), (k, i + l - j), (l, l)):
        for cut, last, after in ((old, last_old, False), (new, last_new, True)):
            if cut == last or (ring and cut == size and i == 0):
                continue
            p, q = (cut - 1 if cut else size - 1), (cut if cut < size else 0)
            a = order[source(move, p) if after else p] if ring or cut else size
            b = order[source(move, q) if after else q] if ring or cut < size else size
            step = a * (size + 1) + b if one_way or a < b else b * (size + 1) + a
            features[count] = step if after else ~step
            count += 1
        last_old, last_new = old, new
    if one_way:
        for p in range(first, end - 1):
            features[count] = order[p + 1] * (size + 1) + order[p]
            features[count + 1] = ~(order[p] * (size + 1) + order[p + 1])
            count += 2
    return count
