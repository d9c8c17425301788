"""Records as JSON, with every digit of a number kept."""

from decimal import Decimal
from functools import cache
from typing import Any, TypeVar, overload

import msgspec

T = TypeVar("T")

_encode = msgspec.json.Encoder(decimal_format="number").encode


def encode(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return _encode(_without_surrogates(msgspec.to_builtins(value, builtin_types=(Decimal,), enc_hook=decode)))


@overload
def decode(blob: bytes, kind: type[T]) -> T: ...
@overload
def decode(blob: bytes, kind: Any = Any) -> Any: ...
def decode(blob: bytes, kind: Any = Any) -> Any:
    return _decoder(kind).decode(blob)


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, float_hook=_exact_number)


def _exact_number(text: str) -> float | Decimal:
    number = float(text)
    return number if _encode(number) == text.encode() else Decimal(text)


def _without_surrogates(value: Any) -> Any:
    """Half a surrogate pair can come from JSON or a file name, and has no UTF-8 form."""
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_surrogates(item) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
