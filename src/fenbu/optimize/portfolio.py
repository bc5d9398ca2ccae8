"""The plan that the default searches of real and of mixed spaces share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

from numpy.random import Generator

from fenbu.arrays import Array
from fenbu.optimize.continuous.screening import Allowance
from fenbu.optimize.method import Context, Search
from fenbu.optimize.mixed.embedding import Embedding
from fenbu.optimize.mixed.scouting import Scout
from fenbu.optimize.mixed.strategy import around
from fenbu.optimize.phases import Ledger, Pausable, Phase, Sample, best_of, metered, together
from fenbu.optimize.populations import first_points
from fenbu.optimize.restarts import doubled, take_turns
from fenbu.spaces import Space

# Where narrow batches leave no worker idle, they start at this width, and widen by one for each so
# many evaluations. Wide batches waste evaluations while a search has much to learn from each.
_NARROWEST, _WIDENING = 8, 200

# A budget up to this, in up to this many variables, is too short for an evolution strategy.
_SHORT, _FEW_VARIABLES = 200, 16

# By this many evaluations a descent gets its turn, since it is far quicker on a smooth objective.
_FIRST_SCOUTS = 42

# A large run starts at the mean of this many of the best points in a random sample. That is near
# enough to the broad funnel for its steps to be shortened by these factors, in turn.
_ELITE, _ZOOMS = 8, (0.35, 0.6)


class Portfolio(ABC):
    """An opening that solves easy problems, then large runs, small runs and local searches in turn.

    A subclass says how to open, how to run an evolution strategy, and how to search locally.

    Attributes:
        base: the population of the smallest runs.
    """

    def __init__(self, space: Space, rng: Generator, context: Context, base: int) -> None:
        self.space, self.rng, self.context, self.base = space, rng, context, base
        self.ledger, self.embedding = Ledger(space.sample(1, rng)[0]), Embedding(space)
        self.allowance = Allowance(len(self.embedding.numeric), context.budget)
        self._doublings = 0
        self._leader: Pausable | None = None

    @abstractmethod
    def opening(self) -> Phase[Any]:
        """What comes before any restart."""

    @abstractmethod
    def evolve(self, context: Context, population: int, zoom: float, large: bool) -> Search:
        """One run, as in `Restartable`, which gives up when it cannot beat the best point."""

    @abstractmethod
    def descend(self, start: Sample, zoom: float, width: int) -> Phase[Any]:
        """A local search, which gives up likewise."""

    @property
    def width(self) -> int:
        """The batch width to aim for now."""
        growing, context = _NARROWEST + self.ledger.spent // _WIDENING, self.context.current()
        return min(context.width, growing) if context.elastic else context.width

    def show_best(self) -> None:
        """Publish a model around the best point, for a phase that has none of its own."""

        def model() -> Any:
            near = around(self.embedding, self.ledger.best.point, 0.1)
            return near.gaussian if self.space.kind == "real" else near

        self.context.publish(model)

    def search(self) -> Search:
        """The whole search, which never ends."""
        return self.ledger.watch(self._search())

    def _search(self) -> Search:
        self.show_best()
        if horizon := self._scouting_horizon():
            yield from self._scout(horizon)
        yield from self.opening()
        arms = [(3.0, self._large), (1.0, self._hops), (1.0, self._small)]
        return (yield from take_turns(arms, self.ledger, lambda: self.ledger.gains))

    def _scouting_horizon(self) -> int:
        """The evaluations that a Gaussian process gets, at about a millisecond each."""
        budget, size = self.context.budget, self.space.dimension
        if size > _FEW_VARIABLES:
            return 0
        if budget is not None and budget <= min(_SHORT, 50 * size):
            return budget
        # Mixed spaces are mostly settings to tune, whose evaluations are slow and rough.
        return min(100, 20 * size) * (self.space.kind == "mixed" and (budget or 0) <= 1000)

    def _scout(self, horizon: int) -> Phase[None]:
        """The process explores, a descent sharpens its best point, and it explores again."""
        scout, ledger, width = Scout(self.space, self.rng), self.ledger, self.width
        count = max(width, min(self.space.dimension + 4, horizon // 3), 2)
        points = first_points(count, self.space, self.rng, self.context)
        scout.add(points, (yield points))
        yield from scout.explore(min(0.7 * horizon, _FIRST_SCOUTS) - ledger.spent, width)
        before = ledger.best
        if self.space.kind == "real" or horizon >= 20 * self.space.dimension:
            yield from metered(self.descend(before, 0.1, width), horizon - ledger.spent)
            self.show_best()
        if ledger.best is not before:
            scout.add(ledger.best.point[None], [ledger.best.value])
        yield from scout.explore(horizon - ledger.spent, width)

    def _start(self, x0: Array | None, population: int, zoom: float, large: bool) -> Pausable:
        context = replace(self.context, x0=x0, width=self.width)
        return Pausable(self.evolve(context, population, zoom, large))

    def _large(self) -> Phase[None]:
        """A run at twice the last population. A slow one that leads goes on between later runs."""
        self._doublings += 1
        population, embedding = doubled(self.base, self._doublings, self.space), self.embedding
        points = self.space.sample(max(8 * _ELITE, population, self.width), self.rng)
        elite = points[(yield points).argsort(kind="stable")[:_ELITE]]
        centre = embedding.coordinates(elite).mean(axis=0, keepdims=True)
        x0 = embedding.points(centre, elite[:1, embedding.categorical])[0]
        run = self._start(x0, population, _ZOOMS[(self._doublings - 1) % len(_ZOOMS)], True)
        # In this many evaluations a run converges on a benign function.
        enough = max(population, self.width) * (250 + 8 * len(x0) ** 2 / population**0.5)
        value = self.ledger.best.value
        spent = yield from run.advance(enough)
        if not self.ledger.best.value < value:
            spent += yield from run.advance(enough)
        if self.ledger.best.value < value:
            self._leader = run
        elif self._leader:
            yield from self._leader.advance(spent / 2)

    def _small(self) -> Phase[int]:
        """A run with short steps, as in BIPOP, but half the time from the best point."""
        rng, spent = self.rng, self.ledger.spent
        x0 = self.ledger.best.point if rng.random() < 0.5 else None
        largest = doubled(self.base, (spent // (600 * self.base)).bit_length(), self.space)
        population = int(self.base * (largest / self.base) ** (rng.random() ** 2))
        run = self._start(x0, population, 10 ** (-2 * rng.random()), False)
        return run.advance(max(spent // 2, 100 * max(self.base, self.width)))

    def _hops(self) -> Phase[None]:
        """Enough local searches side by side to fill the batches."""
        lanes = max(1, 2 * self.width // (self.space.dimension + 1))
        width = self.width if lanes == 1 else 1
        self.show_best()
        return together((self._hop(width) for _ in range(3 * lanes - 2)), lanes)

    def _hop(self, width: int) -> Phase[None]:
        """A local search from a random point, or from a random neighbour of the best."""
        point, zoom = self.space.sample(1, self.rng), 1.0
        if self.rng.random() < 0.5:
            zoom = 10 ** (-1.25 * self.rng.random())
            point = around(self.embedding, self.ledger.best.point, zoom).sample(1, self.rng)
        yield from self.descend((yield from best_of(point)), zoom, width)
