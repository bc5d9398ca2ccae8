"""Restart schemes: methods that run a method again and again at other population sizes."""

from collections.abc import Generator as Steps
from dataclasses import dataclass, replace
from typing import Protocol

from numpy.random import Generator

from fenbu import limits
from fenbu.arrays import Array, Floats
from fenbu.optimize.method import Context, Search
from fenbu.spaces import Space

# Populations double this often, and then stay: beyond it a generation costs more than it finds.
_DOUBLINGS = 9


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
            yield from self.method.run(space, rng, context, _doubled(base, doublings, space), 1.0)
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
            large = _doubled(base, doublings, space)
            run = self.method.run(space, rng, context, large, 1.0)
            spent = yield from metered(run)
            doublings, lead, context = doublings + 1, lead + spent, replace(context, x0=None)
            while doublings > 1 and lead > 0:
                small = int(base * (large / base) ** (rng.random() ** 2))
                run = self.method.run(space, rng, context, small, 10 ** (-2 * rng.random()))
                lead -= yield from metered(run, most=spent // 2)


def _doubled(base: int, doublings: int, space: Space) -> int:
    room = limits.POPULATION_ENTRIES // (8 * space.dimension)
    return max(base, min(base << min(doublings, _DOUBLINGS), room))


def metered(search: Search, most: float = float("inf")) -> Steps[Array, Floats, int]:
    """``search``, cut off once it has asked for ``most`` points. Returns how many it asked for."""
    spent, send = 0, search.send
    try:
        batch = next(search)
        while True:
            spent += len(batch)
            values = yield batch
            if spent >= most:
                break
            batch = send(values)
    except StopIteration:
        pass
    return spent
