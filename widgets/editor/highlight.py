"""Colours the rows in view, at a cost that does not grow with the file.

tree-sitter parses one statement at a time: a key's line and the lines that continue its value. Results are cached by
text, so a keystroke parses one statement, and a half-typed line cannot take the colours from the rest.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from widgets.editor.embedded import COMMENT, CONSTANT, STRING, Span, code_spans, paragraphs, pebble_spans
from widgets.editor.indenting import Line, read_line

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_KEY = "blue"
_NODE_STYLES = {
    "comment": COMMENT,
    "double_quote_scalar": STRING,
    "single_quote_scalar": STRING,
    "string_scalar": "",
    **dict.fromkeys(("integer_scalar", "float_scalar", "boolean_scalar", "null_scalar"), CONSTANT),
    **dict.fromkeys(("anchor", "alias", "tag"), "cyan"),
    **dict.fromkeys("-:,[]{}", "dim"),
}
_SCRIPT_TYPE = re.compile(r"\.(python|node|shell|ruby|r|julia|go|powershell|groovy|lua|perl|php)\.")
_LEXER_NAMES = {"node": "javascript", "shell": "bash"}
_LANGUAGE_OF_KEY = {"sql": "sql", "commands": "bash", "beforeCommands": "bash"}
_LONGEST_LINE = 2000
_LONGEST_STATEMENT = 200


class Highlighter:
    """The spans of each row of a text that is being edited."""

    embeds = False
    """Whether scripts are coloured yet. Their lexers take a while to load, so the first frame goes without."""

    def __init__(self, lines: list[str], language: str) -> None:
        self._lines = lines
        self._language = language
        self._heads: list[int] = []  # For each row so far, the row on which its statement starts.
        self._rows: dict[int, tuple[Span, ...]] = {}

    def forget(self, row: int = 0) -> None:
        """The text has changed from this row on."""
        del self._heads[row:]
        self._rows.clear()

    def spans(self, row: int) -> tuple[Span, ...]:
        if row not in self._rows:
            if self._language == "yaml":
                self._colour_statement(row)
            else:
                self._colour_code(0, len(self._lines), row, self._language)
        return self._rows.get(row, ())

    def language(self, row: int) -> str:
        """The language that a row is in: the file's, or that of the block of text which holds the row."""
        if self._language != "yaml":
            return self._language
        head = self._head_of(row)
        first = read_line(self._lines[head])
        return self._language_at(head, first) if head < row and first.opens_block else "yaml"

    def is_yaml_at(self, row: int, column: int) -> bool:
        """Whether what is typed at a column of a blank row is YAML. Far enough to the left, it ends a block of text."""
        if self.language(row) == "yaml":
            return True
        floor = read_line(self._lines[self._head_of(row)]).continued_past if self._language == "yaml" else None
        return floor is not None and column <= floor

    def _head_of(self, row: int) -> int:
        heads, lines = self._heads, self._lines
        if row >= len(heads):
            head = heads[-1] if heads else 0
            floor = read_line(lines[head]).continued_past if heads else None
            for index in range(len(heads), row + 1):
                line = read_line(lines[index])
                if floor is None or not (line.blank or line.indent > floor):
                    head, floor = index, line.continued_past
                heads.append(head)
        return heads[row]

    def _colour_statement(self, row: int) -> None:
        lines, head = self._lines, self._head_of(row)
        end = row + 1
        while end < len(lines) and self._head_of(end) == head:
            end += 1
        first = read_line(lines[head])
        if first.opens_block:
            self._rows[head] = _yaml_spans(lines[head][:_LONGEST_LINE])[0]
            if row > head:
                self._colour_code(head + 1, end, row, self._language_at(head, first))
            return
        if end - head > _LONGEST_STATEMENT:
            head, end = row, row + 1
        found = _yaml_spans("\n".join(line[:_LONGEST_LINE] for line in lines[head:end]))
        self._rows.update(enumerate(found, head))
        if first.value[:1].isalpha() and head + 1 == end and self.embeds and (code := self._language_at(head, first)):
            start = lines[head].rindex(first.value)
            inner = code_spans(first.value[:_LONGEST_LINE], code)[0]
            self._rows[head] += tuple((start + left, start + right, style) for left, right, style in inner)

    def _colour_code(self, first: int, end: int, row: int, language: str) -> None:
        lines = self._lines[first:end]
        for start, stop in paragraphs(lines):
            if first + stop > row:
                code = "\n".join(line[:_LONGEST_LINE] for line in lines[start:stop])
                self._rows.update(enumerate(code_spans(code, language if self.embeds else ""), first + start))
                return

    def _language_at(self, row: int, line: Line) -> str:
        """The language of the value that starts on a row, going by its key and its task's type."""
        if not line.key:
            above = (read_line(self._lines[index]) for index in range(row - 1, max(row - 200, -1), -1))
            parent = next((other for other in above if other.key and other.column <= line.indent), None)
            return _LANGUAGE_OF_KEY.get(parent.key, "") if parent else ""
        if line.key == "script":
            kind = next((other.value for other in self._siblings(row, line) if other.key == "type"), "")
            return _LEXER_NAMES.get(found[1], found[1]) if (found := _SCRIPT_TYPE.search(kind)) else ""
        if "." in line.key and line.opens_block:
            return line.key  # A file's name, as under `inputFiles`.
        return _LANGUAGE_OF_KEY.get(line.key, "")

    def _siblings(self, row: int, line: Line) -> Iterator[Line]:
        for rows in (range(row, -1, -1), range(row + 1, len(self._lines))):
            for other in map(read_line, map(self._lines.__getitem__, rows)):
                outside = not other.blank and other.indent < line.column
                if other.column == line.column and not (outside and rows.step > 0):
                    yield other
                if outside:
                    break


@cache
def _parser() -> "Parser":
    import tree_sitter_yaml
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_yaml.language()))


@lru_cache(maxsize=4096)
def _yaml_spans(statement: str) -> list[tuple[Span, ...]]:
    # One byte to a character, so that tree-sitter's columns are the editor's.
    source = statement.encode("ascii", "replace").replace(b"?", b"x")
    lines = statement.split("\n")
    spans: list[list[Span]] = [[] for _ in lines]
    root = _parser().parse(source + b"\n").root_node
    first = read_line(lines[0])
    if root.has_error and first.key:
        spans[0].append((first.column, first.column + len(first.key), _KEY))
    comments = {}
    for node, style in _leaves(root):
        (top, left), (bottom, right) = node.start_point, node.end_point
        for row in range(top, min(bottom + 1, len(lines))):
            spans[row].append((left if row == top else 0, right if row == bottom else len(lines[row]), style))
        if style == COMMENT:
            comments[top] = left
    if first.key in ("id", "type") and re.fullmatch(r"[\w.$-]+", first.value):
        start = lines[0].index(first.value, first.column + len(first.key))
        name, end = start + first.value.rfind(".") + 1, start + len(first.value)
        spans[0] += [(start, end, "bold")] if first.key == "id" else [(start, name, "dim"), (name, end, "cyan")]
    return [(*spans[row], *pebble_spans(line, 0, comments.get(row))) for row, line in enumerate(lines)]


def _leaves(root: "Node") -> Iterator[tuple["Node", str]]:
    pending = [root]
    while pending:
        node = pending.pop()
        if style := _NODE_STYLES.get(node.type):
            yield node, style
        elif style is None:
            key = node.child_by_field_name("key")
            if key is not None:
                yield key, _KEY
            pending += (child for child in node.children if child != key)
