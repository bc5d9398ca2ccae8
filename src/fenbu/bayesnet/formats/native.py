"""fenbu's own JSON, which holds every kind of network. A release reads all earlier versions."""

import json
import math
from typing import Any

import numpy as np

from fenbu import checks
from fenbu.bayesnet.building import LinearNode, Node, build
from fenbu.bayesnet.field import RandomField
from fenbu.bayesnet.gaussian import GaussianNetwork
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError

FORMAT, VERSION = "fenbu-network", 1


def parse(content: bytes) -> Network | GaussianNetwork | RandomField:
    """The network in a file's ``content``. It may also be a Gaussian one of pgmpy's."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}.") from None
    if isinstance(document, dict) and "cpds" in document:
        cpds = _field(document, "cpds", dict)
        return build(*(_from_pgmpy(name, cpd) for name, cpd in cpds.items()))
    if _field(document, "format", str) != FORMAT:
        raise InputError(f"The format must be {FORMAT!r}, not {checks.brief(document['format'])}.")
    if (version := checks.whole("version", _field(document, "version", int))) > VERSION:
        raise InputError(f"This file is of version {version}. Upgrade fenbu to read it.")
    kind = checks.one_of("kind", _field(document, "kind", str), ("discrete", "gaussian", "field"))
    nodes = [(_field(node, "name", str), node) for node in _field(document, "nodes", list)]
    if kind == "gaussian":
        wanted = {"intercept": object, "sd": object, "parents": dict}
        return build(*(LinearNode(name, **_fields(node, wanted)) for name, node in nodes))
    if kind == "discrete":
        wanted = {"states": list, "table": list, "parents": list}
        return build(*(Node(name, **_fields(node, wanted)) for name, node in nodes))
    potentials = [
        (_field(potential, "variables", list), _field(potential, "table", object))
        for potential in _field(document, "potentials", list)
    ]
    return RandomField.of({name: _field(n, "states", list) for name, n in nodes}, potentials)


def _field(entry: Any, key: str, kind: type) -> Any:
    if not (isinstance(entry, dict) and key in entry and isinstance(entry[key], kind)):
        raise InputError(f"Expected {key!r} ({kind.__name__}) in {checks.brief(entry)}.")
    return entry[key]


def _fields(entry: Any, kinds: dict[str, type]) -> dict[str, Any]:
    return {key: _field(entry, key, kind) for key, kind in kinds.items()}


def _from_pgmpy(name: str, cpd: Any) -> LinearNode:
    def bare(value: Any) -> Any:
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    slopes = {key: bare(value) for key, value in _field(cpd, "coefficients", dict).items()}
    variance = checks.positive(f"{name}'s variance", bare(_field(cpd, "variance", object)), 1e300)
    return LinearNode(name, slopes.pop("(Intercept)", None), math.sqrt(variance), slopes)


def spell(network: Network | GaussianNetwork | RandomField) -> str:
    """The file's text, with a line for each node."""
    nodes: list[dict[str, Any]] = [{"name": name} for name in network.variables]
    lists = {"nodes": nodes}
    for node, name in zip(nodes, network.variables, strict=True):
        if isinstance(network, GaussianNetwork):
            node["intercept"], node["sd"], node["parents"] = network.regression(name)
        else:
            node["states"] = network.states[name]
        if isinstance(network, Network):
            node["parents"], node["table"] = network.parents(name), network.table(name).tolist()
    kind = "gaussian" if isinstance(network, GaussianNetwork) else "discrete"
    if isinstance(network, RandomField):
        kind, factors = "field", network.factors
        lists["potentials"] = [
            {"variables": network.columns.take(scope).names, "table": np.exp(table).tolist()}
            for scope, table in zip(factors.scopes, factors.tables, strict=True)
        ]
    parts = [f'"format": "{FORMAT}", "version": {VERSION}, "kind": "{kind}"']
    for key, items in lists.items():
        parts.append(f'"{key}": [\n  ' + ",\n  ".join(map(json.dumps, items)) + "\n ]")
    return "{" + ",\n ".join(parts) + "}\n"
