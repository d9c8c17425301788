"""The type of a KV value that is given as text."""

import re
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from engine.errors import FlowdeckError
from engine.expressions import parse_json
from engine.model.inputs import parse_as
from engine.model.pending import Mismatch
from engine.model.shapes import describe

if TYPE_CHECKING:
    from engine.store.kv import KvType

_LOOKS: "dict[KvType, str]" = {
    "NUMBER": r"-?(0|[1-9]\d*)(\.\d*[1-9]|\.0)?",  # not 007 or 1.10, which a number would not give back
    "BOOLEAN": r"true|false",
    "DATE": r"\d{4}-\d\d-\d\d",
    "DATETIME": r"\d{4}-\d\d-\d\dT[\d:.]+Z",
    "JSON": r"\s*[\[{].*",
}


def typed_value(text: str, kind: "KvType | None" = None) -> "tuple[Any, KvType]":
    """The value and its type. Without `kind`, the type is the one that the text looks like."""
    if kind is not None:
        return _convert(text, kind), kind
    for candidate, pattern in _LOOKS.items():
        if re.fullmatch(pattern, text, re.DOTALL | re.ASCII):
            try:
                return _convert(text, candidate), candidate
            except Mismatch:
                break
    return text, "STRING"


def type_of(value: Any) -> "KvType":
    if isinstance(value, bool):
        return "BOOLEAN"
    return "STRING" if isinstance(value, str) else "NUMBER" if isinstance(value, int | float | Decimal) else "JSON"


def _convert(text: str, kind: "KvType") -> Any:
    if kind == "DATE" and "T" in text:  # an instant gives its day in UTC
        return parse_as("DATETIME", text).partition("T")[0]
    if kind != "NUMBER":
        return parse_as(kind, text)
    try:
        number = parse_json(text)
    except (FlowdeckError, ValueError):
        number = None
    if type(number) not in (int, float, Decimal):
        raise Mismatch(f"expected a number, not {describe(text)}")
    return number
