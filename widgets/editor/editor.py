"""The editor's keys and edits."""

import re
from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.widgets.text_area import Location, Selection

from widgets.editor.area import Area, Sheet
from widgets.editor.indenting import (
    STEP,
    comment_mark,
    comments_toggled,
    indent_after,
    indent_of_dash,
    read_line,
    rows_to_blank,
    shifted,
)


class CodeEditor(Area):
    """Edits YAML or a script: indents as it goes, comments, finds and replaces."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+home", "edge(False)"),
        Binding("ctrl+end", "edge(True)"),
        Binding("ctrl+a", "select_all"),
    ]

    def __init__(self, text: str = "", language: str = "", *, id: str | None = None) -> None:
        super().__init__(Sheet(text, language), id=id)
        self.intercept: Callable[[str], bool] | None = None
        """Is offered each key first, and says whether it took it. The completion popup steers by it."""
        self.after_typing: Callable[[str], None] = lambda character: None
        """Is told at once of each character typed; of one rubbed out, by an empty string."""

    def on_key(self, event: events.Key) -> None:
        # TextArea would move the focus on Esc and type Tab and Enter as they are.
        if event.key == "escape" or event.is_printable:
            event.prevent_default()
        if (self.intercept and self.intercept(event.key)) or self._type(event):
            event.prevent_default().stop()

    def _type(self, event: events.Key) -> bool:
        row, column = self.cursor_location
        before = self.sheet[row][:column]
        if self.read_only:
            return False
        if event.is_printable and event.character:
            self._put_character(event.character)
            self.after_typing(event.character)
        elif event.key == "backspace":
            if before.isspace() and self.selection.is_empty:
                self.delete((row, (column - 1) // STEP * STEP), (row, column))
            else:
                self.action_delete_left()
            self.after_typing("")
        elif event.key in ("enter", "tab") and (blank := self._next_blank(event.key)):
            self.move_cursor(blank)
            self.after_typing(" ")
        elif event.key == "enter":
            self._break_line()
        elif event.key == "tab" and self.selection.is_empty:
            self._put(" " * (STEP - column % STEP))
        elif event.key in ("tab", "shift+tab"):
            self._rewrite_lines(lambda lines: shifted(lines, 1 if event.key == "tab" else -1))
        else:
            return False
        return True

    def _next_blank(self, key: str) -> Location | None:
        """From the end of a value, the next that a completion left to be filled in. Enter goes only one row down."""
        (row, column), lines = self.cursor_location, self.sheet.lines
        here = read_line(lines[row])
        is_done = self.selection.is_empty and column == len(lines[row]) and here.key and here.value
        if not is_done or here.opens_block or self.sheet.highlighter.language(row) != "yaml":
            return None
        down = rows_to_blank(lines[row + 1 : row + 4], here.column)
        return (row + down, len(lines[row + down])) if down == 1 or (down and key == "tab") else None

    def _put(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def _put_character(self, character: str) -> None:
        row, column = self.cursor_location
        line, is_plain = self.sheet[row], self.selection.is_empty
        if is_plain and character == ")" == line[column : column + 1] and line.count("(") == line.count(")"):
            self.move_cursor((row, column + 1))  # A completed function comes with its closing bracket.
        elif is_plain and character == "-" and line.isspace() and self.sheet.highlighter.is_yaml_at(row, column):
            indent = indent_of_dash(self.sheet.lines[:row], column)
            self.replace(" " * indent + "-", (row, 0), (row, column), maintain_selection_offset=False)
        else:
            self._put(character)

    def _break_line(self) -> None:
        (row, column), end = sorted(self.selection)
        before, after = self.sheet[row][:column], self.sheet[end[0]][end[1] :]
        indent = indent_after(before, in_yaml=self.sheet.highlighter.language(row) == "yaml")
        if before.strip():
            end = (end[0], end[1] + len(after) - len(after.lstrip(" ")))
        self.replace("\n" + " " * indent, (row, len(before.rstrip(" "))), end, maintain_selection_offset=False)

    def _rewrite_lines(self, rewrite: Callable[[list[str]], list[str]]) -> None:
        """Change the selected lines as one step, and keep the selection on the same text."""
        (top, _), (bottom, right) = sorted(self.selection)
        bottom -= bottom > top and right == 0
        old = self.sheet.lines[top : bottom + 1]
        new = rewrite(old)

        def moved(place: Location) -> Location:
            row, column = place
            if row > bottom or (column == 0 and not self.selection.is_empty):
                return place
            return row, max(0, column + len(new[row - top]) - len(old[row - top]))

        selection = Selection(*map(moved, self.selection))
        self.history.checkpoint()
        self.replace("\n".join(new), (top, 0), (bottom, len(old[-1])))
        self.selection = selection

    def action_edge(self, end: bool) -> None:
        self.move_cursor(self.sheet.end if end else (0, 0))

    def do_comment(self) -> None:
        mark = comment_mark(self.sheet.highlighter.language(min(self.selection)[0]))
        self._rewrite_lines(lambda lines: comments_toggled(lines, mark))

    def go_to(self, row: int, column: int | None = None) -> None:
        """Put the cursor on a row, by default at its first word, and centre it if it was out of sight."""
        row = max(0, min(row, self.sheet.line_count - 1))
        in_sight = 0 <= row - self.scroll_offset.y < self.size.height
        self.move_cursor((row, read_line(self.sheet[row]).column if column is None else column), center=not in_sight)

    def rewrite(self, text: str) -> None:
        """Make this the text, in one step that can be undone, touching only the stretch that differs."""
        old = self.text
        start = _shared(old, text)
        tail = _shared(old[start:][::-1], text[start:][::-1])
        if old != text:
            self.history.checkpoint()
            self.replace(text[start : len(text) - tail], self.locate(start), self.locate(len(old) - tail))
            self.history.checkpoint()

    def index(self, place: Location) -> int:
        row, column = place
        return sum(map(len, self.sheet.lines[:row])) + row + column

    def locate(self, index: int) -> Location:
        return self.text.count("\n", 0, index), index - self.text.rfind("\n", 0, index) - 1

    # Finding

    def seek(self, text: str) -> None:
        """Highlight a text wherever it is. Letter case matters only if it has a capital."""
        self.sought = re.compile(re.escape(text), 0 if text != text.lower() else re.IGNORECASE) if text else None
        self.refresh()

    def select_match(self, direction: int) -> tuple[int, int]:
        """Select the next match, the previous, or with 0 the nearest. Returns its number and how many there are."""
        spans = [match.span() for match in self.sought.finditer(self.text)] if self.sought else []
        if not spans:
            return 0, 0
        here = self.index(min(self.selection)) + (direction > 0 and not self.selection.is_empty)
        number = (sum(start < here for start, _ in spans) - (direction < 0)) % len(spans)
        start, end = map(self.locate, spans[number])
        self.go_to(*start)
        self.selection = Selection(start, end)
        return number + 1, len(spans)

    def replace_match(self, text: str) -> None:
        if self.sought and self.sought.fullmatch(self.selected_text):
            self.history.checkpoint()
            self._put(text)

    def replace_matches(self, text: str) -> int:
        replaced, count = self.sought.subn(lambda _: text, self.text) if self.sought else (self.text, 0)
        self.rewrite(replaced)
        return count


def _shared(one: str, other: str) -> int:
    """How many characters two texts have in common at their start."""
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
