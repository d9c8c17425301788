"""YAML in the layout that Jackson gives it for Kestra's `yaml` filter, which no Python library has."""

import re
from collections.abc import Iterator
from typing import Any

from engine.expressions.values import java_text, to_json

_RESERVED = {
    spelling
    for word in ("true", "false", "yes", "no", "y", "n", "on", "off", "null", "~", "")
    for spelling in (word, word.title(), word.upper())
}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_NEEDS_DOUBLE_QUOTES = re.compile(r"[\[\]{},\t]|(?:^|\s)#|:(?:\s|$)")
_NEEDS_SINGLE_QUOTES = re.compile(r"""^(?:[&*!|>'"%@` ]|[-?](?: |$)|---|\.\.\.)| $""")


def write_yaml(value: Any) -> str:
    """A document for a value made of dicts with text keys, lists and scalars."""
    lines = _block(value, "") if _is_block(value) else [_scalar(value, "")]
    return "\n".join(lines) + "\n"


def _is_block(value: Any) -> bool:
    return isinstance(value, list | dict) and bool(value)


def _block(value: Any, indent: str) -> Iterator[str]:
    in_map = isinstance(value, dict)
    for lead, item in (
        ((f"{_key(key)}:", item) for key, item in value.items()) if in_map else ((" -", v) for v in value)
    ):
        if _is_block(item):
            yield indent + lead
            yield from _block(item, indent if in_map and isinstance(item, list) else indent + "  ")
        else:
            yield f"{indent}{lead} {_scalar(item, indent)}"


def _key(key: str) -> str:
    return _quoted(key) if re.match(r"[-+.0-9]", key) or "\n" in key else _scalar(key, "")


def _quoted(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", to_json(text))


def _scalar(value: Any, indent: str) -> str:
    if not isinstance(value, str):
        return java_text(value)
    if value in _RESERVED or _UNPRINTABLE.search(value):
        return _quoted(value)
    if "\n" in value:
        return _quoted(value) if " \n" in value or value.endswith(" ") else _literal(value, indent + "  ")
    if _NEEDS_DOUBLE_QUOTES.search(value):
        return _quoted(value)
    return "'" + value.replace("'", "''") + "'" if _NEEDS_SINGLE_QUOTES.search(value) else value


def _literal(text: str, indent: str) -> str:
    chomping = "-" if not text.endswith("\n") else "+" if text.endswith("\n\n") or text == "\n" else ""
    lines = (line and indent + line for line in text.removesuffix("\n").split("\n"))
    return "\n".join([f"|{'2' * text.startswith((' ', chr(10)))}{chomping}", *lines])
