"""The search for every optimum: survey the basins, descend into each, and look for funnels."""

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count, islice

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from fenbu.arrays import Floats
from fenbu.models.gaussian import Gaussian
from fenbu.optimize.box import box_of
from fenbu.optimize.cmaes.methods import affords_covariance
from fenbu.optimize.cmaes.rates import default_population, rates_for
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.continuous.descent import Descent
from fenbu.optimize.method import Context, Search
from fenbu.optimize.optima.archive import RESOLUTION, Archive
from fenbu.optimize.optima.survey import Survey
from fenbu.optimize.phases import Ledger, Pausable, Phase, Sample, best_of, together
from fenbu.optimize.restarts import take_turns
from fenbu.spaces import Space

# With a budget, a round looks first at this share of its points.
_SHARE = 1 / 8

# The survey is complete when this many rounds in a row, each as large as all before it, have found
# nothing new, and it has this many points for each variable.
_QUIET_ROUNDS, _FEWEST_POINTS = 2, 500

# An optimum is among the best if it is behind by less than this share of the typical value's lag.
_TOP = 1e-7

# The ends of descents that are kept as starts in a search for funnels.
_ENDS = 1000


class Hunt:
    """Three arms share the evaluations, and the one that last found a best optimum gets more.

    *Surveying* descends from the leader of each basin by quasi-Newton steps. Where those fail,
    *finishing* takes over with CMA-ES. On a rugged function both end in the nearest dimple, so
    *funnelling* runs CMA-ES more broadly, from ends that are far from any better one.

    Args:
        thorough: look at every basin in each round, and not at the best ones first.
        report: is called with each new optimum.
    """

    def __init__(
        self,
        space: Space,
        rng: Generator,
        context: Context,
        thorough: bool,
        report: Callable[[Sample], None],
    ) -> None:
        self._space, self._rng, self._context, self._report = space, rng, context, report
        self.archive, self._ledger = Archive(space, rng), Ledger(space.sample(1, rng)[0])
        self._survey = Survey(space, self.archive, rng, 1.0 if thorough else _SHARE)
        self._box, self._base = box_of(space), default_population(space.dimension)
        self._lanes = max(1, 2 * context.width // (space.dimension + 1))
        self._leaders: list[Sample] = []
        self._unfinished: list[tuple[float, int, Gaussian]] = []
        self._ends: dict[bytes, Sample] = {}
        self._tries: list[Floats] = []
        self._tickets, self._typical = count(), math.inf
        self._gains = self._quiet_rounds = 0

    @property
    def complete(self) -> bool:
        """Whether denser samples have stopped finding optima."""
        dense = min(_FEWEST_POINTS * self._space.dimension, self._survey.capacity)
        idle = not (self._leaders or self._unfinished)
        return idle and self._quiet_rounds > _QUIET_ROUNDS and len(self._survey.values) >= dense

    def search(self) -> Search:
        """The whole search, which never ends."""
        return self._ledger.watch(self._search())

    def _search(self) -> Search:
        if self._context.x0 is not None:
            yield from self._descend((yield from best_of(self._context.x0[None])), 1e-3)
        arms = [(4.0, self._surveying), (1.0, self._finishing), (4.0, self._funnelling)]
        return (yield from take_turns(arms, self._ledger, lambda: self._gains))

    def _surveying(self) -> Phase[None]:
        survey, size = self._survey, self._space.dimension
        if not self._leaders:
            if self.complete:
                yield np.empty((0, size))  # A moment at which the run can be stopped.
            left = (self._context.budget or math.inf) - self._ledger.spent
            wanted = min(max(32 * size, len(survey.values)), survey.capacity // 2, left / 6)
            self._leaders = (yield from survey.round(max(int(wanted), self._context.width, 8)))[
                ::-1
            ]
            self._quiet_rounds += 1
            self._typical = np.sort(survey.values)[np.isfinite(survey.values).sum() // 4]
        else:
            leaders = (self._leaders.pop() for _ in range(4 * self._lanes - 3) if self._leaders)
            yield from together(map(self._explore, leaders), self._lanes)

    def _explore(self, leader: Sample) -> Phase[None]:
        if not (yield from self.archive.covers(leader)):
            yield from self._descend(leader, self._survey.spacing / 16)

    def _descend(self, start: Sample, step: float) -> Phase[None]:
        """Quasi-Newton steps, the first of about ``step`` ranges."""
        scale, size = step * self.archive.widths, self._space.dimension
        descent, converged = Descent(start, scale, self._box), False

        def run() -> Phase[None]:
            nonlocal converged
            converged = yield from descent.run()

        yield from Pausable(run()).advance((30 + 3 * size) * (size + 3))
        if (end := descent.here).value < math.inf:
            yield from self._settle(end, converged, scale)

    def _settle(self, end: Sample, converged: bool, scale: Floats) -> Phase[None]:
        """Enter ``end`` as an optimum if it is one, or else queue it for finishing at ``scale``."""
        if (yield from self.archive.covers(end)):
            return
        self._note(end)
        if converged:
            end, roughness = yield from self.archive.confirm(end)
            if roughness < math.inf:
                if (yield from self.archive.admit(end, roughness)):
                    self._found(end)
                return
        entry = end.value, next(self._tickets), Gaussian(end.point, scale, self._space.columns)
        heapq.heappush(self._unfinished, entry)

    def _found(self, optimum: Sample) -> None:
        self._gains += optimum.value <= self._top()
        self._quiet_rounds = 0
        self._report(optimum)

    def _top(self) -> float:
        """The worst value that counts as among the best."""
        best = self._ledger.best.value
        return best + _TOP * (self._typical - best) if self._typical < math.inf else best

    def _finishing(self) -> Phase[None]:
        def queued() -> Iterator[Phase[None]]:
            while self._unfinished:
                value, _, start = heapq.heappop(self._unfinished)
                yield self._finish(Sample(start.mean.copy(), value), start)

        lanes = max(1, self._context.width // self._base)
        return together(islice(queued(), lanes), lanes)

    def _finish(self, sample: Sample, start: Gaussian) -> Phase[None]:
        if (yield from self.archive.covers(sample)):
            return
        ledger = Ledger(*sample)
        yield from ledger.watch(self._strategy(start, self._base, math.inf).search(Context()))
        # Finishing again from here must not wander off, as the last run may have done.
        scale = np.maximum(start.factor / 4, RESOLUTION * self.archive.widths)
        yield from self._settle(ledger.best, True, scale)

    def _strategy(self, start: Gaussian, population: int, rival: float) -> Strategy:
        size = self._space.dimension
        diagonal = not affords_covariance(size, self._context.budget)
        rates = rates_for(size, population, diagonal, population / self._base)
        return Strategy(self._box, start, rates, self._rng, rival)

    def _note(self, end: Sample) -> None:
        self._ends[end.point.tobytes()] = end
        if len(self._ends) > _ENDS:
            kept = sorted(self._ends.items(), key=lambda item: item[1].value)
            self._ends = dict(kept[: 3 * _ENDS // 4])

    def _funnelling(self) -> Phase[None]:
        widths, rng = self.archive.widths, self._rng
        ends = sorted(self._ends.values(), key=lambda end: end.value)
        behind = np.array([end.value > self._top() for end in ends])
        if not behind.any():
            return
        places = np.array([end.point for end in ends]) / widths
        gaps = cdist(places, places)
        gaps[np.triu_indices(len(ends))] = math.sqrt(len(widths)) / 2
        isolation = gaps.min(axis=1)
        tried = cdist(places, np.reshape(self._tries, (-1, len(widths))))
        tries = (tried < isolation[:, None] / 2).sum(axis=1)
        chosen = (
            behind
            * isolation
            / (1 + tries) ** 0.5
            / (1 + np.arange(len(ends)) / (~behind).sum().clip(3)) ** 0.25
        ).argmax()
        self._tries = [*self._tries[-_ENDS:], places[chosen]]
        zoom = 10 ** (-0.3 - 2 * rng.random())
        scale = zoom * max(isolation[chosen], RESOLUTION) / math.sqrt(len(widths)) * widths
        population = int(self._base * (2 + tries[chosen]) ** rng.uniform(0.5, 1))
        start = Gaussian(ends[chosen].point, scale, self._space.columns)
        strategy = self._strategy(start, max(population, self._context.width), self._top())
        ledger, tops = Ledger(start.mean), places[~behind]
        run = Pausable(ledger.watch(strategy.search(Context())))
        while not run.done:
            yield from run.advance(5 * population)
            # A run that has come most of the way to one of the best optima would only repeat it.
            if (cdist(tops, strategy.gaussian().mean[None] / widths) < isolation[chosen] / 8).any():
                return
        if ledger.best.value < math.inf:
            yield from self._settle(
                ledger.best, ledger.best.value <= self._top(), strategy.gaussian().deviations
            )
