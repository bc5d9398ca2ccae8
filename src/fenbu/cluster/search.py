"""The search over the number of components and the covariance family."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.random import Generator

from fenbu.cluster import starts
from fenbu.cluster.peaks import join
from fenbu.cluster.rows import Rows
from fenbu.cluster.starts import Start
from fenbu.cluster.variational import Fit, expect, improve, resume

# A larger table is searched on this many rows, and then finished on all.
_SAMPLE = 2000

# Few rows have more local optima, and leave time for more starts.
_SMALL = 500

# Steps to compare starts, and to finish the best.
_TRIAL, _FINISH = 6, 60

# Counts to try past the best evidence, and past the last that added a cluster.
_PATIENCE, _PATIENCE_FOR_CLUSTERS = 3, 6

# A family this far behind, in nats a row, is not worth finishing.
_HOPELESS = 0.25


class Search:
    """Keeps the best fit found for each count and family."""

    def __init__(self, rows: Rows, families: Sequence[str], rng: Generator) -> None:
        self.rows, self.families, self.rng = rows, families, rng
        self.fits: dict[int, dict[str, Fit]] = {}

    def best(self, count: int | None = None) -> Fit:
        """The fit of highest evidence, among those with ``count`` components if that is given."""
        return _best(map(self.best, self.fits) if count is None else self.fits[count].values())

    def _keep(self, fit: Fit) -> Fit:
        level = self.fits.setdefault(_count(fit), {})
        family = fit.posterior.family
        level[family] = _best([level.get(family, fit), fit])
        return fit

    def _try(self, start: Start, family: str, steps: int) -> Fit:
        return improve(self.rows, family, *start, None, steps)

    def _spread(self, count: int, steps: int) -> None:
        """Give the best partition to every other family."""
        leader = self.best(count)
        for family in self.families:
            if family != leader.posterior.family:
                fit = self._keep(resume(self.rows, leader.posterior, min(steps, 2), family))
                if steps > 2 and fit.evidence > leader.evidence - _HOPELESS * len(self.rows):
                    self._keep(resume(self.rows, fit.posterior, steps))

    def _larger(self, fit: Fit, splits: int) -> Iterable[Start]:
        shares, densities = expect(self.rows, fit.posterior)
        yield starts.birth(self.rows, fit.posterior, shares, densities)
        yield from islice(starts.splits(self.rows, fit.posterior, shares, self.rng), splits)

    def _clusters(self, fit: Fit) -> int:
        return len(join(self.rows, fit.posterior))

    def climb(self, most: int, exactly: bool) -> None:
        """Add one component at a time: up to ``most``, or while that helps. Then go back down."""
        self._keep(self._try(starts.fresh(self.rows, 1, self.rng), self.families[-1], _FINISH))
        self._spread(1, _FINISH)
        clusters, grown, count = 1, 1, 1
        while count < most:
            stale = count >= min(_count(self.best()) + _PATIENCE, grown + _PATIENCE_FOR_CLUSTERS)
            if stale and not exactly and not self._leap(most, clusters):
                break
            if stale and not exactly:
                count = max(self.fits)
            else:
                self._add(count := count + 1)
            if _count(self.best()) == count and (now := self._clusters(self.best())) > clusters:
                clusters, grown = now, count
        while count > max(_count(self.best()) - 1, 2):
            self._remove(count := count - 1)

    def _leap(self, most: int, clusters: int) -> bool:
        """Try far more components: on a lattice of clusters, adding one or two gains nothing."""
        leader, top = self.best(), max(self.fits)
        counts = {min(factor * top, most, len(self.rows) // 10) for factor in (2, 4)}
        for count in sorted(count for count in counts if count > top):
            start = starts.fresh(self.rows, count, self.rng)
            trial = self._try(start, leader.posterior.family, _TRIAL)
            if trial.evidence > leader.evidence and self._clusters(trial) > 1.5 * clusters:
                self._keep(trial)
                return True
        return False

    def _add(self, count: int) -> None:
        ranked = sorted(self.fits[count - 1].values(), key=lambda fit: -fit.evidence)
        leaders = [fit.posterior.family for fit in ranked[:2]]
        trials = [self._try(start, leaders[0], _TRIAL) for start in self._larger(ranked[0], 2)]
        for family in (leaders[0], leaders[-1]) * (3 if len(self.rows) <= _SMALL else 1):
            trials.append(self._try(starts.fresh(self.rows, count, self.rng), family, _TRIAL))
        for trial in sorted(trials, key=lambda fit: -fit.evidence)[:2]:
            self._keep(resume(self.rows, trial.posterior, _FINISH))
        self._spread(count, _FINISH)

    def _remove(self, count: int) -> None:
        """Better the fit with ``count`` components, by dropping the least missed of one more."""
        larger = self.best(count + 1).posterior
        before = self.best(count).evidence if count in self.fits else -np.inf
        shares = expect(self.rows, larger)[0]
        spare = int(np.log(1 + 1e-9 - shares).sum(axis=1).argmax())
        if self._keep(resume(self.rows, starts.without(larger, spare), _FINISH)).evidence > before:
            self._spread(count, _FINISH)

    def occupied(self, count: int) -> Fit:
        """The best fit of ``count`` components, with any that wins no row replaced by a split."""
        fit = self.best(count)
        for _ in range(2 * count):
            wins = np.bincount(expect(self.rows, fit.posterior)[0].argmax(axis=0), minlength=count)
            if wins.all():
                break
            rest = starts.without(fit.posterior, int(wins.argmin()))
            for start in islice(
                starts.splits(self.rows, rest, expect(self.rows, rest)[0], self.rng), 1
            ):
                fit = self._try(start, rest.family, 1)
        return fit

    def extend(self, rows: Rows, most: int, exactly: bool) -> None:
        """Carry the fits over to all the ``rows``, and look there for what the sample missed."""
        leaders, chosen = [self.best(count) for count in self.fits], _count(self.best())
        self.rows, self.fits = rows, {}
        for fit in leaders:
            self._keep(resume(rows, fit.posterior, _TRIAL if _count(fit) == chosen else 1))
        self._spread(chosen, 1)
        idle = 0
        while idle < 2 and (count := most - 1 if exactly else _count(self.best())) in range(
            1, most
        ):
            parent = self.best(count)
            family = parent.posterior.family
            trial = _best(self._try(start, family, 3) for start in self._larger(parent, 1))
            if self._keep(trial).evidence <= parent.evidence or exactly:
                break
            self._keep(resume(rows, trial.posterior, _TRIAL))
            self._spread(count + 1, 1)
            idle += self._clusters(self.best()) <= self._clusters(parent)
        self._keep(resume(rows, self.best(most if exactly else None).posterior, _FINISH // 3))


def search(rows: Rows, families: Sequence[str], most: int, exactly: bool, rng: Generator) -> Search:
    """Fit up to ``most`` components, stopping early unless ``exactly`` that many are wanted."""
    size = max(_SAMPLE, most * exactly)
    large = len(rows) > 2 * size
    sample = rows.take(np.sort(rng.choice(len(rows), size, replace=False))) if large else rows
    found = Search(sample, families, rng)
    found.climb(most, exactly)
    if large:
        found.extend(rows, most, exactly)
    return found


def _best(fits: Iterable[Fit]) -> Fit:
    return max(fits, key=lambda fit: fit.evidence)


def _count(fit: Fit) -> int:
    return len(fit.posterior.counts)
