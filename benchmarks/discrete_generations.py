"""The time of one generation beside pateda and mlrose-ky, and of one evaluation beside gomea."""

import contextlib
import io
import math
import signal
import time
import warnings

import gomea
import mlrose_ky
import numpy as np
from pateda.algorithms import discrete as pateda

import fenbu
from benchmarks.measure import side_by_side, table, times
from fenbu import methods, problems

SIZE, POPULATION, PATIENCE = 100, 1000, 10
TRAP = problems.trap(SIZE).disguised(0)
NAMES = {"UMDA": "UMDA", "PBIL": "PBIL", "MIMIC": "MIMIC", "COMIT": "TreeEDA", "BMDA": "BMDA"}
NAMES |= {name: name for name in ("BOA", "EBNA", "LFDA", "MOA", "HBOA")}


class Stop(BaseException):
    pass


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


def theirs(name):
    """One generation, or None if it takes longer than ``PATIENCE``."""

    def search(f):
        eda = getattr(pateda, name)(SIZE, 2, f, POPULATION, 2, random_seed=1)
        sampler = eda._eda.components.sampling
        sample = sampler.sample

        def last(*arguments, **options):
            sample(*arguments, **options)
            raise Stop(1)

        sampler.sample = last
        try:
            eda.run()
        except Stop as stop:
            return stop.args[0]

    def give_up(*_):
        raise Stop(math.nan)

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
    seconds = own_seconds(search)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None if math.isnan(seconds) else seconds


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


def per_evaluation(size, budget=40_000):
    """Through a plain Python callable that costs about 1 µs."""
    weights = np.random.default_rng(0).normal(size=size)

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
    rows = [
        (name, 1e3 * a, peer, 1e3 * b, times(b / a))
        if b
        else (name, 1e3 * a, peer, f"over {1000 * PATIENCE:,}", f"over {times(PATIENCE / a)}")
        for name, peer, a, b in pairs
    ]
    rows.append(("ECGA", 1e3 * ours("ECGA"), "", "", ""))
    generations = table(["method", "fenbu, ms", "peer", "peer, ms", "gain"], rows)
    header = ["bits", "fenbu's gomea, µs", "PyPI's gomea, µs", "gain"]
    return f"{generations}\n\n{table(header, map(per_evaluation, (100, 400)))}"
