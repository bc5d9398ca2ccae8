"""The files of OR-Library, Taillard and Pisinger. Each reader returns all of a file's instances."""

import re
from functools import partial

import numpy as np

from fenbu.arrays import Floats
from fenbu.problems.lines import Lines
from fenbu.problems.packing.bins import BinPacking
from fenbu.problems.packing.knapsack import Knapsack
from fenbu.problems.shops.flow import FlowShop
from fenbu.problems.shops.job import JobShop
from fenbu.problems.tsp.problem import TSP


def cities(lines: Lines) -> TSP:
    """A line for each city: x and y, with its number first or without."""
    width = min(3, max(2, len(lines.all[0].text.split())))
    rows = np.array([lines.row("a city's coordinates", width, least=-np.inf) for _ in lines.all])
    if width == 3 and (np.diff(rows[:, 0]) != 1).any():
        raise lines.error("of three numbers, the first must count the cities.", lines.all[0])
    return TSP(rows[:, -2:])


def job_shops(lines: Lines) -> list[JobShop]:
    """Jobs and machines, then each job's line of (machine, time) pairs; or Taillard's tables."""
    found: list[JobShop] = []
    while (name := _next_instance(lines)) is not None:
        jobs, machines = _shop_size(lines)
        if lines.skip_words():
            times = [lines.row(f"the times of job {j + 1}", machines) for j in range(jobs)]
            lines.finish(f"{jobs} jobs")
            lines.skip_words()
            rows = [
                lines.row(f"the machines of job {j + 1}", machines, least=1) for j in range(jobs)
            ]
            routes = np.array(rows) - 1
        else:
            routes, times = _routes(lines, jobs, machines)
        found.append(lines.build(partial(JobShop, routes, times, name=name)))
        lines.finish(f"{jobs} jobs")
    return found


def flow_shops(lines: Lines) -> list[FlowShop]:
    """Jobs and machines, then a line of times for each machine; or a job shop with one route."""
    found: list[FlowShop] = []
    while (name := _next_instance(lines)) is not None:
        jobs, machines = _shop_size(lines)
        titled = lines.skip_words()
        words = lines.ahead.text.split() if lines.ahead else []
        if not titled and len(words) == 2 * machines and words[::2] == [*map(str, range(machines))]:
            routes, times = _routes(lines, jobs, machines)
            for job in np.flatnonzero((routes != np.arange(machines)).any(axis=1)):
                line = lines.all[lines.place - jobs + job]
                raise lines.error("in a flow shop, each job takes the machines in order.", line)
        else:
            rows = [lines.row(f"the times of machine {k + 1}", jobs) for k in range(machines)]
            times = np.transpose(rows).tolist()
        found.append(lines.build(partial(FlowShop, times, name=name)))
        lines.finish(f"{jobs} jobs and {machines} machines")
    return found


def _next_instance(lines: Lines) -> str | None:
    """Pass over the words before an instance, and return its name. None at the end of the file."""
    first = lines.place == 0
    named = re.findall(r"^instance\s+(\S+)$", "\n".join(lines.skip_words()), re.I | re.M)
    return None if lines.ahead is None and not first else named[-1] if named else ""


def _shop_size(lines: Lines) -> tuple[int, int]:
    header = lines.row("the numbers of jobs and machines", 2, 5, 6)
    return lines.count(header[0], "jobs"), lines.count(header[1], "machines")


def _routes(lines: Lines, jobs: int, machines: int) -> tuple[Floats, list[list[float]]]:
    rows = []
    for job in range(jobs):
        rows.append(lines.row(f"job {job + 1} of {jobs}", 2 * machines))
        for machine in rows[-1][::2]:
            if machine > machines or machine != int(machine):
                raise lines.error(f"there is no machine {machine:g} among {machines}.")
    routes = np.array(rows)[:, ::2]
    if routes.min() == 0 and routes.max() == machines:  # Counting from 1 is fine, but not both.
        line = lines.all[lines.place - jobs + routes.max(axis=1).argmax()]
        raise lines.error(f"there is no machine {machines}, since they count from 0.", line)
    return routes, [row[1::2] for row in rows]


