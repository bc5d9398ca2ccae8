"""The default for permutations: annealing, guided by what it learns of the objective.

Every evaluation teaches all the views in `beliefs`, and the one that predicts best screens the next
moves: only a move that might be accepted is paid for. Where a view predicts nearly everything, a
long annealing of its costs, which needs no evaluation, chooses where each round starts.
"""

import math
from collections.abc import Generator as Steps

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.draws import pick
from fenbu.models.streams import new_stream, uniform
from fenbu.optimize.method import Context, Search, nothing
from fenbu.optimize.permutation.beliefs import (
    DOUBT,
    ERROR,
    MOVES,
    Structure,
    explained,
    learn,
    new_beliefs,
    predict,
)
from fenbu.optimize.permutation.moves import KINDS, POSITION, VIEWS, changes, draw_move, source
from fenbu.optimize.populations import first_points
from fenbu.spaces import Space

# The first round's evaluations for each item, and the growth of a round without and with a leap.
_FIRST_ROUND, _GROWTH, _GROWTH_WITH_LEAP = 10, 1.1, 1.03

# A round starts with a leap never or always, as the best view explains less or more than these.
_TRUSTED = (0.75, 0.95)

# Leaps pause once this many have led back to the best value: the view has no more to offer.
_REPEATS = 6

# A leap looks up this many costs for each evaluation of its round, and cools from a temperature in
# the given range down to the last.
_LOOK_UPS, _LEAP_HEATS, _LAST_HEAT = 700, (0.02, 0.3), 0.003

# Up to this many items, the best positions under their believed costs are found exactly.
_ASSIGNED = 500

# Temperatures are shares of the typical change that a blind move makes. A round cools by _COOLING,
# and ends with a descent. The next is hotter if it went nowhere, and cooler if it lost ground.
_FIRST_HEAT, _COOLING, _HOTTER, _COOLER = 0.03, 5.0, 1.3, 1.15

# The share of moves that are not screened, on which the views are judged.
_BLIND = 0.1

# Moves that are screened for one evaluation at most, and the deviations of benefit of the doubt.
_DRAWS, _OPTIMISM = 100, 1.5

# Each kind of move is drawn in proportion to its recent gains, plus this share of them all.
_FAIRNESS = 0.03

# Values this large mark failed or infeasible points.
_HUGE = 1e140

# The entries of a chain's state: its value, and the median size of a blind change.
_VALUE, _SCALE = range(2)


def permutation_search(space: Space, rng: Generator, context: Context) -> Search:
    """Search a space that is one permutation, in rounds of growing length."""
    size, start = space.dimension, first_points(1, space, rng, context)
    chain = _Chain(start[0], (yield start)[0], space, rng)
    context.publish(lambda: Structure(chain.best, chain.records))
    heat, length = _FIRST_HEAT / size, float(_FIRST_ROUND * size)
    repeats = 0
    while True:
        before, width = chain.lowest, context.current().width
        if repeats < _REPEATS and explained(chain.records).max() > rng.uniform(*_TRUSTED):
            yield from chain.leap(_LOOK_UPS * length, rng)
            yield from chain.anneal(length, width, 0.0)
            length *= _GROWTH_WITH_LEAP
            repeats += chain.state[_VALUE] == before
        else:
            yield from chain.anneal(length, width, heat)
            if chain.state[_VALUE] >= before:
                heat = min(heat * _HOTTER, 100) if chain.state[_VALUE] == before else heat / _COOLER
            length *= _GROWTH
        repeats *= chain.lowest == before
        chain.order[:], chain.state[_VALUE] = chain.best, chain.lowest
        if before == chain.lowest >= _HUGE:  # No temperature applies among infeasible points.
            yield from chain.visit(rng.permutation(size))


class _Chain:
    """The current order, the best one, and all that has been learnt."""

    def __init__(self, start: Array, value: float, space: Space, rng: Generator) -> None:
        self.order, self.state = start.astype(np.int64), np.array([value, 0.0])
        self.best, self.lowest = self.order.copy(), value
        self.beliefs, self.records = new_beliefs(space.dimension)
        self._space, self._stream = space, new_stream(rng)
        self._gains = np.ones((KINDS, 2))
        # Room for the changes of any move, but for large ones under precedence.
        self._features = np.empty(4 * space.dimension + 4096, np.int64)

    def anneal(self, evaluations: float, width: int, heat: float) -> Steps[Array, Floats, None]:
        """One round of evaluated moves. Of a batch, the best that passes its threshold is made."""
        order, state = self.order, self.state
        learnt = self.beliefs, self.records, self._gains, self._features
        moves, thresholds = np.zeros((width, 7), np.int64), np.zeros(width)
        steps = math.ceil(evaluations / width)
        for step in range(steps):
            cooled = heat * _COOLING ** (-step / steps) if step < 0.9 * steps else 0.0
            trials = np.empty((width, len(order)), self._space.dtype)
            _propose(
                order, cooled * state[_SCALE], *learnt, moves, thresholds, self._stream, trials
            )
            values = yield trials
            if _accept(order, state, *learnt, moves, thresholds, trials, values) <= self.lowest:
                self.best, self.lowest = order.copy(), state[_VALUE]

    def leap(self, work: float, rng: Generator) -> Steps[Array, Floats, None]:
        """Minimise the best view's costs, looking up about ``work`` of them, and go there."""
        view, size = int(self.records[:, ERROR].argmin()), len(self.order)
        if view == POSITION and size <= _ASSIGNED:
            yield from self.visit(self._assignment(rng))
        else:
            heat, stages = np.exp(rng.uniform(*np.log(_LEAP_HEATS))), 30 + int(work / 1e7)
            for temperature in np.geomspace(heat, _LAST_HEAT, stages) * self.state[_SCALE]:
                known = self.beliefs, view, self._gains, self._features
                _imagine(self.order, temperature, work / stages, *known, self._stream)
                yield nothing(self._space)
            yield from self.visit(self.order)

    def visit(self, order: Ints) -> Steps[Array, Floats, None]:
        """Evaluate ``order``, and go there whatever its value."""
        self.order[:] = order
        self.state[_VALUE] = (yield self.order[None].astype(self._space.dtype))[0]
        if self.state[_VALUE] <= self.lowest:
            self.best, self.lowest = self.order.copy(), self.state[_VALUE]

    def _assignment(self, rng: Generator) -> Ints:
        """The best order under position costs that are drawn near their beliefs."""
        from scipy.optimize import linear_sum_assignment

        size = len(self.order)
        means, known = self.beliefs[POSITION, : size * size].T
        deviations = 0.2 * rng.random() * self.state[_SCALE] * np.sqrt(1 - known)
        return linear_sum_assignment(rng.normal(means, deviations).reshape(size, size))[1]


