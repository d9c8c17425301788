"""A template's syntax, and the filters, functions and tests that it calls."""

import re
from collections.abc import Iterator

from engine.analysis.checks.dates import DATE_FILTERS, check_date_call
from engine.analysis.outline import Outline, Site
from engine.analysis.reading import Reading
from engine.analysis.spans import span_in
from engine.errors import FlowdeckError, nearest
from engine.expressions import tree
from engine.expressions.catalogue import Builtin, Kind, builtins
from engine.model.problems import Edit, Fix, Problem

KINDS: dict[type, Kind] = {tree.Filter: "filter", tree.Call: "function", tree.Test: "test"}
_SHELL_LENGTH = re.compile(r"\$\{#[^}\s]*\}")
# Advice that amounts to another name for the same call.
_RENAMING = re.compile(r'did you mean "(\w+)"|write \| (?!jq)(\w+)|write (secret)\(|write "is (\w+)"')


def check_syntax(outline: Outline, site: Site, reading: Reading) -> Iterator[Problem]:
    text, error = site.node.text, reading.error
    for found in _SHELL_LENGTH.finditer(text):
        if error.start == found.start() + 1 if error else _opens_comment(reading, found.start() + 1):
            yield _shell_length(outline, site, found)
            return
    if error and (opened := _left_open(text, error.start)) is not None:
        span = span_in(outline.text, site.node, opened, text.index("\n", opened))
        yield Problem("warning", "expression-syntax", "this expression is never closed", *span, "end it with }}")
    elif error:
        span = span_in(outline.text, site.node, error.start, error.end)
        yield Problem("warning", "expression-syntax", error.message, *span, error.hint)
    for call in reading.calls:
        if kind := KINDS.get(type(call)):
            if builtin := builtins(kind).get(call.name):
                yield from _check_arguments(outline, site, call, builtin)
            elif not (kind == "function" and reading.template and call.name in reading.template.macros):
                yield _unknown(outline, site, call, kind)


def name_span(outline: Outline, site: Site, call: tree.Invocation) -> tuple[int, int]:
    return span_in(outline.text, site.node, call.name_start, call.name_start + len(call.name))


def _left_open(text: str, noticed: int) -> int | None:
    """The `{{` of an earlier line that has no `}}`, which the parser notices only in the text that follows."""
    opened = text.rfind("{{", 0, noticed)
    is_open = opened >= 0 and "}}" not in text[opened + 2 :].partition("{{")[0]
    return opened if is_open and "\n" in text[opened:noticed] else None


def _opens_comment(reading: Reading, index: int) -> bool:
    nodes = tree.walk(reading.template) if reading.template else ()
    return any(type(node) is tree.Text and node.end == index for node in nodes)


def _shell_length(outline: Outline, site: Site, found: re.Match[str]) -> Problem:
    start, end = span_in(outline.text, site.node, *found.span())
    # Text without quotes cannot start with a brace, so there the dollar sign stays in front.
    opening = start + (not site.node.style and not found.start())
    fix = Fix("Wrap it in a raw block", (Edit(opening, opening, "{% raw %}"), Edit(end, end, "{% endraw %}")))
    message = f'the "{{#" in {found[0]} opens a Pebble comment, so the shell never sees it'
    return Problem(
        "warning",
        "shell-length",
        message + " unless it is in a raw block",
        start,
        end,
        f"write {{% raw %}}{found[0]}{{% endraw %}}",
        fix,
    )


def _unknown(outline: Outline, site: Site, call: tree.Invocation, kind: Kind) -> Problem:
    from engine.expressions.hints import explain_unknown

    message, hint = explain_unknown(kind, call.name)
    span = name_span(outline, site, call)
    renaming = _RENAMING.match(hint or "")
    likely = renaming[renaming.lastindex or 0] if renaming else None
    fix = Fix(f'Write "{likely}"', (Edit(*span, likely),)) if likely and likely in builtins(kind) else None
    return Problem("warning", f"unknown-{kind}", message, *span, hint, fix)


def _check_arguments(outline: Outline, site: Site, call: tree.Invocation, builtin: Builtin) -> Iterator[Problem]:
    known = [parameter.name for parameter in builtin.parameters]
    stranger = next((each for each in call.arguments if each.name and each.name not in known), None)
    try:
        places = builtin.arrange([argument.name for argument in call.arguments])
        for parameter, place in zip(builtin.parameters, places, strict=False):
            value = None if place is None else call.arguments[place].value
            if isinstance(value, tree.Literal) and value.value is not None:
                parameter.accept(value.value, builtin.name)
    except FlowdeckError as error:
        span, fix = span_in(outline.text, site.node, call.name_start, call.end), None
        if stranger and stranger.name:
            span = span_in(outline.text, site.node, stranger.start, stranger.start + len(stranger.name))
            if likely := nearest(stranger.name, known):
                fix = Fix(f'Write "{likely}"', (Edit(*span, likely),))
        elif builtin.name == "replace" and [each.name for each in call.arguments] == [None, None]:
            fix = _pairs_as_map(outline, site, *call.arguments)
        yield Problem("warning", "invalid-argument", error.message, *span, error.hint, fix)
    else:
        if builtin.kind == "filter" and builtin.name in DATE_FILTERS:
            yield from check_date_call(outline, site, call, builtin)


def _pairs_as_map(outline: Outline, site: Site, old: tree.Argument, new: tree.Argument) -> Fix | None:
    """`replace('a', 'b')` is Jinja2's. In text without quotes, the colon must have no space after it."""
    start, comma = span_in(outline.text, site.node, old.start, old.end)
    after_comma, end = span_in(outline.text, site.node, new.start, new.end)
    edits = Edit(start, start, "{"), Edit(comma, after_comma, ": " if site.node.style else ":"), Edit(end, end, "}")
    return Fix("Pass the pair as a map", edits) if isinstance(old.value, tree.Literal) else None
