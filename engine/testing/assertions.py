"""Comparing what a flow did with what its test expects."""

import operator
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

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
        first, second = _number(seen), _number(expected)
        return first is not None and second is not None and compare(first, second)

    return test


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
    "in": lambda seen, expected: any(_equals(seen, each) for each in expected),
    "notIn": lambda seen, expected: not any(_equals(seen, each) for each in expected),
    "isNull": lambda seen, expected: (seen is None) == expected,
    "isNotNull": lambda seen, expected: (seen is not None) == expected,
}


def failures_of(assertion: Assertion, context: RunContext, **extra: Any) -> Iterator[str]:
    """For each test that fails, a few lines that say what was expected and what was seen."""

    def render(text: str) -> str:
        return context.render(text, **extra)

    def quote(value: Any) -> str:
        return to_json(context.run.masker.mask_value(value), keep_nulls=True)[:_LONGEST_QUOTE]

    notes = (assertion.task_id, assertion.description, assertion.error_message)
    title = assertion.value
    try:
        title = " — ".join([title, *(render(note) for note in notes if note)])
        seen = to_data(context.evaluate(assertion.value, **extra))
        for name, written in assertion.tests().items():
            if not _TESTS[name](seen, expected := map_texts(written, render)):
                yield f"{title}\n  expected: {name} {quote(expected)}\n  seen:     {quote(seen)}"
    except FlowdeckError as error:
        yield f"{title}\n  cannot be evaluated: {error}"
