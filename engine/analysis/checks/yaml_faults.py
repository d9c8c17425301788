"""A YAML parser says what it expected. This says what was probably typed wrong, and where, which is often earlier."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from engine.analysis.checks.lines import Line
from engine.model.problems import Edit, Fix, Problem, Source

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'""")
_ESCAPE = re.compile(r"\\(?:[0abtnvfre \"/\\N_LP\t]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|$)|(\\)")
_COMMENT = re.compile(r"{{.{0,500}?}}|(?<!\s)(\s+#.*)")


def in_plain_words(fault: Problem, lines: list[Line], source: Source) -> list[Problem]:
    """The fault that the parser met, and those on later lines that need no parser to be seen."""
    if fences := [line for line in lines if line.text.startswith("```")]:
        edits = tuple(Edit(line.start, min(line.start + len(line.text) + 1, len(source.text)), "") for line in fences)
        fix = Fix("Remove the fences", edits, safe=len(fences) <= 2 and not source.text[: fences[0].start].strip())
        return [
            _problem("this Markdown fence was copied with the flow", fences[0].start, fences[0].end, "remove it", fix)
        ]
    number = source.position(fault.start)[0] - 1
    filled = [line for line in lines if not line.is_blank and not line.block]
    upto = [line for line in filled if line.start <= lines[number].start]
    later = [problem for line in filled[len(upto) :] if (problem := _braces(line) or _colon_in_value(line))]
    if "second document" in fault.message or "control character" in fault.message or not upto:
        return [fault]
    line, before = upto[-1], upto[:-1]
    cause = (
        _unclosed(filled, line)
        or _braces(line)
        or _after_quotes(line)
        or _bad_escape(line)
        or _reserved_start(line, fault)
        or _colon_in_value(line)
        or next(filter(None, (_missing_colon(each, after) for each, after in _pairs(filled, line))), None)
        or _misaligned(lines[number], before if lines[number] is line else upto, filled[len(upto) :])
        or replace(fault, message=f"this is not valid YAML: {fault.message}")
    )
    return [cause, *later]


def slipped_items(lines: list[Line]) -> list[Problem]:
    """An item whose properties stand no deeper than its dash, as after pasting one task."""
    filled = [line for line in lines if not line.is_blank]
    problems = []
    for index, (item, line) in enumerate(pairwise(filled)):
        depth, shift = len(line.indent), item.key_column - len(line.indent)
        is_task = item.key == "id" and item.dashes and line.key == "type" and not (item.block or line.dashes)
        if is_task and depth <= len(item.indent):
            edits = (Edit(each.start, each.start, " " * shift) for each in _properties(item, filled, index + 1))
            message = f'the indentation seems to be lost here: "type" must stand under "id", {shift} further right'
            fix = Fix("Indent the task's properties", tuple(edits))
            problems.append(Problem("error", "lost-indentation", message, line.start + depth, line.end, None, fix))
    return problems


def _properties(item: Line, filled: list[Line], first: int) -> Iterator[Line]:
    """The lines that slipped together, up to the next item or section."""
    depth = len(filled[first].indent)
    for index in range(first, len(filled)):
        line = filled[index]
        is_section = not line.indent and line.key in ("errors", "finally", "triggers", "outputs", "pluginDefaults")
        is_item = line.dashes and line.key == "id" and len(line.indent) <= len(item.indent)
        is_in_place = len(line.indent) == item.key_column and line.key and filled[index - 1].value and not line.block
        if is_section or is_item or is_in_place or len(line.indent) < depth:
            return
        yield line


def _pairs(filled: list[Line], line: Line) -> list[tuple[Line, Line | None]]:
    """A line without a colon is noticed only on the next one."""
    index = filled.index(line)
    after = filled[index + 1] if filled[index + 1 :] else None
    return [(filled[index - 1], line), (line, after)] if index else [(line, after)]


