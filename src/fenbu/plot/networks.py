"""A network's graph in layers, parents above children (Sugiyama, Tagawa and Toda 1981)."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from fenbu import limits
from fenbu.arrays import Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.named import Directed
from fenbu.files import PathLike
from fenbu.plot import picture

# In inches: a letter's width, a line's height, and the room between boxes and between layers.
_LETTER, _LINE, _APART, _BETWEEN = 0.08, 0.15, 0.16, 0.45

_LONGEST_LINE, _MOST_STATES, _SWEEPS = 28, 6, 12


def draw_network(
    network: Any,
    path: PathLike,
    beliefs: Mapping[str, Any] | None = None,
    evidence: Mapping[str, Any] | None = None,
    strengths: Mapping[tuple[str, str], float] | None = None,
) -> None:
    """Draw the graph, with any ``beliefs`` and ``evidence``. Weak edges are drawn faint."""
    names, directed = network.variables, isinstance(network, Directed)
    limits.require(len(names), limits.DRAWN_VARIABLES, "variables to draw", "Write a .dot file.")
    edges = [(network.columns.index(a), network.columns.index(b)) for a, b in network.edges]
    texts = [_lines(name, beliefs or {}, evidence or {}) for name in names]
    sizes = np.array([(_LETTER * max(map(len, t)) + 0.15, _LINE * len(t) + 0.1) for t in texts])
    layers, routes = _route(Graph.from_edges(len(names), edges), edges)
    sizes = np.concatenate((sizes, np.zeros((len(layers) - len(names), 2))))
    x = _spread(layers, routes, sizes[:, 0])
    tallest = np.array([sizes[layers == k, 1].max(initial=0) for k in range(layers.max() + 1)])
    sizes[:, 1] = tallest[layers]
    gap = _BETWEEN + min(np.ptp(x) / 30, 1.5)
    y = -(np.cumsum(tallest + gap) - tallest / 2)[layers]
    low = (np.column_stack((x, y)) - sizes / 2).min(axis=0) - 0.2
    high = (np.column_stack((x, y)) + sizes / 2).max(axis=0) + 0.2
    with picture(path, tuple(high - low)) as figure:
        from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.set_axis_off()
        for edge, route in zip(network.edges, routes, strict=True):
            style = {"arrowstyle": "-|>" if directed else "-", "mutation_scale": 10, "lw": 0.9}
            alpha = 0.15 + 0.85 * (strengths or {}).get(edge, 1.0)
            curve = _curve(x[route], y[route], sizes[route])
            axes.add_artist(FancyArrowPatch(path=curve, color="#445566", alpha=alpha, **style))  # type: ignore[arg-type]
        for i, lines in enumerate(texts):
            width, height = sizes[i]
            corner = x[i] - width / 2, y[i] - height / 2
            fill = "#ffe3a3" if names[i] in (evidence or {}) else "#e6f0fa"
            shape = "round,pad=0,rounding_size=0.06"
            axes.add_artist(
                FancyBboxPatch(corner, width, height, boxstyle=shape, fc=fill, ec="#445566")
            )
            for k, line in enumerate(lines):
                level = y[i] + height / 2 - 0.05 - _LINE * (k + 0.5)
                axes.text(x[i], level, line, ha="center", va="center", size=7.5 if k else 8.5)


def _lines(name: str, beliefs: Mapping[str, Any], evidence: Mapping[str, Any]) -> list[str]:
    def short(text: str) -> str:
        text = "".join(letter if letter.isprintable() else " " for letter in text)
        return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 1] + "…"

    if name in evidence:
        return [short(name), short(f"= {evidence[name]}")]
    if isinstance(belief := beliefs.get(name), Mapping):
        likely = sorted(belief, key=lambda state: -belief[state])[:_MOST_STATES]
        return [short(name), *(f"{short(s)}  {p:.1%}" for s, p in belief.items() if s in likely)]
    return [short(name)] + [str(belief)] * (belief is not None)


def _route(graph: Graph, edges: list[tuple[int, int]]) -> tuple[Ints, list[list[int]]]:
    """Each point's layer, and each edge's points. A long edge gets a point in every layer."""
    layers, children = [0] * len(graph), [list[int]() for _ in range(len(graph))]
    for parent, child in graph.edges:
        layers[child] = max(layers[child], layers[parent] + 1)
        children[parent].append(child)
    for node in graph.order[::-1].tolist():
        if len(children[node]) > graph.degrees[node]:  # Lower down, its edges are shorter in all.
            layers[node] = min(layers[child] for child in children[node]) - 1
    routes = []
    for parent, child in edges:
        crossed = range(layers[parent] + 1, layers[child])
        routes.append([parent, *range(len(layers), len(layers) + len(crossed)), child])
        layers += crossed
    return np.array(layers), routes


def _spread(layers: Ints, routes: list[list[int]], widths: Floats) -> Floats:
    """Each point's place across: near the mean of its neighbours, and clear of the others."""
    from scipy.optimize import isotonic_regression

    links = np.array([pair for route in routes for pair in pairwise(route)], np.int64).reshape(
        -1, 2
    )
    x, rows = np.zeros(len(layers)), [np.flatnonzero(layers == k) for k in np.unique(layers)]
    for sweep in range(3 * _SWEEPS):
        # First follow the layer above and the layer below in turn, then both.
        pulls = links[:, :: 1 if sweep % 2 else -1]
        pulls = pulls if sweep < _SWEEPS else np.concatenate((links, links[:, ::-1]))
        counts = np.bincount(pulls[:, 0], minlength=len(x)) + 0.01
        for row in rows[:: -1 if sweep % 2 else 1]:
            wanted = (np.bincount(pulls[:, 0], x[pulls[:, 1]], len(x)) + 0.01 * x) / counts
            order = row[np.argsort(wanted[row], kind="stable")]
            room = widths[order] + _APART
            packed = np.cumsum(room) - room / 2
            x[order] = packed + isotonic_regression(wanted[order] - packed).x
    return x


def _curve(x: Floats, y: Floats, sizes: Floats) -> Any:
    """From the bottom of the first box to the top of the last, by way of each layer."""
    from matplotlib.path import Path

    points = np.column_stack((x, y))
    for end, near, side in ((0, 1, -1), (-1, -2, 1)):
        lean = np.tanh(x[near] - x[end]) * 0.4 * sizes[end, 0]
        points[end] += lean, side * sizes[end, 1] / 2
    # An edge keeps its slant through a low layer, and straightens to pass between tall boxes.
    tangents = np.gradient(points, axis=0) / 3
    tangents[:, 0] *= np.minimum(1, 2 * _LINE / sizes[:, 1]) ** 2 / 1.5
    tangents[0], tangents[-1] = (points[1] - points[0]) / 4, (points[-1] - points[-2]) / 4
    steps = np.stack((points[:-1] + tangents[:-1], points[1:] - tangents[1:], points[1:]), axis=1)
    vertices = np.concatenate((points[:1], steps.reshape(-1, 2)))
    return Path(vertices, [Path.MOVETO] + [Path.CURVE4] * (len(vertices) - 1))
