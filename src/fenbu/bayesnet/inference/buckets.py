"""The passes of a junction tree that has one clique, or *bucket*, for each unknown variable.

Variables are numbered in the order of their elimination. Bucket i spans variable i and, in rising
order, the later ones that its inputs hold. Its inputs are factors, and the messages of earlier
buckets. Factor k is input k, and the message of bucket i follows the factors. Known variables are
in no bucket, so evidence makes the tree smaller and may cut it in pieces.

- A row of ``inputs`` is (address, first and last row in ``axes``, next input of the same bucket).
- A row of ``axes`` is (variable, stride).
- A row of ``buckets`` is (first input, address, entries in its message). At its address in ``work``
  lie its table, that summed over its variable, and its message. The last row gathers the constants.
"""

import math

import numpy as np

from fenbu import limits
from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel

#: In place of a code: a variable to sum over, and one whose factors are to be left out.
UNKNOWN, IRRELEVANT = -1, -2

#: An index into an input is the sum of two look-ups, the inner over at least this many entries.
RUN = 64

_MOST_ENTRIES = limits.NETWORK_ENTRIES

#: No more variables than this fit in a bucket.
WIDEST = _MOST_ENTRIES.bit_length()

# The log of a product that is still safely above the smallest float.
_SMALLEST = -650.0


@kernel
def lay_out(
    codes: Array,
    arities: Ints,
    members: Ints,
    bounds: Ints,
    starts: Ints,
    inputs: Ints,
    axes: Ints,
    buckets: Ints,
) -> int:
    """Arrange the tree for these ``codes``. Returns the length of ``work``, or -1 if too long."""
    size, factors, used, length = len(codes), len(starts) - 1, 0, 0
    for i in range(size + 1):
        buckets[i, 0] = -1
    for k in range(factors):
        address, stride, home, inputs[k, 1] = starts[k], 1, size, used
        for m in range(bounds[k + 1] - 1, bounds[k] - 1, -1):
            v = members[m]
            if codes[v] == UNKNOWN:
                axes[used, 0], axes[used, 1], home = v, stride, min(home, v)
                used += 1
            elif codes[v] == IRRELEVANT:
                home = -1
            else:
                address += stride * codes[v]
            stride *= arities[v]
        if home >= 0:
            inputs[k, 0], inputs[k, 2], inputs[k, 3] = address, used, buckets[home, 0]
            buckets[home, 0] = k
    for i in range(size):
        if codes[i] != UNKNOWN:
            continue
        first, k, entries = used, buckets[i, 0], 1
        while k >= 0:
            for a in range(inputs[k, 1], inputs[k, 2]):
                v, place = axes[a, 0], first
                while place < used and axes[place, 0] < v:
                    place += 1
                if v != i and (place == used or axes[place, 0] != v):
                    for later in range(used, place, -1):
                        axes[later, 0] = axes[later - 1, 0]
                    axes[place, 0], used, entries = v, used + 1, entries * arities[v]
                    if entries > _MOST_ENTRIES:
                        return -1
            k = inputs[k, 3]
        stride = entries
        for a in range(first, used):
            stride //= arities[axes[a, 0]]
            axes[a, 1] = stride
        buckets[i, 1], buckets[i, 2] = length, entries
        length += (arities[i] + 2) * entries
        k, home = factors + i, axes[first, 0] if used > first else size
        inputs[k, 0], inputs[k, 1], inputs[k, 2] = length - entries, first, used
        inputs[k, 3], buckets[home, 0] = buckets[home, 0], k
    return length if length <= _MOST_ENTRIES else -1


