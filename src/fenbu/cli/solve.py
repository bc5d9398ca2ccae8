"""``fenbu solve``: solve an instance file."""

import math
import sys
import textwrap
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from fenbu import checks
from fenbu.cli.output import print_json
from fenbu.cli.reading import Switch
from fenbu.errors import InputError, Interrupted

if TYPE_CHECKING:
    from fenbu.problems import Problem, Solution

Kind = Literal["tsp", "jobshop", "flowshop", "binpacking", "knapsack", "network"]

# Loading and reading count against the time limit, but leave the search at least this long.
_LEAST_SECONDS = 0.4

# Lines of an answer that the summary shows.
_MOST_LINES = 40

_CAPTIONS = {
    "tsp": "Cities in the order of the tour",
    "jobshop": "Start times, a line for each job",
    "flowshop": "Jobs in order",
    "binpacking": "Items, a line for each bin",
    "knapsack": "Chosen items",
}


def solve(
    file: Path,
    /,
    *,
    kind: Kind | None = None,
    instance: str | None = None,
    time_limit: float | None = None,
    stop_at: float | None = None,
    seed: int | None = None,
    plot: Path | None = None,
    target: str | None = None,
    hidden: Annotated[list[int] | None, Parameter(consume_multiple=True, negative=())] = None,
    loss: str | None = None,
    json: Switch = False,
) -> None:
    """Solve a routing, scheduling, packing or knapsack instance, or train a small network.

    Args:
        file: A TSPLIB, OR-Library, Taillard or Pisinger file, or a table.
        kind: The kind of problem. The file's layout usually tells.
        instance: The name or number of one of the file's instances. By default, all are solved.
        time_limit: Seconds for the whole command. By default it ends when the search has settled,
            after 30 seconds an instance at most.
        stop_at: Stop at an objective this good.
        seed: Fixes the random numbers.
        plot: Draw the answer in this PNG, SVG or PDF file.
        target: Train a network to predict this column of the table.
        hidden: The units in each of the network's hidden layers. By default, one layer of 8.
        loss: The network's loss: error, balanced-error, log-loss, squared, absolute or maximum.
        json: Print one JSON object.
    """
    start = monotonic()
    left = math.inf if time_limit is None else checks.positive("--time-limit", time_limit)
    from fenbu.plot import solutions as drawing

    problems = _read(file, kind, instance, target, hidden, loss)
    for note in problems[0].notes:
        print(note, file=sys.stderr)
    if plot is not None:
        if len(problems) > 1:
            raise InputError(
                f"{file} holds {len(problems)} instances. Choose one to draw with --instance."
            )
        drawing.require_drawable(plot)
    found: list[Solution] = []
    left = max(left - (monotonic() - start), min(left, _LEAST_SECONDS))
    try:
        for k, problem in enumerate(problems):
            seconds, start = max(left / (len(problems) - k), 1e-3), monotonic()
            found.append(problem.solve(time_limit and seconds, seed=seed, target=stop_at))
            left -= min(monotonic() - start, seconds)
    except Interrupted as stop:
        found += [stop.result] if stop.result else []
        raise
    finally:
        if found:
            (_show_json if json else _show_summary)(found, several=len(problems) > 1)
    if plot is not None:
        drawing.draw(found[0], plot)


def _read(
    file: Path,
    kind: str | None,
    instance: str | None,
    target: str | None,
    hidden: list[int] | None,
    loss: str | None,
) -> list["Problem"]:
    from fenbu.problems import NeuralNetwork, read, read_all

    if kind != "network" and (target, hidden, loss) == (None, None, None):
        return read_all(file, kind) if instance is None else [read(file, kind, instance)]
    if kind not in (None, "network") or instance is not None:
        raise InputError(
            "--target, --hidden and --loss train a network, with no other kind or instance."
        )
    if target is None:
        raise InputError("Name the column that the network is to predict with --target.")
    return [NeuralNetwork(file, target, hidden or 8, loss, name=file.stem)]


def _fields(found: "Solution") -> dict[str, Any]:
    problem = found.problem
    return {
        "name": problem.name,
        "kind": problem.kind,
        **{name: getattr(found, name) for name in ("objective", "bound", "optimal", "message")},
        "seed": found.result.seed,
        **{
            name: getattr(problem, name) for name in ("inputs", "classes") if hasattr(problem, name)
        },
        "solution": found.solution,
    }


def _show_json(found: list["Solution"], several: bool) -> None:
    print_json({"instances": [_fields(one) for one in found]} if several else _fields(found[0]))


def _show_summary(found: list["Solution"], several: bool) -> None:
    if several:
        print("\n".join(str(one).replace("\n", "; ") for one in found))
        print("For the answers, add --instance NAME or --json.")
        return
    one = found[0]
    print(f"{one}\n{one.message[:-1]} (seed {one.result.seed}).")
    if one.problem.kind not in _CAPTIONS:
        print("New rows may fare worse. For the weights, add --json.")
        return
    rows = one.solution if one.solution and isinstance(one.solution[0], list) else [one.solution]
    texts = (" ".join(f"{x:.12g}" for x in row) for row in rows)
    lines = [
        line
        for text in texts
        for line in textwrap.wrap(text, 96, subsequent_indent="  " * (len(rows) > 1))
    ]
    rest = ["... For the whole answer, add --json."] if len(lines) > _MOST_LINES else []
    counting = "" if one.problem.kind == "jobshop" else ", counted from 0"
    print("\n  ".join([f"\n{_CAPTIONS[one.problem.kind]}{counting}:", *lines[:_MOST_LINES], *rest]))
