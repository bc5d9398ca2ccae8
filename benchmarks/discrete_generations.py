"""The time of one generation beside pateda and mlrose-ky, and of one evaluation beside gomea."""

import contextlib
import io
import time
import warnings

import gomea
import mlrose_ky
import numpy as np
from pateda.algorithms import discrete as pateda

import fenbu
from benchmarks.measure import side_by_side, table, times
from fenbu import methods, problems

SIZE, POPULATION = 100, 1000
TRAP = problems.trap(SIZE).disguised(0)
NAMES = {"UMDA": "UMDA", "PBIL": "PBIL", "MIMIC": "MIMIC", "COMIT": "TreeEDA", "BMDA": "BMDA"}
NAMES |= {name: name for name in ("BOA", "EBNA", "LFDA", "MOA")}


class Timed:
    """The objective, which keeps count of its own time so that this can be left out."""

    seconds = 0.0

    def __call__(self, x):
        start = time.process_time()
        value = TRAP(np.asarray(x, np.int64))
        self.seconds += time.process_time() - start
        return value


def own_seconds(search):
    """``search`` takes the objective and returns how many models it learnt."""
    f, start = Timed(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        generations = search(f)
    return (time.process_time() - start - f.seconds) / generations


def ours(name, generations=10):
    def search(f):
        batches = []
        fenbu.maximize(
            f,
            TRAP.space,
            getattr(methods, name)(population=POPULATION),
            seed=1,
            vectorized=True,
            callback=lambda result: batches.append(0) or len(batches) > generations,
        )
        return len(batches) - 1

    return np.median([own_seconds(search) for _ in range(4)][1:])


def theirs(name, generations=2):
    def search(f):
        eda = getattr(pateda, name)(SIZE, 2, f, POPULATION, generations, random_seed=1)
        sampler, calls = eda._eda.components.sampling, []
        sample = sampler.sample
        sampler.sample = lambda *a, **k: calls.append(0) or sample(*a, **k)
        eda.run()
        return len(calls)

    return own_seconds(search)


def mlrose(f, generations=3):
    problem = mlrose_ky.DiscreteOpt(SIZE, mlrose_ky.CustomFitness(f), maximize=True)
    problem.set_mimic_fast_mode(True)
    mlrose_ky.mimic(problem, pop_size=POPULATION, max_iters=generations, random_state=1)
    return generations


def gomea_run(f, size, budget, seed):
    """PyPI's gomea with a linkage tree, maximising ``f``."""

    class Fitness(gomea.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, objective_index, variables):
            return f(variables)

    fitness, tree = Fitness(size), gomea.linkage.LinkageTree()
    search = gomea.DiscreteGOMEA(
        fitness=fitness, linkage_model=tree, max_number_of_evaluations=budget, random_seed=seed
    )
    search.run()


def per_evaluation(size, budget=60_000):
    """Through a plain Python callable that costs about 1 µs."""
    weights = np.random.default_rng(0).normal(size=(size, size))[0]

    def counted(optimize):
        def contender(seed):
            calls = [0]

            def f(x):
                calls[0] += 1
                return float(x @ weights) % 1

            optimize(f, seed)
            return calls[0]

        return contender

    seconds = side_by_side(
        {
            "ours": counted(
                lambda f, s: fenbu.maximize(f, fenbu.Binary(size), "gomea", budget, seed=s)
            ),
            "theirs": counted(lambda f, s: gomea_run(f, size, budget, s)),
        },
        repeats=3,
    )
    return (
        size,
        1e6 * seconds["ours"],
        1e6 * seconds["theirs"],
        times(seconds["theirs"] / seconds["ours"]),
    )


def run():
    warnings.simplefilter("ignore")
    pairs = [(name, "pateda", ours(name), theirs(peer)) for name, peer in NAMES.items()]
    pairs.append(("MIMIC", "mlrose-ky", ours("MIMIC"), own_seconds(mlrose)))
    rows = [(name, 1e3 * a, peer, 1e3 * b, times(b / a)) for name, peer, a, b in pairs]
    rows += [(name, 1e3 * ours(name), "", "", "") for name in ("ECGA", "HBOA")]
    generations = table(["method", "fenbu, ms", "peer", "peer, ms", "gain"], rows)
    header = ["bits", "fenbu's gomea, µs", "PyPI's gomea, µs", "gain"]
    return f"{generations}\n\n{table(header, map(per_evaluation, (100, 1000)))}"
