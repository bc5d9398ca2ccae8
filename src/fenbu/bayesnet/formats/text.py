"""What the formats share: decoding, parsing, numbers, and names that any reader accepts."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NoReturn

import numpy as np

from fenbu import checks
from fenbu.arrays import Floats
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError

_CODE = r"x((?:10|[0-9A-F])?[0-9A-F]{2,4})_"
_ESCAPED = re.compile(f"_{_CODE}")

# An underscore is escaped where it could be taken for the start of an escape.
_LOOKALIKE = "_(?=x[0-9A-F]{2})"

# Some readers take these for keywords wherever they stand, and others only as whole words.
_ANYWHERE = "variable|probability|network|property|table|default|potential|node|states|data"
_WHOLE = "type|discrete|continuous|net|decision|utility|class|label|position|function"

_NOT_A_WORD = re.compile(
    rf"[^A-Za-z0-9_]|^[0-9]|{_LOOKALIKE}|(?=(?:{_ANYWHERE})$).|^(?=(?:{_WHOLE})$)."
)
_NOT_TEXT = re.compile(rf"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]|^\s|\s$|{_LOOKALIKE}")


def word(name: str) -> str:
    """``name`` as an identifier: ``<5`` becomes ``_x3C_5``, after the character's code point."""
    return _NOT_A_WORD.sub(_escape, name)


def state_word(state: str) -> str:
    """As `word`, but a plain whole number stays."""
    return state if re.fullmatch(r"0|[1-9][0-9]{0,8}", state) else word(state)


def printable(name: str) -> str:
    """``name``, with only what XML would lose escaped."""
    return _NOT_TEXT.sub(_escape, name)


def _escape(match: re.Match[str]) -> str:
    return f"_x{ord(match[0]):02X}_"


def restored(name: str) -> str:
    """The inverse of `word` and `printable`."""
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), name)


def unquoted(token: str) -> str:
    """The name that a word or a quoted string stands for."""
    return restored(re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token[0] == '"' else str(token))


def decoded(content: bytes) -> str:
    """A file's text."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError("This is not text in the encoding UTF-8. Save it in that.") from None


def floats(texts: Iterable[str], where: str) -> list[float]:
    """The numbers that ``texts`` spell."""
    numbers = []
    for text in texts:
        try:
            numbers.append(float(text))
        except ValueError:
            raise InputError(f"{where}: {checks.brief(str(text))} is not a number.") from None
    return numbers


def digits(numbers: Floats, separator: str = " ") -> str:
    """``numbers`` in the fewest digits that read back exactly."""
    return separator.join(map(repr, numbers.ravel().tolist()))


def from_agrum(network: Network) -> Network:
    """The network that aGrUM meant: in XDSL and UAI it lets the first parent change fastest."""
    tables = [
        table.reshape(*table.shape[-2::-1], -1).transpose(*range(table.ndim - 1)[::-1], -1).ravel()
        for table in map(network.table, network.variables)
    ]
    meant = Network(network.columns, network.graph, np.concatenate(tables))
    meant.notes = ["Written by aGrUM, so read with the first parent changing fastest."]
    return meant


def refuse_decisions(name: str, kind: str) -> NoReturn:
    """The error for a node that is not a matter of chance."""
    raise InputError(
        f"This is an influence diagram, not a Bayesian network: {name} is a {kind} node. "
        "Remove its decision and utility nodes."
    )


def parse_tree(grammar: str, content: bytes) -> Any:
    """The file's parse tree."""
    from lark import UnexpectedInput

    text = decoded(content).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return _parser(grammar).parse(text)
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            raise InputError("The file ends too early. Is it complete?") from None
        found = checks.brief(text[error.pos_in_stream :].partition("\n")[0][:30])
        raise InputError(
            f"line {error.line}, column {error.column}: did not expect {found}. Check the brackets "
            "and semicolons before it, and that the extension names the format."
        ) from None


@cache
def _parser(grammar: str) -> Any:
    from lark import Lark

    return Lark(grammar, parser="lalr")


def one_each(variables: Iterable[str], tables: list[tuple[str, str]]) -> None:
    """Check that each variable has one of ``tables``, which are (place, name) pairs."""
    left = dict.fromkeys(variables, True)
    for place, name in tables:
        if not left.get(name):
            fault = "already has a table" if name in left else "is not a declared variable"
            raise InputError(f"{place}{': ' * bool(place)}{name} {fault}. Correct the name.")
        left[name] = False
    for name in filter(left.get, left):
        raise InputError(f"{name} has no table of probabilities. Add one.")
