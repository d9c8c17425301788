"""Values as Kestra prints them, and as our messages describe them."""

import re
import sys
from collections.abc import Mapping
from decimal import Decimal
from math import isfinite
from typing import Any

import msgspec

from engine.errors import FlowdeckError
from engine.expressions import limits

Number = int | float | Decimal
LISTS = (list, tuple)

_NUMBER = r"([-+]?[0-9]+)[lL]?|([-+]?0[xX][0-9a-fA-F]+)|([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)[fFdD]?"
# What a list or map counts for against the limit on text, so that a value built to double itself is refused in time.
_CONTAINER_WEIGHT = 64


class Entry(dict[str, Any]):
    """One `key` and `value` of a map that a loop goes through."""

    @classmethod
    def all_of(cls, mapping: Mapping[Any, Any]) -> list["Entry"]:
        return [cls(key=key, value=value) for key, value in mapping.items()]


def is_number(value: object) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def is_empty(value: object) -> bool:
    """Null, blank text, or a list or map with nothing in it."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, (*LISTS, Mapping)) and not value)


def to_text(value: object) -> str:
    """What `{{ value }}` prints: nothing for null, and JSON for a list or map."""
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    if value is None:
        return ""
    if isinstance(value, (*LISTS, Mapping)) and type(value) is not Entry:
        return to_json(value)
    return java_text(value)


def java_text(value: object) -> str:
    """Java's `String.valueOf`, which `~`, `join` and `string` use: `null`, `[a, b]`, `{k=v}`."""
    if isinstance(value, str):
        return value
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return _float_text(value)
    if isinstance(value, Decimal):
        limits.check_text(abs(value.adjusted()))
        return format(value, "f")
    if isinstance(value, int):
        return str(value)
    if isinstance(value, Entry):
        return f"{java_text(value['key'])}={java_text(value['value'])}"
    return _copy_text(plain(value, keep_nulls=True))


def _copy_text(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_copy_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={_copy_text(item)}" for key, item in value.items()) + "}"
    return java_text(value)


def _prints_as_in_python(value: float) -> bool:
    return 1e-3 <= abs(value) < 1e7 or value == 0


def _float_text(value: float) -> str:
    if _prints_as_in_python(value):
        return repr(value)
    if not isfinite(value):
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    exact = Decimal(repr(abs(value)))
    digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
    return f"{'-' * (value < 0)}{digits[0]}.{digits[1:] or 0}E{exact.adjusted()}"


def plain(value: Any, *, keep_nulls: bool, json_numbers: bool = False) -> Any:
    """A copy made only of dicts with text keys, lists and scalars. It refuses a value too large to write out."""
    size = 0

    def copy(item: Any) -> Any:
        nonlocal size
        kind = type(item)
        if kind is str:
            size += len(item)
            return item
        if kind is int or kind is bool or item is None or (kind is float and _prints_as_in_python(item)):
            return item
        if kind is dict or isinstance(item, Mapping):
            size += _CONTAINER_WEIGHT + len(item)
            limits.check_text(size)
            return {
                key if type(key) is str else java_text(key): copy(each)
                for key, each in item.items()
                if keep_nulls or each is not None
            }
        if isinstance(item, float | Decimal):
            if not json_numbers:
                return item
            return msgspec.Raw(java_text(item)) if Decimal(item).is_finite() else java_text(item)
        if isinstance(item, LISTS):
            size += _CONTAINER_WEIGHT + len(item)
            limits.check_text(size)
            return [copy(each) for each in item]
        # Dates, bytes, enums and structs take the form that they have in JSON.
        return copy(msgspec.to_builtins(item, enc_hook=str))

    copied = copy(value)
    limits.check_text(size)
    return copied


def to_json(value: object, *, keep_nulls: bool = False) -> str:
    """Compact JSON as Kestra writes it: Java's floats, and no map entries that are null."""
    return msgspec.json.encode(plain(value, keep_nulls=keep_nulls, json_numbers=True)).decode()


def parse_json(text: str | bytes, kind: Any = Any) -> Any:
    """The value of JSON text; integers keep every digit. Raises FlowdeckError."""
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        raise FlowdeckError(f"{describe(text)} is not JSON: {reason}") from None
    except RecursionError:
        raise FlowdeckError(f"JSON may be nested up to about {sys.getrecursionlimit():,} deep") from None


def parse_number(text: str) -> int | float | None:
    """The number that the text spells as Java would, or None. A leading zero does not mean octal."""
    if len(text) > limits.MAX_DIGITS:
        return None
    if text.isascii() and text.isdigit():
        return int(text)
    if not (match := re.fullmatch(_NUMBER, text.strip())):
        return None
    return int(match[1]) if match[1] else int(match[2], 16) if match[2] else float(match[3])


def describe(value: object) -> str:
    """A value for a message. Long text is not quoted in part, because part of a secret would escape masking."""
    if isinstance(value, str | bytes):
        if len(value) > 80 or isinstance(value, bytes) or not value.isprintable():
            return f"text of {len(value):,} characters"
        return f'the text "{value}"' if value else "empty text"
    if isinstance(value, LISTS):
        return f"a list of {len(value):,}" if value else "an empty list"
    if isinstance(value, Mapping):
        return "a map"
    return f"the number {java_text(value)}" if is_number(value) else java_text(value)
