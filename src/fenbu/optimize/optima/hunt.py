"""The search for every optimum: survey the basins, descend into each, and look for funnels."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice

import numpy as np
from numpy.random import Generator

from fenbu.arrays import Floats
from fenbu.models.gaussian import Gaussian
from fenbu.optimize.box import box_of
from fenbu.optimize.cmaes.methods import affords_covariance
from fenbu.optimize.cmaes.rates import default_population, rates_for
from fenbu.optimize.cmaes.strategy import Strategy
from fenbu.optimize.continuous.descent import Descent
from fenbu.optimize.method import Context, Search, nothing
from fenbu.optimize.optima.archive import RESOLUTION, Archive
from fenbu.optimize.optima.funnels import Funnels
from fenbu.optimize.optima.survey import Grid, Survey
from fenbu.optimize.phases import Ledger, Phase, Sample, best_of, metered, quiet, together
from fenbu.optimize.restarts import take_turns
from fenbu.spaces import Space

# With a budget, a round looks first at this share of its points.
_SHARE = 1 / 8

# With a budget, descents may cost this many times the next round before it comes.
_PATIENCE = 2

# The survey is complete when this many rounds in a row, each as large as all before it, have found
# nothing new, and it has this many points for each variable.
_QUIET_ROUNDS, _FEWEST_POINTS = 3, 500

# An optimum is among the best if it is behind by less than this share of the typical value's lag.
_TOP = 1e-7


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
        self._funnels = Funnels(space, rng)
        self._grid = Grid(space, rng)
        self._thorough, self._tickets, self._typical = thorough, count(), math.inf
        self._gains = self._quiet_rounds = self._descended = self._fresh = 0

    @property
    def complete(self) -> bool:
        """Whether denser samples have stopped finding optima."""
        dense = min(_FEWEST_POINTS * self._space.dimension, self._survey.capacity)
        idle = not (self._leaders or self._unfinished)
        return idle and self._quiet_rounds >= _QUIET_ROUNDS and len(self._survey.values) >= dense

    def search(self) -> Search:
        """The whole search, which never ends."""
        return quiet(self._ledger.watch(self._search()))

    def _search(self) -> Search:
        if self._context.x0 is not None:
            yield from self._descend((yield from best_of(self._context.x0[None])), 1e-3)
        turns = self._surveying, self._finishing, self._funnelling
        arms = list(zip((4, 4, 1) if self._thorough else (3, 1, 4), turns, strict=True))
        return (yield from take_turns(arms, self._ledger, lambda: self._gains))

    def _surveying(self) -> Phase[None]:
        """A round, or a few descents from the best leaders."""
        survey, size, context = self._survey, self._space.dimension, self._context
        left = (context.budget or math.inf) - self._ledger.spent
        full = min(max(32 * size, len(survey.values)), survey.capacity // 2)
        wanted = min(full, left / 6)
        if self._fresh > len(self.archive) // 16:
            yield from self._crossing()
        # Poor basins must not hold up the denser sample that would show better ones.
        patient = self._thorough or self._descended < _PATIENCE * max(wanted, 100 * size)
        if self._leaders and patient:
            leaders = (self._leaders.pop() for _ in range(4 * self._lanes - 3) if self._leaders)
            descents = together(map(self._explore, leaders), self._lanes)
            self._descended += yield from metered(descents)
            return
        if self.complete:
            yield nothing(self._space)  # A moment at which the run can be stopped.
        self._enlist((yield from survey.round(max(int(wanted), context.width, 8))))
        self._quiet_rounds, self._descended = self._quiet_rounds + (wanted == full), 0
        self._typical = np.sort(survey.values)[np.isfinite(survey.values).sum() // 4]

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

        yield from metered(run(), (30 + 3 * size) * (size + 3))
        if (end := descent.here).value < math.inf:
            yield from self._settle(end, converged, scale)

    def _settle(self, end: Sample, converged: bool, scale: Floats) -> Phase[None]:
        """Enter ``end`` as an optimum if it is one, or else queue it for finishing at ``scale``."""
        scale = np.maximum(scale, RESOLUTION * self.archive.widths)
        if (yield from self.archive.covers(end)):
            return
        self._funnels.note(end)
        if not (converged and (yield from self._enter(end))):
            start = Gaussian(end.point, scale, self._space.columns)
            heapq.heappush(self._unfinished, (end.value, next(self._tickets), start))

    def _enter(self, sample: Sample) -> Phase[bool]:
        """Whether ``sample`` is confirmed. If so it goes to the archive."""
        roughness = yield from self.archive.confirm(sample)
        if roughness is not None and (yield from self.archive.admit(sample, roughness)):
            self._gains += sample.value <= self._top()
            self._quiet_rounds, self._fresh = 0, self._fresh + 1
            self._report(sample)
        return roughness is not None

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
        # Finishing again must not wander off, as this run may have done. After a run at the finest
        # scale, what is still not confirmed is dropped.
        if (start.factor > RESOLUTION * self.archive.widths).any() or ledger.gains:
            yield from self._settle(ledger.best, True, start.factor / 8)
        else:
            yield from self._enter(ledger.best)

    def _strategy(self, start: Gaussian, population: int, rival: float) -> Strategy:
        size = self._space.dimension
        diagonal = not affords_covariance(size, self._context.budget)
        rates = rates_for(size, population, diagonal, population / self._base)
        return Strategy(self._box, start, rates, self._rng, rival)

    def _funnelling(self) -> Phase[None]:
        (points, values), level = self.archive.found, self._top()
        tops = points[values <= level]
        if (chosen := (yield from self._funnels.start(tops, level))) is None:
            return
        start, growth = chosen
        strategy = self._strategy(start, max(int(growth * self._base), self._context.width), level)
        ledger = Ledger(start.mean)
        ended = yield from ledger.watch(self._funnels.fenced(strategy, start.mean, tops))
        if ended and (end := ledger.best).value < math.inf:
            yield from self._settle(end, end.value <= level, strategy.model().deviations)

    def _crossing(self) -> Phase[None]:
        """Try the `Grid`'s guesses: a few for each fresh optimum, and mostly from the best."""
        (points, values), count, self._fresh = self.archive.found, 4 * self._fresh, 0
        tops = max(2, int((values <= self._top()).sum()))
        reach = 1.0 if self._thorough else self._rng.random() ** 3
        donors = min(len(points), round(tops * (len(points) / tops) ** reach))
        if len(guesses := self._grid.guesses(points[:donors], count)):
            found, worst = (yield guesses), values[donors - 1]
            good = found <= worst + _TOP * abs(worst - self._typical)
            promising = map(Sample, guesses[good], found[good].tolist())
            yield from together(map(self._try_guess, promising), self._lanes)

    def _try_guess(self, guess: Sample) -> Phase[None]:
        if not (yield from self._enter(guess)):
            self._enlist([guess])

    def _enlist(self, leaders: Iterable[Sample]) -> None:
        ordered = sorted([*self._leaders, *leaders], key=lambda leader: -leader.value)
        self._leaders = ordered[-self._survey.capacity :]
