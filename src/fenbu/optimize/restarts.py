"""Restart schemes: methods that run a method again and again at other population sizes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from numpy.random import Generator

from fenbu import limits
from fenbu.optimize.method import Context, Search
from fenbu.optimize.phases import Ledger, Phase, metered
from fenbu.spaces import Space

# Populations double this often, and then stay: beyond it a generation costs more than it finds.
_DOUBLINGS = 9

# The factor on the share of the arm that gained last.
_FAVOUR = 3.0


class Restartable(Protocol):
    """A method that a restart scheme can size, such as `CMAES`."""

    def base_population(self, space: Space) -> int:
        """The population of the first run. It refuses a space that the method cannot search."""

    def run(
        self, space: Space, rng: Generator, context: Context, population: int, zoom: float
    ) -> Search:
        """One run, which ends by itself, with its first steps multiplied by ``zoom``."""


@dataclass(frozen=True)
class IPOP:
    """Restarts that double the population (Auger and Hansen 2005).

    Choose it when many local optima sit on one broad funnel.
    """

    method: Restartable

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        return self._restart(self.method.base_population(space), space, rng, context)

    def _restart(self, base: int, space: Space, rng: Generator, context: Context) -> Search:
        doublings = 0
        while True:
            yield from self.method.run(space, rng, context, doubled(base, doublings, space), 1.0)
            doublings, context = doublings + 1, replace(context, x0=None)


@dataclass(frozen=True)
class BIPOP:
    """`IPOP`, sharing its evaluations evenly with small, local runs (Hansen 2009).

    Choose it when the landscape may have several funnels.
    """

    method: Restartable

    def search(self, space: Space, rng: Generator, context: Context) -> Search:
        return self._restart(self.method.base_population(space), space, rng, context)

    def _restart(self, base: int, space: Space, rng: Generator, context: Context) -> Search:
        doublings, lead = 0, 0  # lead: evaluations of the large runs less those of the small
        while True:
            large = doubled(base, doublings, space)
            run = self.method.run(space, rng, context, large, 1.0)
            spent = yield from metered(run)
            doublings, lead, context = doublings + 1, lead + spent, replace(context, x0=None)
            while doublings > 1 and lead > 0:
                small = int(base * (large / base) ** (rng.random() ** 2))
                run = self.method.run(space, rng, context, small, 10 ** (-2 * rng.random()))
                lead -= yield from metered(run, most=spent // 2)


def doubled(base: int, doublings: int, space: Space) -> int:
    """``base``, doubled so often, as far as that is useful and fits in memory."""
    room = limits.POPULATION_ENTRIES // (8 * space.dimension)
    return max(base, min(base << min(doublings, _DOUBLINGS), room))


def take_turns(
    arms: Sequence[tuple[float, Callable[[], Phase[Any]]]], ledger: Ledger, gains: Callable[[], int]
) -> Search:
    """Start runs without end. Each arm is a share of the evaluations and a way to start a run.

    The arm during whose run the count of ``gains`` last rose gets a larger share.
    """
    used, leader = [0.0] * len(arms), -1
    while True:
        turn = used.index(min(used))
        share, start = arms[turn]
        spent, before = ledger.spent, gains()
        yield from start()
        leader = turn if gains() > before else leader
        if ledger.spent == spent:  # An arm with nothing to do goes to the back.
            used[turn] = 1 + max(used)
        used[turn] += (ledger.spent - spent) / share / (_FAVOUR if turn == leader else 1)
