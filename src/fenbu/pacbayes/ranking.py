"""The empirical ranking loss behind a bound on the AUC."""

import math

import numpy as np
from scipy.special import ndtr

from fenbu.arrays import Floats
from fenbu.pacbayes.functions import total
from fenbu.pacbayes.posterior import Posterior, deviation

# Rows of a class in a block. Only pairs within a block are compared, so the work is linear.
_BLOCK = 500


def ranking_loss(posterior: Posterior, X: Floats, y: Floats, threshold: float) -> tuple[float, int]:
    """The chance that a draw ranks a pair by less than ``threshold``, and the pairs' worth in rows.

    Given the labels, pairs that share no row are independent. The mean over a block's pairs is a
    mean over its matchings, so it is worth as many rows as its smaller class has.
    """
    positive, negative = X[y > 0], X[y < 0]
    if not (size := min(len(positive), len(negative))):
        return 1.0, 0
    count = min(size, math.ceil(max(len(positive), len(negative)) / _BLOCK))
    pairs = list(zip(np.array_split(positive, count), np.array_split(negative, count), strict=True))
    worths = [min(len(A), len(B)) for A, B in pairs]
    losses = [_block_loss(posterior, A, B, threshold) for A, B in pairs]
    return float(np.average(losses, weights=worths)), sum(worths)


def _block_loss(posterior: Posterior, A: Floats, B: Floats, threshold: float) -> float:
    kernel, a, b = posterior.kernel, posterior.narrowing(A), posterior.narrowing(B)
    both = kernel.variances(A)[:, None] + kernel.variances(B)
    prior = both - 2 * (kernel(A, B) + kernel.intercept)
    lost = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    gaps = total(posterior.mean, A)[:, None] - total(posterior.mean, B)
    # Rows that the kernel cannot tell apart tie, and a tie counts as a mistake.
    apart = prior > 1e-10 * both
    prior = np.where(apart, prior, both)
    losses = ndtr((threshold * np.sqrt(prior) - gaps) / deviation(prior, lost))
    return float(np.where(apart, losses, 1.0).mean())
