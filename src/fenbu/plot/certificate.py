"""A certificate's bound against the choice of model."""

from typing import TYPE_CHECKING, Any

from fenbu.files import PathLike
from fenbu.pacbayes.certificate import Certificate, confidence, describe, rounded_up
from fenbu.plot import picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The setting that goes along the x axis is the first of these that the choices have.
_ACROSS = ("gamma", "C", "amplitude", "weighting")


def plot_certificate(certificate: Certificate, path: PathLike) -> None:
    """Draw each candidate's bound, the certified model's, and the hold-out bound, to a file."""
    across = next((name for name in _ACROSS if name in certificate.settings), "")
    with picture(path, (8.0, 4.5)) as figure:
        axes = figure.subplots()
        _draw_choices(axes, certificate, across)
        place, risk = certificate.settings.get(across, "model"), certificate.risk
        kind = "blend" if "blend" in certificate.settings else "model"
        label = f"certified {kind}: {rounded_up(risk):f}" + " (vacuous)" * certificate.vacuous
        axes.plot([place], [risk], "k*", markersize=14, label=label, clip_on=False)
        if (other := certificate.holdout) is not None:
            label = f"hold-out model: {rounded_up(other.risk):f}"
            axes.axhline(other.risk, color="grey", linestyle="--", label=label)
        if not isinstance(place, str):
            axes.set_xscale("log")
            values = sorted({choice.settings[across] for choice in certificate.choices})
            ticks = values[:: 1 + len(values) // 10]
            axes.set_xticks(ticks, [f"{value:.3g}" for value in ticks])
            axes.minorticks_off()
        axes.set(xlabel=across, ylabel=f"bound on the {certificate.loss}", ylim=(0, None))
        axes.set_title(f"Bounds at {confidence(certificate.delta)} confidence")
        axes.grid(alpha=0.3)
        figure.legend(loc="outside right upper", frameon=False)


def _draw_choices(axes: "Axes", certificate: Certificate, across: str) -> None:
    lines: dict[str, list[tuple[Any, float]]] = {}
    for choice in certificate.choices:
        others = dict(choice.settings)
        place = others.pop(across, "model")
        if "blend" not in others:
            lines.setdefault(describe(others), []).append((place, choice.risk))
    for name, points in lines.items():
        style = "o" if isinstance(points[0][0], str) else "o-"
        axes.plot(*zip(*points, strict=True), style, markersize=4, label=name or "candidates")
