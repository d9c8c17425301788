"""Java's `String.format`, without its conversions for dates."""

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import count
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions import limits
from engine.expressions.values import describe, is_number, java_text

_SPECIFIER = re.compile(r"%(?:([1-9][0-9]{0,3})\$|(<))?([-#+ 0,(]*)([0-9]{0,6})(?:\.([0-9]{1,4}))?(.?)", re.DOTALL)


def printf(pattern: str, arguments: Sequence[Any]) -> str:
    """Fill in `%s`, `%d`, `%.2f` and the like. Raises FlowdeckError."""
    following = count()
    index = size = 0

    def fill(match: re.Match[str]) -> str:
        nonlocal index, size
        position, again, flags, width, precision, conversion = match.groups()
        if conversion in ("%", "n"):
            return "%" if conversion == "%" else "\n"
        index = int(position) - 1 if position else index if again else next(following)
        if index >= len(arguments):
            raise FlowdeckError(f'format has no argument for "{match[0]}"', hint="write %% for a percent sign")
        text = _convert(arguments[index], conversion, flags, int(width or 0), int(precision) if precision else None)
        text = text.ljust(int(width or 0)) if "-" in flags else text.rjust(int(width or 0))
        size += len(text)
        limits.check_text(size)
        return text.upper() if conversion.isupper() else text

    return _SPECIFIER.sub(fill, pattern)


def _convert(value: Any, conversion: str, flags: str, width: int, precision: int | None) -> str:
    kind = conversion.lower()
    if kind == "b":
        return java_text(value is not None and value is not False)
    if kind == "s" or (value is None and kind in tuple("cdxofeg")):
        return java_text(value)[:precision]
    if kind == "c" and (type(value) is int or (isinstance(value, str) and len(value) == 1)):
        return chr(value) if isinstance(value, int) else value
    if kind in ("x", "o") and type(value) is int:
        prefix = {"x": "0x", "o": "0"}[kind] * ("#" in flags)
        return prefix + format(value % 2**64 if value < 0 else value, kind).zfill(
            (width - len(prefix)) * ("0" in flags)
        )
    grouping = "," * ("," in flags)
    if conversion == "d" and type(value) is int and precision is None:
        return _signed(format(abs(value), grouping + "d"), value < 0, flags, width)
    if kind in ("f", "e", "g") and is_number(value) and type(value) is not int:
        number = Decimal(str(value))
        if not number.is_finite():
            return java_text(value)
        digits = _fractional(number.copy_abs(), kind, grouping, 6 if precision is None else precision)
        return _signed(digits, number.is_signed(), flags, width)
    hint = "multiply it by 1.0 first" if kind == "f" and type(value) is int else None
    raise FlowdeckError(f'"%{conversion}" cannot format {describe(value)}', hint=hint)


def _fractional(number: Decimal, kind: str, grouping: str, places: int) -> str:
    with localcontext(rounding=ROUND_HALF_UP):
        if kind == "g":
            places = max(places, 1) - 1
            magnitude = Decimal(format(number, f".{places}e")).adjusted() if number else 0
            kind, places = ("f", places - magnitude) if -4 <= magnitude <= places else ("e", places)
        if kind == "f":
            return format(number, f"{grouping}.{places}f")
        mantissa, _, power = format(number, f".{places}e").partition("e")
    return f"{mantissa}e{int(power) if number else 0:+03}"


def _signed(digits: str, negative: bool, flags: str, width: int) -> str:
    if negative:
        before, after = ("(", ")") if "(" in flags else ("-", "")
    else:
        before, after = "+" if "+" in flags else " " * (" " in flags), ""
    return before + digits.rjust((width - len(before + after)) * ("0" in flags), "0") + after
