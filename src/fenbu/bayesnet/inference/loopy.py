"""Loopy belief propagation (Pearl 1988) on the factor graph. It is exact where that is a tree."""

import math

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.bayesnet.inference.answers import Accuracy
from fenbu.kernels import kernel
from fenbu.models.display import counted
from fenbu.models.factors import Factors

_TOLERANCE = 1e-9

# Messages that have not settled after this many sweeps move only half way, to calm oscillation.
_UNDAMPED_SWEEPS = 20


def propagate_beliefs(factors: Factors, codes: Array, most: int) -> tuple[Floats, Accuracy] | None:
    """Every variable's beliefs after at most ``most`` sweeps. None if a message rules all out."""
    offsets, members = factors.flat[:2]
    arities = factors.columns.arities
    slots = np.append(0, np.cumsum(arities[members]))
    # A belief is the sum of the finite logs that reach it, unless any message is a zero.
    messages, sums = np.zeros(slots[-1]), np.zeros(offsets[-1])
    known, own = codes.repeat(arities), np.arange(offsets[-1]) - offsets[:-1].repeat(arities)
    zeros = ((known >= 0) & (known != own)).astype(np.int64)
    for sweep in range(1, most + 1):
        damping = 0.5 if sweep > _UNDAMPED_SWEEPS else 0.0
        change = _sweep(*factors.flat, slots, messages, sums, zeros, sweep % 2 == 0, damping)
        if not change > _TOLERANCE:
            break
    logs = np.where(zeros > 0, -np.inf, sums)
    totals = np.logaddexp.reduceat(logs, offsets[:-1])
    if math.isnan(change) or totals.min() == -np.inf:
        return None
    detail = f"{counted(sweep, 'sweep')}, in the last of which a message changed by {change:.2g}"
    accuracy = Accuracy("loopy", change <= _TOLERANCE, change, detail)
    return np.exp(logs - totals.repeat(arities)), accuracy


@kernel
def _sweep(
    offsets: Ints,
    members: Ints,
    bounds: Ints,
    starts: Ints,
    entries: Floats,
    slots: Ints,
    messages: Floats,
    sums: Floats,
    zeros: Ints,
    backward: bool,
    damping: float,
) -> float:
    """Renew each factor's messages. Returns the largest change, or NaN at a contradiction."""
    inward, outward, change = np.zeros(len(messages)), np.zeros(len(messages)), 0.0
    states = np.zeros(len(members), np.int64)
    for turn in range(len(starts) - 1):
        k = len(starts) - 2 - turn if backward else turn
        for m in range(bounds[k], bounds[k + 1]):
            for slot in range(slots[m], slots[m + 1]):
                plane, zero = offsets[members[m]] + slot - slots[m], messages[slot] == -np.inf
                zeros[plane] -= zero
                sums[plane] -= 0.0 if zero else messages[slot]
                inward[slot], outward[slot] = -np.inf if zeros[plane] else sums[plane], -np.inf
        for entry in range(starts[k], starts[k + 1]):
            rest = entry - starts[k]
            for m in range(bounds[k + 1] - 1, bounds[k] - 1, -1):
                rest, code = divmod(rest, slots[m + 1] - slots[m])
                states[m] = slots[m] + code
            for m in range(bounds[k], bounds[k + 1]):
                term = entries[entry]
                for other in range(bounds[k], bounds[k + 1]):
                    term += inward[states[other]] if other != m else 0.0
                outward[states[m]] = np.logaddexp(outward[states[m]], term)
        for m in range(bounds[k], bounds[k + 1]):
            total = -np.inf
            for slot in range(slots[m], slots[m + 1]):
                total = np.logaddexp(total, outward[slot])
            if total == -np.inf:
                return np.nan
            for slot in range(slots[m], slots[m + 1]):
                new, old = outward[slot] - total, messages[slot]
                change = max(change, abs(math.exp(new) - math.exp(old)))
                plane = offsets[members[m]] + slot - slots[m]
                if new == -np.inf:
                    zeros[plane] += 1
                else:
                    new += damping * (old - new) if old > -np.inf else 0.0
                    sums[plane] += new
                messages[slot] = new
    return change
