"""What the text of a cell means: a label, a number, or nothing."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from fenbu.arrays import Floats

#: The cells that count as missing, unless the user lists others. An empty cell always does.
MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")

#: Missing too, but only among measurements. Among words these are labels.
NO_NUMBER = frozenset({"None", "none", "na", "NAN", "-", "--", "–", "—", "."})

#: Past this, floats skip whole numbers.
LARGEST_WHOLE = 2**53

# Spaces that look like any other, and characters that do not show at all.
_UNSEEN = str.maketrans("\u00a0\u202f", "  ", "\0\u200b\ufeff")

_GROUPING = " \u00a0\u202f'’"
_PLAIN = {mark: re.compile(rf"[0-9eE+\-{mark}\n]*") for mark in ".,"}
_LEADING_ZERO = re.compile(r"\n0[0-9]")
_SPELLINGS = {
    mark: re.compile(
        rf"[+\-−]?(?:(?:(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{other}{_GROUPING}][0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+\-]?[0-9]+)?|[iI]nf(?:inity)?)"
    )
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {
    mark: str.maketrans(mark + "−", ".-", other + _GROUPING) for mark, other in (".,", ",.")
}
_AMOUNT = re.compile(r"[(+\-−]?[$€£¥]?\s?-?[0-9.,]*[0-9][0-9.,\s]*(?:[eE][+\-]?[0-9]+)?[%$€£¥)]?")
_WITH_UNIT = re.compile(r"[+\-−]?[0-9.,]*[0-9]\s?([^\W\d]{1,6}(?:/\w{1,4})?|°\w?)")


def label(value: Any) -> str:
    """The text by which a value is known: ``1``, ``1.0`` and ``"1"`` are the same label."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole and abs(int(value)) < LARGEST_WHOLE else value)


def tidy(text: str) -> str:
    """``text`` without stray spaces, and with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", text.translate(_UNSEEN).strip())


def gist(text: str) -> str:
    """What is left of a label without case, letter width, doubled spaces or a final stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def natural(text: str) -> list[Any]:
    """A sort key that puts ``x2`` before ``x10``."""
    parts = re.split(r"([0-9]{1,18})", text)
    return [[int(part) if i % 2 else part for i, part in enumerate(parts)], text]


def is_number(text: str, marks: str = ".,") -> bool:
    """Whether ``text`` is a number under one of the decimal ``marks``. ``007`` is a code."""
    return any(_SPELLINGS[mark].fullmatch(text) for mark in marks)


def is_amount(text: str) -> bool:
    """Whether ``text`` is a number, or would be without its currency or per cent sign."""
    return bool(_AMOUNT.fullmatch(text))


def share_a_unit(texts: Sequence[str]) -> bool:
    """Whether all are numbers with the same unit after them, as in ``39.1 mm``."""
    units = {match and match[1] for match in map(_WITH_UNIT.fullmatch, texts)}
    return len(units) == 1 and None not in units


def as_numbers(texts: Sequence[str], mark: str) -> Floats | None:
    """The nearest floats, with ``mark`` as the decimal mark. None unless all are numbers."""
    joined = "\n" + "\n".join(texts)
    # Python's own parser is enough for plain digits, and much faster than a pattern for each cell.
    if not _PLAIN[mark].fullmatch(joined) or _LEADING_ZERO.search(joined):
        if not all(map(_SPELLINGS[mark].fullmatch, texts)):
            return None
        texts = [text.translate(_TO_PLAIN[mark]) for text in texts]
    elif mark == ",":
        texts = [text.replace(",", ".") for text in texts]
    try:
        return np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return None
