"""Numbers."""

from decimal import Decimal
from typing import Any

from engine.errors import FlowdeckError, did_you_mean
from engine.expressions.catalogue import register
from engine.expressions.operators import BINARY
from engine.expressions.values import Number, describe, is_number, parse_number

_WHOLE_TYPES = ("INT", "LONG", "BIGINTEGER")
_TYPES = (*_WHOLE_TYPES, "FLOAT", "DOUBLE", "BIGDECIMAL")


@register("filter", "number")
def number(value: Any, type_: str | None = None) -> Number:
    """Read text as a number; type is INT, LONG, FLOAT, DOUBLE, BIGINTEGER or BIGDECIMAL."""
    if not isinstance(value, str):
        hint = 'it is a number already: leave out "| number"' if is_number(value) else None
        raise FlowdeckError(f"number reads text, not {describe(value)}", hint=hint)
    parsed = parse_number(value)
    if parsed is None:
        raise FlowdeckError(f"{describe(value)} is not a number")
    if type_ is None:
        return parsed
    if type_ not in _TYPES:
        hint = did_you_mean(type_, _TYPES) or f"use one of {', '.join(_TYPES)}"
        raise FlowdeckError(f'there is no number type "{type_}"', hint=hint)
    if type_ in _WHOLE_TYPES:
        if not isinstance(parsed, int):
            raise FlowdeckError(f"{describe(value)} is not a whole number", hint="round it with | numberFormat('0')")
        return parsed
    if type_ == "BIGDECIMAL":
        return Decimal(parsed if isinstance(parsed, int) else value.strip().rstrip("fFdD"))
    return float(parsed)


@register("filter", "abs", null="refused")
def absolute(value: Number) -> Number:
    """The number without its sign."""
    return value.copy_abs() if isinstance(value, Decimal) else abs(value)


@register("filter", "numberFormat")
def number_format(value: Number, format_: str = "#,##0.###") -> str:
    """Format a number by a Java DecimalFormat pattern, such as #,##0.00."""
    from engine.expressions.java.decimal_format import format_number

    return format_number(value, format_)


def _extreme(values: tuple[Any, ...], beats: str) -> Any:
    best = None
    for value in values:
        if best is None or BINARY[beats](value, best):
            best = value
    return best


@register("function", "max")
def largest(*values: Any) -> Any:
    """The largest of its arguments."""
    return _extreme(values, ">")


@register("function", "min")
def smallest(*values: Any) -> Any:
    """The smallest of its arguments."""
    return _extreme(values, "<")
