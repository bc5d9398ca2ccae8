"""The rows by cluster, and the evidence for each number of components."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fenbu.arrays import Floats
from fenbu.files import PathLike
from fenbu.plot import picture

if TYPE_CHECKING:
    from fenbu.cluster import Clustering

# Rows drawn in all, shared equally so that a rare cluster shows.
_MOST_ROWS = 4000

_MOST_IN_LEGEND, _MOST_LABELS = 10, 30


def draw_clusters(clustering: "Clustering", path: PathLike) -> None:
    """Rows on two axes, or without numbers the shares of the labels; then the evidence."""
    with picture(path, (11, 4.8)) as figure:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        (_scatter if clustering.numeric else _shares)(clustering, left)
        figure.legend(
            *(x[:_MOST_IN_LEGEND] for x in left.get_legend_handles_labels()),
            loc="outside left center",
            title="cluster (rows)",
            fontsize="small",
        )
        _evidence(clustering, right)


def _style(clustering: "Clustering", k: int) -> dict[str, str]:
    return {
        "color": f"C{k % 10}",
        "marker": "os^Dv"[k // 10 % 5],
        "label": f"{k} ({clustering.sizes[k]:,})",
    }


def _scatter(clustering: "Clustering", axes: Any) -> None:
    rng, count = np.random.default_rng(0), clustering.n_clusters
    members = [
        rng.permutation(np.flatnonzero(clustering.labels == k))[: _MOST_ROWS // count]
        for k in range(count)
    ]
    rows, names = np.concatenate(members), clustering.numeric
    labels = clustering.labels[rows]
    values = np.column_stack([clustering.table.numbers([x], missing=True)[rows] for x in names])
    centres = np.column_stack(list(clustering.means.values()))
    if len(names) > 2:
        values, names = (
            _plane(values, centres, labels),
            ["first discriminant", "second discriminant"],
        )
    elif len(names) == 1:
        values, names = (
            np.column_stack([values, labels + rng.uniform(-0.3, 0.3, len(rows))]),
            [*names, "cluster"],
        )
        axes.set_yticks(range(count))
    for k in range(count):
        chosen = labels == k
        sureness = clustering.probabilities[rows[chosen], k]
        axes.scatter(
            *values[chosen].T, s=2 + 14 * sureness**3, linewidths=0, **_style(clustering, k)
        )
    axes.set(xlabel=names[0], ylabel=names[1], title="Smaller marks are less certain")


def _plane(values: Floats, centres: Floats, labels: Any) -> Floats:
    """The two directions of most variance, in units of the spread within clusters."""
    middle = np.nanmedian(np.vstack([centres, np.zeros(centres.shape[1])]), axis=0)
    centres = np.where(np.isnan(centres), middle, centres)[labels]
    values = np.where(np.isnan(values), centres, values)
    units = np.ptp(values, axis=0)
    units[units == 0] = 1
    _, spreads, axes = np.linalg.svd((values - centres) / units, full_matrices=False)
    # Few rows in many columns are always separable, so flat directions get no more weight.
    floor = spreads.mean() * max(len(spreads) / len(values), 1e-3) + 1e-12
    standard = (values - values.mean(axis=0)) / units
    inside = standard @ axes.T
    white = (inside / (spreads + floor)) @ axes + (standard - inside @ axes) / floor
    if len(set(labels)) == 1:
        white = standard
    left, lengths, _ = np.linalg.svd(white, full_matrices=False)
    return left[:, :2] * lengths[:2] * np.sqrt(len(values))


def _shares(clustering: "Clustering", axes: Any) -> None:
    shares = {
        f"{name} = {label}": share
        for name, by_label in clustering.frequencies.items()
        for label, share in list(by_label.items())[len(by_label) == 2 :]
    }
    names = sorted(shares, key=lambda name: -np.ptp(shares[name]))[:_MOST_LABELS]
    for k in range(clustering.n_clusters):
        axes.scatter(
            [shares[name][k] for name in names], range(len(names)), **_style(clustering, k)
        )
    axes.set_yticks(range(len(names)), names, fontsize="small")
    axes.set(xlabel="share of the cluster", xlim=(-0.03, 1.03))
    axes.invert_yaxis()


def _evidence(clustering: "Clustering", axes: Any) -> None:
    levels, best = clustering.evidence_by_family, max(clustering.evidence.values())
    for family in levels[min(levels)]:
        counts = [count for count, level in levels.items() if family in level]
        axes.plot(counts, [levels[count][family] - best for count in counts], ".-", label=family)
    axes.axvline(clustering.n_components, color="black", linewidth=0.6, linestyle=":")
    axes.set_yscale("symlog", linthresh=10)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="components", ylabel="log evidence, from the best", ylim=(None, 2))
    if clustering.numeric:
        axes.legend(title="covariance", fontsize="small")
