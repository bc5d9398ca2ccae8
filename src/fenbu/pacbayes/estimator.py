"""What every certified estimator does: check the input, split the rows, and preprocess them."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fenbu import checks
from fenbu.arrays import Array, Floats, Ints
from fenbu.errors import InputError
from fenbu.pacbayes.bounds import THEOREMS, Theorem, checked_delta, holdout_bound, monte_carlo_bound
from fenbu.pacbayes.certificate import Certificate, HoldOut
from fenbu.pacbayes.features import Features, as_input_errors, is_table
from fenbu.pacbayes.repeats import review_repeats
from fenbu.pacbayes.split import Split, divide
from fenbu.tables import Table

_NO_SHOPPING = (
    "The columns, the settings and the seed were chosen without these rows, and nothing was fitted "
    "to them beforehand. Keeping the best of k fits needs delta / k for each."
)


@dataclass(frozen=True)
class Sample:
    """Preprocessed rows, their split, and the terms on which a model of them is certified."""

    X: Floats
    y: Array
    split: Split
    learnt: bool
    delta: float
    seed: int
    rng: Generator
    notes: list[str]

    @cached_property
    def bound_rows(self) -> tuple[Floats, Array]:
        return self.X[self.split.bound], self.y[self.split.bound]

    def theorem(self, name: str, risk: float = 0.1, kl: float | None = None) -> Theorem:
        """The theorem for the bound's rows. Catoni's c is set for a forecast of risk and KL."""
        size = self.split.size
        name = checks.one_of("theorem", name, THEOREMS)
        return Theorem.expecting(name, size, risk, size**0.5 if kl is None else kl, self.delta)

    def holdout(self, losses: Array, model: str, trained: Ints) -> HoldOut:
        """The bound for a ``model`` of the rows ``trained``, from its ``losses`` on the others."""
        count, mean = len(losses), float(np.mean(losses))
        if losses.dtype == bool:
            risk = holdout_bound(int(losses.sum()), count, self.delta)
        else:
            risk = monte_carlo_bound(mean, count, self.delta)
        return HoldOut(risk, mean, count, f"{model}, trained on {len(trained):,} rows alone")

    def certificate(
        self, theorem: Theorem, risk: float, assumptions: Sequence[str] = (), **fields: Any
    ) -> Certificate:
        """A certificate with the ``fields`` that depend on the model."""
        return Certificate(
            risk=min(1.0, risk),
            delta=self.delta,
            theorem=theorem.name,
            c=theorem.c if theorem.name == "catoni" else None,
            rows=len(self.split.bound),
            effective_rows=float(theorem.size),
            prior_rows=len(self.split.prior),
            assumptions=(self.split.assumption, _NO_SHOPPING, *assumptions),
            notes=(*self.notes, *self._comparison_with_guessing(risk)),
            seed=self.seed,
            **fields,
        )

    def _comparison_with_guessing(self, risk: float) -> list[str]:
        return []


class _LabelledSample(Sample):
    def _comparison_with_guessing(self, risk: float) -> list[str]:
        baseline = 1 - np.unique(self.y, return_counts=True)[1].max() / len(self.y)
        note = (
            f"Always answering the commonest class errs on {baseline:.3g} of these rows, so the "
            "bound does not show that the model has learnt anything."
        )
        return [note] if baseline <= risk < 1 else []


class CertifiedEstimator(BaseEstimator):  # type: ignore[misc]
    """The shared ``fit``. A subclass supplies its settings, and ``_certify``."""

    delta: float
    dependence: int | None
    prior_share: float | None
    preprocessor: Any
    scale: str | None
    random_state: Any

    _sample_type: ClassVar[type[Sample]] = Sample

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn a model of ``y`` from the raw rows ``X``, and set ``certificate_``.

        Rows that share a label in ``groups`` may depend on each other, as one patient's visits do.
        """
        # A failed fit must not leave the last certificate beside a part of the new model.
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        delta, seed = checked_delta(self.delta), _seed(self.random_state)
        rng = np.random.default_rng(seed)
        self.features_ = Features(self.preprocessor, self.scale, rng.spawn(1)[0])
        raw, given = self._read(X, reset=True), self._read_target(y)
        if (rows := _count_rows(raw)) != len(given):
            raise InputError(f"X has {rows:,} rows and y has {len(given):,}. They must match.")
        target, share = self._encode_target(given), self._prior_share()
        split = divide(rows, groups, self.dependence, share, rng)
        Z = self.features_.learn(
            raw, given, split.prior, self._signs(target) if share != 0 else None
        )
        notes = review_repeats(Z) if split.kind == "iid" else []
        sample = self._sample_type(Z, target, split, share != 0, delta, seed, rng, notes)
        self.certificate_ = self._certify(sample)
        return self

    def predict_holdout(self, X: Any) -> Array:
        """The predictions of the model that ``certificate_.holdout`` covers."""
        Z = self._transform(X)
        if self.certificate_.holdout is None:
            raise InputError("There is no hold-out model, since the rows are not independent.")
        return self._predict_holdout(Z)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    def _certify(self, sample: Sample) -> Certificate:
        raise NotImplementedError

    def _predict_holdout(self, Z: Floats) -> Array:
        raise NotImplementedError

    def _prior_share(self) -> float | None:
        return self.prior_share

    def _encode_target(self, y: Array) -> Array:
        return y

    def _signs(self, target: Array) -> Floats | None:
        return None

    def _transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.features_(self._read(X, reset=False))

    def _read(self, X: Any, reset: bool) -> Any:
        raw = self.features_.read(X)
        by_name = is_table(X) and isinstance(X, Mapping)
        if not by_name and (reset or hasattr(self, "n_features_in_")):
            with as_input_errors():
                validate_data(self, X, skip_check_array=True, reset=reset)
        return raw

    def _read_target(self, y: Any) -> Array:
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        with as_input_errors():
            given = column_or_1d(y, warn=True)
        if given.dtype.kind == "f":
            absent = ~np.isfinite(given)
        else:
            texts = given.tolist() if given.dtype == object else ()
            absent = np.array([x is None or str(x) in ("nan", "<NA>", "NaT") for x in texts], bool)
        if absent.any():
            raise InputError(f"y[{absent.argmax()}] is missing, NaN or infinite. Remove that row.")
        return given


