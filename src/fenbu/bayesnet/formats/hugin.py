"""Hugin's NET language, for discrete chance nodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fenbu.arrays import Floats
from fenbu.bayesnet.building import ROUNDING, Node, build, numbers_of
from fenbu.bayesnet.formats import text
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError

_GRAMMAR = r"""
    start: "net" attributes (node | potential)*
    node: WORD+ attributes
    potential: "potential" "(" NAME ("|" NAME*)? ")" attributes
    attributes: "{" attribute* "}"
    attribute: NAME "=" _value+ ";"
    _value: ATOM | "(" _value* ")"

    WORD: /[^\s(){}|;="%]+/
    NAME: /[^\s(){}|;=,"%]+/
    ATOM: /"(\\.|[^"\\])*"|[^\s(){};"%]+/
    %ignore /%[^\n]*/
    %ignore /\s+/
"""


def parse(content: bytes) -> Network:
    """The network in a file's ``content``."""
    blocks = text.parse_tree(_GRAMMAR, content).children[1:]
    variables = [_node(*block.children) for block in blocks if block.data == "node"]
    potentials = [block.children for block in blocks if block.data == "potential"]
    tables = [(f"line {tokens[0].line}", text.restored(tokens[0])) for tokens in potentials]
    text.one_each(states := dict(variables), tables)
    nodes, rescaled = {}, []
    for (place, name), (_, *parents, attributes) in zip(tables, potentials, strict=True):
        data = text.floats(_values(attributes, "data"), place)
        table, arity = numbers_of(f"{place}: {name}", data), len(states[name])
        if arity and not len(table) % arity:
            # The language allows weights, such as counts, in place of probabilities.
            with np.errstate(over="ignore"):
                sums = table.reshape(-1, arity).sum(axis=1).repeat(arity)
            weights = (np.abs(sums - 1) > ROUNDING) & (sums > 0)
            table[weights] /= sums[weights]
            rescaled += [name] * bool(weights.any())
        nodes[name] = Node(name, states[name], table, list(map(text.restored, parents)), place)
    network = build(*(nodes[name] for name, _ in variables))
    if rescaled:
        network.notes = [f"Weights were scaled to sum to 1 for {', '.join(rescaled)}."]
    return network


def _node(*parts: Any) -> tuple[str, list[str]]:
    *kinds, name, attributes = parts
    for kind in {"decision", "utility"}.intersection(kinds):
        text.refuse_decisions(name, kind)
    if kinds not in (["node"], ["discrete", "node"]):
        raise InputError(
            f"line {name.line}: cannot read {' '.join([*kinds, name])!r}. Only discrete chance "
            "nodes are read from NET files."
        )
    return text.restored(name), list(map(text.unquoted, _values(attributes, "states")))


def _values(attributes: Any, key: str) -> list[str]:
    return next((a.children[1:] for a in attributes.children if a.children[0] == key), [])


def spell(network: Network) -> str:
    """The file's text."""
    return "\n".join(_lines(network))


def _lines(network: Network) -> Iterator[str]:
    yield "net\n{\n}"
    for name, states in network.states.items():
        quoted = " ".join(f'"{text.state_word(state)}"' for state in states)
        yield f"node {text.word(name)}\n{{\n  states = ({quoted});\n}}"
    for name in network.variables:
        parents = "".join(f" {text.word(parent)}" for parent in network.parents(name))
        yield f"potential ({text.word(name)} |{parents})\n{{"
        yield f"  data = {_nested(network.table(name))};\n}}"
    yield ""


def _nested(table: Floats) -> str:
    return "({})".format(
        text.digits(table) if table.ndim == 1 else "\n    ".join(map(_nested, table))
    )
