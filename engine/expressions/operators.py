"""Pebble's operators, on values that have been evaluated. Each raises FlowdeckError on operands that don't fit."""

import math
import operator
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from typing import Any

from engine.errors import FlowdeckError, LimitError
from engine.expressions import limits
from engine.expressions.values import LISTS, describe, is_number, java_text, parse_number

_MAX_BITS = int(limits.MAX_DIGITS * math.log2(10))
_DECIMAL128 = Context(prec=34)


def truth(value: object) -> bool:
    if isinstance(value, bool | str):
        return bool(value)
    if is_number(value):
        return bool(value) and value == value
    hint = 'test it with "is null", or add "?? false"' if value is None else 'test it with "is not empty"'
    raise FlowdeckError(f"{describe(value)} is neither true nor false", hint=hint)


def equal(left: Any, right: Any) -> bool:
    """Whether two values are the same. 1 and 1.0 are, but no boolean equals a number."""
    if left is right:
        return bool(left == right) if isinstance(left, float) else True
    if isinstance(left, str):
        return bool(left == right)
    if isinstance(left, LISTS):
        return isinstance(right, LISTS) and len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, Mapping):
        return (
            isinstance(right, Mapping)
            and len(left) == len(right)
            and all(key in right and equal(item, right[key]) for key, item in left.items())
        )
    if is_number(left) and is_number(right):
        left, right = _alike(left, right)
        return bool(left == right)
    return False


def _alike(left: Any, right: Any) -> tuple[Any, Any]:
    """Python mixes no decimals with floats; Java reads the float as the decimal that it prints as."""
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        return Decimal(str(left)), Decimal(str(right))
    return left, right


def _refusal(action: str, left: object, right: object) -> FlowdeckError:
    hint = None
    if isinstance(left, str) or isinstance(right, str):
        hint = 'turn text into a number with "| number", or a date into one with "| timestamp"'
    return FlowdeckError(f"cannot {action} {describe(left)} and {describe(right)}", hint=hint)


def _arithmetic(
    action: str,
    on_integers: Callable[[int, int], int],
    on_floats: Callable[[float, float], float],
    on_decimals: Callable[[Decimal, Decimal], Decimal],
) -> Callable[[Any, Any], Any]:
    def calculate(left: Any, right: Any) -> Any:
        if type(left) is int and type(right) is int:
            result = on_integers(left, right)
            if result.bit_length() > _MAX_BITS:
                raise LimitError(f"a number may have up to {limits.MAX_DIGITS:,} digits")
            return result
        if not (is_number(left) and is_number(right)):
            # Kestra 2.0 calculates with text that spells a number.
            numbers = [parse_number(side) if isinstance(side, str) else side for side in (left, right)]
            if not all(map(is_number, numbers)):
                raise _refusal(action, left, right)
            return calculate(*numbers)
        left, right = _alike(left, right)
        return on_decimals(left, right) if isinstance(left, Decimal) else on_floats(float(left), float(right))

    return calculate


def _divisor(number: Any) -> Any:
    if not number:
        raise FlowdeckError("cannot divide by zero")
    return number


def _quotient(left: int, right: int) -> int:
    quotient: int = abs(left) // abs(_divisor(right))
    return quotient if (left < 0) == (right < 0) else -quotient


def _float_quotient(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


_sum = _arithmetic("add", operator.add, operator.add, _DECIMAL128.add)
_difference = _arithmetic("subtract", operator.sub, operator.sub, _DECIMAL128.subtract)
_multiply = _arithmetic("multiply", operator.mul, operator.mul, _DECIMAL128.multiply)
_divide = _arithmetic("divide", _quotient, _float_quotient, lambda a, b: _DECIMAL128.divide(a, _divisor(b)))
_remainder = _arithmetic(
    "divide",
    lambda a, b: a - b * _quotient(a, b),
    lambda a, b: math.fmod(a, b) if b and math.isfinite(a) else math.nan,
    lambda a, b: _DECIMAL128.remainder(a, _divisor(b)),
)


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, str) or isinstance(right, str):
        return concatenate(java_text(left), java_text(right))
    if isinstance(left, LISTS):
        return append(left, right if isinstance(right, LISTS) else [right])
    return _sum(left, right)


def append(left: Any, right: Any) -> list[Any]:
    limits.check_items(len(left) + len(right))
    return [*left, *right]


def _subtract(left: Any, right: Any) -> Any:
    if not isinstance(left, LISTS):
        return _difference(left, right)
    if isinstance(right, LISTS):
        return [item for item in left if not contains(right, [item])]
    first = next((index for index, item in enumerate(left) if equal(item, right)), len(left))
    return [*left[:first], *left[first + 1 :]]


def concatenate(*parts: object) -> str:
    texts = [java_text(part) for part in parts if part is not None]
    limits.check_text(sum(map(len, texts)))
    return "".join(texts)


def _ordering(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compare(left: Any, right: Any) -> bool:
        if left is None or right is None:
            return False
        if (is_number(left) and is_number(right)) or (isinstance(left, str) and isinstance(right, str)):
            return holds(*_alike(left, right))
        raise _refusal("compare", left, right)

    return compare


def contains(whole: Any, part: Any) -> bool:
    if whole is None:
        return False
    if isinstance(whole, str):
        return java_text(part) in whole
    if isinstance(whole, Mapping):
        return not isinstance(part, (*LISTS, Mapping)) and part in whole
    if isinstance(whole, LISTS):
        return all(
            wanted in whole if isinstance(wanted, str) else any(equal(wanted, item) for item in whole)
            for wanted in (part if isinstance(part, LISTS) else [part])
        )
    raise FlowdeckError(f'"contains" looks in text, a list or a map, not in {describe(whole)}')


def _is_in(part: Any, whole: Any) -> bool:
    if isinstance(whole, Mapping):
        whole = [*whole, *whole.values()]
    return part is not None and isinstance(whole, LISTS) and java_text(part) in map(java_text, whole)


def inclusive_range(start: Any, end: Any, increment: int = 1) -> list[Any]:
    if increment == 0:
        raise FlowdeckError("the increment of a range cannot be 0")
    if isinstance(start, str) and isinstance(end, str) and len(start) == len(end) == 1:
        return [chr(code) for code in inclusive_range(ord(start), ord(end), increment)]
    if not (is_number(start) and is_number(end)):
        raise FlowdeckError(
            f"a range runs between two numbers or two characters, not from {describe(start)} to {describe(end)}",
            hint='turn text into a number with "| number"' if str in (type(start), type(end)) else None,
        )
    first, last = int(start), int(end)
    limits.check_items((last - first) // increment + 1)
    return list(range(first, last + (1 if increment > 0 else -1), increment))


def _signed(sign: int) -> Callable[[Any], Any]:
    def apply(value: Any) -> Any:
        if not is_number(value):
            raise FlowdeckError(f"a sign needs a number, not {describe(value)}")
        return _multiply(sign, value)

    return apply


UNARY: dict[str, Callable[[Any], Any]] = {"not": lambda value: not truth(value), "-": _signed(-1), "+": _signed(1)}
BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": _add,
    "-": _subtract,
    "*": _multiply,
    "/": _divide,
    "%": _remainder,
    "~": concatenate,
    "..": inclusive_range,
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    "<": _ordering(operator.lt),
    ">": _ordering(operator.gt),
    "<=": _ordering(operator.le),
    ">=": _ordering(operator.ge),
    "contains": contains,
    "isIn": _is_in,
}
