"""The constant arguments of the date filters: units, zones and patterns."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from engine.analysis.outline import Outline, Site
from engine.analysis.spans import span_in
from engine.errors import FlowdeckError
from engine.expressions import tree
from engine.expressions.catalogue import Builtin
from engine.model.problems import Edit, Fix, Problem

DATE_FILTERS = ("date", "dateAdd")
_SAMPLE_DATE = "2026-01-31T09:00:00Z"
_SAMPLE_ARGUMENTS = {"amount": 1, "unit": "DAYS"}
_STRFTIME = {"%Y": "yyyy", "%y": "yy", "%m": "MM", "%d": "dd", "%H": "HH", "%M": "mm", "%S": "ss"}
# Letters that other libraries use, each where the rest of the pattern shows what was meant, and what Java makes of it.
_SLIPS = (
    (r"\A(?!.*w)", "YYYY", "yyyy", "the year of the week, which is wrong around New Year"),
    (r"MM", "DD", "dd", "the day of the year"),
    (r"\A(?!.*[HhMs])(?=.*[yY]{2})", "mm", "MM", "the minute"),
    (r"\A(?!.*m)(?=.*[Hh]{2}:MM)(?!.*MM.*MM)", "MM", "mm", "the month"),
)


def check_date_call(outline: Outline, site: Site, call: tree.Invocation, builtin: Builtin) -> Iterator[Problem]:
    """The filter is tried on a sample date. The call's arguments must already fit its parameters."""
    places = builtin.arrange([argument.name for argument in call.arguments])
    constants = {
        parameter.name: value
        for parameter, place in zip(builtin.parameters, places, strict=False)
        if place is not None and isinstance(value := call.arguments[place].value, tree.Literal)
    }
    if (pattern := constants.get("format")) and (slip := _pattern_slip(outline, site, pattern)):
        yield slip
        return
    given: dict[str, Any] = _SAMPLE_ARGUMENTS | {name: each.value for name, each in constants.items()}
    given.pop("existingFormat", None)  # which is that of the real date
    if error := _trial(builtin, *(given.get(parameter.name) for parameter in builtin.parameters)):
        span = span_in(outline.text, site.node, call.name_start, call.end)
        yield Problem("warning", "invalid-argument", error.message, *span, error.hint)


@lru_cache(maxsize=256)
def _trial(builtin: Builtin, *arguments: Any) -> FlowdeckError | None:
    try:
        builtin.call(None, [_SAMPLE_DATE, *arguments])
    except FlowdeckError as error:
        return error.with_traceback(None)
    return None


def _pattern_slip(outline: Outline, site: Site, literal: tree.Literal) -> Problem | None:
    pattern = meant = str(literal.value)
    reasons = []
    if re.search("%[YymdHMS]", pattern):
        meant = re.sub("%.", lambda found: _STRFTIME.get(found[0], found[0]), pattern)
        reasons.append("a % is only itself")
    letters = re.sub("'[^']*'", "", meant)
    for sign, written, usual, meaning in _SLIPS:
        if written in letters and re.search(sign, letters):
            meant = meant.replace(written, usual)
            reasons.append(f'"{written}" is {meaning}')
    if not reasons:
        return None
    start, end = span_in(outline.text, site.node, literal.start + 1, literal.end - 1)
    is_as_written = outline.text[start:end] == pattern and "%" not in meant
    fix = Fix(f'Write "{meant}"', (Edit(start, end, meant),)) if is_as_written else None
    hint = f"write {meant}" if "%" not in meant else "use Java's letters, as in yyyy-MM-dd HH:mm:ss"
    return Problem("warning", "date-pattern", f"in a Java date pattern, {' and '.join(reasons)}", start, end, hint, fix)
