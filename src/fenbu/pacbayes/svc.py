"""A support vector classifier with a certificate."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fenbu import checks
from fenbu.arrays import Array, Floats
from fenbu.errors import InputError
from fenbu.pacbayes.bounds import Theorem
from fenbu.pacbayes.candidates import Candidate, Committee, learnt_priors, margin_bounds
from fenbu.pacbayes.certificate import Certificate, Choice, Share, choice_shares, describe
from fenbu.pacbayes.estimator import CertifiedClassifier, Sample
from fenbu.pacbayes.functions import candidate_kernels, grid, rounded, total
from fenbu.pacbayes.machines import fit_machines, require_gram
from fenbu.pacbayes.posterior import Posterior, minimise_bound, vote_argument, vote_factor
from fenbu.pacbayes.ranking import ranking_loss

# Default values of C, times a typical k(x, x).
_COSTS = (0.3, 1.0, 3.0, 10.0, 100.0)

# With a sharp prior, this threshold costs little and brings the factor of 2 down to 1.001.
_THRESHOLD = 3.0

# An SVM that only starts the search for a posterior is fitted to at most this many rows.
_STARTING_ROWS = 100_000


class CertifiedSVC(CertifiedClassifier):
    """An SVM for two classes, with a bound on its error in ``certificate_``.

    Give it raw data. It splits the rows, and fits the preprocessing and the prior to one part.

    Args:
        kernel: rbf, linear, laplacian, poly, or a function of two matrices of rows.
        C, gamma: a value, or a list for the bound to choose from. By default, a grid that suits
            the prior's rows. They refer to the scaled features.
        degree: of the poly kernel.
        delta: the chance that the certificate is false.
        posterior: ``"direct"`` minimises the bound. ``"svm"`` keeps the plain SVM of all the rows
            and gives it the margin bound, which has no learnt prior and is much looser.
        prior_share: the share of rows that the prior learns from, by default 0.6. With 0 it learns
            nothing, and a tenth of the rows, at most 200, are set aside for preprocessing.
        threshold: the margin, in the prior's deviations, below which a row counts as lost. At 0,
            ``risk`` is twice ``gibbs_risk``. By default 3 with a learnt prior, and otherwise 0.
        theorem: one of `THEOREMS`. By default catoni with a learnt prior, and otherwise maurer.
        dependence: for a series in time order, the h such that rows over h apart are independent.
        auc: also bound the AUC of ``decision_function``, with half of ``delta``.
        preprocessor: a scikit-learn transformer. A clone is fitted to the prior's rows.
        scale: standard, range, None, or auto: range for the linear kernel, and otherwise the one
            that suits the prior's rows.
        random_state: seeds the split.
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        C: Any = None,
        gamma: Any = None,
        degree: int = 3,
        delta: float = 0.05,
        posterior: str = "direct",
        prior_share: float | None = None,
        threshold: float | None = None,
        theorem: str | None = None,
        dependence: int | None = None,
        auc: bool = False,
        preprocessor: Any = None,
        scale: str | None = "auto",
        random_state: Any = None,
    ) -> None:
        self.kernel, self.C, self.gamma, self.degree = kernel, C, gamma, degree
        self.delta, self.posterior, self.prior_share = delta, posterior, prior_share
        self.threshold, self.theorem, self.dependence, self.auc = (
            threshold,
            theorem,
            dependence,
            auc,
        )
        self.preprocessor, self.scale, self.random_state = preprocessor, scale, random_state

    def decision_function(self, X: Any) -> Floats:
        """The posterior's mean at each row. Above 0 means ``classes_[1]``."""
        Z = self._transform(X)
        return total(self.posterior_.mean, Z)

    def predict(self, X: Any) -> Array:
        """The labels whose error ``certificate_.risk`` bounds."""
        return self._label(self.decision_function(X))

    def gibbs_proba(self, X: Any) -> Floats:
        """The chance that the randomised classifier answers each class. It is not calibrated."""
        Z = self._transform(X)
        return self.posterior_.answers(Z)

    def _predict_holdout(self, Z: Floats) -> Array:
        return self._label(total(self.holdout_, Z))

    def _signs(self, target: Array) -> Floats | None:
        return None if self.kernel == "linear" else target  # The scaling matters little to it.

    def _prior_share(self) -> float | None:
        if self.posterior != "svm":
            return self.prior_share
        if self.prior_share:
            raise InputError('posterior="svm" has no learnt prior. Leave prior_share out.')
        return 0

    def _certify(self, sample: Sample) -> Certificate:
        split, independent = sample.split, sample.split.kind == "iid"
        direct = checks.one_of("posterior", self.posterior, ("direct", "svm")) == "direct"
        if checks.flag("auc", self.auc) and not independent:
            raise InputError(
                "The bound on the AUC needs independent rows: no groups or dependence."
            )
        delta = sample.delta / 2 if self.auc else sample.delta
        threshold = _THRESHOLD * sample.learnt if self.threshold is None else self.threshold
        threshold = checks.number("threshold", threshold, 0, 6)
        name = self.theorem or ("catoni" if sample.learnt else "maurer")
        theorem = sample.theorem(name)
        kernels = candidate_kernels(self.kernel, self.gamma, self.degree, sample.X, split.prior)
        costs = grid("C", self.C, rounded(_COSTS, kernels[0].typical))
        require_gram(kernels[0], len(split.prior) if sample.learnt else len(sample.y))

        trained, tested = split.holdout(sample.learnt)
        if sample.learnt or independent:
            committee = Committee.fit(kernels, costs, sample, trained)
        if sample.learnt:
            theorem = sample.theorem(name, float(committee.forecasts.min()) + 0.5 / len(trained), 0)
            found = learnt_priors(committee, sample, theorem, delta, threshold)
        else:
            rows = np.concatenate([split.prior, split.bound])[: _STARTING_ROWS if direct else None]
            machines = [fit_machines(k, costs, sample.X[rows], sample.y[rows]) for k in kernels]
            found = margin_bounds(machines, costs, sample, theorem, delta, threshold)
        place = min(range(len(found)), key=lambda j: (found[j].bound, -found[j].share))
        if direct:
            found[place] = _refined(found[place], sample, theorem, delta, threshold)
        best, factor = found[place], vote_factor(threshold)
        self.posterior_ = best.posterior

        shares, holdout, auc = choice_shares(delta, best.share), None, None
        if independent:
            self.holdout_ = committee.blend
            wrong = (total(self.holdout_, sample.X[tested]) > 0) != (sample.y[tested] > 0)
            holdout = sample.holdout(wrong, f"a blend of the best {kernels[0].name} SVMs", trained)
        if self.auc:
            loss, size = ranking_loss(best.posterior, *sample.bound_rows, threshold)
            ranking = Theorem("maurer", size)(loss, best.posterior.kl, delta * best.share)
            auc = max(0.0, 1 - factor * ranking)
            shares += (Share(f"the AUC, under every prior, on pairs worth {size:,} rows", delta),)
        return sample.certificate(
            theorem,
            factor * best.bound,
            ["The kernel is positive semi-definite on new rows too."] * callable(self.kernel),
            gibbs_risk=best.bound,
            auc=auc,
            holdout=holdout,
            model=_in_words(best, sample, direct),
            settings=best.settings,
            empirical_risk=best.loss,
            kl=best.posterior.kl,
            argument=vote_argument(threshold),
            shares=shares,
            choices=tuple(Choice(x.settings, min(1.0, factor * x.bound)) for x in found),
        )


