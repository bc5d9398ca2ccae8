"""Keeping a method's linear algebra on one thread.

Its matrices are small, so threads gain nothing. On a busy machine they wait for each other, which
makes a step up to a hundred times slower. The objective keeps the user's own setting.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found)
from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
T = TypeVar("T")


def one_thread(function: Callable[P, T]) -> Callable[P, T]:
    """``function``, with BLAS limited to one thread while it runs."""

    @wraps(function)
    def limited(*args: P.args, **options: P.kwargs) -> T:
        # By hand, since threadpoolctl's own context takes ten times as long.
        before = [(blas, count) for blas in _libraries() if (count := blas.get_num_threads()) != 1]
        try:
            for blas, _ in before:
                blas.set_num_threads(1)
            return function(*args, **options)
        finally:
            for blas, count in before:
                blas.set_num_threads(count)

    return limited


@cache
def _libraries() -> list[Any]:
    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return [blas for blas in found if blas.get_num_threads()]
