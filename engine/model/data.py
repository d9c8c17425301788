"""Data: the JSON values that pass between tasks. A later task reads the same before and after a restart."""

import binascii
import os
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

from msgspec import Struct

from engine import limits
from engine.errors import LimitError
from engine.model.times import format_duration, format_temporal

_AS_THEY_ARE = frozenset((str, int, float, bool, type(None), Decimal))
_LETTERS_ONLY = bytes.maketrans(b"+/", b"kz")


def to_data(value: Any, depth: int = 0) -> Any:
    """Structs become maps without their unset fields, times become ISO text, and bytes become base64."""
    if type(value) in _AS_THEY_ARE:
        return value
    # Deeper data could be read and yet overflow the stack when it is masked or stored.
    if (depth := depth + 1) > limits.DATA_DEPTH:
        raise LimitError(f"the value is nested more than {limits.DATA_DEPTH} levels deep")
    if isinstance(value, Struct):
        names = zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True)
        return {key: to_data(item, depth) for name, key in names if (item := getattr(value, name)) is not None}
    if isinstance(value, Mapping):
        return {str(key): to_data(item, depth) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [to_data(item, depth) for item in value]
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return format_temporal(value)
    if isinstance(value, timedelta):
        return format_duration(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return binascii.b2a_base64(value, newline=False).decode()
    for kind in (int, float, Decimal):
        if isinstance(value, kind):
            return kind(value)
    return str(value)


def nest(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Turn dotted names into nested maps. Where `a` and `a.b` are both given, the first one stays."""
    nested: dict[str, Any] = {}
    for name, value in entries:
        *parents, last = name.split(".")
        level: Any = nested
        for parent in parents:
            level = level.setdefault(parent, {}) if isinstance(level, dict) else None
        if isinstance(level, dict):
            level.setdefault(last, value)
    return nested


def deep_merge(base: Any, overlay: Any) -> Any:
    """Maps merge at every depth, and anything else is replaced. Neither argument is changed."""
    if not (isinstance(base, dict) and isinstance(overlay, dict)):
        return overlay
    return base | {key: deep_merge(base.get(key), value) for key, value in overlay.items()}


def new_id() -> str:
    """22 random letters and digits, like Kestra's ids."""
    return binascii.b2a_base64(os.urandom(18))[:22].translate(_LETTERS_ONLY).decode()
