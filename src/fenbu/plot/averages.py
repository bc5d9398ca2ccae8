"""Which regressors matter, and which models hold them."""

from typing import TYPE_CHECKING

import numpy as np

from fenbu.files import PathLike
from fenbu.plot import picture

if TYPE_CHECKING:
    from fenbu.bma import Average

_MOST_TERMS, _MOST_MODELS = 50, 100


def draw_average(average: "Average", path: PathLike) -> None:
    """Inclusion probabilities, beside the top models, each as wide as it is probable."""
    names = sorted(average.inclusion, key=lambda name: -average.inclusion[name])[:_MOST_TERMS]
    models = average.top_models(_MOST_MODELS)
    edges = np.cumsum([0, *(model.probability for model in models)])
    kinds = [
        "categorical"
        if name not in average.mean
        else "positive"
        if average.mean[name] > 0
        else "negative"
        for name in names
    ]
    colours = {"positive": "C0", "negative": "C1", "categorical": "C7"}
    with picture(path, (9, 1.6 + 0.22 * len(names))) as figure:
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3))
        for kind in filter(kinds.__contains__, colours):
            rows = [i for i, x in enumerate(kinds) if x == kind]
            chances = [average.inclusion[names[i]] for i in rows]
            left.barh(
                rows,
                chances,
                color=colours[kind],
                label=kind + " on average" * (kind != "categorical"),
            )
        for i, (name, kind) in enumerate(zip(names, kinds, strict=True)):
            spans = [
                (x, m.probability)
                for x, m in zip(edges, models, strict=False)
                if name in m.variables
            ]
            right.broken_barh(spans, (i - 0.4, 0.8), color=colours[kind], linewidth=0)
        left.axvline(0.5, color="black", linewidth=0.6, linestyle=":")
        left.set_yticks(range(len(names)), names)
        left.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="inclusion probability")
        right.set(
            xlim=(0, edges[-1]), xlabel=f"cumulative probability of the top {len(models)} models"
        )
        figure.legend(
            loc="outside upper center", ncols=3, frameon=False, title=f"Effect on {average.target}"
        )
