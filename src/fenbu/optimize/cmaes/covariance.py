"""The two shapes that CMA-ES can adapt: a full covariance, and a diagonal one."""

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm
from scipy.linalg.lapack import dpotrf

from fenbu.arrays import Floats
from fenbu.kernels import kernel
from fenbu.optimize.threads import one_thread


class FullCovariance:
    """C and its lower Cholesky factor A. Only the lower triangle of C is kept."""

    def __init__(self, factor: Floats) -> None:
        self.factor = np.asfortranarray(factor)
        self._matrix = one_thread(dsyrk)(1.0, self.factor, lower=1)
        self.variances = self._matrix.diagonal()

    def colour(self, normals: Floats) -> Floats:
        """A z for each row z."""
        return dtrmm(1.0, self.factor, normals.T, 0, 1).T

    def update(self, decay: float, grow: Floats, shrink: Floats) -> bool:
        """C ← decay C + growᵀ grow - shrinkᵀ shrink. False if C is no longer positive definite."""
        # By position, since keywords cost a microsecond: no transpose, lower triangle, in place.
        dsyrk(1.0, grow.T, decay, self._matrix, 0, 1, 1)
        dsyrk(-1.0, shrink.T, 1.0, self._matrix, 0, 1, 1)
        factor, failed = dpotrf(self._matrix, 1)
        if not failed:
            self.factor = factor
        return not failed


class DiagonalCovariance:
    """The diagonal of C, and its square root. The operations are those of `FullCovariance`."""

    def __init__(self, dimension: int) -> None:
        self.variances, self.factor = np.ones(dimension), np.ones(dimension)

    def colour(self, normals: Floats) -> Floats:
        return normals * self.factor

    def update(self, decay: float, grow: Floats, shrink: Floats) -> bool:
        return _update_diagonal(self.variances, decay, grow, shrink, self.factor)


@kernel
def _update_diagonal(
    variances: Floats, decay: float, grow: Floats, shrink: Floats, roots: Floats
) -> bool:
    for j in range(len(variances)):
        variances[j] *= decay
    for sign, rows in ((1.0, grow), (-1.0, shrink)):
        for k in range(len(rows)):
            for j in range(len(variances)):
                variances[j] += sign * rows[k, j] ** 2
    for j in range(len(variances)):
        if not variances[j] > 0:
            return False
        roots[j] = np.sqrt(variances[j])
    return True
