"""Rows of text in aligned columns, for summaries."""

from collections.abc import Iterable, Sequence
from typing import Any


def grid(lines: Iterable[Sequence[Any]], left: int = 1) -> str:
    """Indented ``lines``. The first ``left`` columns align left; floats get four digits."""
    cells = [[figure(x) if isinstance(x, float) else str(x) for x in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [str.ljust] * left + [str.rjust] * len(widths)
    return "\n".join(
        "  ".join(
            ["", *(pad(x, width) for pad, x, width in zip(pads, line, widths, strict=False))]
        ).rstrip()
        for line in cells
    )


def figure(value: float, within: float = 0.0, digits: int = 4) -> str:
    """``value`` to a few ``digits``, and more where needed to show a difference of ``within``."""
    while within and digits < 15 and abs(value) > within * 10 ** (digits - 2):
        digits += 1
    text = f"{value + 0.0:,.{digits}g}"
    return f"{value:,.0f}" if "e+" in text and abs(value) < 1e15 else text


def paragraphs(*parts: str) -> str:
    """The ``parts`` that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, parts))
