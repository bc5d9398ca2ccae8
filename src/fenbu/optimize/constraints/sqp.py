"""Sequential quadratic programming by finite differences (Nocedal and Wright, chapter 18).

Steps are in units of the space's widths. They aim slightly inside the constraints, by a margin
that shrinks with them, because only feasible points count.
"""

from collections.abc import Generator as Steps

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from fenbu.arrays import Floats
from fenbu.optimize.method import Search

# The step of a finite difference, relative to the variable.
_DIFFERENCE = 3e-8

# The margin, as a share of the last step; and the shortest step worth taking.
_MARGIN, _SHORTEST = 1e-2, 1e-12

# The step lengths that a line search tries.
_LENGTHS = np.array([1, 0.4, 0.1, 2e-2, 3e-3, 3e-4, 1e-5])

# Values past this would overflow in a product.
_HUGE = 1e100


def descend(start: Floats, box: Floats, widths: Floats, lanes: int) -> Search:
    """Go to a local optimum between the rows of ``box``, trying ``lanes`` step lengths at once."""
    x, row = start, (yield start[None])[0]
    if not _usable(row) or (slopes := (yield from _slopes(x, row, box, widths))) is None:
        return "the start cannot be evaluated"
    hessian, fresh = _first_hessian(slopes), True
    weights, margin = np.zeros(len(row) - 1), 1e-4
    for _ in range(40 + 15 * len(x)):
        tight = np.append(0, margin * np.linalg.norm(slopes[1:], axis=1))
        room = np.array([x - box[0], box[1] - x]) / widths
        found = _step(hessian, slopes, row + tight, room) or _step(hessian, slopes, row, room)
        for share in (0.5, 0.1, 1e-3):  # The linear constraints conflict: meet them in part.
            found = found or _step(hessian, slopes, np.minimum(row, share * row), room)
        moved = None
        if found:
            step, multipliers = found
            weights = np.maximum(1.5 * multipliers, (weights + multipliers) / 2)
            moved = yield from _line_search(x, step * widths, row, tight, weights, box, lanes)
        if moved is None:
            if fresh and margin < _SHORTEST:
                break
            if margin < 1e-7:
                hessian, fresh = _first_hessian(slopes), True
            margin *= 1e-3
            continue
        step, before, (x, row) = (moved[0] - x) / widths, slopes, moved
        length = float(np.linalg.norm(step))
        if length < _SHORTEST or (slopes := (yield from _slopes(x, row, box, widths))) is None:
            break
        change = np.append(1, multipliers) @ (slopes - before)
        hessian, fresh = _updated(hessian, step, change), False
        margin = min(margin, _MARGIN * length)
    return "no step improves the point"


def _usable(rows: Floats) -> bool:
    return bool((np.abs(rows) < _HUGE).all())


def _slopes(
    x: Floats, row: Floats, box: Floats, widths: Floats
) -> Steps[Floats, Floats, Floats | None]:
    """The gradients of the objective and of each constraint, as rows."""
    steps = np.minimum(_DIFFERENCE * np.maximum(np.abs(x), 1e-2 * widths), widths / 2)
    points = x + np.diag(np.where(x + steps > box[1], -steps, steps))
    rows = yield (points := points.clip(box[0], box[1]))
    taken = (points.diagonal() - x) / widths
    return (rows - row).T / taken if _usable(rows) and taken.all() else None


def _first_hessian(slopes: Floats) -> Floats:
    """One that makes the first step a fifth of the widths."""
    return np.eye(slopes.shape[1]) * (5 * np.linalg.norm(slopes[0]) or 1.0)


def _step(
    hessian: Floats, slopes: Floats, row: Floats, room: Floats
) -> tuple[Floats, Floats] | None:
    """The quadratic program's step and multipliers, by least distance (Lawson and Hanson)."""
    eye, count = np.eye(len(hessian)), len(row) - 1
    normals, bounds = np.vstack((slopes[1:], -eye, eye)), np.append(-row[1:], room.clip(0, 1e3))
    try:
        root = np.linalg.cholesky(hessian)
    except np.linalg.LinAlgError:
        return None
    with np.errstate(all="ignore"):
        pull = solve_triangular(root, slopes[0], lower=True, check_finite=False)
        turned = solve_triangular(root, normals.T, lower=True, check_finite=False)
        norms = np.linalg.norm(turned, axis=0)
        norms[norms == 0] = np.inf  # A flat constraint says nothing about the step.
        distances = -(bounds + pull @ turned) / norms
        unit = max(distances.max(), np.linalg.norm(pull), 1e-150)
        system = np.vstack((-turned / norms, distances / unit))
        try:
            duals, residual = nnls(system, np.append(0 * pull, 1.0), maxiter=10 * len(bounds))
        except (RuntimeError, ValueError):
            return None
        multipliers = unit * duals / norms / residual**2
        step = -solve_triangular(root.T, pull + turned @ multipliers, check_finite=False)
    return (step, multipliers[:count]) if residual > 1e-5 and _usable(step) else None


def _line_search(
    x: Floats, step: Floats, row: Floats, tight: Floats, weights: Floats, box: Floats, lanes: int
) -> Steps[Floats, Floats, tuple[Floats, Floats] | None]:
    """The furthest point on the way that lowers the value plus the weighted violations."""

    def merit(row: Floats) -> float:
        return row[0] + weights @ (row + tight)[1:].clip(0) if _usable(row) else np.inf

    for first in range(0, len(_LENGTHS), lanes):
        points = (x + _LENGTHS[first : first + lanes, None] * step).clip(box[0], box[1])
        if (points[0] == x).all():
            break
        for point, new in zip(points, (yield points), strict=True):
            if merit(new) < merit(row):
                return point, new
    return None


def _updated(hessian: Floats, step: Floats, change: Floats) -> Floats:
    """BFGS, damped to stay positive definite (Powell 1978)."""
    with np.errstate(all="ignore"):
        expected = hessian @ step
        bend, seen = step @ expected, step @ change
        if seen < 0.2 * bend:
            change = expected + 0.8 * bend / (bend - seen) * (change - expected)
        new = (
            hessian
            + np.outer(change, change / (step @ change))
            - np.outer(expected, expected / bend)
        )
    return new if np.isfinite(new).all() else hessian
