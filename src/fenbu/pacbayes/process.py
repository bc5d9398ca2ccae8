"""A Gaussian-process classifier with a certificate (Seeger 2002)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.special import expit, log_expit, ndtr

from fenbu import checks, limits
from fenbu.arrays import Array, Floats
from fenbu.models.divergence import kl_divergence
from fenbu.models.gaussian import Gaussian
from fenbu.pacbayes.certificate import Certificate, Choice, choice_shares, describe
from fenbu.pacbayes.estimator import CertifiedClassifier, Sample
from fenbu.pacbayes.functions import Expansion, candidate_kernels, grid, rounded, total
from fenbu.pacbayes.posterior import Posterior, deviation, vote_argument

# Default deviations of the log-odds under the prior.
_AMPLITUDES = (3.0, 10.0, 30.0)

# Newton's method stops after this many steps, or when it expects to gain fewer nats than this.
_STEPS, _TOLERANCE = 50, 1e-4


class CertifiedGP(CertifiedClassifier):
    """A Gaussian-process classifier for two classes, with a bound on its error in ``certificate_``.

    The posterior is Laplace's approximation given all the rows, and the prior is the same given
    the prior's rows. Choose it for probabilities; `CertifiedSVC` certifies more tightly.

    Args:
        amplitude: what the process is multiplied by to give log-odds: a value, or a list for the
            bound to choose from.
        inducing: the number of rows whose span the posterior is fitted in. With as many as there
            are rows it is exact, and the time grows as the square.

    The other arguments are those of `CertifiedSVC`.
    """

    holdout_: Expansion

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        amplitude: Any = None,
        gamma: Any = None,
        degree: int = 3,
        inducing: int = 500,
        delta: float = 0.05,
        prior_share: float | None = None,
        theorem: str = "maurer",
        dependence: int | None = None,
        preprocessor: Any = None,
        scale: str | None = "auto",
        random_state: Any = None,
    ) -> None:
        self.kernel, self.amplitude, self.gamma, self.degree = kernel, amplitude, gamma, degree
        self.inducing, self.delta, self.prior_share = inducing, delta, prior_share
        self.theorem, self.dependence = theorem, dependence
        self.preprocessor, self.scale, self.random_state = preprocessor, scale, random_state

    def predict(self, X: Any) -> Array:
        """The labels whose error ``certificate_.risk`` bounds."""
        Z = self._transform(X)
        return self._label(total(self.posterior_.mean, Z))

    def predict_proba(self, X: Any) -> Floats:
        """The model's probability of each class, by MacKay's approximation."""
        Z, amplitude = self._transform(X), self.certificate_.settings["amplitude"]
        mean, deviations, _ = self.posterior_.moments(Z)
        odds = mean / np.sqrt(amplitude**-2 + np.pi / 8 * deviations**2)
        return expit(np.column_stack([-odds, odds]))

    def gibbs_proba(self, X: Any) -> Floats:
        """The chance that the randomised classifier answers each class."""
        Z = self._transform(X)
        return self.posterior_.answers(Z)

    def _predict_holdout(self, Z: Floats) -> Array:
        return self._label(self.holdout_(Z))

    def _certify(self, sample: Sample) -> Certificate:
        X, y, split, theorem = sample.X, sample.y, sample.split, sample.theorem(self.theorem)
        kernels = candidate_kernels(self.kernel, self.gamma, self.degree, X, split.prior)
        amplitudes = grid(
            "amplitude", self.amplitude, rounded(_AMPLITUDES, kernels[0].typical ** 0.5)
        )
        size = min(checks.whole("inducing", self.inducing), len(y))
        limits.require(size, limits.PAIRWISE_VARIABLES, "inducing rows", "Lower inducing.")
        remedy = "Lower inducing, or use CertifiedSVC."
        limits.require(len(y) * size, limits.CERTIFIED_CELLS, "rows times inducing rows", remedy)
        # The first inducing rows are the prior's own, and it uses only their span.
        trained, tested = split.holdout(sample.learnt)
        first = trained[np.linspace(0, len(trained) - 1, min(size, len(trained)), dtype=int)]
        inducing = np.concatenate([first, tested])[:size]
        share = 1 / len(kernels) / (len(amplitudes) if sample.learnt else 1)
        choices, lowest, highest = [], np.inf, -np.inf
        for kernel in kernels:
            if kernel.linear and X.shape[1] < self.inducing:
                basis, known = kernel.coordinates(X.shape[1]), X.shape[1] + 1
            else:
                basis, known = kernel.basis(X[inducing]), len(first)
            features, variances = basis(X) * y[:, None], kernel.variances(X[split.bound])
            rest, early = features[split.bound], None
            for amplitude in amplitudes:
                early = laplace(amplitude * features[trained, :known], early)
                if early.evidence > highest:
                    highest, self.holdout_ = early.evidence, basis @ early.padded(features).mean
                late = laplace(amplitude * features, early)
                q = late.padded(features)
                p = (early if sample.learnt else _NOTHING).padded(features)
                lost = (rest**2).sum(axis=1) - ((rest @ q.factor) ** 2).sum(axis=1)
                loss = float(split.weights @ ndtr(-(rest @ q.mean) / deviation(variances, lost)))
                kl = kl_divergence(q, p)
                bound = theorem(loss, kl, sample.delta * share)
                choices.append(
                    Choice({"amplitude": amplitude} | kernel.settings, min(1, 2 * bound))
                )
                if bound < lowest:
                    lowest, best = bound, (choices[-1].settings, loss, basis, q, kl)
        settings, loss, basis, q, kl = best
        self.posterior_ = _as_posterior(basis, q, kl)
        holdout, name = None, f"{kernels[0].name} Gaussian process"
        if split.kind == "iid":
            wrong = (self.holdout_(X[tested]) > 0) != (y[tested] > 0)
            holdout = sample.holdout(wrong, f"the {name} with the highest evidence", trained)
        return sample.certificate(
            theorem,
            2 * lowest,
            ["The kernel is positive semi-definite on new rows too."] * callable(self.kernel),
            gibbs_risk=lowest,
            holdout=holdout,
            model=f"The {name} with {describe(settings)}, trained on all {len(y):,} rows",
            settings=settings,
            empirical_risk=loss,
            kl=kl,
            argument=vote_argument(0),
            shares=choice_shares(sample.delta, share),
            choices=tuple(choices),
        )


@dataclass(frozen=True)
class Laplace:
    """A mode, the Cholesky factor of the covariance there, and the log of the evidence."""

    mode: Floats
    factor: Floats
    evidence: float

    def padded(self, features: Floats) -> Gaussian:
        """Over all the columns of ``features``, with the standard normal on those it lacks."""
        size, known = features.shape[1], len(self.mode)
        factor = np.eye(size)
        factor[:known, :known] = self.factor
        return Gaussian(np.pad(self.mode, (0, size - known)), factor)


_NOTHING = Laplace(np.zeros(0), np.zeros((0, 0)), 0.0)


def laplace(features: Floats, start: Laplace | None = None) -> Laplace:
    """Logistic regression under a standard normal prior. Each row is multiplied by its label."""

    def log_density(weights: Floats) -> float:
        return float(log_expit(features @ weights).sum() - weights @ weights / 2)

    size = features.shape[1]
    mode = (start or _NOTHING).mode
    mode = max(np.pad(mode, (0, size - len(mode))), np.zeros(size), key=log_density)
    for _ in range(_STEPS):
        wrong = expit(-features @ mode)
        weighted = features * np.sqrt(wrong * (1 - wrong) + 1e-30)[:, None]
        # Factored in reverse order, so that its inverse is the covariance's Cholesky factor.
        root = np.linalg.cholesky((np.eye(size) + weighted.T @ weighted)[::-1, ::-1])
        gradient = wrong @ features - mode
        step = cho_solve((root, True), gradient[::-1])[::-1]
        if gradient @ step < _TOLERANCE:
            break
        mode = max((mode + length * step for length in (2, 1.4, 1, 0.3, 0.03)), key=log_density)
    factor = solve_triangular(root, np.eye(size), lower=True).T[::-1, ::-1]
    return Laplace(mode, factor, log_density(mode) + float(np.log(factor.diagonal()).sum()))


def _as_posterior(basis: Expansion, q: Gaussian, kl: float) -> Posterior:
    axes, deviations, _ = np.linalg.svd(q.factor)
    return Posterior(basis.kernel, (basis @ q.mean,), kl, basis @ axes, np.minimum(deviations, 1))
