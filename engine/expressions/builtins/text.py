"""Filters on text."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions import limits
from engine.expressions.catalogue import Printed, register
from engine.expressions.values import LISTS, java_text

_CONTROLS_AND_SPACE = "".join(map(chr, range(33)))
_ESCAPES = {"single": ("'", "\\'"), "double": ('"', '\\"'), "shell": ("'", "'\\''")}


def replace_text(text: str, old: str, new: str) -> str:
    if len(new) > len(old):
        limits.check_text(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    """Change every value in nested lists and maps, as text; keys and nulls stay."""
    if isinstance(value, LISTS):
        return [_each_text(item, change) for item in value]
    if isinstance(value, Mapping):
        return {key: _each_text(item, change) for key, item in value.items()}
    return None if value is None else change(java_text(value))


@register("filter", "string")
def string(value: Printed) -> str:
    """The value as text; a list or map in Java's form, [a, b] or {k=v}."""
    return value


@register("filter", "upper")
def upper(value: Printed) -> str:
    """In capitals."""
    return value.upper()


@register("filter", "lower")
def lower(value: Printed) -> str:
    """In small letters."""
    return value.lower()


@register("filter", "trim")
def trim(value: str) -> str:
    """Without the space and line ends around it."""
    return value.strip(_CONTROLS_AND_SPACE)


def _raise_initials(text: str, count: int) -> str:
    # A letter such as ß, whose capital is two letters, stays as it is.
    return re.sub(r"(?<!\S)\S", lambda first: up if len(up := first[0].title()) == 1 else first[0], text, count=count)


@register("filter", "capitalize")
def capitalize(value: str) -> str:
    """With its first letter a capital; the others stay as they are."""
    return _raise_initials(value, 1)


@register("filter", "title")
def title(value: str) -> str:
    """With the first letter of each word a capital; the others stay as they are."""
    return _raise_initials(value, 0)


@register("filter", "abbreviate")
def abbreviate(value: str, length: int) -> str:
    """Cut to a length that includes the "..." at its end."""
    if length < 0:
        raise FlowdeckError("abbreviate needs a length of 0 or more")
    if len(value) <= max(length, 3):
        return value
    return value[:length] if length <= 3 else value[: length - 3] + "..."


@register("filter", "nl2br")
def nl2br(value: str) -> str:
    """With <br /> for each line end."""
    return replace_text(value.replace("\r\n", "\n").replace("\r", "\n"), "\n", "<br />")


@register("filter", "startsWith", null="refused")
def starts_with(text: Printed, value: Printed) -> bool:
    """Whether the text starts with the value."""
    return text.startswith(value)


@register("filter", "endsWith", null="refused")
def ends_with(text: Printed, value: Printed) -> bool:
    """Whether the text ends with the value."""
    return text.endswith(value)


@register("filter", "slugify")
def slugify(value: Printed) -> str:
    """Small ASCII letters and digits, with a dash between words."""
    from unicodedata import normalize

    kept = re.sub(r"(?a)[^\w\s-]", "", normalize("NFD", value))
    return re.sub(r"[\s_-]+", "-", kept).strip("-").lower()


@register("filter", "substringBefore")
def substring_before(value: Printed, separator: str) -> str:
    """What comes before the first separator; the whole text if there is none."""
    return value.partition(separator)[0] if separator else ""


@register("filter", "substringBeforeLast")
def substring_before_last(value: Printed, separator: str) -> str:
    """What comes before the last separator; the whole text if there is none."""
    return value.rpartition(separator)[0] if separator and separator in value else value


@register("filter", "substringAfter")
def substring_after(value: Printed, separator: str) -> str:
    """What comes after the first separator; nothing if there is none."""
    return value.partition(separator)[2] if separator else value


@register("filter", "substringAfterLast")
def substring_after_last(value: Printed, separator: str) -> str:
    """What comes after the last separator; nothing if there is none."""
    return value.rpartition(separator)[2] if separator and separator in value else ""


@register("filter", "replace")
def replace(value: Any, replace_pairs: Mapping[Any, Any], regexp: bool = False) -> Any:
    """Replace each key of a map by its value, as in replace({'a': 'b'}), also inside lists and maps."""
    pairs = [(java_text(old), java_text(new)) for old, new in replace_pairs.items()]
    if None in replace_pairs.values():
        raise FlowdeckError("replace cannot put null in place of text", hint="give a fallback with ?? ''")

    def change(text: str) -> str:
        for old, new in pairs:
            text = regex_replace(Printed(text), old, new) if regexp else replace_text(text, old, new)
        return text

    return _each_text(value, change)


@register("filter", "regexMatch", only="2.0", null="taken")
def regex_match(value: Printed, regex: str) -> bool:
    """Whether the regular expression is found anywhere in the text."""
    from engine.expressions.regex import search

    return value is not None and search(regex, value) is not None


@register("filter", "regexReplace", only="2.0")
def regex_replace(value: Printed, regex: str, replacement: str) -> str:
    """Replace each match of a regular expression; $1 is its first group."""
    from engine.expressions.regex import replace_all

    return replace_all(regex, replacement, value)


@register("filter", "regexExtract", only="2.0")
def regex_extract(value: Printed, regex: str, group: int = 0) -> str | None:
    """The first match of a regular expression, or one group of it; null if there is none."""
    from engine.expressions.regex import search

    match = search(regex, value)
    if group < 0 or (match and group > len(match.groups())):
        raise FlowdeckError(f"the regular expression has no group {group}")
    return match[group] if match else None


@register("filter", "split")
def split(value: str, delimiter: str, limit: int = 0) -> list[str]:
    """Split at a regular expression, so a dot is '\\.'. Empty parts at the end go, unless there is a limit."""
    from engine.expressions import regex

    return regex.split(delimiter, value, limit)


@register("filter", "format", only="2.0")
def format_(value: Printed, *arguments: Any) -> str:
    """Fill in a Java pattern, as in '%05d' | format(n)."""
    from engine.expressions.java.printf import printf

    return printf(value, arguments)


def _pad_lines(text: str, amount: int, prefix: str, new_line_first: bool) -> str:
    if amount < 0:
        raise FlowdeckError("the amount to indent by cannot be negative")
    if not text:
        return text
    limits.check_text(amount * max(len(prefix), 1))
    line_end = next((end for end in ("\r\n", "\n\r", "\n", "\r") if end in text), "\n")
    return replace_text(line_end * new_line_first + text, line_end, line_end + prefix * amount)


@register("filter", "indent")
def indent(value: Printed, amount: int, prefix: str = " ") -> str:
    """Indent every line but the first."""
    return _pad_lines(value, amount, prefix, new_line_first=False)


@register("filter", "nindent")
def nindent(value: Printed, amount: int, prefix: str = " ") -> str:
    """Start a new line, and indent every line."""
    return _pad_lines(value, amount, prefix, new_line_first=True)


@register("filter", "escapeChar")
def escape_char(value: Any, type_: str) -> Any:
    """Escape quotes; the type is single, double or shell."""
    if type_.lower() not in _ESCAPES:
        raise FlowdeckError(f'escapeChar has no type "{type_}"', hint="use single, double or shell")
    return _each_text(value, lambda text: replace_text(text, *_ESCAPES[type_.lower()]))
