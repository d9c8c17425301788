"""The base of every long view: rows with a cursor, of which only those in sight are ever drawn."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from widgets.text import literal_block

_MARGINS = 2  # The cursor's column on the left, and the scroll bar's on the right.


class LineList(Widget, can_focus=True):
    """Rows that a subclass draws on demand, each one or more lines tall.

    The view is anchored at a row, not at a line offset as in `ScrollView`, so a million rows can wrap without being
    measured, and new rows cause no layout.
    """

    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"line-list--cursor", "line-list--marked"}
    DEFAULT_CSS = """
    LineList {
        width: 1fr;
        height: 1fr;
        & > .line-list--cursor { background: $foreground 7%; }
        &:focus > .line-list--cursor { background: $primary 25%; text-style: bold; }
        & > .line-list--marked { background: $accent 20%; }
        &:ansi > .line-list--cursor, &:ansi:focus > .line-list--cursor, &:ansi > .line-list--marked {
            background: ansi_default;
            text-style: bold;
        }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("pageup", "page(-1)"),
        Binding("home,g", "first"),
        Binding("end,G", "last"),
        Binding("right,l", "sideways(1)"),
        Binding("left,h", "sideways(-1)"),
        Binding("enter", "choose"),
    ]

    @dataclass
    class Moved(Message):
        """The user moved the cursor. Moves made by the program are not announced."""

        view: "LineList"

        @property
        def control(self) -> "LineList":
            return self.view

    @dataclass
    class Chosen(Message):
        """The user pressed Enter on the cursor's row."""

        view: "LineList"

        @property
        def control(self) -> "LineList":
            return self.view

    def __init__(self, *, empty: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self.empty = empty
        """Shown when there are no rows: what belongs here, and which key fills it."""
        self.cursor = 0
        self.sought = ""
        self._top = 0
        self._within = 0  # Lines scrolled off the cursor's row, when that is taller than the view.
        self._frame: list[Strip] | None = None
        self._rows_in_sight: list[int | None] = []

    # What a subclass supplies

    @property
    def row_count(self) -> int:
        raise NotImplementedError

    def draw_row(self, index: int, width: int) -> list[Text]:
        """The lines of one row; at least one."""
        raise NotImplementedError

    def row_text(self, index: int) -> str:
        """A row as it is copied and searched."""
        raise NotImplementedError

    def draw_heading(self, width: int) -> Text | None:
        """A line that stays above the rows."""
        return None

    def is_marked(self, index: int) -> bool:
        return False

    @property
    def shows_cursor(self) -> bool:
        """Views whose cursor selects nothing in other panes hide it while they lack the focus."""
        return self.has_focus

    def action_sideways(self, direction: int) -> None:
        """Left or right, in views that are wider than their pane."""

    # Moving

    def move_to(self, index: int) -> None:
        """Put the cursor on a row and bring it into sight, without announcing it."""
        self.cursor = max(0, min(index, self.row_count - 1))
        self._within = 0
        self.redraw()

    def turn_to(self, index: int, above: int = 0) -> None:
        """Like `move_to`, with as many of the later rows in sight as fit."""
        self._top = max(0, index - above)
        self.move_to(index)

    def go_to(self, index: int) -> None:
        """Move the cursor for the user."""
        self.move_to(index)
        self.post_message(self.Moved(self))

    def action_move(self, step: int) -> None:
        if self.row_count:
            hidden = len(self.draw_row(self.cursor, self._row_width)) - self._page_height
            if 0 <= self._within + step <= hidden:
                self._within += step
                self.redraw()
                return
        self.go_to(self.cursor + step)

    def action_page(self, direction: int) -> None:
        step = direction * max(1, len(set(self._rows_in_sight) - {None}) - 1)
        self._top = max(0, self._top + step)
        self.go_to(self.cursor + step)

    def action_first(self) -> None:
        self.go_to(0)

    def action_last(self) -> None:
        self.go_to(self.row_count - 1)

    def action_choose(self) -> None:
        if self.row_count:
            self.post_message(self.Chosen(self))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.go_to(self.cursor + 3)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.go_to(self.cursor - 3)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._rows_in_sight) or (index := self._rows_in_sight[offset.y]) is None:
            return
        self.go_to(index)
        if event.chain == 2:
            self.action_choose()

    # Searching and copying

    def search(self, text: str, direction: int = 1, *, skip: bool = True) -> bool:
        """Go to the next row that holds `text`, round the end if need be. `skip` passes over the cursor's row."""
        self.sought = text
        self.redraw()
        if not text or not self.row_count:
            return False
        found = self.find(text, (self.cursor + direction * skip) % self.row_count, direction)
        if found is not None:
            self.go_to(found)
        return found is not None

    def find(self, text: str, start: int, direction: int) -> int | None:
        """The first row from `start` that holds `text`, whatever its letter case."""
        ahead = range(start, self.row_count) if direction > 0 else range(start, -1, -1)
        behind = range(start) if direction > 0 else range(self.row_count - 1, start, -1)
        text = text.lower()
        return next((index for index in chain(ahead, behind) if text in self.row_text(index).lower()), None)

    def copy_text(self) -> str | None:
        """What the copy key takes from here."""
        return self.row_text(self.cursor) if self.row_count else None

    def do_copy(self) -> None:
        if (text := self.copy_text()) is not None:
            self.app.copy_to_clipboard(text)

    def cannot_copy(self) -> str | None:
        return None if self.row_count else "There is nothing here to copy"

    # Drawing

    def redraw(self) -> None:
        """Draw again, because the rows or their number changed."""
        self.cursor = max(0, min(self.cursor, self.row_count - 1))
        self._frame = None
        self.refresh()

    def on_resize(self) -> None:
        self.redraw()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._frame = None

    @property
    def _row_width(self) -> int:
        return max(1, self.size.width - _MARGINS)

    @property
    def _page_height(self) -> int:
        return max(1, self.size.height - (self.draw_heading(self._row_width) is not None))

    def render_line(self, y: int) -> Strip:
        if self._frame is None:
            self._frame = self._draw_frame() if self.row_count else self._draw_empty()
        return self._frame[y] if y < len(self._frame) else Strip.blank(self.size.width, self.rich_style)

    def _draw_empty(self) -> list[Strip]:
        self._rows_in_sight = []
        lines = literal_block(self.empty, "dim").wrap(self.app.console, self._row_width)
        return [self._strip(line, self.rich_style) for line in lines]

    def _draw_frame(self) -> list[Strip]:
        height = self._page_height
        lines = self._lines_in_sight(height)
        shown = len({index for index, _ in lines})
        thumb = range(0)
        if shown < self.row_count:
            length = max(1, height * shown // self.row_count)
            start = round((height - length) * self._top / (self.row_count - shown))
            thumb = range(start, start + length)

        plain = self.rich_style
        cursor, marked = (self.get_component_rich_style(f"line-list--{name}") for name in ("cursor", "marked"))
        frame: list[Strip] = []
        self._rows_in_sight = []
        if (heading := self.draw_heading(self._row_width)) is not None:
            frame.append(self._strip(heading, plain))
            self._rows_in_sight.append(None)
        for y, (index, line) in enumerate(lines):
            if self.sought:
                line = line.copy()
                line.highlight_regex(f"(?i){re.escape(self.sought)}", "reverse yellow")
            style, mark = (marked, "+") if self.is_marked(index) else (plain, " ")
            if index == self.cursor and self.shows_cursor:
                style, mark = cursor, "*" if mark == "+" else ">"
            starts_row = y == 0 or lines[y - 1][0] != index
            frame.append(self._strip(line, style, mark if starts_row else " ", "▐" if y in thumb else " "))
            self._rows_in_sight.append(index)
        return frame

    def _lines_in_sight(self, height: int) -> list[tuple[int, Text]]:
        """Scroll as little as keeps the cursor in sight and the view full."""
        drawn: dict[int, list[Text]] = {}

        def row(index: int) -> list[Text]:
            if index not in drawn:
                drawn[index] = self.draw_row(index, self._row_width)[self._within if index == self.cursor else 0 :]
            return drawn[index]

        def earliest_top(last: int, floor: int) -> int:
            top, room = last, height - len(row(last))
            while top > floor and (room := room - len(row(top - 1))) >= 0:
                top -= 1
            return top

        self._top = earliest_top(self.cursor, min(self._top, self.cursor))
        if self._top + height > self.row_count:
            self._top = min(self._top, earliest_top(self.row_count - 1, 0))
        lines: list[tuple[int, Text]] = []
        for index in range(self._top, self.row_count):
            if len(lines) >= height:
                break
            lines.extend((index, line) for line in row(index))
        return lines[:height]

    def _strip(self, line: Text, style: Style, mark: str = " ", scroll_bar: str = " ") -> Strip:
        console = self.app.console
        # `Text.render` leaves out the text's own style when it has no spans.
        body = Strip(Segment.apply_style(line.render(console), style + console.get_style(line.style)))
        segments = [Segment(mark, style), *body.adjust_cell_length(self._row_width, style)]
        return Strip([*segments, Segment(scroll_bar, style + Style(dim=True))], self._row_width + _MARGINS)
