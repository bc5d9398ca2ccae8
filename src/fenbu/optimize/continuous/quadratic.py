"""A quadratic model of the objective, fitted to its latest good values (Hansen 2019)."""

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dposv

from fenbu.arrays import Floats, Ints
from fenbu.kernels import kernel
from fenbu.models.gaussian import Gaussian

# Points for each coefficient: the fewest that a model needs, and the most that it remembers.
_FEWEST, _MOST = 1.1, 2.0

# The best point weighs this many times the worst.
_EMPHASIS = 20.0

# Past this many variables a model has no products, which would need too many points.
_MOST_FOR_PRODUCTS = 30

# The Python around a fit takes as long as this many multiplications.
_OVERHEAD = 1e6


def fitting_work(dimension: int) -> float:
    """The multiplications in one fit of the largest model."""
    return _OVERHEAD + _MOST * _sizes(dimension)[-1] ** 3


def _sizes(n: int) -> list[int]:
    """The number of coefficients in each model."""
    return [n + 1, 2 * n + 1, *[(n + 1) * (n + 2) // 2] * (n <= _MOST_FOR_PRODUCTS)]


class Quadratic:
    """Linear at first, then with squares, then with all products, as points come in.

    It works in the coordinates z in which a given Gaussian is standard, which keeps the least
    squares well conditioned. A point may end in ``indicators`` of categories, which enter linearly.
    """

    def __init__(self, dimension: int, population: int, indicators: int = 0) -> None:
        self._sizes, self._indicators = [s + indicators for s in _sizes(dimension)], indicators
        self._capacity = max(population, int(_MOST * self._sizes[-1]))
        self._points, self.values = np.empty((0, dimension + indicators)), np.empty(0)
        self._terms, self._weights = np.empty((0, 0)), np.zeros(1)
        #: Whether the last fit succeeded.
        self.ready = False

    def add(self, points: Floats, values: Floats) -> None:
        """Remember the successful evaluations, and forget the oldest."""
        order = np.argsort(-values)[np.count_nonzero(np.isinf(values)) :]
        self._points = np.concatenate((self._points, points[order]))[-self._capacity :]
        self.values = np.concatenate((self.values, values[order]))[-self._capacity :]

    def fit(self, frame: Gaussian) -> float:
        """Weighted least squares. Returns the work done in multiplications."""
        count = len(self.values)
        size = max((s for s in self._sizes if _FEWEST * s <= count), default=self._sizes[0])
        if count < 3:
            return _OVERHEAD
        self._frame, self._terms = frame, np.empty((count, size))
        _expand(self._points, frame.mean, frame.factor, self._terms)
        kept = self.values.argsort()[: max(int(_FEWEST * size) + 1, 3 * count // 4)]
        system = np.empty((len(kept), size + 1))
        _weigh(self._terms, self.values, kept, system)
        normal = dsyrk(1.0, system.T)
        normal.flat[:: size + 2] = normal.diagonal() * (1 + 1e-11) + 1e-9
        _, self._weights, failed = dposv(normal[:-1, :-1], normal[:-1, -1])
        self._weights *= self.values[kept[-1]] - self.values[kept[0]]
        self.ready = not failed and bool(np.isfinite(self._weights).all())
        return _OVERHEAD + count * size * size

    def predict(self, points: Floats) -> Floats:
        """The model at ``points``, up to a constant."""
        terms = np.empty((len(points), len(self._weights)))
        _expand(points, self._frame.mean, self._frame.factor, terms)
        return terms @ self._weights

    def agreement(self, count: int) -> float:
        """Kendall's correlation of the model with the last ``count`` values."""
        return _kendall(self._terms[-count:] @ self._weights, self.values[-count:])

    def lowest(self) -> Floats | None:
        """The model's minimum, if it has one."""
        size = len(self._frame.mean)
        hessian = np.zeros((size, size))
        _fill_hessian(weights := self._weights[self._indicators :], hessian)
        _, z, failed = dposv(hessian, -weights[1 : size + 1])
        return None if failed else self._frame.mean + self._frame.factor @ z


@kernel
def _expand(points: Floats, mean: Floats, factor: Floats, terms: Floats) -> None:
    """Fill rows with the indicators, 1, z, and where there is room, its squares and products."""
    n = len(mean)
    for r in range(len(points)):
        for j in range(n, points.shape[1]):
            terms[r, j - n] = points[r, j]
        row = terms[r, points.shape[1] - n :]
        row[0] = 1.0
        for i in range(n):
            rest = points[r, i] - mean[i]
            for j in range(i):
                rest -= factor[i, j] * row[1 + j]
            row[1 + i] = rest / factor[i, i]
        if len(row) > n + 1:
            for i in range(n):
                row[1 + n + i] = row[1 + i] ** 2
        if len(row) > 2 * n + 1:
            k = 2 * n + 1
            for i in range(n):
                for j in range(i):
                    row[k + j] = row[1 + i] * row[1 + j]
                k += i


@kernel
def _weigh(terms: Floats, values: Floats, kept: Ints, system: Floats) -> None:
    """The ``kept`` rows, best first, each followed by its value on a scale of 0 to 1."""
    best, spread = values[kept[0]], values[kept[-1]] - values[kept[0]]
    for rank in range(len(kept)):
        r, weight = kept[rank], _EMPHASIS - (_EMPHASIS - 1) * rank / (len(kept) - 1)
        for j in range(terms.shape[1]):
            system[rank, j] = weight * terms[r, j]
        system[rank, -1] = weight * ((values[r] - best) / spread)


@kernel
def _fill_hessian(weights: Floats, hessian: Floats) -> None:
    n = len(hessian)
    for k in range(n + 1, min(len(weights), 2 * n + 1)):
        hessian[k - n - 1, k - n - 1] = 2 * weights[k]
    if len(weights) > 2 * n + 1:
        k = 2 * n + 1
        for i in range(n):
            for j in range(i):
                hessian[j, i] = weights[k + j]
            k += i


@kernel
def _kendall(a: Floats, b: Floats) -> float:
    agree = pairs = 0
    for i in range(len(a)):
        for j in range(i):
            pairs += b[i] != b[j]
            agree += (b[i] != b[j]) & ((a[i] < a[j]) == (b[i] < b[j]))
    return (2 * agree - pairs) / max(pairs, 1)
