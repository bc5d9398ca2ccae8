"""Learning from the evaluations what each feature of a permutation is worth.

Under each view, the objective is taken for a sum of the features' costs, plus noise. The costs have
independent Gaussian beliefs, which a Kalman step updates from the change in value that a move made.
"""

import math

import numpy as np

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.mallows import Mallows
from fenbu.optimize.permutation.moves import POSITION, PRECEDENCE, VIEWS, Move, changes

#: The columns of a view's record. Over recent moves that were drawn blindly: the mean squared
#: error of its predictions, the mean squared change, their mean doubt, and the number of moves.
ERROR, CHANGE, DOUBT, MOVES = range(4)

# A larger problem shares this many beliefs among its features.
_MOST_FEATURES = 2**20

# The number of moves that a record remembers.
_MEMORY = 300.0

# The variance of the noise, and the least that a belief keeps, as shares of a cost's prior one.
# Both let beliefs follow an objective that is a sum of costs only locally.
_NOISE, _LEAST_DOUBT = 0.3, 0.01


class Structure(Mallows):
    """What matters to an objective, and a Mallows model of the orders near the best one.

    Attributes:
        explained: for adjacency, position and precedence, the share of the variance in a move's
            effect that their learnt costs predicted.
        matters: the one that explains most.
    """

    def __init__(self, best: Ints, records: Floats) -> None:
        super().__init__(best, math.log(len(best)))
        shares = explained(records).tolist()
        self.explained = {
            "adjacency": max(shares[:POSITION]),
            "position": shares[POSITION],
            "precedence": shares[PRECEDENCE],
        }
        self.matters = max(self.explained, key=self.explained.__getitem__)

    def __repr__(self) -> str:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in self.explained.items())
        return super().__repr__().replace("\n", f"; changes are explained by {shares}\n", 1)


def new_beliefs(size: int) -> tuple[Floats, Floats]:
    """Each view's costs, as a mean and the share of the variance that is gone; and its record."""
    slots = min(1 << ((size + 1) ** 2).bit_length(), _MOST_FEATURES)
    return np.zeros((VIEWS, slots, 2)), np.zeros((VIEWS, 4))


def explained(records: Floats) -> Floats:
    """For each view, the share of the variance in recent changes that it predicted."""
    errors, variances = records[:, ERROR], records[:, CHANGE]
    return np.maximum(variances - errors, 0) / np.maximum(variances, 1e-300)


@kernel
def predict(beliefs: Floats, view: int, features: Ints, count: int) -> tuple[float, float]:
    """The change that ``features`` should make, and its variance in units of one cost's prior."""
    mean, doubt, mask = 0.0, 0.0, beliefs.shape[1] - 1
    for f in range(count):
        added = features[f] >= 0
        slot = (features[f] if added else ~features[f]) & mask
        mean += beliefs[view, slot, 0] if added else -beliefs[view, slot, 0]
        doubt += 1 - beliefs[view, slot, 1]
    return mean, doubt


@kernel
def learn(
    beliefs: Floats,
    records: Floats,
    order: Array,
    move: Move,
    change: float,
    blind: bool,
    features: Ints,
) -> None:
    """Take in that ``move`` changed the value of ``order`` by ``change``."""
    mask = beliefs.shape[1] - 1
    for view in range(VIEWS):
        count = changes(view, order, move, features)
        mean, doubt = predict(beliefs, view, features, count)
        error = change - mean
        if blind and not move[4]:  # A long reversal has too many features for a fair test.
            records[view, MOVES] = min(records[view, MOVES] + 1, _MEMORY)
            for column, value in enumerate((error**2, change**2, doubt)):
                records[view, column] += (value - records[view, column]) / records[view, MOVES]
        total = doubt + _NOISE
        for f in range(count):
            added = features[f] >= 0
            slot = (features[f] if added else ~features[f]) & mask
            variance = 1 - beliefs[view, slot, 1]
            beliefs[view, slot, 0] += (error if added else -error) * variance / total
            beliefs[view, slot, 1] = 1 - max(variance - variance**2 / total, _LEAST_DOUBT)
