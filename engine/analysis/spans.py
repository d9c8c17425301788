"""From a place in a scalar's value to its place in the file, past quotes, escapes, folding and indentation."""

import re
from bisect import bisect_left
from functools import lru_cache

from engine.expressions import tree
from engine.model.nodes import Scalar
from engine.model.problems import Edit

# Each match is the spelling of one character of the value. Those in group 1 spell white space.
_SPELLINGS = {
    '"': r"(\\[ntrvfNLP_\s]|\\x(?:20|0[9aAdD])|\\u00(?:20|0[9aAdD]|[aA]0))|\\(?:x..|u.{4}|U.{8}|.)|\S",
    "'": r"()?''|\S",
}
_ANCHOR_AND_TAG = r"(?:[&!]\S*\s+)*"


def span_in(text: str, node: Scalar, start: int, end: int) -> tuple[int, int]:
    """Where `node.text[start:end]` is written in `text`, without white space at its ends."""
    raw = text[node.start : node.end]
    if raw == node.text:
        return node.start + start, node.start + end
    indexes, spans = _alignment(raw, node.text, node.style)
    first, last = bisect_left(indexes, start), bisect_left(indexes, end) - 1
    if not spans:
        return node.start, node.end
    if first > last:
        first = last = min(first, len(spans) - 1)
    return node.start + spans[first][0], node.start + spans[last][1]


def index_at(text: str, node: Scalar, offset: int) -> int:
    """The index in `node.text` of the character that is written at `offset`, or of the next that is not blank."""
    indexes, spans = _alignment(text[node.start : node.end], node.text, node.style)
    place = bisect_left(spans, offset - node.start + 1, key=lambda span: span[1])
    if place and (place == len(spans) or spans[place][0] > offset - node.start):
        return indexes[place - 1] + 1
    return indexes[place] if indexes else 0


def key_span(text: str, node: Scalar, step: tree.Expression) -> tuple[int, int]:
    """Where a step of a path is written, without its quotes."""
    quotes = type(step) is tree.Literal and type(step.value) is str
    return span_in(text, node, step.start + quotes, step.end - quotes)


def key_edit(text: str, node: Scalar, step: tree.Expression, key: str) -> Edit:
    """The edit that puts another key in place of a step, in brackets if it cannot follow a dot."""
    start, end = key_span(text, node, step)
    if type(step) is tree.Key and not key.isidentifier():
        dot = node.text.rindex(".", 0, step.start)
        return Edit(span_in(text, node, dot, dot + 1)[0], end, quoted_key(node.style, key))
    return Edit(start, end, key)


def quoted_key(style: str, key: str) -> str:
    """`['key']`, with the quotes that need no escape in a scalar of this style."""
    return f'["{key}"]' if style == "'" else f"['{key}']"


@lru_cache(maxsize=32)
def _alignment(raw: str, value: str, style: str) -> tuple[list[int], list[tuple[int, int]]]:
    """YAML changes only white space and escapes, so the other characters pair up in order."""
    opening = _ANCHOR_AND_TAG + (r".*" if style in ("|", ">") else r"[\"']?" if style else "")
    head = re.match(opening, raw)
    spellings = re.compile(_SPELLINGS.get(style, r"()?\S")).finditer(raw, head.end() if head else 0)
    spans = (match.span() for match in spellings if not match[1])
    pairs = list(zip((match.start() for match in re.finditer(r"\S", value)), spans, strict=False))
    return [index for index, _ in pairs], [span for _, span in pairs]
