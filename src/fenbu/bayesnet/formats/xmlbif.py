"""XMLBIF 0.3."""

from xml.etree.ElementTree import Element

from fenbu.bayesnet.building import Node, build
from fenbu.bayesnet.formats import text
from fenbu.bayesnet.formats.markup import add, document, root_of
from fenbu.bayesnet.network import Network


def parse(content: bytes) -> Network:
    """The network in a file's ``content``."""
    root = root_of(content, "BIF")
    variables = [("".join(_names(v, "NAME")), v) for v in root.iter("VARIABLE")]
    for name, variable in variables:
        if (kind := variable.get("TYPE", "").lower()) in ("decision", "utility"):
            text.refuse_decisions(name, kind)
    found = [*root.iter("DEFINITION"), *root.iter("PROBABILITY")]
    tables = [("".join(_names(table, "FOR")), table) for table in found]
    text.one_each(dict(variables), [("", name) for name, _ in tables])
    definitions, nodes = dict(tables), []
    for name, variable in variables:
        numbers = text.floats(definitions[name].findtext("TABLE", "").split(), name)
        parents = _names(definitions[name], "GIVEN")
        nodes.append(Node(name, _names(variable, "OUTCOME"), numbers, parents))
    return build(*nodes)


def _names(element: Element, tag: str) -> list[str]:
    return [text.restored((child.text or "").strip()) for child in element.findall(tag)]


def spell(network: Network) -> str:
    """The file's text."""
    root = Element("BIF", VERSION="0.3")
    body = add(root, "NETWORK")
    add(body, "NAME", "unknown")
    for name, states in network.states.items():
        variable = add(body, "VARIABLE", TYPE="nature")
        add(variable, "NAME", text.printable(name))
        for state in states:
            add(variable, "OUTCOME", text.printable(state))
    for name in network.variables:
        definition = add(body, "DEFINITION")
        add(definition, "FOR", text.printable(name))
        for parent in network.parents(name):
            add(definition, "GIVEN", text.printable(parent))
        add(definition, "TABLE", text.digits(network.table(name)))
    return document(root)
