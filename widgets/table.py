"""A table for lists of any length: it asks only for the rows in sight."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from rich.text import Text

from widgets.line_list import LineList
from widgets.text import literal

Row = TypeVar("Row")


class Noted(NamedTuple):
    """A text, and a dim note after it where the column has room for all of that."""

    text: Text
    note: str

    def __str__(self) -> str:
        return f"{self.text} {self.note}"

    def fitted(self, width: int) -> Text:
        whole = Text.assemble(self.text, literal(f"  {self.note}", "dim"))
        return whole if whole.cell_len <= width else self.text


Cell = str | Text | Noted
"""A `str` is the user's text, and is shown literally."""

_GAP = "  "


class Column(NamedTuple):
    """A column at least `width` cells wide. Spare room is shared out by `grow`; a narrow pane drops the last ones."""

    title: str
    width: int
    grow: int = 0
    right: bool = False


def _widths(columns: Sequence[Column], room: int) -> list[int]:
    columns = list(columns)
    while (spare := room - sum(column.width + len(_GAP) for column in columns) + len(_GAP)) < 0 and len(columns) > 1:
        columns.pop()
    shares = sum(column.grow for column in columns) or 1
    return [column.width + max(spare, 0) * column.grow // shares for column in columns]


def table_line(columns: Sequence[Column], cells: Sequence[Cell], room: int) -> Text:
    """One line of a table."""
    line = Text(no_wrap=True, end="")
    for column, width, cell in zip(columns, _widths(columns, room), cells, strict=False):
        shown = cell.fitted(width) if isinstance(cell, Noted) else cell
        text = literal(shown, limit=4 * width + 200) if isinstance(shown, str) else shown.copy()
        text.truncate(width, overflow="ellipsis")
        text.align("right" if column.right else "left", width)
        line.append_text(text).append(_GAP)
    return line


class Table(LineList, Generic[Row]):
    """Rows from any sequence, which may fetch them as they are asked for. Rows can be marked."""

    def __init__(
        self,
        columns: Sequence[Column],
        cells: Callable[[Row], Sequence[Cell]],
        key: Callable[[Row], Hashable],
        *,
        empty: str = "",
        id: str | None = None,
    ) -> None:
        super().__init__(empty=empty, id=id)
        self.columns = columns
        self.rows: Sequence[Row] = ()
        self.marked: dict[Hashable, Row] = {}
        self.copied: Callable[[Row], str] | None = None
        """What the copy key takes from a row, if not all its cells."""
        self._cells = cells
        self._key = key

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    @property
    def targets(self) -> list[Row]:
        """What an action applies to: the marked rows, else the cursor's."""
        return list(self.marked.values()) or ([] if self.current is None else [self.current])

    def show(self, rows: Sequence[Row]) -> None:
        """Replace the rows. The cursor stays with its row if that is still close by."""
        before, self.rows = self.current, rows
        if before is not None:
            was = self.cursor
            self.select(self._key(before), range(max(0, was - 100), min(len(rows), was + 100)))
            self._top = max(0, self._top + self.cursor - was) if self._top else 0
        self.redraw()

    def select(self, key: Hashable, among: range | None = None) -> None:
        """Put the cursor on the row with this key, if there is one."""
        indexes = range(len(self.rows)) if among is None else among
        self.move_to(next((index for index in indexes if self._key(self.rows[index]) == key), self.cursor))

    def toggle_mark(self) -> None:
        """Mark or unmark the cursor's row, and go on to the next."""
        if (row := self.current) is not None:
            if self.marked.pop(self._key(row), None) is None:
                self.marked[self._key(row)] = row
            self.go_to(self.cursor + 1)

    def clear_marks(self) -> None:
        self.marked.clear()
        self.redraw()

    @property
    def row_count(self) -> int:
        return len(self.rows)

    @property
    def shows_cursor(self) -> bool:
        return True

    def is_marked(self, index: int) -> bool:
        return bool(self.marked) and self._key(self.rows[index]) in self.marked

    def draw_heading(self, width: int) -> Text:
        return table_line(self.columns, [literal(column.title, "bold dim") for column in self.columns], width)

    def draw_row(self, index: int, width: int) -> list[Text]:
        return [table_line(self.columns, self._cells(self.rows[index]), width)]

    def copy_text(self) -> str | None:
        return "\n".join(map(self.copied, self.targets)) if self.copied and self.rows else super().copy_text()

    def row_text(self, index: int) -> str:
        return "\t".join(map(str, self._cells(self.rows[index])))