def _problem(message: str, start: int, end: int, hint: str | None, fix: Fix | None = None) -> Problem:
    return Problem("error", "yaml-syntax", message, start, end, hint, fix)


def _bare_value(line: Line) -> str:
    comment = next((found for found in _COMMENT.finditer(line.value) if found[1]), None)
    return line.value[: comment.start()] if comment else line.value


def _quoting(line: Line, *, safe: bool) -> Fix:
    value = _bare_value(line)
    needs_escapes = ('"' in value or "\\" in value) and "'" not in value
    quoted = f"'{value}'" if needs_escapes else json.dumps(value, ensure_ascii=False)
    return Fix("Put the value in quotes", (Edit(line.value_start, line.value_start + len(value), quoted),), safe)


def _braces(line: Line) -> Problem | None:
    if not ((line.key or line.dashes) and line.value.startswith(("{{", "{%"))):
        return None
    value = _bare_value(line)
    message = "a value that starts with an expression needs quotes, or YAML reads its braces as a map"
    fix = _quoting(line, safe=value.count("{") == value.count("}"))
    span = line.value_start, line.value_start + len(value)
    return Problem("error", "unquoted-expression", message, *span, f"write {fix.edits[0].text}", fix)


def _colon_in_value(line: Line) -> Problem | None:
    value = _bare_value(line)
    if line.key and value[:1] not in "\"'[{&!" and (colon := re.search(r":(\s|$)", value)):
        start = line.value_start + colon.start()
        message = "YAML reads a colon with a space after it as the end of a key, also inside a value"
        return _problem(message, start, start + 1, "put the value in quotes", _quoting(line, safe=False))
    return None


def _unclosed(filled: list[Line], noticed: Line) -> Problem | None:
    """A quote or bracket that is still open where the next property begins."""
    for line, after in zip(filled, [*filled[1:], None], strict=True):
        if line.start > noticed.start:
            break
        opener, value = line.value[:1], _bare_value(line)
        if not (line.key or line.dashes) or opener not in ('"', "'", "[", "{") or value.startswith(("{{", "{%")):
            continue
        closer = {"[": "]", "{": "}"}.get(opener, opener)
        unquoted = _QUOTED.sub("", value)
        is_open = not _QUOTED.match(line.value) if closer == opener else unquoted.count(opener) > unquoted.count(closer)
        is_deeper = after and len(after.indent) > line.key_column - 2 * (not line.key)
        goes_on = is_deeper or (after and after.text.lstrip().startswith(closer) and not after.key)
        if is_open and not goes_on:
            noun, end = "quote" if closer == opener else "bracket", line.value_start + len(value)
            fix = Fix(f"Close the {noun}", (Edit(end, end, closer),))
            return _problem(f"this {noun} is never closed", line.value_start, end, f"end the value with {closer}", fix)
    return None


def _after_quotes(line: Line) -> Problem | None:
    quoted = _QUOTED.match(line.value)
    if not (quoted and (line.key or line.dashes)) or re.fullmatch(r"\s*(?:,|\s#.*)?", line.value[quoted.end() :]):
        return None
    value, start = line.value, line.value_start + quoted.end() - 1
    whole = value[1:-1] if value.endswith(value[0]) else value
    other = "'" if value[0] == '"' else '"'
    rewritten = json.dumps(whole, ensure_ascii=False) if other in whole or other == '"' else f"'{whole}'"
    fix = Fix("Quote the whole value", (Edit(line.value_start, line.end, rewritten),))
    hint = f"inside {value[0]} quotes, use {other} ones"
    return _problem("the quoted value ends at this quote, but the line goes on", start, line.end, hint, fix)


def _bad_escape(line: Line) -> Problem | None:
    found = [escape for escape in _ESCAPE.finditer(line.value) if escape[1]] if line.value.startswith('"') else []
    if not found:
        return None
    start = line.value_start + found[0].start()
    edits = tuple(Edit(line.value_start + each.start(), line.value_start + each.start(), "\\") for each in found)
    message = "in double quotes, YAML reads a backslash as an escape, and it has no such one"
    return _problem(
        message, start, start + 2, "write two backslashes, or use single quotes", Fix("Double the backslash", edits)
    )


