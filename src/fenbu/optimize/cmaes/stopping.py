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
    "the run is settling on a worse value than is already known",
)

#: The fields that `reason_to_stop` keeps, and `start_watch` starts.
WATCH = [
    (name, "f8")
    for name in (
        "rival",
        "hopeless_generations",
        "generation",
        "first_best",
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

# Values within this share of each other count as equal, after this many generations.
_TOLERANCE, _FLAT_GENERATIONS = 2e-15, 12

# A window of generations must improve the best or the median value by this share of it.
_LEAST_GAIN = 2e-12

# A run is given up when its values differ by less than this share of their distance from the rival,
# for this many generations in a row. A larger share saves evaluations, but may drop a run that is
# only pausing in a bent valley.
_HOPELESS, _HOPELESS_GENERATIONS = 2e-2, 8


def start_watch(dimension: int, population: int, rival: float) -> tuple[float, ...]:
    """The first value of each field in `WATCH`."""
    window = 60 + 30 * dimension / population
    return (rival, 0, 0, math.nan, math.nan, 0, window, window, *[math.inf] * 4)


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
    # While the best value stands, a generation in which some points stray does not reset the count.
    s.flat_generations = (s.flat_generations + flat) * (flat or best == s.previous_best)
    s.first_best, s.previous_best = best if s.generation == 1 else s.first_best, best
    if s.flat_generations >= _FLAT_GENERATIONS:
        return 2
    hopeless = 0 < spread < _HOPELESS * (best - s.rival)
    s.hopeless_generations = (s.hopeless_generations + 1) * hopeless
    if s.hopeless_generations >= _HOPELESS_GENERATIONS:
        return 5
    s.window_best, s.window_median = min(s.window_best, best), min(s.window_median, median)
    if s.generation >= s.window_end:
        gain = max(s.earlier_best - s.window_best, s.earlier_median - s.window_median)
        if not gain > _LEAST_GAIN * abs(s.window_best):
            return 3
        s.earlier_best, s.earlier_median = s.window_best, s.window_median
        s.window_best = s.window_median = math.inf
        s.window_end += s.shortest_window + s.generation / 5
    return 0