@kernel
def _index(
    i: int, own: int, k: int, arities: Ints, inputs: Ints, axes: Ints, maps: Array
) -> tuple[int, int]:
    """Entry ``h * inner + l`` of bucket i meets input k at ``maps[l] + maps[inner + h]``.

    ``own`` is the bucket's message. Returns ``inner`` and the number of values of h.
    """
    inner, count = 0, 1
    maps[0] = 0
    for a in range(inputs[own, 2] - 1, inputs[own, 1] - 2, -1):
        v, stride = axes[a, 0] if a >= inputs[own, 1] else i, 0
        for b in range(inputs[k, 1], inputs[k, 2]):
            stride += axes[b, 1] if axes[b, 0] == v else 0
        if not inner and count >= RUN:
            maps[count], inner, count = 0, count, 1
        for j in range(np.uint64(inner), np.uint64(inner + count * (arities[v] - 1))):
            maps[j + np.uint64(count)] = maps[j] + stride
        count *= arities[v]
    if not inner:
        maps[count], inner, count = 0, count, 1
    return inner, count


@kernel
def collect(
    codes: Array,
    arities: Ints,
    inputs: Ints,
    axes: Ints,
    buckets: Ints,
    maps: Array,
    work: Floats,
    scaled: Floats,
    logs: Floats,
    ranges: Floats,
    in_logs: bool,
    maximize: bool,
) -> float:
    """Pass messages to the roots, and return the log of the sum, or maximum, of the product.

    ``ranges[k]`` holds the log of what input k was divided by, and a bound on the log of its least
    positive entry. Unless ``in_logs``, the result is NaN where an entry might have underflowed.
    """
    factors, result = len(inputs) - len(codes), 0.0
    for i in range(len(codes)):
        if codes[i] != UNKNOWN:
            continue
        k, start, count = buckets[i, 0], buckets[i, 1], buckets[i, 2]
        sums, least, fresh = start + arities[i] * count, 0.0, True
        for j in range(start, sums if k < 0 else start):
            work[j] = 0.0 if in_logs else 1.0
        while k >= 0:
            inner, outer = _index(i, factors + i, k, arities, inputs, axes, maps)
            source = work if k >= factors else logs if in_logs else scaled
            _absorb(work, start, source, inputs[k, 0], maps, inner, outer, fresh, in_logs)
            if not in_logs:
                result, least = result + ranges[k, 0], least + ranges[k, 1]
            k, fresh = inputs[k, 3], False
        if in_logs:
            _send_logs(work, start, arities[i], count, maximize)
            continue
        if least < _SMALLEST:
            return np.nan
        total = _send(work, start, arities[i], count)
        if total == 0:
            return -np.inf
        result += math.log(total)
        least -= math.log(total)
        if least < _SMALLEST / 8:  # The bound has grown loose, so look.
            least = 1.0
            for j in range(sums + count, sums + 2 * count):
                least = min(least, work[np.uint64(j)] or 1.0)
            least = math.log(least)
        ranges[factors + i, 0], ranges[factors + i, 1] = 0.0, least
    k = buckets[-1, 0]
    while k >= 0:
        result += logs[inputs[k, 0]] if k < factors else work[inputs[k, 0]] if in_logs else 0.0
        k = inputs[k, 3]
    return result


@kernel
def _absorb(
    work: Floats,
    start: int,
    source: Floats,
    address: int,
    maps: Array,
    inner: int,
    outer: int,
    fresh: bool,
    in_logs: bool,
) -> None:
    for h in range(outer):
        to, base = np.uint64(start + h * inner), np.uint64(address + maps[inner + h])
        if fresh:
            for j in range(np.uint64(inner)):
                work[to + j] = source[base + maps[j]]
        elif in_logs:
            for j in range(np.uint64(inner)):
                work[to + j] += source[base + maps[j]]
        else:
            for j in range(np.uint64(inner)):
                work[to + j] *= source[base + maps[j]]


@kernel
def _send(work: Floats, start: int, arity: int, count: int) -> float:
    """Sum the bucket's variable out. Returns the total, by which the message is divided."""
    n, first, total = np.uint64(count), np.uint64(start), 0.0
    sums = np.uint64(start + arity * count)
    for j in range(n):
        work[sums + j] = work[first + j] + work[first + n + j]
    for code in range(2, arity):
        row = np.uint64(start + code * count)
        for j in range(n):
            work[sums + j] += work[row + j]
    for j in range(n):
        total += work[sums + j]
    scale = 1 / total
    for j in range(n):
        work[sums + n + j] = work[sums + j] * scale
    return total


