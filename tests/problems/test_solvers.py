"""The solvers against enumeration, and the checks against wrong answers."""

import csv
import math
from itertools import pairwise, permutations, product

import numpy as np
import pytest

import fenbu
from fenbu import InputError
from fenbu.methods import Improved
from fenbu.problems import TSP, BinPacking, FlowShop, JobShop, Knapsack, read
from fenbu.problems.tsp.distances import METRICS

seeds = pytest.mark.parametrize("seed", range(6))


def shortest(matrix):
    tours = ((0, *rest, 0) for rest in permutations(range(1, len(matrix))))
    return min(sum(matrix[a, b] for a, b in pairwise(tour) if a != b) for tour in tours)


@pytest.mark.parametrize("size", range(1, 9))
@pytest.mark.parametrize("symmetric", [True, False])
def test_tsp_is_optimal(size, symmetric, rng):
    matrix = rng.integers(-5, 30, (size, size))
    matrix = matrix + matrix.T if symmetric else matrix
    assert TSP(distances=matrix).solve(budget=100, seed=0).objective == shortest(matrix)


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_agrees_with_the_plain_check(metric, rng):
    problem = TSP(rng.uniform(-80, 80, (40, 3 if "3D" in metric else 2)), metric=metric)
    tour = rng.permutation(40)
    assert problem(tour) == pytest.approx(problem.verify(tour.tolist()), rel=1e-12)


def test_great_circle_is_in_kilometres():
    problem = TSP([[0, 0], [0, 90], [90, 0]], metric="great-circle")
    assert problem.verify([0, 1, 2]) == pytest.approx(3 * 10_007.56, rel=1e-6)


def test_cities_on_a_large_circle_are_visited_in_turn(rng):
    angles = rng.permutation(1300) * 2 * math.pi / 1300
    found = TSP(np.column_stack((np.cos(angles), np.sin(angles)))).solve(budget=5, seed=0)
    assert found.objective == pytest.approx(2600 * math.sin(math.pi / 1300))


@pytest.mark.parametrize(
    ("cities", "length"),
    [([[1, 1]] * 30, 0), ([[k, k] for k in range(30)], 58 * 2**0.5), ([[0, 0], [3, 4]] * 20, 10)],
)
def test_cities_may_coincide_or_stand_in_line(cities, length):
    assert TSP(cities).solve(budget=80, seed=0).objective == pytest.approx(length)


def test_huge_entries_forbid_roads(rng):
    matrix = rng.random((8, 8))
    matrix[rng.random((8, 8)) < 0.25] = 1e30
    np.fill_diagonal(matrix, np.inf)
    found = TSP(distances=matrix).solve(budget=100, seed=0)
    assert found.objective == pytest.approx(shortest(matrix))


def best_schedule(machines, durations, done, ready, free):
    """Every order of dispatching the operations."""
    ends = []
    for job, k in enumerate(done):
        if k < len(machines[job]):
            machine = machines[job][k]
            end = max(ready[job], free.get(machine, 0)) + durations[job][k]
            state = [*done[:job], k + 1, *done[job + 1 :]], [*ready[:job], end, *ready[job + 1 :]]
            ends.append(best_schedule(machines, durations, *state, free | {machine: end}))
    return min(ends, default=max(ready))


@seeds
def test_job_shop_is_optimal_with_repeated_machines_and_zero_or_decimal_times(seed):
    rng = np.random.default_rng(seed)
    machines, durations = rng.integers(3, size=(3, 3)), rng.integers(6, size=(3, 3)) * 0.7
    found = JobShop(machines, durations).solve(budget=60, seed=0)
    best = best_schedule(machines, durations, [0] * 3, [0] * 3, {})
    assert found.objective == pytest.approx(best)
    assert found.bound <= best + 1e-9


@seeds
def test_tabu_search_never_makes_an_awkward_shop_worse(seed):
    rng = np.random.default_rng(seed)
    shop = JobShop(rng.integers(4, size=(8, 6)), rng.integers(3, size=(8, 6)) * 0.1)
    start = rng.permutation(48)
    values = [shop(start), *(shop.verify(shop.decode(x)) for x in shop.improve(start, rng))]
    assert (np.diff(values) < 1e-9).all()
    assert values[-1] < values[0]


@seeds
def test_flow_shop_is_optimal(seed):
    shop = FlowShop(np.random.default_rng(seed).integers(50, size=(seed + 1, 4)))
    found = shop.solve(budget=30, seed=0)
    assert found.bound <= found.objective == min(map(shop.verify, permutations(range(shop.size))))
    assert shop.as_job_shop.verify(shop.schedule(found.solution)) == found.objective


def fewest_bins(sizes, loads, capacity):
    if not sizes:
        return len(loads)
    options = [[*loads[:k], load + sizes[0], *loads[k + 1 :]] for k, load in enumerate([*loads, 0])]
    return min(fewest_bins(sizes[1:], o, capacity) for o in options if max(o) <= capacity)


@seeds
def test_bin_packing_is_optimal(seed):
    sizes = np.random.default_rng(seed).integers(15, 70, 9).tolist()
    found = BinPacking(sizes, 100).solve(budget=60, seed=0)
    assert found.bound <= found.objective == fewest_bins(sizes, [], 100)


