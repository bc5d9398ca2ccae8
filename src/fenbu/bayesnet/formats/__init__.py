"""Networks in files. The extension names the format, and a further ``.gz`` means gzip."""

from typing import Any

from fenbu import checks, limits
from fenbu.bayesnet.field import RandomField
from fenbu.bayesnet.formats import bif, dot, hugin, native, uai, xdsl, xmlbif
from fenbu.bayesnet.gaussian import GaussianNetwork
from fenbu.bayesnet.network import Network
from fenbu.errors import InputError
from fenbu.files import PathLike, as_path, extension, reading, write_whole

_FORMATS: dict[str, Any] = {
    ".bif": bif,
    ".xmlbif": xmlbif,
    ".bifxml": xmlbif,
    ".xml": xmlbif,
    ".net": hugin,
    ".xdsl": xdsl,
    ".uai": uai,
    ".json": native,
    ".dot": dot,
}

# What the formats hold, beyond discrete Bayesian networks.
_SUITED = {GaussianNetwork: (".json", ".dot"), RandomField: (".json", ".uai", ".dot")}


def read(path: PathLike) -> Network | GaussianNetwork | RandomField:
    """Read BIF, XMLBIF (.xmlbif, .bifxml), Hugin's NET, XDSL, UAI or JSON."""
    file = as_path(path)
    suffix = checks.one_of(f"format of {file}:", extension(file), list(_FORMATS)[:-1])
    with reading(file) as stream:
        content = stream.read(limits.NETWORK_FILE_BYTES + 1)
    remedy = f"Is {file} a network?"
    limits.require(len(content), limits.NETWORK_FILE_BYTES, "bytes or more", remedy)
    try:
        return _FORMATS[suffix].parse(content)
    except InputError as error:
        raise InputError(
            f"{file}{', ' if str(error).startswith('line ') else ': '}{error}"
        ) from None


def write(network: Any, path: PathLike) -> None:
    """Write any format that `read` takes, or the graph alone as DOT."""
    write_whole(path, _FORMATS[format_for(path, type(network))].spell(network))


def format_for(path: PathLike, kind: type = Network) -> str:
    """The extension of ``path``, if it can hold this ``kind``. Call it before long work."""
    suffix = checks.one_of(f"format of {path}:", extension(as_path(path)), _FORMATS)
    if suffix not in _SUITED.get(kind, _FORMATS):
        bins = ", or learn with bins for a discrete network" * (kind is GaussianNetwork)
        raise InputError(f"A {suffix} file cannot hold a {kind.__name__}. Save it as .json{bins}.")
    return suffix