@kernel
def _send_logs(work: Floats, start: int, arity: int, count: int, maximize: bool) -> None:
    """As `_send`, from logs to logs. The table and its sums are left as plain numbers."""
    sums = start + arity * count
    for j in range(count):
        top, total = -np.inf, 0.0
        for entry in range(start + j, sums, count):
            top = max(top, work[entry])
        for entry in range(start + j, sums, count):
            work[entry] = math.exp(work[entry] - top) if top > -np.inf else 0.0
            total += work[entry]
        work[sums + j], work[sums + count + j] = total, top if maximize else top + np.log(total)


@kernel
def distribute(
    codes: Array,
    arities: Ints,
    inputs: Ints,
    axes: Ints,
    buckets: Ints,
    maps: Array,
    work: Floats,
    weight: float,
    planes: Ints,
    marginals: Floats,
    counts: Floats,
) -> None:
    """After `collect`, pass ``weight`` from the roots outward.

    Variable i's share is added at ``marginals[planes[i]]``, and each factor's to ``counts`` unless
    that is empty.
    """
    factors, k = len(inputs) - len(codes), buckets[-1, 0]
    while k >= 0:
        if k >= factors:
            work[inputs[k, 0]] = weight
        elif len(counts):
            counts[inputs[k, 0]] += weight
        k = inputs[k, 3]
    for i in range(len(codes) - 1, -1, -1):
        if codes[i] >= 0:
            marginals[planes[i] + codes[i]] += weight
        if codes[i] != UNKNOWN:
            continue
        k, start, n = buckets[i, 0], buckets[i, 1], np.uint64(buckets[i, 2])
        sums = np.uint64(start + arities[i] * buckets[i, 2])
        for j in range(n):
            work[sums + j] = work[sums + n + j] / work[sums + j] if work[sums + j] > 0 else 0.0
        for code in range(arities[i]):
            row, total = np.uint64(start + code * buckets[i, 2]), 0.0
            for j in range(n):
                work[row + j] *= work[sums + j]
                total += work[row + j]
            marginals[planes[i] + code] += total
        while k >= 0:
            if k >= factors:
                address = np.uint64(inputs[k, 0])
                for j in range(np.uint64(buckets[k - factors, 2])):
                    work[address + j] = 0.0
            if k >= factors or len(counts):
                inner, outer = _index(i, factors + i, k, arities, inputs, axes, maps)
                target = work if k >= factors else counts
                _project(work, start, target, inputs[k, 0], maps, inner, outer)
            k = inputs[k, 3]


@kernel
def _project(
    work: Floats, start: int, target: Floats, address: int, maps: Array, inner: int, outer: int
) -> None:
    for h in range(outer):
        source, base = np.uint64(start + h * inner), np.uint64(address + maps[inner + h])
        for j in range(np.uint64(inner)):
            target[base + maps[j]] += work[source + j]


@kernel
def choose(
    codes: Array,
    arities: Ints,
    inputs: Ints,
    axes: Ints,
    buckets: Ints,
    work: Floats,
    uniforms: Floats,
) -> None:
    """After `collect`, fill in the unknown ``codes``: by ``uniforms``, or else with the best."""
    factors = len(inputs) - len(codes)
    for i in range(len(codes) - 1, -1, -1):
        if codes[i] != UNKNOWN:
            continue
        entry, count = buckets[i, 1], buckets[i, 2]
        for a in range(inputs[factors + i, 1], inputs[factors + i, 2]):
            entry += codes[axes[a, 0]] * axes[a, 1]
        left = uniforms[i] * work[entry + arities[i] * count] if len(uniforms) else 0.0
        best, codes[i] = 0.0, 0
        for code in range(arities[i]):
            share = work[entry + code * count]
            if share > best and left >= 0:
                codes[i] = code
                best, left = (0.0, left - share) if len(uniforms) else (share, left)