@pytest.mark.parametrize("pieces", [3, 14])
def test_bins_that_were_cut_up_are_put_together_again(pieces, rng):
    cuts = np.sort(rng.integers(1, 1000, (12, pieces - 1)))
    sizes = np.diff(cuts, prepend=0, append=1000).ravel()
    found = BinPacking(sizes / 10, 100).solve(budget=3000, seed=0)
    assert (found.objective, found.optimal) == (12, True)


def test_decimals_fit_exactly_as_written():
    assert BinPacking([0.1, 0.2], 0.3).solve(seed=0).objective == 1
    assert BinPacking([0.1, 0.2000000001], 0.3).solve(seed=0).objective == 2
    assert Knapsack([1, 1], [0.1, 0.2], 0.3).solve(seed=0).solution == [0, 1]


@seeds
@pytest.mark.parametrize("constraints", [1, 3])
def test_knapsack_is_optimal(seed, constraints):
    rng = np.random.default_rng(seed)
    profits, weights = rng.integers(30, size=12), rng.integers(20, size=(constraints, 12))
    capacities = rng.integers(10 * seed + 1, size=constraints)
    choices = np.array(list(product((0, 1), repeat=12)))
    best = (choices @ profits)[(choices @ weights.T <= capacities).all(axis=1)].max()
    found = Knapsack(profits, weights, capacities).solve(budget=200, seed=0)
    assert found.bound >= found.objective == best


SHOP = JobShop([[0, 1], [1, 0]], [[2, 3], [4, 1]])


@pytest.mark.parametrize(
    ("problem", "answer", "fault"),
    [
        (TSP([[0, 0], [0, 1], [1, 1]]), [0, 1, 1], "each city once"),
        (SHOP, [[0, 1], [4, 8]], "operation 1 of job 0 starts before time 2"),
        (SHOP, [[0, 2], [0, 4]], "machine 1 has two operations"),
        (SHOP, [[0, 2]], "a start time for each"),
        (FlowShop([[1], [2]]), [0], "each job once"),
        (BinPacking([6, 5], 10), [[0, 1]], "bin 0 holds 11"),
        (BinPacking([6, 5], 10), [[0]], "each item once"),
        (Knapsack([1, 1], [6, 5], 10), [0, 1], "load on constraint 0 is 11"),
        (Knapsack([1, 1], [1, 1], 10), [0, 0], "at most once"),
    ],
)
def test_the_checks_refuse_wrong_answers(problem, answer, fault):
    with pytest.raises(InputError, match=fault):
        problem.verify(answer)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TSP(), "coordinates, or distances"),
        (lambda: TSP(np.ones((5, 5))), "distances="),
        (lambda: TSP([[0, 1], [2]]), "rows of equal length"),
        (lambda: TSP([[0, 1], [2, math.nan]]), r"coordinates\[1, 1\] is nan"),
        (lambda: TSP([[120, 30]], metric="great-circle"), "latitude of city 0"),
        (lambda: TSP(distances=np.ones((2, 3))), "square"),
        (lambda: JobShop([[0.5]], [[1]]), "whole numbers"),
        (lambda: FlowShop([[1, -2]]), "at least 0"),
        (lambda: BinPacking([3, 12], 10), "Item 1 has size 12"),
        (lambda: Knapsack([1, 2], [1], 3), "a row of 2"),
        (lambda: SHOP([0, 1, 2, 9]), "not an ordering"),
        (lambda: SHOP.solve(0), "time_limit"),
        (lambda: fenbu.minimize(sum, fenbu.Binary(4), Improved("umda", SHOP)), "improves points"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_seed_repeats_a_run_that_ends_by_itself(rng):
    problem = TSP(rng.random((25, 2)))
    first, again = (problem.solve(seed=5) for _ in range(2))
    assert (first.solution, first.result.nfev) == (again.solution, again.result.nfev)
    assert "found nothing better" in first.message
    assert sum(first.result.model[0].values()) == pytest.approx(2)


def test_ctrl_c_leaves_a_checked_answer(rng):
    class Impatient:
        def search(self, space, rng, context):
            yield space.sample(3, rng)
            raise KeyboardInterrupt

    problem = TSP(rng.random((9, 2)))
    with pytest.raises(fenbu.Interrupted) as stop:
        problem.solve(method=Impatient())
    assert stop.value.result.objective == problem.verify(stop.value.result.solution)


def test_a_problem_is_a_hook_for_any_eda(rng):
    problem = TSP(rng.random((40, 2)))
    plain, hooked = (
        fenbu.minimize(problem, problem.space, method, budget=5, seed=0).fun
        for method in ("mallows", Improved("mallows", problem))
    )
    assert hooked < plain / 2


def test_known_optima_are_reached(data_folder):
    with (data_folder / "optima.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["family"] != "ising"]
    slow = ("dsj1000", "pcb442", "abz5", "ta01.", "la21", "ft10")
    for row in (row for row in rows if not any(name in row["file"] for name in slow)):
        path, _, instance = row["file"].partition("#")
        problem, optimum = (
            read(data_folder / path, instance=instance or None),
            float(row["optimum"]),
        )
        found = problem.solve(budget=20_000, target=optimum, seed=0)
        assert found.objective == optimum or found.optimal, row["file"]
