"""Microseconds per evaluation of the real methods, a vectorisable objective included."""

import numpy as np
from cmaes import SepCMA

import fenbu
from benchmarks.measure import in_new_process, side_by_side, table

LARGE = """
import numpy as np, fenbu
def f(x):
    return (x**2).sum(axis=1) + x.mean(axis=1) ** 2
fenbu.minimize(f, fenbu.Real(-5, 5, size=10_000), {!r}, 40_000, vectorized=True, seed=0)
"""


def objective(d):
    """A rotated Rastrigin function up to 40 variables, so that no search is ever finished."""
    if d > 40:
        return lambda x: np.einsum("...i,...i", x, x)
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((d, d)))[0]

    def rastrigin(x):
        z = (x - 1.5) @ rotation
        return (z * z - 10 * np.cos(6.28 * z)).sum(axis=-1)

    return rastrigin


def ours(method, d, budget, vectorized):
    f, space = objective(d), fenbu.Real(-5, 5, size=d)
    return lambda seed: (
        fenbu.minimize(f, space, method, budget, vectorized=vectorized, seed=seed).nfev
    )


def objective_alone(d, count):
    f, points = objective(d), np.random.default_rng(0).uniform(-5, 5, (count, d))
    return lambda seed: len([f(x) for x in points])


def peer_sep(d, budget):
    def contender(seed):
        f, search = objective(d), SepCMA(np.full(d, 3.0), 2.0, seed=seed)
        for _ in range(generations := budget // search.population_size):
            search.tell([(x := search.ask(), f(x)) for _ in range(search.population_size)])
        return generations * search.population_size

    return contender


def run():
    contenders = {
        "the plain objective alone, d = 10": objective_alone(10, 20_000),
        "auto, d = 10, plain, 100,000 evaluations": ours("auto", 10, 100_000, False),
        "auto, d = 10, plain, 2,000 evaluations (surrogate on)": ours("auto", 10, 2_000, False),
        "auto, d = 10, plain, 100 evaluations (Gaussian process)": ours("auto", 10, 100, False),
        "lq-cma-es, d = 10, plain": ours("lq-cma-es", 10, 1_000, False),
        "egna, d = 10, vectorised": ours("egna", 10, 20_000, True),
        "egna, d = 40, vectorised": ours("egna", 40, 20_000, True),
        "sep-cma-es, d = 1,000, plain": ours("sep-cma-es", 1000, 10_000, False),
        "`cmaes.SepCMA`, d = 1,000, plain": peer_sep(1000, 3_000),
    }
    seconds = side_by_side(contenders, repeats=3)
    sizes = [[m, in_new_process(LARGE.format(m))[1]] for m in ("auto", "sep-cma-es")]
    return "\n\n".join(
        [
            table(["", "µs per evaluation"], [[name, 1e6 * s] for name, s in seconds.items()]),
            table(["10,000 variables, 40,000 evaluations", "peak MB"], sizes),
        ]
    )
