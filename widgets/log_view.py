"""A log of any length, which follows its end until the reader scrolls away."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rich.cells import cell_len, chop_cells
from rich.text import Text
from textual.message import Message

from widgets import units
from widgets.line_list import LineList
from widgets.states import LEVEL_STYLES
from widgets.text import coloured, fit, plain, without_sequences

_MESSAGE_STYLES = {"TRACE": "dim", "DEBUG": "dim", "WARN": "yellow", "ERROR": "red"}
_CURSOR_LINES = 4
_ROOMY = 100  # From this width there is room for milliseconds and whole level names.


class LogRow(NamedTuple):
    """One line of a log, which stands for `repeats` equal ones. Attempts count from 0."""

    time: float
    level: str
    task_run: int | None
    label: str
    message: str
    repeats: int = 1
    attempt: int = 0


class LogSource(Protocol):
    """Lines by number. The view asks only for those in sight."""

    label_width: int
    """The cells that task labels need; 0 leaves them out."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> LogRow: ...

    def find(self, text: str, start: int, direction: int) -> int | None:
        """The first line from `start` that holds `text`, whatever its letter case, going round the end."""


def wrap_cells(text: Text, width: int) -> list[Text]:
    """Break a line at the pane's edge and not between words, as a terminal does, so that columns stay aligned."""
    if text.cell_len <= width:
        return [text]
    offsets = [0]
    for piece in chop_cells(text.plain, max(width, 2))[:-1]:
        offsets.append(offsets[-1] + len(piece))
    return list(text.divide(offsets[1:]))


class LogView(LineList):
    """Time, level, task and message, with a script's own colours. The cursor's line wraps, so that it can be read."""

    @dataclass
    class Changed(Message):
        """What `status` says has changed."""

        view: "LogView"

    def __init__(self, *, empty: str = "", id: str | None = None) -> None:
        super().__init__(empty=empty, id=id)
        self.source: LogSource | None = None
        self.following = True
        self.wrapped = False
        self._seen = 0
        self._left = 0
        self._anchor: int | None = None

    @property
    def current(self) -> LogRow | None:
        return self.source[self.cursor] if self.source else None

    @property
    def status(self) -> str:
        """Where the reader is, for the pane's border."""
        if self._anchor is not None:
            return f"{units.count(len(self._selection), 'line')} selected"
        if self.following:
            return "following"
        place = f"{self.cursor + 1:,} of {self.row_count:,}"
        return f"{place}, {self.row_count - self._seen:,} new (G)" if self.row_count > self._seen else place

    def show(self, source: LogSource | None, *, at: int | None = None) -> None:
        """Show another log from line `at`, or follow its end."""
        self.source, self._anchor, self._top = source, None, 0
        self._seen, self.following = self.row_count, at is None
        self.move_to(self.row_count if at is None else at)
        self.post_message(self.Changed(self))

    def show_line(self, index: int) -> None:
        """Stop following and put the cursor on a line, with the lines after it in sight."""
        self.following, self._seen = False, self.row_count
        self.turn_to(index, above=2)
        self.post_message(self.Changed(self))

    def grown(self) -> None:
        """The source has more lines."""
        if self.following:
            self._seen = self.row_count
            self.move_to(self.row_count)
        else:
            self.redraw()
        self.post_message(self.Changed(self))

    def go_to(self, index: int) -> None:
        super().go_to(index)
        self.following = self.cursor >= self.row_count - 1 and self._anchor is None
        self._seen = max(self._seen, self.cursor + 1)
        self.post_message(self.Changed(self))

    def do_wrap(self) -> None:
        self.wrapped, self._left = not self.wrapped, 0
        self.move_to(self.cursor)
        self.post_message(self.Changed(self))

    def do_select_lines(self) -> None:
        """Start selecting lines from the cursor, or stop."""
        self._anchor = self.cursor if self._anchor is None else None
        self.go_to(self.cursor)

    def action_sideways(self, direction: int) -> None:
        if self.wrapped or not self.source:
            return
        near = range(max(0, self.cursor - self.size.height), min(self.row_count, self.cursor + self.size.height))
        longest = max(cell_len(plain(self.source[index].message)) for index in near)
        left = max(0, self._left + direction * (self._row_width // 2))
        if direction < 0 or left < longest:
            self._left = left
            self.redraw()

    @property
    def row_count(self) -> int:
        return 0 if self.source is None else len(self.source)

    @property
    def _selection(self) -> range:
        anchor = self.cursor if self._anchor is None else self._anchor
        return range(min(anchor, self.cursor), max(anchor, self.cursor) + 1)

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus or not self.following

    def is_marked(self, index: int) -> bool:
        return self._anchor is not None and index in self._selection

    def row_text(self, index: int) -> str:
        assert self.source is not None
        return without_sequences(self.source[index].message)

    def copy_text(self) -> str | None:
        if not self.row_count:
            return None
        text = "\n".join(map(self.row_text, self._selection))
        if self._anchor is not None:
            self.do_select_lines()
        return text

    def find(self, text: str, start: int, direction: int) -> int | None:
        assert self.source is not None
        return self.source.find(text, start, direction)

    def draw_row(self, index: int, width: int) -> list[Text]:
        assert self.source is not None
        row = self.source[index]
        roomy = width >= _ROOMY
        prefix = Text.assemble(
            (f"{units.clock(row.time, millis=roomy)} ", "dim"),
            (f"{row.level:<5} " if roomy else f"{row.level[0]} ", LEVEL_STYLES.get(row.level, "")),
        )
        if label_width := min(self.source.label_width, width // 5):
            prefix.append(f"{fit(plain(row.label), label_width)} ", "cyan")
        if row.attempt:
            prefix.append(f"↻{row.attempt + 1} ", "yellow")
        if row.repeats > 1:
            prefix.append(f"×{row.repeats:,} ", "bold magenta")
        message = coloured(row.message, _MESSAGE_STYLES.get(row.level, ""))
        room = max(1, width - prefix.cell_len)
        if self.wrapped:
            lines = wrap_cells(message, room)
        elif index == self.cursor and self.shows_cursor and not self._left and message.cell_len > room:
            lines = self._opened_out(message, room)
        else:
            lines = [message[self._left : self._left + 2 * room]]
            lines[0].truncate(room, overflow="ellipsis")
        return [Text.assemble(" " * prefix.cell_len if number else prefix, line) for number, line in enumerate(lines)]

    def _opened_out(self, message: Text, room: int) -> list[Text]:
        most = min(_CURSOR_LINES, self._page_height)
        lines = list(message[: (most + 1) * room].wrap(self.app.console, room, overflow="fold", no_wrap=False))
        if lines[most:]:
            lines[most - 1].truncate(room - 1)
            lines[most - 1].append("…")
        return lines[:most]
