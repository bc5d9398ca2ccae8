"""Kernels, and the functions that they span.

The prior is a Gaussian process whose covariance is the kernel plus a constant for the intercept.
A function's norm, which the KL divergence charges for, includes the intercept likewise.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.spatial.distance import cdist

from fenbu import checks
from fenbu.arrays import Array, Floats
from fenbu.errors import InputError

KERNELS = ("rbf", "linear", "laplacian", "poly")

# Default values of gamma, times the typical squared distance of a row from the centre.
_GAMMAS = (0.06, 0.2, 0.6, 2.0, 6.0, 20.0)

# The intercept's prior variance, as a share of a typical k(x, x). It adds noise to every margin.
_INTERCEPT_SHARE = 0.1

# Added to a Gram matrix's diagonal, in proportion. It overstates norms, and so the bound.
_JITTER = 1e-6

# The solvers need settings and kernel values no larger than this, and settings no smaller than
# its inverse.
_LARGEST = 1e30

# Kernel values computed at a time.
_BLOCK = 2**20

# The rows on which a user's kernel is tested, and the negative eigenvalue that rounding explains.
_TESTED_ROWS, _TOLERANCE = 1000, 1e-9


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of ``rows`` that keep an array of this ``width`` small."""
    step = max(1, _BLOCK // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


def spread(X: Floats) -> float:
    """The typical squared distance of a row from the centre."""
    squares = ((X - X.mean(axis=0)) ** 2).sum(axis=1)
    return float(np.median(squares) or squares.mean() or 1.0)


def rounded(values: Iterable[float], unit: float) -> list[float]:
    """A default grid: ``values`` over ``unit``, to two digits."""
    return [float(f"{value / unit:.2g}") for value in values]


def grid(name: str, values: Any, default: ArrayLike) -> list[float]:
    """The positive number or numbers given for a setting, in order, or else its ``default``."""
    listed = np.ravel(np.asarray(default if values is None else values, dtype=object))
    if not len(listed):
        raise InputError(f"{name} needs at least one value.")
    return sorted({checks.number(name, value, 1 / _LARGEST, _LARGEST) for value in listed})


@dataclass(frozen=True)
class Kernel:
    """One of `KERNELS`, or a user's function of two matrices, and the intercept's variance."""

    form: str | Callable[[Floats, Floats], Any]
    gamma: float | None = None
    degree: int = 3
    intercept: float = 1.0

    @property
    def linear(self) -> bool:
        return self.form == "linear"

    @property
    def name(self) -> str:
        return "custom-kernel" if callable(self.form) else self.form.replace("rbf", "RBF")

    @property
    def settings(self) -> dict[str, float]:
        return {} if self.gamma is None else {"gamma": self.gamma}

    @property
    def typical(self) -> float:
        """A typical k(x, x)."""
        return self.intercept / _INTERCEPT_SHARE

    def __call__(self, A: Floats, B: Floats) -> Floats:
        """k(a, b) for each row of ``A`` and of ``B``, without the intercept."""
        if callable(self.form):
            values = np.array(self.form(A, B), dtype=np.float64)
            if values.shape != (len(A), len(B)) or not np.isfinite(values).all():
                raise InputError(
                    f"The kernel must return a finite matrix of shape {len(A), len(B)}, not "
                    f"{checks.brief(values)}."
                )
            return values
        if self.gamma is None:
            return A @ B.T
        if self.form == "poly":
            return (self.gamma * (A @ B.T) + 1) ** self.degree
        if self.form == "laplacian":
            return np.exp(-self.gamma * cdist(A, B, "cityblock"))
        # Moving the origin to the data keeps the expanded square precise.
        A, B = A - B[0], B - B[0]
        values = A @ (2 * self.gamma * B).T
        values -= self.gamma * _squares(A)[:, None]
        values -= self.gamma * _squares(B)
        # Below this, exp and the sums after it would slow down on subnormal numbers.
        return np.exp(np.clip(values, -60, 0, out=values), out=values)

    def variances(self, X: Floats) -> Floats:
        """The prior variance at each row: k(x, x) and the intercept's."""
        if self.form in ("rbf", "laplacian"):
            return np.full(len(X), 1 + self.intercept)
        if self.linear:
            return _squares(X) + self.intercept
        parts = (X[rows] for rows in blocks(len(X), _BLOCK // 128))
        diagonal = np.concatenate([self(part, part).diagonal() for part in parts])
        if diagonal.min() < 0:
            raise _indefinite(f"k(x, x) is {diagonal.min():.3g} for some row")
        return diagonal + self.intercept

    def expand(self, centres: Floats, weights: Floats, intercept: Any) -> "Expansion":
        """The function x -> Σ_i weights[i] k(centres[i], x) + intercept."""
        if self.linear:
            return Expansion(self, None, centres.T @ weights, intercept)
        used = np.count_nonzero(weights.reshape(len(weights), -1), axis=1) > 0
        used[0] = True
        return Expansion(self, centres[used], weights[used], intercept)

    def basis(self, landmarks: Floats) -> "Expansion":
        """Orthonormal functions that span the ``landmarks``. The first j span the first j."""
        gram = self(landmarks, landmarks) + self.intercept
        gram[np.diag_indices_from(gram)] *= 1 + _JITTER
        factor, failed = dpotrf(gram, lower=1, clean=1)
        if failed:
            raise _indefinite("its Gram matrix has no Cholesky factor")
        weights = dtrtri(factor, lower=1)[0].T
        return self.expand(landmarks, weights, self.intercept * weights.sum(axis=0))

    def coordinates(self, features: int) -> "Expansion":
        """For the linear kernel, a basis of all its functions."""
        unit = np.eye(features + 1)
        return Expansion(self, None, unit[:-1], np.sqrt(self.intercept) * unit[-1])


@dataclass(frozen=True)
class Expansion:
    """x -> k(x, centres) @ weights + intercept, or with no centres x @ weights + intercept.

    With a matrix of weights it is several functions, one in each column.
    """

    kernel: Kernel
    centres: Floats | None
    weights: Floats
    intercept: Any

    def __call__(self, X: Floats) -> Floats:
        if self.centres is None:
            return X @ self.weights + self.intercept
        parts = blocks(len(X), len(self.centres))
        values = [self.kernel(X[rows], self.centres) @ self.weights for rows in parts]
        return np.concatenate(values) + self.intercept

    def __getitem__(self, j: int) -> "Expansion":
        return self @ np.eye(len(self.intercept))[j]

    def __matmul__(self, mix: Floats) -> "Expansion":
        weights, intercept = self.weights @ mix, self.intercept @ mix
        if self.centres is None:
            return Expansion(self.kernel, None, weights, intercept)
        return self.kernel.expand(self.centres, weights, intercept)

    def __mul__(self, scale: Any) -> "Expansion":
        return replace(self, weights=self.weights * scale, intercept=self.intercept * scale)

    def inner(self, other: "Expansion") -> Array:
        """The inner product of each function with its counterpart in ``other``."""
        values = other.weights if self.centres is None else other(self.centres) - other.intercept
        intercepts = self.intercept * other.intercept / self.kernel.intercept
        return (self.weights * values).sum(axis=0) + intercepts


def total(parts: Iterable[Expansion], X: Floats) -> Floats:
    """The sum of some functions at each row."""
    return sum((part(X) for part in parts), np.zeros(len(X)))


def candidate_kernels(form: Any, gamma: Any, degree: Any, X: Floats, prior: Array) -> list[Kernel]:
    """A kernel for each bandwidth. Rows outside ``prior`` serve only to refuse a bad kernel."""
    if callable(form):
        _require_definite(
            Kernel(form), X[np.linspace(0, len(X) - 1, min(len(X), _TESTED_ROWS), dtype=int)]
        )
    elif isinstance(form, str) and form == "sigmoid":
        raise _indefinite("the sigmoid kernel is not, for most data")
    elif isinstance(form, str) and form == "precomputed":
        raise InputError(
            "A precomputed kernel may have been tuned on the rows of the bound. Give the function "
            "instead: kernel=lambda A, B: ..."
        )
    else:
        checks.one_of("kernel", form, KERNELS)
    seen, degree = X[prior], checks.whole("degree", degree)
    gammas: list[Any] = [None]
    if not callable(form) and form != "linear":
        unit = spread(seen)
        if form == "laplacian":  # It adds up distances, not their squares.
            unit = float(np.abs(seen - seen.mean(axis=0)).sum(axis=1).mean()) or 1.0
        default = rounded(_GAMMAS[:4] if form == "poly" else _GAMMAS, unit)
        scaled = isinstance(gamma, str) and checks.one_of("gamma", gamma, ["scale"])
        gammas = grid("gamma", 1 / unit if scaled else gamma, default)
    bare = [Kernel(form, value, degree, 0.0) for value in gammas]
    with np.errstate(over="ignore"):
        if bare[-1].variances(X).max() > _LARGEST:
            raise InputError(f"The kernel's values pass {_LARGEST:g}. Lower its gamma or degree.")
    typical = [float(np.median(kernel.variances(seen))) or 1.0 for kernel in bare]
    return [replace(k, intercept=_INTERCEPT_SHARE * t) for k, t in zip(bare, typical, strict=True)]


def _require_definite(kernel: Kernel, X: Floats) -> None:
    gram = kernel(X, X)
    if np.abs(gram - gram.T).max() > _TOLERANCE * np.abs(gram).max():
        raise _indefinite("k(a, b) differs from k(b, a)")
    values = np.linalg.eigvalsh(gram)
    if values[0] < -_TOLERANCE * values[-1]:
        raise _indefinite(f"its Gram matrix has the eigenvalue {values[0]:.3g}")


def _indefinite(evidence: str) -> InputError:
    return InputError(
        f"The kernel is not positive semi-definite: {evidence}. No certificate holds for such a "
        f"kernel. Use one of {', '.join(KERNELS)}."
    )


def _squares(X: Floats) -> Floats:
    return np.einsum("ij,ij->i", X, X)
