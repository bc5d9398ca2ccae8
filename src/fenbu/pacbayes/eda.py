"""Minimising a bound with an EDA, whose search distribution is the posterior.

The bound falls with price * risk + KL(Q‖P), which is the mean over Q's draws of
price * loss(x) + ln Q(x) - ln P(x). So that is the value each draw is given.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from fenbu import limits
from fenbu.arrays import Array, Floats
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError, LimitError
from fenbu.models.divergence import kl_divergence
from fenbu.models.gaussian import Gaussian
from fenbu.models.marginals import Marginals
from fenbu.models.univariate import MarginalLearner
from fenbu.optimize.cmaes.methods import SepCMAES
from fenbu.optimize.eda.loop import EDA
from fenbu.optimize.eda.selection import Truncation
from fenbu.optimize.method import Context, Method
from fenbu.optimize.registry import resolve
from fenbu.pacbayes.bounds import Theorem
from fenbu.spaces import Real, Space

# Values are noisy, so the default methods use a large population, and move slowly.
_POPULATION = 100

# The most promising distributions are judged again, with this many fresh draws each.
_FINALISTS, _DRAWS = 4, 100


def flat_prior(space: Space) -> Any:
    """Uniform on a discrete space. On a real one, a Gaussian with the bounds at two deviations."""
    if space.kind not in ("real", "discrete") or not space.dimension:
        raise InputError("The space must have variables that are all real, or all discrete.")
    if space.kind == "discrete":
        values, remedy = float(space.columns.arities.sum(dtype=float)), "Use real variables."
        limits.require(values, limits.TABLE_ENTRIES, "values of discrete variables", remedy)
        return Marginals(space.columns)
    low, high = space.region
    return Gaussian(
        (low + high) / 2 if space.x0 is None else space.x0, (high - low) / 4, space.columns
    )


@dataclass(frozen=True)
class BoundSearch:
    """Looks for the posterior with the lowest bound, given the empirical ``risks`` of points."""

    space: Space
    prior: Any
    risks: Callable[[Array], Floats]
    theorem: Theorem
    delta: float

    def run(self, method: Any, budget: int, rng: Generator) -> Any:
        """The best distribution that ``method`` visits in about ``budget`` evaluations."""
        finalists: list[tuple[float, int, Any]] = []
        spent, centre = 0, self.prior
        while spent < budget:  # A search that ends starts again, from the best so far.
            for estimate, count, model in self._visit(self._method(method), centre, rng):
                spent += count
                if model is not None:
                    finalists = sorted([*finalists, (estimate, spent, model)])[:_FINALISTS]
                if spent >= budget:
                    break
            if not finalists:
                raise InputError(
                    "The method showed no distribution within the budget. Raise budget, or use an "
                    "EDA such as sep-cma-es, pbil or boa."
                )
            centre = finalists[0][2]
        models = [self.prior, *(model for _, _, model in finalists)]
        return min(models, key=lambda model: self._judge(model, rng))

    def _method(self, given: Any) -> Method:
        if given is not None:
            return resolve(given)
        if self.space.kind == "real":
            return SepCMAES(sigma=1.0, population=_POPULATION)
        learner = MarginalLearner(0.1, margin=0.002, bandwidth=0)
        return EDA(learner, Truncation(0.3), population=_POPULATION, patience=100)

    def _visit(
        self, method: Method, centre: Any, rng: Generator
    ) -> Iterator[tuple[float, int, Any]]:
        """For each batch: an estimate of the bound, the batch's size, and its distribution."""
        space, real = self.space, self.space.kind == "real"
        if real:  # The method works without bounds, in units where ``centre`` is standard normal.
            space = Space(
                Real(-math.inf, math.inf, size=space.dimension), np.zeros(space.dimension)
            )
        shown: list[Callable[[], Any]] = [lambda: None]
        context = Context(space.x0, publish=lambda source: shown.__setitem__(0, source))
        search, values, price = method.search(space, rng, context), None, None
        while True:
            try:
                points = next(search) if values is None else search.send(values)
            except StopIteration:
                return
            if not len(points):
                values = np.empty(0)
                continue
            model, ratios = _exact(shown[0]()), np.zeros(len(points))
            if real:
                points = centre.colour(points)
                model = model and _within(centre, model)
            if model is not None:
                ratios = np.clip(model.log_prob(points) - self.prior.log_prob(points), -1e9, 1e9)
            risks = self.risks(points)
            terms = float(risks.mean()), max(0.0, float(ratios.mean())), self.delta
            price = self.theorem.price(*terms) if price is None else price
            price += min(1, len(points) / (5 * _POPULATION)) * (self.theorem.price(*terms) - price)
            values = price * risks + ratios
            # A small batch's estimate is often lucky, so it is held to be worse.
            yield self.theorem(*terms) + 0.1 / math.sqrt(len(points)), len(points), model

    def _judge(self, model: Any, rng: Generator) -> float:
        try:
            kl = kl_divergence(model, self.prior)
        except LimitError:
            return math.inf
        return self.theorem(float(self.risks(model.sample(_DRAWS, rng)).mean()), kl, self.delta)


def _exact(model: Any) -> Any:
    """``model`` in a form whose draws are independent and follow its ``log_prob`` exactly."""
    model = getattr(model, "gaussian", model)
    if isinstance(model, Network):
        return Network(model.columns, model.graph, model.probabilities)
    if model is None or isinstance(model, Gaussian | Marginals):
        return model
    raise InputError(
        f"The method's distribution, a {type(model).__name__}, cannot be a posterior. That takes a "
        "Gaussian, marginals or a Bayesian network, as in sep-cma-es, pbil or boa, and integers "
        "with few values."
    )


def _within(frame: Gaussian, model: Gaussian) -> Gaussian:
    """``model``, whose units are those in which ``frame`` is standard normal, in the user's."""
    if model.factor.ndim == 1:
        factor = frame.factor * model.factor
    else:
        factor = (np.diag(frame.factor) if frame.factor.ndim == 1 else frame.factor) @ model.factor
    return Gaussian(frame.colour(model.mean[None])[0], factor, frame.columns)
