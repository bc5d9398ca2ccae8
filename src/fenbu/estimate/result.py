"""An estimate, and one for each group."""

import math
from typing import Any

import numpy as np

from fenbu.errors import InputError
from fenbu.estimate.compare import against_point, odds
from fenbu.files import PathLike
from fenbu.stats.conjugate import Beta, Dirichlet, Gamma, NormalInverseGamma
from fenbu.tables.display import figure, grid, paragraphs

_SHOWN = 40


class Estimate:
    """A posterior and its summaries. For categories, each summary is a dict by label.

    Attributes:
        mle, map: the maximum likelihood and the most probable value.
        mean, median: the estimates of least risk under squared and under absolute loss.
        interval: the central credible interval at ``level``.
        predictive_interval: the same for the next count or measurement, and otherwise None.
        log_evidence: None under an improper prior.
        log_bayes_factor: for the prior against the value ``null``, if one was given.
    """

    def __init__(
        self,
        subject: str,
        model: str,
        prior: Any,
        statistics: Any,
        level: float,
        null: float | None,
        notes: list[str],
    ) -> None:
        self.subject, self.model, self.prior, self.notes = subject, model, prior, notes
        self.level, self.null = level, null
        self.n, self.mle = _maximum_likelihood(prior, statistics)
        self.posterior = posterior = prior.add(*_arguments(prior, statistics))
        if not getattr(posterior, "proper", True):
            raise InputError(
                f"The {subject} needs two values that differ, to tell its spread. "
                "Give the deviation as sigma, or state a prior."
            )
        self.map, self.mean, self.median = posterior.mode, posterior.mean, posterior.median
        self.sd, self.interval = posterior.sd, posterior.interval(level)
        counted = not isinstance(prior, Beta | Dirichlet)
        self.predictive_interval = posterior.predictive_interval(level) if counted else None
        self.log_evidence = _log_evidence(prior, statistics)
        if null is not None and isinstance(prior, Dirichlet):
            raise InputError("To test one category's share, name it as the success.")
        self.log_bayes_factor = None if null is None else against_point(prior, posterior, null)

    @property
    def bayes_factor(self) -> float | None:
        """How much more probable the data are under the prior than at ``null``."""
        return None if self.log_bayes_factor is None else odds(self.log_bayes_factor)

    @property
    def noise(self) -> dict[str, Any] | None:
        """Where it was unknown, the deviation of one measurement: its median and interval."""
        if not isinstance(self.posterior, NormalInverseGamma):
            return None
        variance = self.posterior.noise_variance
        low, high = map(math.sqrt, variance.interval(self.level))
        return {"median": math.sqrt(variance.median), "interval": (low, high)}

    def parts(self) -> dict[str, dict[str, Any]]:
        """The summaries of each number estimated: by label, or under an empty name."""
        fields = {x: getattr(self, x) for x in ("mle", "map", "mean", "median", "sd", "interval")}
        if not isinstance(self.posterior, Dirichlet):
            return {"": fields}
        return {key: {name: x[key] for name, x in fields.items()} for key in self.mean}

    def plot(self, path: PathLike) -> None:
        """Draw the posterior, as .png, .svg or .pdf."""
        from fenbu.plot.estimates import draw_estimate

        draw_estimate(self, path)

    def __repr__(self) -> str:
        count = f"{self.n:,} observation{'s' * (self.n != 1)}"
        title = f"The {self.subject}, from {count}: {self.model} model"
        lines = [["prior", _described(self.prior)]]
        if isinstance(self.posterior, Dirichlet):
            body = _summaries({key: [x] for key, x in self.parts().items()}, [], self.level)
            lines = lines[: len(self.mean) <= 8]
        else:
            body, width = "", self.interval[1] - self.interval[0]
            lines += [
                ["posterior", str(self.posterior)],
                ["maximum likelihood", figure(self.mle, width)],
                ["most probable (MAP)", figure(self.map, width)],
                [
                    "mean (squared loss)",
                    f"{figure(self.mean, width)} ± {figure(self.sd, digits=3)}",
                ],
                ["median (absolute loss)", figure(self.median, width)],
                [f"{100 * self.level:g}% interval", _span(self.interval)],
            ]
        if self.noise:
            lines.append(
                [
                    "deviation of one",
                    f"{figure(self.noise['median'])}, {_span(self.noise['interval'])}",
                ]
            )
        if self.predictive_interval:
            lines.append(["next observation", _span(self.predictive_interval)])
        if self.log_evidence is not None:
            lines.append(["log evidence", f"{self.log_evidence:,.3f}"])
        if self.log_bayes_factor is not None:
            lines.append(
                ["Bayes factor", _verdict(self.log_bayes_factor, f"exactly {self.null:g}")]
            )
        return paragraphs(title, body, grid(lines, left=2), "\n".join(self.notes))


