"""Gibbs sampling from a product of tables, one block of variables at a time."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.draws import pick
from fenbu.models.factors import Factors
from fenbu.stats.counts import cell_count


class Gibbs:
    """Resamples each of ``blocks`` given the rest, under probabilities ∝ exp(``factors``).

    A variable in no block keeps its value, which is how evidence is held fixed.
    """

    def __init__(self, factors: Factors, blocks: Sequence[Sequence[int]]) -> None:
        self._factors = factors
        touching = [sorted({k for i in block for k in factors.touching[i]}) for block in blocks]
        self._blocks = [
            (np.array(block, np.int64), np.array(near, np.int64))
            for block, near in zip(blocks, touching, strict=True)
        ]

    def sweep(self, chains: Array, rng: Generator) -> None:
        """Update every block once, in place, in each row of ``chains``."""
        flat = self._factors.flat
        for block, near in self._blocks:
            _resample(chains, *flat, block, near, rng.random(len(chains)))


@kernel
def _resample(
    chains: Array,
    offsets: Ints,
    members: Ints,
    bounds: Ints,
    starts: Ints,
    entries: Floats,
    block: Ints,
    near: Ints,
    uniforms: Floats,
) -> None:
    codes = _cell_codes(offsets, block)
    # An entry's index is a part from the block's cell, plus a part from the rest of the chain.
    inside = np.zeros((len(near), len(codes)), np.int64)
    outside = np.zeros((len(near), _widest(bounds, near)), np.int64)
    for f in range(len(near)):
        stride, first = 1, bounds[near[f]]
        for m in range(bounds[near[f] + 1] - 1, first - 1, -1):
            outside[f, m - first] = stride
            for b in range(len(block)):
                if block[b] == members[m]:
                    outside[f, m - first] = 0
                    for cell in range(len(codes)):
                        inside[f, cell] += stride * codes[cell, b]
            stride *= offsets[members[m] + 1] - offsets[members[m]]
    weights = np.zeros(len(codes))
    for r in range(len(chains)):
        for cell in range(len(codes)):
            weights[cell] = 0.0
        for f in range(len(near)):
            base, first = starts[near[f]], bounds[near[f]]
            for m in range(first, bounds[near[f] + 1]):
                base += outside[f, m - first] * chains[r, members[m]]
            for cell in range(len(codes)):
                weights[cell] += entries[np.uint64(base + inside[f, cell])]
        top, total = -np.inf, 0.0
        for cell in range(len(codes)):
            top = max(top, weights[cell])
        for cell in range(len(codes)):
            weights[cell] = math.exp(weights[cell] - top) if top > -np.inf else 1.0
            total += weights[cell]
        cell = pick(weights, 0, len(codes), uniforms[r] * total)
        for b in range(len(block)):
            chains[r, block[b]] = codes[cell, b]


@kernel
def _widest(bounds: Ints, near: Ints) -> int:
    widest = 0
    for k in near:
        widest = max(widest, bounds[k + 1] - bounds[k])
    return widest


@kernel
def _cell_codes(offsets: Ints, block: Ints) -> Ints:
    """The codes of the block's variables in each of its cells."""
    codes = np.zeros((cell_count(offsets, block), len(block)), np.int64)
    for cell in range(len(codes)):
        rest = cell
        for b in range(len(block) - 1, -1, -1):
            arity = offsets[block[b] + 1] - offsets[block[b]]
            codes[cell, b], rest = rest % arity, rest // arity
    return codes