def bin_packings(lines: Lines) -> list[BinPacking]:
    """A count of instances, each with a name, "capacity items best" and the sizes.

    One instance may also be just the number of items, the capacity and the sizes.
    """
    lines.skip_words()
    count = lines.count(lines.row("the first count", 1)[0], "instances or items")
    if lines.ahead and lines.ahead.numeric and len(lines.ahead.text.split()) == 1:
        return [_bin_packing(lines, lines.row("the capacity", 1)[0], count, "")]
    found = []
    for k in range(count):
        name = lines.take(f"instance {k + 1} of {count}").text
        capacity, items, *_ = lines.row(f"the capacity and item count of {name}", 2, 3)
        found.append(_bin_packing(lines, capacity, lines.count(items, "items"), name))
    lines.skip_words()
    lines.finish(f"{count} instances")
    return found


def _bin_packing(lines: Lines, capacity: float, count: int, name: str) -> BinPacking:
    sizes = lines.block(f"the sizes of {name or 'the items'}", count, most=capacity)
    lines.finish(f"{count} items")
    return lines.build(partial(BinPacking, sizes, capacity, name=name))


def knapsacks(lines: Lines) -> list[Knapsack]:
    """Pisinger's layouts, for one constraint, and OR-Library's, for several."""
    if any(re.fullmatch(r"n\s+\d+", line.text) for line in lines.all[:3]):
        return _pisinger(lines)
    lines.skip_words()
    header = lines.row("the header", 1, 2, 3)
    if len(header) == 2:
        found = [_plain_knapsack(lines, lines.count(header[0], "items"), header[1])]
    else:
        lines.place -= len(header) == 3
        count = lines.count(header[0], "instances") if len(header) == 1 else 1
        found = [_multidimensional(lines, k + 1) for k in range(count)]
    lines.skip_words()
    lines.finish(f"{found[0].size} items" if len(found) == 1 else f"{len(found)} instances")
    return found


def _plain_knapsack(lines: Lines, count: int, capacity: float) -> Knapsack:
    items = np.array([lines.row(f"item {k + 1} of {count}", 2) for k in range(count)])
    rest = lines.ahead.text.split() if lines.ahead else []
    lines.place += len(rest) == count and set(rest) <= {"0", "1"}  # A known answer.
    return Knapsack(items[:, 0], items[:, 1], capacity)


def _multidimensional(lines: Lines, k: int) -> Knapsack:
    header = lines.row(f"the items, constraints and optimum of instance {k}", 3)
    n, m = lines.count(header[0], "items"), lines.count(header[1], "constraints")
    data = lines.block(f"instance {k}", n + m * n + m)
    return Knapsack(data[:n], data[n:-m].reshape(m, n), data[-m:])


def _pisinger(lines: Lines) -> list[Knapsack]:
    """A name, lines such as ``n 50`` and ``c 995``, then ``number,profit,weight,chosen``."""
    found = []
    while lines.ahead:
        name, fields = lines.take("a name").text, {}
        while lines.ahead and not lines.ahead.numeric:
            key, *rest = lines.take("the items").text.split()
            fields[key] = lines.parse(" ".join(rest), f"the value of {key}")
        if not (fields.get("n") and fields.get("c")):
            raise lines.error(f"{name} needs the lines 'n ITEMS' and 'c CAPACITY'.")
        count, items = lines.count(fields["n"][0], "items"), []
        for k in range(count):
            what = f"item {k + 1} of {count}"
            items.append(lines.parse(lines.take(what).text.replace(",", " "), what))
            if len(items[-1]) != 4:
                raise lines.error(f"{what} should be number,profit,weight,chosen.")
        lines.finish(f"{count} items")
        _, profits, weights, _ = np.transpose(items)
        found.append(Knapsack(profits, weights, fields["c"][0], name=name))
    return found
