"""The Bayesian Interchange Format, in the dialects of bnlearn, JavaBayes and aGrUM."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from fenbu.bayesnet.building import Node, build
from fenbu.bayesnet.formats import text
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError

_GRAMMAR = r"""
    start: _network? (variable | probability)*
    _network: "network" _TITLE? "{" _PROPERTY* "}"
    variable: "variable" NAME "{" _PROPERTY* _type _PROPERTY* "}"
    _type: "type" "discrete" "[" COUNT "]" "{" NAME+ "}" ";"
    probability: "probability" "(" family ")" "{" (row | table | default | _PROPERTY)* "}"
    family: NAME "|"? NAME*
    row: "(" NAME+ ")" NUMBERS+ ";"
    table: "table" NUMBERS+ ";"
    default: "default" NUMBERS+ ";"

    _TITLE: /"[^"]*"|[^\s{"][^{\n]*/
    _PROPERTY: /property("[^"]*"|[^;"])*;/
    NAME: /"(\\.|[^"\\\n])*"|[^\s,;(){}|"]+/
    COUNT: /[0-9]{1,9}/
    NUMBERS: /[-+.0-9][-+.0-9eE\s,]*/
    COMMENT.2: /\/\/[^\n]*|\/\*(.|\n)*?\*\//
    %ignore COMMENT
    %ignore /[\s,]+/
"""


def parse(content: bytes) -> Network:
    """The network in a file's ``content``."""
    blocks = text.parse_tree(_GRAMMAR, content).children
    variables = [_variable(*block.children) for block in blocks if block.data == "variable"]
    states = dict(variables)
    tables = [_probability(states, *b.children) for b in blocks if b.data == "probability"]
    text.one_each(states, [(node.place, node.name) for node in tables])
    nodes = {node.name: node for node in tables}
    return build(*(nodes[name] for name, _ in variables))


def _variable(name: Any, count: str, *states: str) -> tuple[str, list[str]]:
    if int(count) != len(states):
        raise InputError(
            f"line {name.line}: {name} declares {count} states, but lists {len(states)}. Correct "
            "the count, and quote any state that holds a space."
        )
    return text.unquoted(name), list(map(text.unquoted, states))


def _probability(states: dict[str, list[str]], family: Any, *entries: Any) -> Node:
    name, *parents = map(text.unquoted, family.children)
    own, place = states.get(name, []), f"line {family.children[0].line}"
    rows: dict[Any, Any] = {}
    for entry in entries:
        where = f"line {entry.children[0].line}"
        given = tuple(text.unquoted(token) for token in entry.children if token.type == "NAME")
        spelt = " ".join(token for token in entry.children if token.type == "NUMBERS")
        numbers = text.floats(spelt.replace(",", " ").split(), where)
        if entry.data == "table" and len(entries) == 1 and own and not len(numbers) % len(own):
            # In this form the variable's own state changes slowest.
            return Node(name, own, np.reshape(numbers, (len(own), -1)).T.ravel(), parents, place)
        if (key := ... if entry.data == "default" else given) in rows:
            raise InputError(f"{where}: {name} already has this row. Remove one of the two.")
        rows[key] = numbers
    return Node(name, own, rows, parents, place)


def spell(network: Network) -> str:
    """The file's text."""
    return "\n".join(_lines(network))


def _lines(network: Network) -> Iterator[str]:
    states = {name: list(map(text.state_word, own)) for name, own in network.states.items()}
    yield "network unknown {\n}"
    for name, own in states.items():
        yield f"variable {text.word(name)} {{"
        yield f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}"
    for name, own in states.items():
        parents = network.parents(name)
        given = f" | {', '.join(map(text.word, parents))}" if parents else ""
        yield f"probability ( {text.word(name)}{given} ) {{"
        rows = network.table(name).reshape(-1, len(own))
        for context, row in zip(product(*(states[p] for p in parents)), rows, strict=True):
            opening = f"({', '.join(context)})" if parents else "table"
            yield f"  {opening} {text.digits(row, ', ')};"
        yield "}"
    yield ""
