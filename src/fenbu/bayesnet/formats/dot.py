"""Graphviz's DOT, for drawing."""

from typing import Any

from fenbu.bayesnet.named import Directed

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "&": "&amp;"})


def spell(network: Any) -> str:
    """The file's text."""
    kind, link = ("digraph", "->") if isinstance(network, Directed) else ("graph", "--")
    quoted = {name: f'"{name.translate(_ESCAPES)}"' for name in network.variables}
    edges = [f"{quoted[a]} {link} {quoted[b]}" for a, b in network.edges]
    return "".join(
        [f"{kind} {{\n", *(f"  {line};\n" for line in [*quoted.values(), *edges]), "}\n"]
    )
