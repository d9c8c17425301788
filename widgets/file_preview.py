"""The start of a file, and more of it as the reader goes on."""

from collections.abc import Generator, Mapping
from itertools import islice
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from engine.errors import FlowdeckError
from widgets import units
from widgets.line_list import LineList
from widgets.table import Column, table_line
from widgets.text import coloured, literal, plain
from widgets.value_tree import value_style, value_text

Entry = Mapping[str, Any] | str
"""A row of a table, or a line of text."""

_PAGE = 200
_WIDEST_COLUMN = 40


class FilePreview(LineList):
    """A table or lines of text, read a page at a time. Left and right move by columns."""

    def __init__(self, *, empty: str = "", id: str | None = None) -> None:
        super().__init__(empty=empty, id=id)
        self._unread: Generator[Entry, None, None] | None = None
        self._entries: list[Entry] = []
        self._widths: dict[str, int] = {}
        self._left = 0
        self.problem = ""
        """Why reading stopped early, if it did."""

    @property
    def is_table(self) -> bool:
        return bool(self._widths)

    @property
    def status(self) -> str:
        if not self.row_count:
            return ""
        parts = [units.count(self.row_count, "row" if self._widths else "line") + (" so far" if self._unread else "")]
        if self._widths:
            parts.append(units.count(len(self._widths), "column"))
        return ", ".join(parts) + (f"; then: {self.problem}" if self.problem else "")

    def show(self, entries: Generator[Entry, None, None]) -> None:
        self.close()
        self._unread, self._entries, self._widths, self._left, self.problem = entries, [], {}, 0, ""
        self._read_page()
        self.empty = self.problem or "The file is empty."
        self.move_to(0)

    def on_unmount(self) -> None:
        self.close()

    def close(self) -> None:
        if self._unread:
            self._unread.close()
            self._unread = None

    def _read_page(self) -> None:
        before = self.row_count
        try:
            for entry in islice(self._unread or (), _PAGE):
                self._entries.append(entry)
                for name, value in () if isinstance(entry, str) else entry.items():
                    width = cell_len(plain(value_text(value)[:_WIDEST_COLUMN]))
                    self._widths[name] = min(_WIDEST_COLUMN, max(width, self._widths.get(name, cell_len(str(name)))))
        except FlowdeckError as error:
            self.problem = str(error)
        if self.row_count - before < _PAGE:
            self.close()

    def go_to(self, index: int) -> None:
        if index + _PAGE // 2 >= self.row_count:
            self._read_page()
        super().go_to(index)

    def action_sideways(self, direction: int) -> None:
        if self._widths:
            self._left = max(0, min(self._left + direction, len(self._widths) - 1))
        else:
            self._left = max(0, self._left + direction * (self._row_width // 2))
        self.redraw()

    @property
    def row_count(self) -> int:
        return len(self._entries)

    def row_text(self, index: int) -> str:
        return value_text(self._entries[index])

    def _columns(self, room: int) -> list[Column]:
        """From the leftmost in sight to the one that the pane's edge cuts."""
        columns = []
        for name, width in islice(self._widths.items(), self._left, None):
            if room > 0:
                columns.append(Column(name, min(width, room)))
            room -= width + 2
        return columns

    def draw_heading(self, width: int) -> Text | None:
        columns = self._columns(width)
        return table_line(columns, [literal(str(c.title), "bold") for c in columns], width) if columns else None

    def draw_row(self, index: int, width: int) -> list[Text]:
        entry = self._entries[index]
        if isinstance(entry, str):
            return [coloured(entry)[0 if self._widths else self._left :]]
        columns = self._columns(width)
        return [table_line(columns, [_cell(entry.get(column.title, "")) for column in columns], width)]


def _cell(value: Any) -> Text:
    return literal(value_text(value), "" if isinstance(value, str) else value_style(value), 4 * _WIDEST_COLUMN)
