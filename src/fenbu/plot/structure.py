"""The dependencies that a model has learnt, as a ring on which linked variables sit together."""

from itertools import combinations
from typing import Any

import numpy as np

from fenbu.arrays import Floats, Ints
from fenbu.optimize.journal.checkpoint import Checkpoint
from fenbu.optimize.journal.summary import summary
from fenbu.optimize.result import Result
from fenbu.plot.runs import shortened

# The most variables on the ring: those with the strongest links.
_MOST = 128

# The largest group of a linkage tree that is drawn.
_LARGEST_GROUP = 12

Links = dict[tuple[str, str], float]


def learnt_links(source: Any) -> Links:
    """Pairs of names, each with its correlation or else 1, from a model, result or checkpoint."""
    if isinstance(source, Checkpoint):
        found = source.model
    else:
        model = source.model if isinstance(source, Result) else source
        found = {} if model is None else summary(model)
    if "correlations" in found:
        return {(a, b): float(strength) for a, b, strength in found["correlations"]}
    if "edges" in found and found.get("kind") != "MarginalProduct":
        return dict.fromkeys(map(tuple, found["edges"]), 1.0)
    links, used = Links(), set[str]()
    for group in found.get("groups", ()):  # A tree's groups nest, and the clearest come first.
        if len(group) <= _LARGEST_GROUP and used.isdisjoint(group):
            used.update(group)
            links |= dict.fromkeys(combinations(group, 2), 1.0)
    return links


def structure(source: Any, axes: Any) -> Any:
    """Draw the `learnt_links` of ``source``. Each connected set of variables has its own colour."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    axes.set(aspect="equal", xlim=(-1.1, 1.1), ylim=(-1.1, 1.1))
    axes.set_axis_off()
    if not (links := learnt_links(source)):
        axes.text(0, 0, "No dependencies were learnt.", ha="center")
        return axes
    names, weights = _matrix(links)
    order, families = _arrange(np.abs(weights))
    # A gap of one place stands between families.
    slots = np.arange(len(order)) + np.append(0, np.cumsum(np.diff(families[order]) != 0))
    angles = np.empty(len(order))
    angles[order] = np.pi / 2 - 2 * np.pi * (slots + 1) / (
        slots[-1] + 1 + (slots[-1] >= len(order))
    )
    places, signed = (
        np.column_stack((np.cos(angles), np.sin(angles))),
        (weights != np.round(weights)).any(),
    )
    for i, j in np.argwhere(np.triu(weights)):
        # Neighbours get shallow arcs, and distant variables chords through the middle.
        bend = (places[i] + places[j]) / 2 * max(0, 0.85 - np.hypot(*(places[i] - places[j])) / 2)
        curve = Path([places[i], bend, places[j]], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        strength = weights[i, j]
        colour = ("C3" if strength > 0 else "C0") if signed else f"C{families[i] % 10}"
        width = 3 * strength**2 if signed else 1.2
        axes.add_patch(PathPatch(curve, fill=False, edgecolor=colour, linewidth=width, alpha=0.7))
    colours = "0.3" if signed else [f"C{family % 10}" for family in families]
    axes.scatter(*places.T, s=min(60, 1500 / len(names)), c=colours, zorder=3)
    for name, place, angle in zip(names, places, np.degrees(angles), strict=True):
        left = place[0] < -1e-9
        axes.text(
            *1.05 * place,
            shortened(name, 26),
            rotation=angle + 180 * left,
            rotation_mode="anchor",
            ha="right" if left else "left",
            va="center",
            fontsize=min(10, 800 / len(names)),
            parse_math=False,
        )
    if signed:
        for colour, label in (("C3", "rise together"), ("C0", "trade off")):
            axes.plot([], [], color=colour, label=label)
        axes.legend(loc="lower right", frameon=False, fontsize="small")
    reach = 1.15 + 0.035 * min(26, max(map(len, names))) * min(1, 80 / len(names))
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
    return axes


def _matrix(links: Links) -> tuple[list[str], Floats]:
    strongest = sorted(links, key=lambda pair: -abs(links[pair]))
    names = list(dict.fromkeys(name for pair in strongest for name in pair))[:_MOST]
    index, weights = {name: k for k, name in enumerate(names)}, np.zeros((len(names), len(names)))
    for (a, b), strength in links.items():
        if a in index and b in index:
            weights[index[a], index[b]] = weights[index[b], index[a]] = strength
    return names, weights


def _arrange(weights: Floats) -> tuple[Ints, Ints]:
    """An order that keeps short paths short, and each variable's connected set, in that order."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.sparse.csgraph import connected_components, shortest_path
    from scipy.spatial.distance import squareform

    steps = shortest_path(np.where(weights > 0, 1.1 - weights, 0), directed=False)
    distances = squareform(np.minimum(steps, 10 * len(steps)), checks=False)
    order = leaves_list(linkage(distances, "average", optimal_ordering=True))
    families = connected_components(weights)[1]
    first_seen = np.argsort(np.unique(families[order], return_index=True)[1])
    return order, np.argsort(first_seen)[families]