class Groups(dict[str, Estimate]):
    """An `Estimate` for each label of the column ``by``, all from one ``prior``.

    Attributes:
        log_bayes_factor: for a parameter of each group's own, against one for all. None if the
            prior is improper, or was learnt from these groups.
    """

    def __init__(
        self, estimates: dict[str, Estimate], by: str, pooled: Any, notes: list[str]
    ) -> None:
        super().__init__(estimates)
        first = next(iter(self.values()))
        self.subject, self.model, self.prior, self.level = (
            first.subject,
            first.model,
            first.prior,
            first.level,
        )
        self.by, self.notes = by, notes
        together = None if pooled is None else _log_evidence(self.prior, pooled)
        apart = sum(estimate.log_evidence or 0.0 for estimate in self.values())
        self.log_bayes_factor = None if together is None else apart - together

    def parts(self) -> dict[str, dict[str, Any]]:
        """The summaries of each number estimated, by group and label."""
        return {
            f"{group}: {key}" if key else group: fields
            | {"n": estimate.n, "log_bayes_factor": estimate.log_bayes_factor}
            for group, estimate in self.items()
            for key, fields in estimate.parts().items()
        }

    def plot(self, path: PathLike) -> None:
        """Draw each group's interval, as .png, .svg or .pdf."""
        from fenbu.plot.estimates import draw_intervals

        draw_intervals(self, path)

    def __repr__(self) -> str:
        title = (
            f"The {self.subject}, by {self.by}: {self.model} model, prior {_described(self.prior)}"
        )
        null = next(iter(self.values())).null
        rows: dict[str, list[Any]] = {key: [x, f"{x['n']:,}"] for key, x in self.parts().items()}
        for row in rows.values() if null is not None else ():
            row.append(_verdict(row[0]["log_bayes_factor"], f"{null:g}"))
        body = _summaries(rows, ["n", "Bayes factor"][: 1 + (null is not None)], self.level)
        factor = self.log_bayes_factor
        verdict = (
            "" if factor is None else f"Bayes factor: {_verdict(factor, 'all groups being alike')}"
        )
        return paragraphs(title, body, verdict, "\n".join(self.notes))


def _described(prior: Any) -> str:
    return str(prior) if getattr(prior, "proper", True) else f"{prior}, non-informative"


def _arguments(prior: Any, statistics: Any) -> Any:
    return [statistics] if isinstance(prior, Dirichlet) else statistics


def _log_evidence(prior: Any, statistics: Any) -> float | None:
    proper = getattr(prior, "proper", True)
    return float(prior.log_marginal(*_arguments(prior, statistics))) if proper else None


def _maximum_likelihood(prior: Any, statistics: Any) -> tuple[int, Any]:
    """The number of observations, and the estimate."""
    if isinstance(prior, Dirichlet):
        shares = (statistics / statistics.sum()).tolist()
        return int(statistics.sum()), dict(zip(prior.labels or (), shares, strict=True))
    if isinstance(prior, Beta | Gamma):
        count = sum(statistics) if isinstance(prior, Beta) else statistics[1]
        return int(count), statistics[0] / count
    return int(statistics[0]), statistics[1]


def _span(ends: tuple[float, float]) -> str:
    return " to ".join(figure(end, ends[1] - ends[0]) for end in ends)


def _verdict(log_factor: float, hypothesis: str) -> str:
    size = abs(log_factor)
    times = figure(np.exp(size), digits=3) if size < 20 else f"10^{size / math.log(10):.0f}"
    return f"{times} to 1 {'against' if log_factor > 0 else 'for'} {hypothesis}"


def _summaries(rows: dict[str, list[Any]], extra: list[str], level: float) -> str:
    """Each row is a dict of summaries, then its ``extra`` cells."""
    lines = [["", "max. likelihood", "MAP", "mean", "median", f"{100 * level:g}% interval", *extra]]
    for key, (x, *cells) in list(rows.items())[:_SHOWN]:
        width = x["interval"][1] - x["interval"][0]
        points = (figure(x[name], width) for name in ("mle", "map", "mean", "median"))
        lines.append([key, *points, _span(x["interval"]), *cells])
    return grid(lines) + f"\n  ... and {len(rows) - _SHOWN:,} more" * (len(rows) > _SHOWN)
