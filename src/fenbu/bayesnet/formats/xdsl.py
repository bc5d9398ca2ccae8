"""XDSL, the format of GeNIe and SMILE."""

from xml.etree.ElementTree import Element

from fenbu.bayesnet.building import Node, build
from fenbu.bayesnet.formats import text
from fenbu.bayesnet.formats.markup import add, document, root_of
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError


def parse(content: bytes) -> Network:
    """The network in a file's ``content``."""
    root = root_of(content, "smile")
    if root.find("dynamic") is not None:
        raise InputError("This is a dynamic network. Unroll it in GeNIe, and save that.")
    # The drawing's order is the author's. That of the nodes must put parents first.
    drawn = {node.get("id"): i for i, node in enumerate(root.iterfind("extensions/genie/node"))}
    elements = sorted(root.iterfind("nodes/*"), key=lambda node: drawn.get(node.get("id"), 0))
    for element in elements:
        if element.tag in ("decision", "utility", "mau"):
            text.refuse_decisions(element.get("id", ""), element.tag.replace("mau", "utility"))
    network = build(*map(_node, elements))
    apps = (genie.get("app", "") for genie in root.iterfind("extensions/genie"))
    return text.from_agrum(network) if next(apps, "").startswith("aGrUM") else network


def _node(element: Element) -> Node:
    name = text.restored(element.get("id", ""))
    states = [state.get("id", "") for state in element.findall("state")]
    if element.tag == "cpt":
        table = text.floats(element.findtext("probabilities", "").split(), name)
    elif element.tag == "deterministic":
        results = element.findtext("resultingstates", "").split()
        table = [float(state == result) for result in results for state in states]
    else:
        raise InputError(f"{name} is a {element.tag} node. Change it to a general chance node.")
    parents = map(text.restored, element.findtext("parents", "").split())
    return Node(name, list(map(text.restored, states)), table, list(parents))


def spell(network: Network) -> str:
    """The file's text."""
    root = Element("smile", version="1.0", id="unknown", numsamples="10000")
    nodes = add(root, "nodes")
    genie = add(add(root, "extensions"), "genie", version="1.0", app="fenbu", name="unknown")
    for node in network.graph.order.tolist():
        name = network.columns.names[node]
        cpt = add(nodes, "cpt", id=text.word(name))
        for state in network.states[name]:
            add(cpt, "state", id=text.state_word(state))
        if parents := network.parents(name):
            add(cpt, "parents", " ".join(map(text.word, parents)))
        add(cpt, "probabilities", text.digits(network.table(name)))
    for i, name in enumerate(network.variables):
        drawing, left, top = add(genie, "node", id=text.word(name)), i % 8 * 140, i // 8 * 90
        add(drawing, "name", text.word(name))
        add(drawing, "interior", color="e5f6f7")
        add(drawing, "outline", color="000080")
        add(drawing, "font", color="000000", name="Arial", size="8")
        add(drawing, "position", f"{left + 20} {top + 20} {left + 130} {top + 60}")
    return document(root)
