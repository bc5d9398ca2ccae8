"""The shape that every model's ``repr`` shares: a title, then one line for each thing learnt."""

from collections.abc import Iterable
from itertools import islice

from fenbu.arrays import Array

_MOST_LINES = 40


def listing(title: str, lines: Iterable[str], count: int) -> str:
    """``title``, then the first few of the ``count`` lines, indented."""
    rest = [f"... and {count - _MOST_LINES:,} more"] if count > _MOST_LINES else []
    return "\n  ".join([title, *islice(lines, _MOST_LINES), *rest])


def counted(count: int, noun: str) -> str:
    """``1 edge``, ``2 edges``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def frozen(array: Array) -> Array:
    """A read-only view, for an attribute of an immutable model."""
    view = array.view()
    view.flags.writeable = False
    return view
