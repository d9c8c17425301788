"""The tests that follow `is`."""

from collections.abc import Mapping
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions.catalogue import register
from engine.expressions.values import LISTS, describe, is_empty, parse_json


@register("test", "defined")
def defined(value: Any) -> bool:
    """The value exists and is not null."""
    return value is not None


@register("test", "null")
def null(value: Any) -> bool:
    """The value is null. One that does not exist is an error: test that with "is defined"."""
    return value is None


@register("test", "empty")
def empty(value: Any) -> bool:
    """Null, blank text, or a list or map with nothing in it."""
    return is_empty(value)


@register("test", "odd")
def odd(value: Any) -> bool:
    """An odd whole number."""
    if type(value) is not int:
        raise FlowdeckError(f"only a whole number is even or odd, not {describe(value)}")
    return value % 2 == 1


@register("test", "even")
def even(value: Any) -> bool:
    """An even whole number."""
    return not odd(value)


@register("test", "iterable")
def iterable(value: Any) -> bool:
    """A list."""
    return isinstance(value, LISTS)


@register("test", "map")
def is_map(value: Any) -> bool:
    """A map."""
    return isinstance(value, Mapping)


@register("test", "json")
def json(value: str) -> bool:
    """Text that parses as JSON. Blank text does too, as in Kestra."""
    try:
        parse_json(value.strip() or "null")
    except FlowdeckError:
        return False
    return True
