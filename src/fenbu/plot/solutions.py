"""Pictures of the ready problems' answers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fenbu.arrays import Array
from fenbu.errors import InputError
from fenbu.files import PathLike, as_path
from fenbu.plot import picture, picture_format
from fenbu.problems import TSP, BinPacking, FlowShop, JobShop, Knapsack, Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With more cities or bars than this, their numbers are left out.
_LABELLED_CITIES, _LABELLED_BARS = 60, 250


def require_drawable(path: PathLike) -> None:
    """Refuse a picture that could not be saved, before the work of solving."""
    picture_format(path)
    if not as_path(path).parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no such folder.")


def draw(found: Solution, path: PathLike) -> None:
    """Save a tour, a Gantt chart, the bins, a knapsack's items, or a network's falling loss."""
    problem, answer = found.problem, found.solution
    with picture(path, (7, 6.5) if isinstance(problem, TSP) else (9, 5)) as figure:
        axes = figure.add_subplot(title=str(found))
        if isinstance(problem, TSP):
            _tour(axes, problem, answer)
        elif isinstance(problem, JobShop):
            _gantt(axes, problem, answer)
        elif isinstance(problem, FlowShop):
            _gantt(axes, problem.as_job_shop, problem.schedule(answer))
        elif isinstance(problem, BinPacking):
            _bins(axes, problem, answer)
        elif isinstance(problem, Knapsack):
            _items(axes, problem, answer)
        else:
            steps = [*found.result.history, (found.result.nfev, found.result.fun)]
            axes.step(*zip(*steps, strict=True), ".-", where="post")
            axes.set(xlabel="networks scored", ylabel=problem.measure, xlim=(0, None))


def _tour(axes: "Axes", problem: TSP, tour: list[int]) -> None:
    if problem.coordinates is None:
        places = _laid_out(np.asarray(problem.distances))
        axes.set(xticks=[], yticks=[], xlabel="Cities are placed to approximate their distances.")
    elif problem.metric in ("GEO", "great-circle"):
        places = problem.coordinates[:, ::-1]
        axes.set(xlabel="longitude", ylabel="latitude")
    else:
        places = problem.coordinates[:, :2]
    thickness = min(1.2, 40 / problem.size**0.5)
    axes.plot(
        *places[[*tour, tour[0]]].T, "o-", lw=thickness, ms=2.5 * thickness, mfc="k", mec="none"
    )
    axes.set_aspect("equal", "datalim")
    for city, place in enumerate(places if problem.size <= _LABELLED_CITIES else []):
        axes.annotate(str(city), place, (2, 2), textcoords="offset points", fontsize=7)


def _laid_out(distances: Array) -> Array:
    """Classical multidimensional scaling."""
    from scipy.linalg import eigh

    squares = np.pad((distances + distances.T) ** 2 / 4, (0, max(0, 2 - len(distances))))
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = eigh(centred / 2, subset_by_index=(0, 1))
    return (vectors * np.sqrt(np.abs(values)))[: len(distances)]


def _gantt(axes: "Axes", shop: JobShop, starts: list[list[float]]) -> None:
    jobs = np.indices(shop.machines.shape)[0].ravel()
    left, rows = np.ravel(starts), shop.machines.ravel()
    _boxes(axes, np.array([left, left + shop.durations.ravel(), rows - 0.4, rows + 0.4]), jobs)
    axes.set(xlabel="time (bars are numbered by job)", ylabel="machine")
    axes.invert_yaxis()
    axes.locator_params("y", integer=True, nbins=20)


def _bins(axes: "Axes", problem: BinPacking, bins: list[list[int]]) -> None:
    items = np.concatenate(bins)
    columns = np.repeat(np.arange(len(bins)), [len(group) for group in bins])
    tops = np.concatenate([problem.sizes[group].cumsum() for group in bins])
    _boxes(
        axes, np.array([columns - 0.45, columns + 0.45, tops - problem.sizes[items], tops]), items
    )
    axes.axhline(problem.capacity, color="k", lw=0.8, ls="--")
    axes.set(xlabel="bin", ylabel="load", ylim=(0, 1.03 * problem.capacity))
    axes.locator_params("x", integer=True)


def _boxes(axes: "Axes", sides: Array, labels: Array) -> None:
    """A rectangle for each column of ``sides``: left, right, bottom and top."""
    from matplotlib import colormaps
    from matplotlib.collections import PolyCollection

    corners: Any = sides[[[0, 2], [1, 2], [1, 3], [0, 3]]].transpose(2, 0, 1)
    colours, few = colormaps["tab20"](labels % 20), len(labels) <= _LABELLED_BARS
    axes.add_collection(PolyCollection(corners, fc=colours, ec="white", lw=0.5 * few, alpha=0.8))
    axes.margins(0.01)
    axes.autoscale_view()
    shares = np.ptp(corners, axis=1) / np.maximum(np.ptp(corners, axis=(0, 1)), 1e-300)
    for k in np.flatnonzero((shares > (0.014, 0.025)).all(axis=1) & few):
        x, y = corners[k].mean(axis=0)
        axes.text(x, y, str(labels[k]), ha="center", va="center", fontsize=6)


def _items(axes: "Axes", problem: Knapsack, chosen: list[int]) -> None:
    shares = (problem.weights / np.maximum(problem.capacities, 1e-100)[:, None]).mean(axis=0)
    axes.plot(shares, problem.profits, ".", color="0.7", label="left out")
    axes.plot(shares[chosen], problem.profits[chosen], "o", ms=4, label="chosen")
    axes.set(xlabel="weight, as a share of the capacity", ylabel="profit")
    axes.legend()