class CertifiedClassifier(ClassifierMixin, CertifiedEstimator):  # type: ignore[misc]
    """Its target is the codes of ``classes_`` or, if it covers only two, -1 and 1."""

    _binary: ClassVar[bool] = True
    _sample_type = _LabelledSample

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self._binary
        return tags

    def _encode_target(self, y: Array) -> Array:
        try:
            self.classes_, codes = np.unique(y, return_inverse=True)
        except TypeError:
            raise InputError("Unknown label type: y mixes text and numbers. Use one.") from None
        listed = checks.brief(self.classes_.tolist())
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {listed}. A classifier needs at least two.")
        if len(self.classes_) > 2:
            with as_input_errors():
                check_classification_targets(y)
            if self._binary:
                raise InputError(
                    f"Only binary classification is supported. y has {len(self.classes_):,} "
                    f"classes, {listed}. CertifiedForest covers any number."
                )
        return 2.0 * codes - 1 if self._binary else codes

    def _signs(self, target: Array) -> Floats | None:
        return target if self._binary else None

    def _label(self, scores: Floats) -> Array:
        return self.classes_[(scores > 0).astype(int)]


def _count_rows(raw: Any) -> int:
    if isinstance(raw, Table):
        return raw.rows
    return raw.shape[0] if hasattr(raw, "shape") else len(raw)


def _seed(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | Generator):
        return int.from_bytes(random_state.bytes(4))
    return checks.whole("random_state", random_state, least=0)
