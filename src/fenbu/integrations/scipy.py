"""fenbu as a ``method`` for `scipy.optimize.minimize`."""

import inspect
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint, OptimizeResult

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.optimize.driver import minimize
from fenbu.optimize.result import Result
from fenbu.spaces import Space

_OPTIONS = set(inspect.signature(minimize).parameters) - {
    "f",
    "space",
    "x0",
    "constraints",
    "callback",
}

# SciPy's names for options, and those of its arguments that a search without gradients ignores.
_RENAMED = {"maxfev": "budget", "disp": "progress", "rng": "seed"}
_IGNORED = ("jac", "hess", "hessp", "tol")


def method(
    fun: Callable[..., Any],
    x0: Floats,
    args: tuple[Any, ...] = (),
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    equality_tolerance: float = 1e-6,
    maxiter: float = np.inf,
    **options: Any,
) -> OptimizeResult:
    """Pass it as ``scipy.optimize.minimize(f, x0, method=method, options={"budget": 1000})``.

    The options are the arguments of `fenbu.minimize`; ``maxfev`` also means the budget, and
    ``maxiter`` counts batches. An equality
    holds within ``equality_tolerance``. As in SciPy, ``x0`` is moved inside the bounds.
    """
    options = {
        _RENAMED.get(key, key): value for key, value in options.items() if key not in _IGNORED
    }
    for key in options:
        checks.one_of("option", key, sorted({*_OPTIONS, "equality_tolerance", "maxiter"}))
    bounds = [(None, None)] * len(x0) if bounds is None else bounds
    if hasattr(bounds, "lb"):
        bounds = np.column_stack(
            [np.broadcast_to(side, len(x0)) for side in (bounds.lb, bounds.ub)]
        )
    sides = np.array(bounds, dtype=np.float64).T  # None becomes NaN, which fmax and fmin pass over.
    if sides.shape == (2, len(x0)):
        x0 = np.fmin(np.fmax(x0, sides[0]), sides[1])
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    ranges = [_as_range(constraint) for constraint in listed if constraint is not None]
    batches = count(1)

    def watch(result: Result) -> bool:
        return (callback is not None and _notify(callback, result)) | (next(batches) >= maxiter)

    result = minimize(
        lambda x: fun(x, *args),
        Space(bounds, x0).variables,
        x0=x0,
        constraints=partial(_excesses, ranges, equality_tolerance) if ranges else None,
        callback=watch,
        **options,
    )
    fields = {name: getattr(result, name) for name in ("fun", "nfev", "success", "message", "seed")}
    x = np.full(len(x0), np.nan) if result.x is None else result.x
    return OptimizeResult(
        x=x, status=int(not result.success), nit=next(batches) - 1, model=result.model, **fields
    )


def _as_range(constraint: Any) -> tuple[Callable[[Floats], Any], Any, Any]:
    """A function, with the least and the most that it may be."""
    if isinstance(constraint, LinearConstraint):
        return constraint.A.dot, constraint.lb, constraint.ub
    if isinstance(constraint, NonlinearConstraint):
        return constraint.fun, constraint.lb, constraint.ub
    kind = checks.one_of("constraint type", str(constraint.get("type")).lower(), ("eq", "ineq"))
    function, extra = constraint["fun"], constraint.get("args", ())
    return lambda x: function(x, *extra), 0.0, 0.0 if kind == "eq" else np.inf


def _excesses(ranges: list[Any], tolerance: float, x: Floats) -> Floats:
    parts = []
    for function, least, most in ranges:
        value, low, high = np.broadcast_arrays(np.ravel(function(x)), least, most)
        slack = tolerance * (low == high)
        parts += [(low - slack - value)[low > -np.inf], (value - high - slack)[high < np.inf]]
    return np.concatenate(parts)


def _notify(callback: Callable[..., Any], result: Result) -> bool:
    try:
        if result.x is None:
            pass
        elif set(inspect.signature(callback).parameters) == {"intermediate_result"}:
            callback(intermediate_result=OptimizeResult(x=result.x, fun=result.fun))
        else:
            callback(result.x)
    except StopIteration:
        return True
    return False
