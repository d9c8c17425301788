"""Colours for what YAML holds but does not parse: Pebble, and scripts in other languages."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

Span = tuple[int, int, str]
"""From, to, and a rich style. Later spans replace earlier ones."""

COMMENT, STRING, CONSTANT = "dim italic", "green", "yellow"

_PEBBLE = re.compile(r"\{\{.*?(?:\}\}|$)|\{%.*?(?:%\}|$)|\{#.*?#\}")
_PEBBLE_PARTS = re.compile(
    r"""(?P<brace>\{[{%]-?|-?[}%]\})|(?P<string>'[^']*'|"[^"]*")|(?P<constant>\b(?:\d[\d.]*|true|false|null)\b)"""
    r"""|(?P<keyword>\b(?:(?:end)?(?:if|for|raw|macro|filter)|else(?:if)?|set|in|is|not|and|or|contains)\b)"""
    r"""|(?P<call>\b\w+(?=\()|(?<=\|) *\w+)"""
)
_PEBBLE_STYLES = {
    "brace": "bold magenta",
    "string": STRING,
    "constant": CONSTANT,
    "keyword": "bold magenta",
    "call": "cyan",
}
_TOKEN_STYLES = {
    "Token.Comment": COMMENT,
    "Token.Keyword.Constant": CONSTANT,
    "Token.Keyword": "blue",
    "Token.Operator.Word": "blue",
    "Token.Name.Tag": "blue",
    "Token.Name.Builtin": "cyan",
    "Token.Name.Function": "bold",
    "Token.Name.Class": "bold",
    "Token.Name.Decorator": "cyan",
    "Token.Name.Variable": CONSTANT,
    "Token.Literal.String": STRING,
    "Token.Literal.Number": CONSTANT,
    "Token.Generic.Heading": "bold",
    "Token.Generic.Inserted": "green",
    "Token.Generic.Deleted": "red",
}
_LONGEST_PARAGRAPH = 80


def pebble_spans(line: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    for tag in _PEBBLE.finditer(line, start, len(line) if end is None else end):
        if tag[0].startswith("{#"):
            yield tag.start(), tag.end(), COMMENT
            continue
        yield tag.start(), tag.end(), "magenta"
        for part in _PEBBLE_PARTS.finditer(line, tag.start(), tag.end()):
            yield part.start(), part.end(), _PEBBLE_STYLES[part.lastgroup or ""]


def paragraphs(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Row ranges that can be coloured each by itself, so that a keystroke in a long script lexes only one."""
    start, in_string = 0, False
    for row, line in enumerate(lines):
        if '"""' in line or "'''" in line:
            in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
        if (not in_string and not line.strip()) or row - start >= _LONGEST_PARAGRAPH:
            yield start, row + 1
            start = row + 1
    if start < len(lines):
        yield start, len(lines)


@lru_cache(maxsize=512)
def code_spans(code: str, language: str) -> list[tuple[Span, ...]]:
    """The spans of each line of some code. `language` is a name that Pygments knows, or a file's name."""
    lines = code.split("\n")
    spans: list[list[Span]] = [[] for _ in lines]
    if lexer := _lexer(language):
        row = column = 0
        # To the lexer a Pebble tag is one word, so that its quotes and braces open nothing.
        hidden = "\n".join(_PEBBLE.sub(lambda tag: "_" * len(tag[0]), line) for line in lines)
        for _, token, value in lexer.get_tokens_unprocessed(hidden + "\n"):
            for number, piece in enumerate(value.split("\n")):
                if number:
                    row, column = row + 1, 0
                if piece and (style := _token_style(token)):
                    spans[row].append((column, column + len(piece), style))
                column += len(piece)
    return [(*found, *pebble_spans(line)) for found, line in zip(spans, lines, strict=True)]


@cache
def _lexer(language: str) -> Any:
    if not language:
        return None
    from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename

    found = find_lexer_class_for_filename(language) if "." in language else find_lexer_class_by_name(language)
    return found() if found else None


@cache
def _token_style(token: object) -> str:
    return next((style for name, style in _TOKEN_STYLES.items() if str(token).startswith(name)), "")
