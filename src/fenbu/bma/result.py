"""What model averaging found."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.bma.design import Design
from fenbu.bma.evidence import HYPER_G, Posterior, Prior
from fenbu.bma.prediction import Predictor
from fenbu.bma.sampling import Diagnostics
from fenbu.files import PathLike
from fenbu.models.display import counted
from fenbu.tables import read_table
from fenbu.tables.display import figure, grid, paragraphs

_SHOWN_TERMS, _SHOWN_MODELS = 50, 5


class Submodel(NamedTuple):
    """One regression, and its posterior probability."""

    variables: tuple[str, ...]
    probability: float
    r_squared: float


class Prediction(NamedTuple):
    """For each new row: the posterior mean and deviation, and a central interval."""

    mean: Floats
    sd: Floats
    low: Floats
    high: Floats


class Average:
    """A regression averaged over the subsets of its regressors.

    Attributes:
        inclusion: by column, the probability that it belongs in the model.
        mean, sd: by column, its coefficient over all models, where leaving it out counts as 0. A
            categorical column has ``column=label`` for each label but its first.
        intercept: the posterior mean of the constant.
        exact: whether every model was enumerated. If not, see the four below.
        inclusion_error, mean_error: Monte Carlo standard errors.
        r_hat, converged: whether the chains agree, and reached the accuracy asked for.
        dropped: the indices of the incomplete rows that were dropped.
        notes: what was left out or assumed.
    """

    def __init__(
        self,
        design: Design,
        prior: Prior,
        label: str,
        posterior: Posterior,
        chains: Diagnostics | None,
    ) -> None:
        self._design, self._prior, self._posterior = design, prior, posterior
        self.target, self.rows, self.dropped = design.target, design.rows, design.dropped
        self.notes, self.model_prior = design.notes, label
        self.g: float | str = "hyper-g" if prior.g == HYPER_G else prior.g
        self.forced = tuple(design.terms[: design.forced])
        self._units = design.lengths[-1] / design.lengths[:-1]
        self.inclusion = self._by_term(1.0, posterior.inclusion)
        self.mean = self._by_coefficient(posterior.mean)
        variances = posterior.second.diagonal() - posterior.mean**2
        self.sd = self._by_coefficient(np.sqrt(np.maximum(variances, 0)))
        self.intercept = float(
            design.centres[-1] - posterior.mean * self._units @ design.centres[:-1]
        )
        self.exact = chains is None
        chains = chains or Diagnostics(0, np.zeros(design.free), 0 * posterior.mean, 1.0, True)
        self.steps, self.r_hat, self.converged = chains.steps, chains.r_hat, chains.converged
        self.inclusion_error = self._by_term(0.0, chains.errors)
        self.mean_error = self._by_coefficient(chains.mean_errors)

    def _by_term(self, forced: float, free: Floats) -> dict[str, float]:
        design = self._design
        values = dict(zip(design.terms, [forced] * design.forced + free.tolist(), strict=True))
        return {name: values[name] for name in design.listed}

    def _by_coefficient(self, standardized: Floats) -> dict[str, float]:
        values = (standardized * self._units + 0.0).tolist()
        return {
            key: values[j]
            for name in self._design.listed
            for key, j in self._design.coefficients(name).items()
        }

    def coefficients(self, column: str) -> list[str]:
        """The keys of `mean` and `sd` that belong to ``column``."""
        return list(self._design.coefficients(checks.one_of("regressor", column, self.inclusion)))

    def top_models(self, count: int = 10) -> list[Submodel]:
        """The most probable models, in order: 1,024 at most."""
        models = zip(
            *(part[: checks.whole("count", count)] for part in self._posterior.top), strict=True
        )
        return [
            Submodel(
                tuple(x for x, on in self._by_term(1, marks).items() if on),
                float(p),
                float(max(1 - rest, 0)),
            )
            for marks, p, rest in models
        ]

    @property
    def median_model(self) -> tuple[str, ...]:
        """The columns more likely in than out. Duplicates count together, as the first."""
        terms = self._design.terms
        pooled = np.bincount(self._design.twins(), [self.inclusion[x] for x in terms], len(terms))
        return tuple(name for name in self.inclusion if pooled[terms.index(name)] >= 0.5)

    @property
    def expected_size(self) -> float:
        """The posterior mean of the number of regressors."""
        return sum(self.inclusion.values())

    def _standardized(self, table: Any) -> Floats:
        design = self._design
        types = {name: "numeric" for name in design.terms if name not in design.levels}
        values = design.matrix(read_table(table, types=types), None, design.terms)
        return (values - design.centres[:-1]) / design.lengths[:-1]

    def predict(self, table: Any) -> Floats:
        """The posterior mean of the target for each row of ``table``."""
        change = self._standardized(table) @ self._posterior.mean
        return self._design.centres[-1] + self._design.lengths[-1] * change

    def predict_interval(
        self, table: Any, level: float = 0.95, of: str = "observation"
    ) -> Prediction:
        """Predictions with intervals, ``of`` a new observation or of its mean."""
        observed = checks.one_of("interval", of, ("observation", "mean")) == "observation"
        mean, sd, low, high = self._predictor.summarize(self._standardized(table), level, observed)
        centre, unit = self._design.centres[-1], self._design.lengths[-1]
        return Prediction(
            centre + unit * mean, unit * sd, centre + unit * low, centre + unit * high
        )

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._design, self._prior, self._posterior)

    def plot(self, path: PathLike) -> None:
        """Draw the inclusion probabilities and the top models, as .png, .svg or .pdf."""
        from fenbu.plot.averages import draw_average

        draw_average(self, path)

    def __repr__(self) -> str:
        g = self.g if isinstance(self.g, str) else f"g = {figure(self.g)}"
        sizes = f"{counted(len(self.inclusion), 'regressor')}, {self.rows:,} rows"
        how = "Exact, over every model."
        if not self.exact:
            verdict = "converged" if self.converged else "NOT CONVERGED"
            how = f"Sampled in {self.steps:,} steps: {verdict}, R-hat {self.r_hat:.3f}, "
            how += f"standard errors up to {max(self.inclusion_error.values()):.4f}."
        title = f"{self.target} on {sizes}; {g}, {self.model_prior} model prior\n{how}"
        models = [
            [
                ", ".join(model.variables) or "(intercept only)",
                f"{model.probability:.3g}",
                f"{model.r_squared:.3f}",
            ]
            for model in self.top_models(_SHOWN_MODELS)
        ]
        median = f"Median-probability model: {', '.join(self.median_model) or '(intercept only)'}"
        top = grid([["top models", "probability", "R²"], *models])
        return paragraphs(title, self._terms_grid(), top, median, "\n".join(self.notes))

    def _terms_grid(self) -> str:
        ranked = sorted(self.inclusion, key=lambda name: -self.inclusion[name])
        lines: list[list[Any]] = [["", "inclusion", "mean", "sd"]]
        for name in ranked[:_SHOWN_TERMS]:
            chance = "forced" if name in self.forced else f"{self.inclusion[name]:.3f}"
            if name in self._design.levels:
                lines.append([f"{name}, against {self._design.levels[name][0]}", chance, "", ""])
                lines += [
                    [f"  {key}", "", self.mean[key], self.sd[key]]
                    for key in self.coefficients(name)
                ]
            else:
                lines.append([name, chance, self.mean[name], self.sd[name]])
        lines.append(["(intercept)", "", self.intercept, ""])
        hidden = len(ranked) - _SHOWN_TERMS
        return grid(lines) + f"\n  ... and {hidden:,} less likely" * (hidden > 0)
