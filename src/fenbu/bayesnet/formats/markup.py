"""What the two XML formats share."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fenbu.errors import InputError


def root_of(content: bytes, tag: str) -> Element:
    """The document's root, which must be ``tag``. The parser fetches nothing from outside."""
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"This is not valid XML: {error}.") from None
    if root.tag != tag:
        raise InputError(f"Expected the element <{tag}>, not <{root.tag}>. Check the extension.")
    return root


def add(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    """A new last child of ``parent``."""
    child = ElementTree.SubElement(parent, tag, attributes)
    child.text = text
    return child


def document(root: Element) -> str:
    """The text of a file with this root."""
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
