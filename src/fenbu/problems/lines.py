"""An instance file as numbered lines of words, read from first to last."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from fenbu import limits
from fenbu.arrays import Floats
from fenbu.checks import brief
from fenbu.errors import InputError
from fenbu.files import reading

T = TypeVar("T")

_NUMERIC = re.compile(r"[+\-]?[.,]?[0-9][0-9.,eE+\-]*(\s|$)")
_COMMENT = re.compile(r"#.*|//.*|^\s*%.*|^\s*[+=*\-]{3,}\s*(#.*)?$|\x1a")


class Line(NamedTuple):
    """A line that is not blank, without its comment."""

    number: int
    text: str

    @property
    def numeric(self) -> bool:
        """Whether it starts with a number."""
        return bool(_NUMERIC.match(self.text))


class Lines:
    """``place`` counts the lines that have been taken. Errors name the last of them."""

    def __init__(self, path: Path) -> None:
        with reading(path) as stream:
            data = stream.read(limits.INSTANCE_BYTES + 1)
        limits.require(len(data), limits.INSTANCE_BYTES, f"bytes in {path}", "Use a smaller file.")
        if b"\0" in data:
            raise InputError(f"{path} is not plain text. Save it as UTF-8.")
        texts = enumerate(data.decode("utf-8-sig", "replace").splitlines(), 1)
        self.all = [Line(k, kept) for k, text in texts if (kept := _COMMENT.sub("", text).strip())]
        self.path, self.place = path, 0
        if not self.all:
            raise InputError(f"{path} is empty.")

    @property
    def ahead(self) -> Line | None:
        """The next line, if there is one."""
        return self.all[self.place] if self.place < len(self.all) else None

    @property
    def numbers_ahead(self) -> bool:
        """Whether the next line starts with a number."""
        return self.ahead is not None and self.ahead.numeric

    def error(self, fault: str, line: Line | None = None) -> InputError:
        """An error at ``line``, or at the last one taken."""
        number = (line or self.all[max(self.place - 1, 0)]).number
        return InputError(f"{self.path}, line {number}: {fault}")

    def take(self, what: str) -> Line:
        """The next line, which should hold ``what``."""
        if self.ahead is None:
            raise self.error(f"the file ends before {what}. It is cut short, or a count is wrong.")
        self.place += 1
        return self.all[self.place - 1]

    def skip_words(self) -> list[str]:
        """Take the lines up to the next one of numbers."""
        start = self.place
        while self.ahead is not None and not self.ahead.numeric:
            self.place += 1
        return [line.text for line in self.all[start : self.place]]

    def parse(self, text: str, what: str, least: float = 0.0) -> list[float]:
        """The numbers in ``text``, which is from the last line taken."""
        values = []
        for word in text.split():
            try:
                value = float(word)
            except ValueError:
                value = math.nan
            if not abs(value) < 1e100:
                hint = " Use decimal points, and spaces between numbers." * (
                    "," in word or ";" in word
                )
                raise self.error(f"expected a number in {what}, not {brief(word)}.{hint}")
            if value < least:
                raise self.error(f"{word} in {what} is below {least:g}.")
            values.append(value)
        return values

    def row(self, what: str, *counts: int, least: float = 0.0) -> list[float]:
        """The next line, which holds one of these ``counts`` of numbers."""
        values = self.parse(self.take(what).text, what, least)
        if len(values) not in counts:
            wanted = " or ".join(map(str, counts))
            raise self.error(f"{what} should be {wanted} numbers, and this line has {len(values)}.")
        return values

    def block(self, what: str, count: int, least: float = 0.0, most: float = math.inf) -> Floats:
        """The next ``count`` numbers, over any number of lines. ``most`` is a capacity."""
        rows, found = [], 0
        while found < count:
            line = self.take(f"the end of {what}, with {found:,} of {count:,} numbers")
            if not line.numeric:
                raise self.error(
                    f"{brief(line.text)} comes after {found:,} of the {count:,} numbers in {what}."
                )
            rows.append(np.array(self.parse(line.text, what, least)))
            found += len(rows[-1])
            if rows[-1].max() > most:
                raise self.error(f"{rows[-1].max():.15g} is larger than the capacity, {most:.15g}.")
        if found > count:
            raise self.error(f"there are more than the {count:,} numbers expected in {what}.")
        return np.concatenate(rows) if rows else np.empty(0)

    def count(self, value: float, what: str) -> int:
        """``value`` as a number of ``what``."""
        if value < 1 or value != int(value):
            raise self.error(f"the number of {what} must be whole and at least 1, not {value:g}.")
        return int(value)

    def finish(self, expected: str) -> None:
        """Refuse numbers that come before any further words, where ``expected`` has been read."""
        if self.numbers_ahead:
            raise self.error(f"the header gives {expected}, but more numbers follow.", self.ahead)

    def build(self, make: Callable[[], T]) -> T:
        """What ``make`` returns. Its complaint is given the place."""
        try:
            return make()
        except InputError as error:
            raise self.error(str(error)) from None
