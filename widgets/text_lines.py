"""A page of prepared lines, with a cursor to copy by."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rich.text import Text

from widgets.line_list import LineList


class Line(NamedTuple):
    """`text` wraps beside `label`. The copy key takes `copied`, if it is given; `subject` is the owner's to use."""

    text: Text
    label: Text | None = None
    copied: str | None = None
    subject: Any = None


class TextLines(LineList):
    """Details, differences and results: lines that wrap, in a view as quick as any other long one."""

    def __init__(self, *, empty: str = "", id: str | None = None) -> None:
        super().__init__(empty=empty, id=id)
        self.lines: list[Line] = []

    @property
    def current(self) -> Line | None:
        return self.lines[self.cursor] if self.lines else None

    def show(self, lines: Iterable[Line]) -> None:
        self.lines = list(lines)
        self.redraw()

    @property
    def row_count(self) -> int:
        return len(self.lines)

    def row_text(self, index: int) -> str:
        line = self.lines[index]
        return f"{line.label or ''}{line.text}"

    def copy_text(self) -> str | None:
        if (line := self.current) is None:
            return None
        return line.text.plain if line.copied is None else line.copied

    def draw_row(self, index: int, width: int) -> list[Text]:
        line = self.lines[index]
        label = line.label or Text()
        room = max(8, width - label.cell_len)
        first, *rest = line.text.wrap(self.app.console, room, overflow="fold", no_wrap=False) or [Text()]
        return [Text.assemble(label, first), *(Text.assemble(" " * label.cell_len, piece) for piece in rest)]
