"""When a run of CMA-ES is over. Every test is relative, so the units of x and f do not matter."""

import math

from fenbu.arrays import Array
from fenbu.kernels import kernel

REASONS = (
    "",
    "the steps are too small to change the point",
    "the values no longer differ",
    "the values have stopped improving",
    "the steps grow without limit",
)

#: The fields that `reason_to_stop` keeps, and `start_watch` starts.
WATCH = [
    (name, "f8")
    for name in (
        "generation",
        "previous_best",
        "flat_generations",
        "shortest_window",
        "window_end",
        "window_best",
        "window_median",
        "earlier_best",
        "earlier_median",
    )
]

# Values within this share of each other count as equal, after this many generations in a row.
_TOLERANCE, _FLAT_GENERATIONS = 2e-15, 12


def start_watch(dimension: int, population: int) -> tuple[float, ...]:
    """The first value of each field in `WATCH`."""
    window = 60 + 30 * dimension / population
    return (0, math.nan, 0, window, window, *[math.inf] * 4)


@kernel
def reason_to_stop(scalars: Array, best: float, median: float, moving: bool) -> int:
    """An index into `REASONS`, given a generation's best and median values."""
    s = scalars[0]
    if not s.sigma < 1e100:
        return 4
    if not moving:
        return 1
    spread = max(median, s.previous_best) - min(best, s.previous_best)
    flat = best == median == s.previous_best or spread <= _TOLERANCE * abs(best) < math.inf
    s.flat_generations, s.previous_best = (s.flat_generations + 1) * flat, best
    if s.flat_generations >= _FLAT_GENERATIONS:
        return 2
    s.window_best, s.window_median = min(s.window_best, best), min(s.window_median, median)
    if s.generation >= s.window_end:
        if s.window_best >= s.earlier_best and s.window_median >= s.earlier_median:
            return 3
        s.earlier_best, s.earlier_median = s.window_best, s.window_median
        s.window_best = s.window_median = math.inf
        s.window_end += s.shortest_window + s.generation / 5
    return 0