def _refined(
    first: Candidate, sample: Sample, theorem: Theorem, delta: float, threshold: float
) -> Candidate:
    """``first`` with the posterior that minimises its bound."""
    X, y = sample.bound_rows
    prior, start, delta = first.posterior, None, delta * first.share
    if not sample.learnt:
        prior, start = Posterior(prior.kernel, (), 0.0), prior.mean[0]
    price = partial(theorem.price, delta=delta)
    posterior = minimise_bound(prior, start, X, y, sample.split.weights, threshold, price)
    if posterior is first.posterior:
        return first
    loss = float(sample.split.weights @ posterior.losses(X, y, threshold))
    bound = theorem(loss, posterior.kl, delta)
    if bound < first.bound:
        return replace(first, posterior=posterior, loss=loss, bound=bound)
    return first


def _in_words(best: Candidate, sample: Sample, direct: bool) -> str:
    settings, kind = dict(best.settings), best.posterior.kernel.name
    blended = settings.pop("blend", 1)
    what = f"The {kind} SVM with " if blended == 1 else f"A blend of {blended} {kind} SVMs, led by "
    what += describe(settings)
    if not direct:
        return f"{what}, trained on all {len(sample.y):,} rows"
    if not sample.learnt:
        return f"{what}, then moved to minimise the bound"
    moved = ", then moved to minimise the bound on the others" if best.posterior.kl else ""
    return f"{what}, trained on the prior's rows{moved}"
