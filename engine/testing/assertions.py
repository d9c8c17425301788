"""Comparing what a flow did with what its test expects."""

import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any
from unicodedata import normalize

from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.expressions import map_texts, parse_json, to_json, to_text
from engine.model.data import to_data
from engine.testing.suite import Assertion

_LONGEST_QUOTE = 2000


def _number(value: Any) -> Decimal | None:
    try:
        number = Decimal(to_text(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _equals(seen: Any, expected: Any) -> bool:
    """Text is equal only letter for letter. A number, list or map is equal however it is written."""
    if to_text(seen) == to_text(expected):
        return True
    if isinstance(seen, list | dict) or isinstance(expected, list | dict):
        try:
            first, second = (parse_json(each if isinstance(each, str) else to_json(each)) for each in (seen, expected))
        except FlowdeckError:
            return False
        return bool(first == second)
    return not isinstance(seen, str) and _number(seen) is not None and _number(seen) == _number(expected)


def _ordered(compare: Callable[[Decimal, Decimal], bool]) -> Callable[[Any, Any], bool]:
    def test(seen: Any, expected: Any) -> bool:
        if (bound := _number(expected)) is None:
            raise FlowdeckError(f'"{expected}" is not a number')
        return (number := _number(seen)) is not None and compare(number, bound)

    return test


def _is_among(seen: Any, expected: list[str] | str) -> bool:
    members = parse_json(expected) if isinstance(expected, str) and expected.lstrip().startswith("[") else expected
    if not isinstance(members, list):
        raise FlowdeckError(f'"{expected}" is not a list', hint="write [a, b]")
    return any(_equals(seen, each) for each in members)


def _truth(expected: bool | str) -> bool:
    if (text := to_text(expected).strip().lower()) not in ("true", "false"):
        raise FlowdeckError(f'"{expected}" is neither true nor false')
    return text == "true"


_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "equalTo": _equals,
    "notEqualTo": lambda seen, expected: not _equals(seen, expected),
    "contains": lambda seen, expected: expected in to_text(seen),
    "startsWith": lambda seen, expected: to_text(seen).startswith(expected),
    "endsWith": lambda seen, expected: to_text(seen).endswith(expected),
    "greaterThan": _ordered(operator.gt),
    "greaterThanOrEqualTo": _ordered(operator.ge),
    "lessThan": _ordered(operator.lt),
    "lessThanOrEqualTo": _ordered(operator.le),
    "in": _is_among,
    "notIn": lambda seen, expected: not _is_among(seen, expected),
    "isNull": lambda seen, expected: (seen is None) == _truth(expected),
    "isNotNull": lambda seen, expected: (seen is not None) == _truth(expected),
}


def _differs_in_form(seen: Any, expected: Any) -> bool:
    first, second = to_text(seen), to_text(expected)
    return first != second and normalize("NFC", first) == normalize("NFC", second)


def differences(assertion: Assertion, context: RunContext, **extra: Any) -> list[str]:
    """For each test that fails, what was expected and what was seen. An expression that fails raises its error."""

    def render(text: str) -> str:
        return context.render(text, **extra)

    def quote(value: Any) -> str:
        return to_json(context.run.masker.mask_value(value), keep_nulls=True)[:_LONGEST_QUOTE]

    seen = to_data(context.evaluate(assertion.expression, **extra))
    lines = []
    for name, written in assertion.tests().items():
        if not _TESTS[name](seen, expected := map_texts(written, render)):
            # What is expected is read as text, but in quotes beside a number it would seem to fail for being text.
            is_bare = isinstance(expected, str) and not isinstance(seen, str) and expected.strip()
            lines.append(f"expected: {name} {quote(expected)[1:-1] if is_bare else quote(expected)}")
    if not lines:
        return []
    if any(_differs_in_form(seen, each) for each in assertion.tests().values()):
        lines.append("the two look alike, but an accent is one character in one and two in the other")
    notes = (
        assertion.task_id and f"about the task {assertion.task_id}",
        assertion.description,
        assertion.error_message,
    )
    return [*(render(note) for note in notes if note), *lines, f"seen:     {quote(seen)}"]