@kernel
def _wheel(gains: Floats) -> Floats:
    """The probability of each kind of move. ``gains`` holds their recent gains and tries."""
    wheel, total = np.empty(KINDS), 1e-300
    for kind in range(KINDS):
        total += gains[kind, 0] / gains[kind, 1]
    for kind in range(KINDS):
        wheel[kind] = (gains[kind, 0] / gains[kind, 1] / total + _FAIRNESS) / (
            1 + KINDS * _FAIRNESS
        )
    return wheel


@kernel
def _propose(
    order: Ints,
    temperature: float,
    beliefs: Floats,
    records: Floats,
    gains: Floats,
    features: Ints,
    moves: Ints,
    thresholds: Floats,
    stream: Array,
    trials: Array,
) -> None:
    """Fill ``trials``. A row of ``moves`` gets the move, its kind, and whether it was blind."""
    view, wheel = 0, _wheel(gains)
    for other in range(VIEWS):
        view = other if records[other, ERROR] < records[view, ERROR] else view
    noise = records[view, ERROR]
    prior = noise / max(records[view, DOUBT], 1e-9)
    for t in range(len(trials)):
        blind = uniform(stream) < _BLIND or records[view, MOVES] < 30
        thresholds[t] = -temperature * math.log(1 - uniform(stream))
        for _ in range(_DRAWS):
            kind = pick(wheel, 0, KINDS, uniform(stream))
            move = draw_move(kind, len(order), stream)
            if blind:
                break
            mean, doubt = predict(beliefs, view, features, changes(view, order, move, features))
            if mean - math.sqrt(_OPTIMISM**2 * prior * doubt + noise) <= thresholds[t]:
                break
        for column in range(5):
            moves[t, column] = move[column]
        moves[t, 5], moves[t, 6] = kind, blind
        for place in range(len(order)):
            trials[t, place] = order[source(move, place)]


@kernel
def _accept(
    order: Ints,
    state: Floats,
    beliefs: Floats,
    records: Floats,
    gains: Floats,
    features: Ints,
    moves: Ints,
    thresholds: Floats,
    trials: Array,
    values: Floats,
) -> float:
    """Learn from the ``values`` of the trials, and move. Returns the new value, or else NaN."""
    chosen = -1
    for t in range(len(values)):
        change, scale = values[t] - state[_VALUE], state[_SCALE]
        move = moves[t, 0], moves[t, 1], moves[t, 2], moves[t, 3], moves[t, 4]
        kind, blind = moves[t, 5], moves[t, 6] > 0
        if blind and 0 < abs(change) < _HUGE:
            scale = scale * (1.02 if abs(change) > scale else 1 / 1.02) if scale else abs(change)
            state[_SCALE] = scale
        if abs(change) <= 1e3 * scale:  # A failure or a huge penalty would swamp the costs.
            learn(beliefs, records, order, move, change, blind, features)
            gains[kind, 0] = 0.999 * gains[kind, 0] + max(-change, 0) / max(scale, 1e-300)
            gains[kind, 1] = 0.999 * gains[kind, 1] + 1
        if not change > thresholds[t] and (chosen < 0 or values[t] < values[chosen]):
            chosen = t
    if chosen < 0:
        return math.nan
    state[_VALUE] = values[chosen]
    for place in range(len(order)):
        order[place] = trials[chosen, place]
    return state[_VALUE]


@kernel
def _imagine(
    order: Ints,
    temperature: float,
    work: float,
    beliefs: Floats,
    view: int,
    gains: Floats,
    features: Ints,
    stream: Array,
) -> None:
    """Metropolis steps on the believed costs, until ``work`` of them have been looked up."""
    wheel = _wheel(gains)
    while work > 0:
        move = draw_move(pick(wheel, 0, KINDS, uniform(stream)), len(order), stream)
        count = changes(view, order, move, features)
        mean, _ = predict(beliefs, view, features, count)
        work -= 4 + count / 4
        if count and mean < 20 * temperature and uniform(stream) < math.exp(-mean / temperature):
            for place in range(move[0], move[3]):
                features[place] = order[source(move, place)]
            for place in range(move[0], move[3]):
                order[place] = features[place]
