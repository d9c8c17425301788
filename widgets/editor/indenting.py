"""What one line of YAML says about the lines after it, and the edits that follow from that."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

STEP = 2

_LINE = re.compile(r"""( *)((?:- +|-$)*)(?:("[^"]*"|'[^']*'|[^\s"'#{\[][^#]*?):(?: +|$))?(.*)""", re.DOTALL)
_BLOCK_HEADER = re.compile(r"(?:[&!]\S* +)*[|>][-+\d]{0,2}")
_COMMENT_MARKS = {".sql": "--", ".lua": "--", ".js": "//", ".ts": "//", ".go": "//", ".groovy": "//"}


class Line(NamedTuple):
    """`  - key: value`, taken apart."""

    indent: int
    column: int
    """Where the key or value starts, after any dashes."""
    key: str
    value: str
    blank: bool

    @property
    def opens_block(self) -> bool:
        return _BLOCK_HEADER.fullmatch(self.value) is not None

    @property
    def continued_past(self) -> int | None:
        """Lines indented further than this continue the line's value. `None` when it has no value to continue."""
        if not self.value or (self.value[0] in "&!" and " " not in self.value):
            return None
        return self.column if self.key else self.indent


@lru_cache(maxsize=16384)
def read_line(text: str) -> Line:
    match = _LINE.match(text)
    assert match
    indent, dashes, key, value = match.groups("")
    value = "" if value.startswith("#") else value.partition(" #")[0].rstrip()
    return Line(len(indent), len(indent) + len(dashes), key, value, not text.strip())


def indent_after(text: str, *, in_yaml: bool = True) -> int:
    """How far to indent the line that Enter starts after `text`."""
    line = read_line(text)
    if not in_yaml:
        return line.indent + (2 * STEP if text.rstrip().endswith(":") else 0)
    if line.key:
        return line.column + (STEP if not line.value or line.opens_block else 0)
    return line.indent + (STEP if line.opens_block else 0)


def indent_of_dash(above: Sequence[str], indent: int) -> int:
    """Where a dash typed at `indent` belongs. Among an item's properties, it can only be starting the next item."""
    filled = (line for text in reversed(above) if not (line := read_line(text)).blank and (line.key or line.value))
    for nearest, line in enumerate(filled):
        if line.indent < indent:
            is_item = line.indent < line.column == indent and bool(line.key)
            return line.indent if is_item and (nearest or line.value) else indent
        if line.indent == indent and (line.column > indent or not (nearest or line.value)):
            break  # A list stands at this indent, or may begin here.
    return indent


def rows_to_blank(below: Sequence[str], column: int) -> int:
    """How far down the next property's value is, if it stands at `column` and is still empty; else 0."""
    first, second, third = (read_line(text) for text in (*below, "", "", "")[:3])
    if not first.key or first.indent != column or first.column != column:
        return 0
    if below[0].endswith(": ") and not first.value and second.column <= column:
        return 1
    return 2 if first.opens_block and second.blank and third.indent <= column < second.indent else 0


def shifted(lines: list[str], direction: int) -> list[str]:
    """The lines indented by one step, or unindented."""
    if direction > 0:
        return [" " * STEP + line if line else line for line in lines]
    return [line[min(STEP, read_line(line).indent) :] for line in lines]


def comment_mark(language: str) -> str:
    """What starts a comment in a language, which is named as for highlighting."""
    return _COMMENT_MARKS.get("." + language.rpartition(".")[2], "#")


def comments_toggled(lines: list[str], mark: str) -> list[str]:
    """The lines commented out at their least indent or, if they all are comments, brought back."""
    filled = [line for line in lines if line.strip()]
    if all(line.lstrip().startswith(mark) for line in filled):
        return [re.sub(rf"^(\s*){re.escape(mark)} ?", r"\1", line) for line in lines]
    at = min(read_line(line).indent for line in filled)
    return [f"{line[:at]}{mark} {line[at:]}" if line.strip() else line for line in lines]
