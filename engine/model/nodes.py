"""A YAML document as a tree. Scalars keep their text, because only a property's type can say what `01` means."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

NOWHERE = -1  # the offset of a node that comes from the settings, not from the flow's text

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
# Leading zeros stay text: YAML 1.1 would turn the month 010 into 8.
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,999})(\.[0-9]+(?:[eE][-+]?[0-9]{1,2})?)?")


class Scalar(Struct, gc=False):
    """`style` is the quote or block indicator that the text was written with, or empty if it is plain."""

    text: str
    style: str
    start: int
    end: int

    @property
    def is_null(self) -> bool:
        return not self.style and self.text in _NULLS


class Sequence(Struct, gc=False):
    items: "list[Node]"
    start: int
    end: int


class Mapping(Struct, gc=False):
    """`keys` holds the place of each key in `entries`."""

    entries: "dict[str, Node]"
    keys: dict[str, Scalar]
    start: int
    end: int

    def text(self, key: str) -> str | None:
        """The text under a key, if a scalar stands there."""
        node = self.entries.get(key)
        return node.text if type(node) is Scalar and not node.is_null else None


Node = Scalar | Sequence | Mapping


def data_of(node: Node) -> Any:
    """The value of a node where no type is declared, as in `variables`."""
    if isinstance(node, Mapping):
        return {key: data_of(value) for key, value in node.entries.items()}
    if isinstance(node, Sequence):
        return [data_of(item) for item in node.items]
    text = node.text
    if node.style:
        return text
    if text in _NULLS:
        return None
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _BOOLEANS.get(text, text)


def node_of(value: Any, start: int = NOWHERE, end: int = NOWHERE) -> Node:
    """Data as a tree, with every node at one place."""
    if isinstance(value, dict):
        keys = {str(key): Scalar(str(key), "", start, end) for key in value}
        return Mapping({str(key): node_of(item, start, end) for key, item in value.items()}, keys, start, end)
    if isinstance(value, list):
        return Sequence([node_of(item, start, end) for item in value], start, end)
    if isinstance(value, str):
        return Scalar(value, '"', start, end)
    return Scalar("null" if value is None else str(value), "", start, end)


def scalars_in(node: Node) -> Iterator[Scalar]:
    """Every scalar under a node, keys included."""
    if isinstance(node, Scalar):
        yield node
    elif isinstance(node, Sequence):
        for item in node.items:
            yield from scalars_in(item)
    else:
        for key, value in node.entries.items():
            yield node.keys[key]
            yield from scalars_in(value)
