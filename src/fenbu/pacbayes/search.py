"""Any model and any bounded loss, trained by an EDA and certified."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fenbu import checks
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.models.divergence import kl_divergence
from fenbu.pacbayes.bounds import monte_carlo_bound
from fenbu.pacbayes.certificate import Certificate, Choice, Share
from fenbu.pacbayes.eda import BoundSearch, flat_prior
from fenbu.pacbayes.estimator import CertifiedEstimator, Sample
from fenbu.pacbayes.features import require_rowwise
from fenbu.pacbayes.functions import blocks
from fenbu.spaces import Space

# The shares of δ for the chosen draw, for the posterior, and for the Monte Carlo error.
_SHARES = 0.5, 0.4, 0.1

# The hold-out model is the best of this many draws.
_HOLDOUT_DRAWS = 200


class CertifiedSearch(CertifiedEstimator):
    """A black-box model, trained without gradients, with a bound on its loss in ``certificate_``.

    An EDA minimises the bound, and its search distribution becomes ``posterior_``. The parameters
    ``x_`` that ``predict`` uses are one draw from it, since no theorem covers its mean.

    Args:
        model: ``model(x, X)`` returns a prediction for each row of ``X``, under the parameters x.
        space: of x, as for `fenbu.minimize`. Its variables are all real, or all discrete.
        loss: ``loss(y, predictions)`` returns each row's loss, from 0 to 1. By default 0 or 1.
        method: an EDA, by name or as an object, whose model is a Gaussian, marginals or a Bayesian
            network. By default sep-CMA-ES or PBIL, with a large population.
        budget: the evaluations to spend on the prior, and again on the posterior.
        draws: from the posterior, to estimate its risk and to choose ``x_``.
        x0: the centre of the first prior on a real space. It must not depend on these rows.

    The other arguments are those of `CertifiedSVC`.
    """

    def __init__(
        self,
        model: Callable[[Any, Floats], Any],
        space: Any,
        *,
        loss: Callable[[Array, Array], Any] | None = None,
        method: Any = None,
        budget: int = 20_000,
        draws: int = 10_000,
        x0: Any = None,
        delta: float = 0.05,
        prior_share: float | None = None,
        theorem: str = "maurer",
        dependence: int | None = None,
        preprocessor: Any = None,
        scale: str | None = "standard",
        random_state: Any = None,
    ) -> None:
        self.model, self.space, self.loss, self.method = model, space, loss, method
        self.budget, self.draws, self.x0, self.delta = budget, draws, x0, delta
        self.prior_share, self.theorem, self.dependence = prior_share, theorem, dependence
        self.preprocessor, self.scale, self.random_state = preprocessor, scale, random_state

    def predict(self, X: Any) -> Array:
        """The predictions whose mean loss ``certificate_.risk`` bounds."""
        Z = self._transform(X)
        return self._apply(self.x_, Z)

    def sample_parameters(self, n: int, seed: int | None = None) -> list[Any]:
        """Draws from the posterior, in the form that ``model`` takes."""
        check_is_fitted(self)
        points = self.posterior_.sample(checks.whole("n", n), np.random.default_rng(seed))
        return list(self._arguments(points))

    def _predict_holdout(self, Z: Floats) -> Array:
        return self._apply(self.holdout_, Z)

    def _certify(self, sample: Sample) -> Certificate:
        for name, function in (("model", self.model), ("loss", self.loss or print)):
            if not callable(function):
                raise InputError(f"{name} must be a function, not {checks.brief(function)}.")
        budget, draws = checks.whole("budget", self.budget), checks.whole("draws", self.draws)
        self.space_ = Space(self.space, self.x0)
        split, rng, prior = sample.split, sample.rng, flat_prior(self.space_)
        theorem, holdout = sample.theorem(self.theorem), None
        single, whole, chance = (share * sample.delta for share in _SHARES)

        trained, tested = split.holdout(sample.learnt)
        if sample.learnt or split.kind == "iid":
            risks = self._risks(sample, trained, np.full(len(trained), 1 / len(trained)))
            early = replace(theorem, size=len(np.unique(split.units[trained])))
            learnt = BoundSearch(self.space_, prior, risks, early, whole).run(
                self.method, budget, rng
            )
            prior = learnt if sample.learnt else prior
            if split.kind == "iid":
                points = learnt.sample(_HOLDOUT_DRAWS, rng)
                self.holdout_ = self._arguments(points)[int(risks(points).argmin())]
                losses = self._losses(self.holdout_, sample.X[tested], sample.y[tested])
                holdout = sample.holdout(losses, "the best of a search's draws", trained)
        risks = self._risks(sample, split.bound, split.weights)
        posterior = BoundSearch(self.space_, prior, risks, theorem, whole).run(
            self.method, budget, rng
        )
        self.prior_, self.posterior_ = prior, posterior

        # The theorem also holds for a single draw, with ln Q(x)/P(x) for KL (Catoni 2007).
        estimate, lowest = 0.0, math.inf
        for part in blocks(draws, self.space_.dimension):
            points = posterior.sample(len(range(draws)[part]), rng)
            losses, ratios = risks(points), posterior.log_prob(points) - prior.log_prob(points)
            estimate += float(losses.sum()) / draws
            ratios = np.maximum(ratios, 0)
            price = theorem.price(float(losses.min()), float(np.median(ratios)), single / draws)
            k = int((price * losses + ratios).argmin())
            if (bound := theorem(float(losses[k]), float(ratios[k]), single / draws)) < lowest:
                lowest, self.x_, drawn = bound, self._arguments(points)[k], (losses[k], ratios[k])
        outputs = self._apply(self.x_, sample.X[split.bound])
        require_rowwise(
            "The model", lambda rows: self._apply(self.x_, sample.X[rows]), split.bound, outputs
        )
        empirical, kl = (
            monte_carlo_bound(min(1, estimate), draws, chance),
            kl_divergence(posterior, prior),
        )
        return sample.certificate(
            theorem,
            lowest,
            ["The model and the loss treat each row by itself, and hold nothing learnt from them."],
            gibbs_risk=theorem(empirical, kl, whole),
            holdout=holdout,
            loss="error rate" if self.loss is None else "mean loss",
            model=f"The best of {draws:,} draws from the distribution that an EDA found",
            settings={},
            empirical_risk=empirical,
            kl=kl,
            argument=(
                "The theorem holds for a single draw too, with the log of its posterior over its "
                f"prior probability in place of KL. The chosen draw has {drawn[1]:.3g} for that, "
                f"and empirical risk {drawn[0]:.3g}."
            ),
            shares=(
                Share(f"the {draws:,} single draws, of which predict uses one", single),
                Share("the posterior", whole),
                Share(f"the Monte Carlo estimate, {estimate:.3g}, of its empirical risk", chance),
            ),
            choices=(Choice({}, lowest),),
        )

    def _arguments(self, points: Array) -> Any:
        space = self.space_
        return space.arguments(
            np.clip(points, space.low, space.high) if space.kind == "real" else points
        )

    def _apply(self, x: Any, X: Floats) -> Array:
        return np.asarray(self.model(deepcopy(x), X))  # The model may overwrite its parameters.

    def _risks(self, sample: Sample, rows: Ints, weights: Floats) -> Callable[[Array], Floats]:
        X, y = sample.X[rows], sample.y[rows]
        X.flags.writeable = y.flags.writeable = False
        return lambda points: np.array(
            [weights @ self._losses(x, X, y) for x in self._arguments(points)]
        )

    def _losses(self, x: Any, X: Floats, y: Array) -> Array:
        predictions = self._apply(x, X)
        if self.loss is None and predictions.shape == y.shape:
            return predictions != y
        given = predictions if self.loss is None else np.asarray(self.loss(y, predictions), float)
        if given.shape != y.shape:
            raise InputError(
                f"The {'model' if self.loss is None else 'loss'} must return one value for each of "
                f"the {len(y):,} rows, not an array of shape {given.shape}."
            )
        if not (given.min() >= 0 and given.max() <= 1):
            worst = given[~((given >= 0) & (given <= 1))][0]
            raise InputError(f"The loss must be from 0 to 1, not {worst}. Scale it or clip it.")
        return given
