"""A weighted majority vote with a certificate (Masegosa, Lorenzen, Igel and Seldin 2020)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import log_softmax, xlogy
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier

from fenbu import checks, limits
from fenbu.arrays import Array, Bools, Floats, Ints
from fenbu.errors import InputError
from fenbu.pacbayes.bounds import Theorem
from fenbu.pacbayes.certificate import Certificate, Choice, Share
from fenbu.pacbayes.estimator import CertifiedClassifier, Sample
from fenbu.pacbayes.features import as_input_errors, seeded_clone
from fenbu.pacbayes.functions import blocks

WEIGHTINGS = ("tandem", "first-order", "uniform")


class CertifiedForest(CertifiedClassifier):
    """A random forest for any number of classes, with a bound on its error in ``certificate_``.

    Each tree learns from a random half of the rows and is judged on the other half, so the forest
    as a whole learns from all. ``risk`` is the lower of the first-order and tandem bounds.

    Args:
        n_estimators: the number of voters.
        estimator: the scikit-learn classifier that each voter is a clone of. By default a full
            tree that tries the square root of the features at each split.
        weighting: the bound that the voters' weights minimise, tandem or first-order, or uniform.
            First-order weights favour a few trees, which often makes the vote less accurate.
        prior_share: the share of rows set aside for preprocessing. By default a tenth, at most
            200. For a series it is 0.6, and the trees learn from those rows alone.

    The other arguments are those of `CertifiedSVC`.
    """

    _binary = False

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        estimator: Any = None,
        weighting: str = "tandem",
        delta: float = 0.05,
        prior_share: float | None = None,
        theorem: str = "maurer",
        dependence: int | None = None,
        preprocessor: Any = None,
        scale: str | None = "standard",
        random_state: Any = None,
    ) -> None:
        self.n_estimators, self.estimator, self.weighting = n_estimators, estimator, weighting
        self.delta, self.prior_share, self.theorem = delta, prior_share, theorem
        self.dependence, self.preprocessor = dependence, preprocessor
        self.scale, self.random_state = scale, random_state

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote, which is the chance that a random voter answers it."""
        Z = self._transform(X)
        return self._votes(self.estimators_, self.weights_, Z)

    gibbs_proba = predict_proba

    def predict(self, X: Any) -> Array:
        """The labels whose error ``certificate_.risk`` bounds."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _predict_holdout(self, Z: Floats) -> Array:
        return self.classes_[self._plain_vote(Z)]

    def _prior_share(self) -> float | None:
        return 0 if self.prior_share is None and self.dependence is None else self.prior_share

    def _certify(self, sample: Sample) -> Certificate:
        count = checks.whole("n_estimators", self.n_estimators)
        checks.one_of("weighting", self.weighting, WEIGHTINGS)
        limits.require(count, limits.PAIRWISE_VARIABLES, "voters", "Lower n_estimators.")
        cells, split = count * len(sample.y), sample.split
        limits.require(cells, limits.CERTIFIED_CELLS, "rows times voters", "Lower n_estimators.")
        bags = np.array([_bag(sample) for _ in range(count)])
        self.estimators_ = [self._voter(sample, np.flatnonzero(bag)) for bag in bags]
        X, y = sample.bound_rows
        wrong = np.array([voter.predict(X) != y for voter in self.estimators_])
        first, tandem = _out_of_bag(sample, self.theorem, wrong, ~bags[:, split.bound])
        weights = {
            "tandem": tandem.best_weights(),
            "first-order": first.best_weights(),
            "uniform": np.full(count, 1 / count),
        }
        choices = {
            name: Choice({"weighting": name}, min(1.0, 2 * first(rho), 4 * tandem(rho)))
            for name, rho in weights.items()
        }
        self.weights_ = rho = weights[self.weighting]
        holdout = None
        if split.kind == "iid":
            trained, tested = split.holdout(False)
            resampled = (sample.rng.choice(trained, len(trained)) for _ in range(count))
            self.holdout_ = [self._voter(sample, rows) for rows in resampled]
            missed = self._plain_vote(sample.X[tested]) != sample.y[tested]
            holdout = sample.holdout(missed, f"a plain vote of {count:,} bagged voters", trained)
        source = "the prior's rows" if split.kind == "series" else f"all {len(sample.y):,} rows"
        return sample.certificate(
            first.theorem,
            choices[self.weighting].risk,
            gibbs_risk=first(rho),
            holdout=holdout,
            model=f"A vote of {count:,} with {self.weighting} weights, bagged from {source}",
            settings=choices[self.weighting].settings,
            empirical_risk=first.terms(rho)[0],
            kl=first.terms(rho)[1],
            argument=(
                "Each voter is judged on rows that it never saw. Where the vote errs, half its "
                "weight does. So its error is at most twice one random voter's "
                f"({2 * first(rho):.3g}), and at most four times the chance that two err together "
                f"({4 * tandem(rho):.3g}, on {tandem.theorem.size:,.0f} rows)."
            ),
            shares=(
                Share("the first-order bound", first.delta),
                Share("the tandem bound", tandem.delta),
            ),
            choices=tuple(choices.values()),
        )

    def _voter(self, sample: Sample, rows: Ints) -> Any:
        if self.estimator is None:
            voter = DecisionTreeClassifier(max_features="sqrt")
        elif hasattr(self.estimator, "__sklearn_tags__") and is_classifier(self.estimator):
            voter = self.estimator
        else:
            raise InputError(f"estimator must be a classifier, not {checks.brief(self.estimator)}.")
        with as_input_errors():
            return seeded_clone(voter, sample.rng).fit(sample.X[rows], sample.y[rows])

    def _votes(self, voters: list[Any], weights: Floats, Z: Floats) -> Floats:
        votes = np.zeros((len(Z), len(self.classes_)))
        for voter, weight in zip(voters, weights, strict=True):
            votes[np.arange(len(Z)), voter.predict(Z)] += weight
        return votes

    def _plain_vote(self, Z: Floats) -> Ints:
        return self._votes(self.holdout_, np.ones(len(self.holdout_)), Z).argmax(axis=1)


@dataclass(frozen=True)
class _VoteBound:
    """Bounds the loss of one random voter, or given a matrix of ``losses``, of two together."""

    theorem: Theorem
    losses: Floats
    delta: float

    def terms(self, rho: Floats) -> tuple[float, float]:
        """The empirical loss under the weights ``rho``, and the KL from equal weights."""
        kl = max(0.0, float(xlogy(rho, rho * len(rho)).sum()))
        return float(rho @ self._each(rho)), self.losses.ndim * kl

    def __call__(self, rho: Floats) -> float:
        return self.theorem(*self.terms(rho), self.delta)

    def best_weights(self) -> Floats:
        def objective(logits: Floats, price: float) -> tuple[float, Floats]:
            logs = log_softmax(logits)
            rho = np.exp(logs)
            loss, kl = self.terms(rho)
            slopes = self.losses.ndim * (price * self._each(rho) + logs)
            return price * loss + kl, rho * (slopes - rho @ slopes)

        logits = np.zeros(len(self.losses))
        rho = np.exp(log_softmax(logits))
        for _ in range(3 if self.theorem.size else 0):
            price = self.theorem.price(*self.terms(rho), self.delta)
            logits = minimize(objective, logits, (price,), "L-BFGS-B", jac=True).x
            rho = np.exp(log_softmax(logits))
        return rho

    def _each(self, rho: Floats) -> Floats:
        return self.losses if self.losses.ndim == 1 else self.losses @ rho


def _bag(sample: Sample) -> Bools:
    """The rows that one voter learns from. They do not depend on the data."""
    split, rng = sample.split, sample.rng
    if split.kind == "series":
        return np.isin(np.arange(len(sample.y)), rng.choice(split.prior, len(split.prior)))
    # Halves of the prior's units and of the bound's, so that every voter has as many to judge it.
    halves = [_half(np.unique(split.units[rows]), rng) for rows in (split.prior, split.bound)]
    return np.isin(split.units, np.concatenate(halves))


def _half(units: Ints, rng: Generator) -> Ints:
    return rng.permutation(units)[: len(units) // 2]


def _out_of_bag(
    sample: Sample, name: str, wrong: Bools, unseen: Bools
) -> tuple[_VoteBound, _VoteBound]:
    """The first-order and tandem bounds, each for the fewest rows that judge a voter or a pair."""
    count, split = len(wrong), sample.split
    shared, together = np.zeros((2, count, count))
    for rows in blocks(wrong.shape[1], count):
        for product, marks in (
            (shared, unseen[:, rows]),
            (together, unseen[:, rows] & wrong[:, rows]),
        ):
            product += (marks * split.weights[rows]) @ marks.T
    losses = np.divide(together, shared, out=np.ones_like(shared), where=shared > 0)
    sizes = np.minimum(split.size, np.round(split.size * shared, 4))
    first = replace(sample.theorem(name, kl=1), size=float(sizes.diagonal().min()))
    tandem = replace(sample.theorem(name, 0.05, kl=1), size=float(sizes.min()))
    half = sample.delta / 2
    return _VoteBound(first, losses.diagonal(), half), _VoteBound(tandem, losses, half)
