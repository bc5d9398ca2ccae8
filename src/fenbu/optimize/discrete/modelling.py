"""The arm that learns the objective's energy by probing, and searches that for free."""

import math
from collections.abc import Generator as Steps

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Array, Floats
from fenbu.models.elimination import best_row
from fenbu.models.gibbs import Gibbs
from fenbu.models.interactions import Interactions
from fenbu.models.markov import MarkovNetwork
from fenbu.optimize.discrete.portfolio import Arm, Elite, Thread
from fenbu.optimize.discrete.probing import NotSparse, Prober
from fenbu.optimize.method import Context, nothing
from fenbu.spaces import Space

# Variables with more values than this make tables too dear to measure.
_MOST_VALUES = 16

# The most that probing may spend: as a share of the budget, and for each single move.
_BUDGET_SHARE, _PER_MOVE = 0.75, 400

# The model is believed after this many tests in a row pass, for each cell of a pair.
_PROOF = 12

# The arm's weight while it learns, and afterwards, when it only looks for rare interactions.
_LEARNING, _DONE = 40.0, 0.1

# The largest table for which the model's optimum is found exactly; and while it is unfinished.
_EXACT_ENTRIES, _CHEAP_ENTRIES = 2**18, 2**12

# Otherwise chains are annealed through these temperatures, in units of a typical coefficient.
_TEMPERATURES, _CHAINS = np.geomspace(1.0, 0.07, 16), 32

# Annealing ends when this many chains reach the best value, or at this many updates of a variable,
# in each chain at each temperature, for each evaluation spent.
_AGREEMENT, _EFFORT = 8, 2


class Modelling(Arm):
    """It claims most evaluations while it learns, few once it is done, and none if it gives up."""

    def __init__(self, space: Space, elite: Elite, rng: Generator, context: Context) -> None:
        self._space, self._elite, self._rng = space, elite, rng
        others = space.columns.arities - 1.0
        self._allowance = min(
            _BUDGET_SHARE * (context.budget or math.inf), _PER_MOVE * others.sum() * others.mean()
        )
        self._model = Interactions(space.columns, elite.point, elite.value)
        self._prober = Prober(self._model, rng, self._allowance, context.width)
        self._proof = _PROOF * others.mean() ** 2
        self._hopeful = space.dimension > 2 and others.max() < _MOST_VALUES
        self._hopeful &= abs(elite.value) < math.inf
        self._solved, self._threads = False, 0

    def weight(self) -> float:
        return 0.0 if not self._hopeful else _DONE if self._solved else _LEARNING

    def thread(self) -> Thread:
        self._threads += 1
        try:
            if self._threads == 1:
                yield from self._lead()
            while True:
                yield from self._prober.test()
        except NotSparse:
            self._hopeful, self.model = False, None
        while True:
            yield nothing(self._space)

    def _lead(self) -> Thread:
        """Test, and try the model's optimum when it is first believed or the spending doubles."""
        prober, due, wait = self._prober, 4 * self._space.dimension, 8
        while True:
            yield from prober.test()
            believed = prober.streak >= self._proof
            self._solved &= believed
            if not believed and self.spent > self._allowance:
                raise NotSparse
            if believed and (self.spent >= due or not self._solved):
                yield from self._solve()
                # Annealing may have missed, so it is repeated soon, and then ever more rarely.
                due, self._solved = self.spent + min(wait, self.spent), prober.streak >= self._proof
                wait *= 3
            elif self.spent >= due:
                due = 2 * self.spent
                if (best := best_row(self._model.factors(-1), _CHEAP_ENTRIES)) is not None:
                    yield best[None]

    def _solve(self) -> Thread:
        factors = self._model.factors(-1 / self._model.typical_effect())
        self.model = MarkovNetwork(factors)
        if (best := best_row(factors, _EXACT_ENTRIES)) is None:
            best = yield from self._anneal()
        # The elite is the likeliest point to show what the model lacks.
        for point in (best, self._elite.point):
            yield from self._prober.check(point)

    def _anneal(self) -> Steps[Array, Floats, Array]:
        """The best of some chains, annealed ever more slowly until several agree on its value."""
        space, unit = self._space, self._model.typical_effect()
        singles, energy = [(i,) for i in range(space.dimension)], self._model.factors(-1)
        scales = (-1 / (unit * _TEMPERATURES)).tolist()
        samplers = [Gibbs(self._model.factors(scale), singles) for scale in scales]
        ends, sweeps = nothing(space), 4
        while True:
            chains = space.sample(_CHAINS, self._rng)
            for gibbs in samplers:
                for _ in range(sweeps):
                    gibbs.sweep(chains, self._rng)
                    yield nothing(space)
            values = energy(ends := np.concatenate((ends, chains)))
            agreed = np.count_nonzero(values >= values.max() - 1e-9 * unit) >= _AGREEMENT
            if agreed or sweeps * space.dimension > _EFFORT * self.spent:
                return ends[values.argmax()]
            sweeps *= 2