def _reserved_start(line: Line, fault: Problem) -> Problem | None:
    if not ((line.key or line.dashes) and line.value[:1] in tuple("*@`%&!|>[,") and fault.start >= line.value_start):
        return None
    if re.fullmatch(r"\*[A-Za-z][\w-]*", line.value):
        return fault  # an alias whose anchor is missing
    message = f'YAML gives "{line.value[0]}" a meaning of its own at the start of a value'
    is_plain = line.value[0] in "*@`%"
    return _problem(message, line.value_start, line.end, "put the value in quotes", _quoting(line, safe=is_plain))


def _missing_colon(line: Line, after: Line | None) -> Problem | None:
    word = None if line.key else re.match(r"([A-Za-z][\w.-]*)(:(?!//)|\s*=\s*|\s|$)", line.value)
    if not (word or line.key or line.dashes) and after and after.key and len(after.indent) <= len(line.indent):
        hint = "if it is part of the text above, indent it further"
        return _problem("this line is neither a key with a value nor an item", line.value_start, line.end, hint)
    # After a dash, a bare word is a sound item, unless a property follows under it.
    if not word or (
        line.dashes and not (after and after.key and after.key_column == line.key_column and not after.dashes)
    ):
        return None
    start = line.value_start + word.end(1)
    if word[2] == ":":
        fix = Fix(
            "Add the space", (Edit(start + 1, line.end - len(line.value[word.end() :].lstrip()), " "),), safe=True
        )
        is_special = not line.value[word.end() :][:1].isascii() and line.value[word.end()].isspace()
        message = (
            "a plain space must follow the colon, not a no-break one"
            if is_special
            else "a space must follow the colon after a key"
        )
        return _problem(message, line.value_start, start + 1, f'write "{word[1]}: "', fix)
    fix = Fix("Add the colon", (Edit(start, line.value_start + word.end(), ": " if word[2] else ":"),))
    hint = f'write "{word[1]}:" or, if this is part of the text above, indent it further'
    return _problem(f'"{word[1]}" is followed by no colon', line.value_start, start, hint, fix)


def _misaligned(line: Line, before: list[Line], after: list[Line]) -> Problem | None:
    if not before or line.is_blank:
        return None
    if (re.match(r"-\w+:", line.value) and not line.key) or (line.key or "").startswith("-"):
        start = line.start + len(line.indent) + 1
        fix = Fix("Add the space", (Edit(start, start, " "),), safe=True)
        return _problem("a space must follow the dash of an item", start - 1, line.end, None, fix)
    column = len(line.indent)
    open_lines: list[Line] = []  # the lines above that this one could be a sibling of
    for above in reversed(before):
        if not open_lines or len(above.indent) < len(open_lines[-1].indent):
            open_lines.append(above)
    if line.dashes:
        columns = [len(above.indent) for above in open_lines if above.dashes]
    else:
        columns = [above.key_column for above in open_lines if above.key]
        if line.key == "id" and any(above.dashes and len(above.indent) == column for above in open_lines):
            fix = Fix("Start an item", (Edit(line.start + column, line.start + column, "- "),))
            return _problem('an item of a list starts with "- "', line.start + column, line.end, None, fix)
    following = len(after[0].indent) - len(line.dashes) if after else None
    columns = [each for each in columns if each != column]
    if not columns:
        return None
    meant = min(columns, key=lambda each: (each != following, abs(each - column), -each))
    fix = Fix("Line it up", (Edit(line.start, line.start + column, " " * meant),))
    message = "this line is not lined up with the lines above it"
    return _problem(message, line.start + column, line.end, f"it is indented by {column}; did you mean {meant}?", fix)
