"""Pictures. Matplotlib loads on first use, and needs no screen."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fenbu import checks
from fenbu.files import PathLike, as_path, extension, write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")


def picture_format(path: PathLike) -> str:
    """The format that ``path`` names. Call it before long work, to refuse a bad name early."""
    return checks.one_of("picture format", extension(as_path(path)), FORMATS)[1:]


@contextmanager
def picture(path: PathLike, size: tuple[float, float] = (7.0, 4.5)) -> Iterator["Figure"]:
    """A figure of ``size`` inches to draw on, which is saved to ``path`` when the block ends.

    Text is drawn as it is given: ``$5 to $10`` is not mathematics.
    """
    kind = picture_format(path)
    import matplotlib
    from matplotlib.figure import Figure

    plain = matplotlib.rc_context(
        {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    )
    with plain, warnings.catch_warnings():
        if kind == "svg":  # It keeps text as text, which the viewer draws in its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure, content = Figure(figsize=size, layout="constrained"), io.BytesIO()
        yield figure
        figure.savefig(content, format=kind, dpi=min(150, 6000 / max(figure.get_size_inches())))
    write_whole(path, content.getvalue())
