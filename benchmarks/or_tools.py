"""The ready problems in OR-Tools, modelled as its guides do. Each stops at a known optimum."""

from itertools import pairwise

import numpy as np
from ortools.constraint_solver import pywrapcp, routing_enums_pb2
from ortools.sat.python import cp_model

from fenbu.problems.tsp.distances import distances


def solve(problem, seconds, optimum=None, seed=0):
    """The best objective that OR-Tools finds, or None."""
    if problem.kind == "tsp":
        return _route(problem, seconds, optimum)
    if problem.kind not in _MODELS:
        return None
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    _MODELS[problem.kind](model, problem)
    parameters = solver.parameters
    parameters.max_time_in_seconds, parameters.num_workers, parameters.random_seed = (
        seconds,
        8,
        seed,
    )

    class Stop(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self):
            if self.objective_value == optimum:
                self.stop_search()

    solved = solver.solve(model, Stop()) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return round(solver.objective_value, 6) if solved else None


def _route(problem, seconds, optimum):
    size = problem.size
    matrix = distances(problem._metric, problem._table, *np.divmod(np.arange(size**2), size))
    manager = pywrapcp.RoutingIndexManager(size, 1, 0)
    routing = pywrapcp.RoutingModel(manager)
    costs = routing.RegisterTransitMatrix(matrix.reshape(size, size).astype(int).tolist())
    routing.SetArcCostEvaluatorOfAllVehicles(costs)
    settings = pywrapcp.DefaultRoutingSearchParameters()
    settings.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.PATH_CHEAPEST_ARC
    guided = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    settings.local_search_metaheuristic = guided
    settings.time_limit.FromMilliseconds(int(1000 * seconds))

    def stop_at_optimum():
        if routing.CostVar().Value() == optimum:
            routing.solver().FinishCurrentSearch()

    routing.AddAtSolutionCallback(stop_at_optimum)
    found = routing.SolveWithParameters(settings)
    return found and found.ObjectiveValue()


def _job_shop(model, shop):
    times, busy = shop.durations.astype(int).tolist(), {}
    horizon = sum(map(sum, times))
    starts = [[model.new_int_var(0, horizon, "") for _ in job] for job in times]
    makespan = model.new_int_var(0, horizon, "")
    for job in zip(starts, times, shop.machines.tolist(), strict=True):
        for (start, after), time, machine in zip(
            pairwise([*job[0], makespan]), *job[1:], strict=True
        ):
            busy.setdefault(machine, []).append(model.new_fixed_size_interval_var(start, time, ""))
            model.add(start + time <= after)
    for intervals in busy.values():
        model.add_no_overlap(intervals)
    model.minimize(makespan)
    return starts, times


def _flow_shop(model, shop):
    starts, times = _job_shop(model, shop.as_job_shop)
    for a, b in zip(*np.triu_indices(shop.size, 1), strict=True):
        first = model.new_bool_var("")
        for k in range(len(times[a])):
            model.add(starts[a][k] + times[a][k] <= starts[b][k]).only_enforce_if(first)
            model.add(starts[b][k] + times[b][k] <= starts[a][k]).only_enforce_if(~first)


def _bin_packing(model, problem):
    used = [model.new_bool_var("") for _ in range(int(1.25 * problem.bound) + 2)]
    places = [[model.new_bool_var("") for _ in used] for _ in range(problem.size)]
    for item in places:
        model.add_exactly_one(item)
    for flag, items in zip(used, zip(*places, strict=True), strict=True):
        load = cp_model.LinearExpr.weighted_sum(items, problem._units.tolist())
        model.add(load <= problem._room * flag)
    model.minimize(sum(used))


def _knapsack(model, problem):
    chosen = [model.new_bool_var("") for _ in range(problem.size)]
    for row, capacity in zip(problem.weights.astype(int), problem.capacities, strict=True):
        model.add(cp_model.LinearExpr.weighted_sum(chosen, row.tolist()) <= int(capacity))
    model.maximize(cp_model.LinearExpr.weighted_sum(chosen, problem.profits.tolist()))


_MODELS = {
    "jobshop": _job_shop,
    "flowshop": _flow_shop,
    "binpacking": _bin_packing,
    "knapsack": _knapsack,
}
