"""Curly quotes, which web pages and word processors put in place of straight ones. Those in prose are left alone."""

import re

from msgspec.structs import replace

from engine.analysis.checks.lines import Line
from engine.model.problems import Edit, Fix, Problem

_STRAIGHT = {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'"}
_CURLY = re.compile("[“”„‘’]")
_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
_QUOTED = '(?:[“”„](?:{{.{0,500}?}}|[^“”„])*+[“”"]|"[^“”„"]*[“”]|[‘’](?:{{.{0,500}?}}|[^‘’])*+[‘’])'
_WHOLE_VALUE = re.compile(rf"({_QUOTED})(?:\s+#.*)?")
_FLOW_ITEM = re.compile(rf"[\[{{,:]\s*({_QUOTED})\s*(?=[,:\]}}])")
_EXPRESSION = re.compile(r"{{.*?(?:}}|$)|{%.*?(?:%}|$)")
# A string in straight quotes may hold curly ones, such as an apostrophe.
_IN_EXPRESSION = re.compile(r"""(?<!\w)'[^']*'(?!\w)|(?<!\w)\\?"[^"]*"(?!\w)|([“”„‘’])""")
_PROSE_KEYS = ("description", "displayName")


def curly_quotes(lines: list[Line], has_errors: bool) -> list[Problem]:
    """One problem for each line. With no other sign of damage a quoted phrase may be meant, so its fix is not safe."""
    marked = [line for line in lines if _CURLY.search(line.text) and not line.is_blank]
    found = [(line, _around_values(line), _in_expressions(line)) for line in marked]
    is_damaged = has_errors or any(inner or (outer and re.search(r"{{|\*", line.value)) for line, outer, inner in found)
    is_damaged |= sum(bool(outer) and line.key not in _PROSE_KEYS for line, outer, _ in found) > 1
    is_all_curled = is_damaged and not any('"' in line.text or "'" in line.text for line in lines)
    problems = []
    for line, outer, inner in found:
        if (line.block or line.key) in _PROSE_KEYS and not (is_damaged and outer):
            continue
        if inner and is_all_curled and _quotes_code(line):
            outer = [line.start + quote.start() for quote in _CURLY.finditer(line.text)]
        if inner:
            problems.append(_problem(line, outer + inner, "Pebble does not take curly quotes for quotes", safe=True))
        elif outer:
            message = "YAML does not take curly quotes for quotes, so they become part of the value"
            problems.append(_problem(line, outer, message, safe=is_damaged))
        elif _quotes_code(line):
            places = [line.start + quote.start() for quote in _CURLY.finditer(line.text)]
            is_sure = is_all_curled and bool(line.block or line.value[0] not in _STRAIGHT)
            problem = _problem(line, places, "in code, these curly quotes were probably straight ones", safe=is_sure)
            problems.append(problem if is_damaged else replace(problem, severity="hint"))
    return problems


def _quotes_code(line: Line) -> bool:
    """Whether curly quotes stand in a script, a command or JSON, on a line that has no straight ones around them."""
    is_code = line.block in ("script", "sql", "-") or (not line.block and line.dashes and not line.key)
    is_json = line.block and re.search(r"[“”]\w+[“”]\s*:", line.text)
    has_pair = len(_CURLY.findall(_APOSTROPHE.sub("", line.text))) > 1
    return bool(is_code or is_json) and has_pair and not re.search(r"[\"']", line.text)


def _around_values(line: Line) -> list[int]:
    if line.block or not (line.key or line.dashes):
        return []
    if line.value.startswith(("[", "{")) and not line.value.startswith("{{"):
        quoted = list(_FLOW_ITEM.finditer(line.value))
    else:
        quoted = [whole] if (whole := _WHOLE_VALUE.fullmatch(line.value)) else []
    ends = (index for each in quoted for index in (each.start(1), each.end(1) - 1))
    return [line.value_start + index for index in ends if line.value[index] in _STRAIGHT]


def _in_expressions(line: Line) -> list[int]:
    text = line.text.replace("''", " '") if line.value.startswith("'") and not line.block else line.text
    return [
        line.start + quote.start()
        for expression in _EXPRESSION.finditer(text)
        for quote in _IN_EXPRESSION.finditer(text, *expression.span())
        if quote[1]
    ]


def _problem(line: Line, places: list[int], message: str, safe: bool) -> Problem:
    places = sorted(set(places))
    around = "" if line.block else _STRAIGHT.get(line.value[:1], line.value[:1])
    edits = []
    for place in places:
        quote = _STRAIGHT[line.text[place - line.start]]
        is_inside = line.value_start < place and line.value[place - line.value_start + 1 :].strip()[:1] not in ("", "#")
        escaped = {'"': '\\"', "'": "''"}[quote] if quote == around and is_inside else quote
        edits.append(Edit(place, place + 1, escaped))
    fix = Fix("Straighten the quotes", tuple(edits), safe)
    hint = "straighten them" + ", or run: flowdeck validate --fix" * safe
    return Problem("warning", "curly-quotes", message, places[0], places[-1] + 1, hint, fix)
