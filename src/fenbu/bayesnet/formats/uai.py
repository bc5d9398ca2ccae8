"""The format of the UAI inference competitions. It has no names: all is numbered from 0."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from fenbu import checks, limits
from fenbu.arrays import Floats
from fenbu.bayesnet.building import Node, build, numbers_of
from fenbu.bayesnet.field import RandomField
from fenbu.bayesnet.formats import text
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError


def parse(content: bytes) -> Network | RandomField:
    """The network or field in a file's ``content``."""
    words = iter(re.sub(r"#[^\r\n]*", "", text.decoded(content)).split())
    kind = checks.one_of("kind of UAI model", next(words, ""), ("BAYES", "MARKOV"))
    arities = [_whole(words, "a number of states") for _ in range(_whole(words, "a count"))]
    limits.require(sum(arities), limits.STATES, "states in all", "Is the file damaged?")
    scopes = [
        [_whole(words, "a variable", len(arities)) for _ in range(_whole(words, "a count"))]
        for _ in range(_whole(words, "a count"))
    ]
    tables = [_table(words, k, [arities[v] for v in scope]) for k, scope in enumerate(scopes)]
    if (extra := next(words, None)) is not None:
        raise InputError(f"Did not expect {checks.brief(extra)} after the last table.")
    states = {str(v): range(arity) for v, arity in enumerate(arities)}
    named = [(tuple(map(str, scope)), table) for scope, table in zip(scopes, tables, strict=True)]
    if kind == "MARKOV":
        return RandomField.of(states, named)
    children = [scope[-1] if scope else "" for scope, _ in named]
    text.one_each(states, [(f"Table {k}", child) for k, child in enumerate(children)])
    nodes = {s[-1]: Node(s[-1], states[s[-1]], table, s[:-1]) for s, table in named}
    try:
        network = build(*(nodes[name] for name in states))
    except InputError as error:
        # Evidence is absorbed by cutting a variable down to one state, and leaves such tables.
        if 1 not in arities:
            raise
        field = RandomField.of(states, named)
        field.notes = [f"Read as a random field, since evidence is built in. Variable {error}"]
        return field
    # aGrUM's mark is a name after each scope, which the format itself does not provide for.
    marked = len(re.findall(rb"(?m)^[0-9]+(?: [0-9]+)+   # ", content)) == len(scopes)
    return text.from_agrum(network) if marked else network


def _whole(words: Iterator[str], what: str, below: float = math.inf) -> int:
    if (word := next(words, None)) is None:
        raise InputError(f"The file ends where {what} should be. Is it complete?")
    with suppress(ValueError):
        if 0 <= int(word) < below:
            return int(word)
    raise InputError(f"Expected {what}, not {checks.brief(word)}. Check the counts before it.")


def _table(words: Iterator[str], k: int, shape: list[int]) -> Floats:
    limits.require(len(shape), limits.TABLE_AXES, f"variables in table {k}", "Split it.")
    count = _whole(words, f"the size of table {k}", limits.TABLE_ENTRIES + 1)
    numbers = text.floats(islice(words, count), f"Table {k}")
    if not len(numbers) == count == math.prod(shape):
        raise InputError(f"Table {k} needs {math.prod(shape):,} numbers, not {len(numbers):,}.")
    return numbers_of(f"Table {k}", numbers).reshape(shape)


def spell(network: Network | RandomField) -> str:
    """The file's text."""
    scopes, arities = network.factors.scopes, network.columns.arities.tolist()
    if isinstance(network, Network):
        kind, tables = "BAYES", list(map(network.table, network.variables))
    else:
        kind, tables = "MARKOV", list(map(np.exp, network.factors.tables))
    plain = partial(np.format_float_positional, trim="0")
    lines = [kind, str(len(arities)), " ".join(map(str, arities)), str(len(scopes))]
    lines += [" ".join(map(str, (len(scope), *scope))) for scope in scopes]
    for table in tables:  # Some readers take no exponents.
        lines += ["", str(table.size), " ".join(map(plain, table.flat))]
    return "\n".join([*lines, ""])
