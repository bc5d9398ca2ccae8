"""The methods that have names. Every one passes the conformance suite in the tests."""

import importlib
from typing import NamedTuple

from fenbu import checks
from fenbu.errors import InputError
from fenbu.optimize.method import Method
from fenbu.spaces import Kind


class Entry(NamedTuple):
    """A class in `fenbu.methods`, and the kinds of space that it searches."""

    class_name: str
    kinds: tuple[Kind, ...]


METHODS = {
    "auto": Entry("Auto", ("discrete", "real", "permutation", "mixed")),
    "umda": Entry("UMDA", ("discrete", "real")),
    "pbil": Entry("PBIL", ("discrete", "real")),
    "mimic": Entry("MIMIC", ("discrete", "real")),
    "cga": Entry("CGA", ("discrete",)),
    "comit": Entry("COMIT", ("discrete",)),
    "bmda": Entry("BMDA", ("discrete",)),
    "ecga": Entry("ECGA", ("discrete",)),
    "boa": Entry("BOA", ("discrete",)),
    "hboa": Entry("HBOA", ("discrete",)),
    "ebna": Entry("EBNA", ("discrete",)),
    "lfda": Entry("LFDA", ("discrete",)),
    "moa": Entry("MOA", ("discrete",)),
    "gomea": Entry("GOMEA", ("discrete", "permutation")),
    "p3": Entry("P3", ("discrete",)),
    "emna": Entry("EMNA", ("real",)),
    "egna": Entry("EGNA", ("real",)),
    "cauchy": Entry("CauchyEDA", ("real",)),
    "mixture": Entry("MixtureEDA", ("real",)),
    "amalgam": Entry("AMaLGaM", ("real",)),
    "cma-es": Entry("CMAES", ("real",)),
    "lq-cma-es": Entry("ScreenedCMAES", ("real",)),
    "sep-cma-es": Entry("SepCMAES", ("real",)),
    "edge-histogram": Entry("EHBSA", ("permutation",)),
    "node-histogram": Entry("NHBSA", ("permutation",)),
    "mallows": Entry("MallowsEDA", ("permutation",)),
    "plackett-luce": Entry("PlackettLuceEDA", ("permutation",)),
}


def resolve(method: str | Method) -> Method:
    """The method with this name at its defaults, or ``method`` itself if it is one."""
    if isinstance(method, str):
        entry = METHODS[checks.one_of("method", method.lower(), METHODS)]
        return getattr(importlib.import_module("fenbu.methods"), entry.class_name)()
    if isinstance(method, type) or not hasattr(method, "search"):
        raise InputError(
            f"method must be a name or an object such as fenbu.methods.BOA(), "
            f"not {checks.brief(method)}."
        )
    return method
