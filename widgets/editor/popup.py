"""The list of completions at the cursor."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from textual import on
from textual.geometry import Offset

from widgets.choices import ChoiceList, Row
from widgets.editor.editor import CodeEditor

_MOST_ROWS, _MOST_COLUMNS, _BORDER = 8, 72, 2


class Popup(ChoiceList):
    """Floats over the screen and takes the editor's arrows, Tab, Enter and Esc while it is open."""

    DEFAULT_CSS = """
    Popup {
        display: none; position: absolute; layer: popup;
        background: $panel; border: round $primary;
        border-subtitle-color: $foreground; border-subtitle-style: dim;
    }
    """

    def __init__(
        self,
        editor: CodeEditor,
        accept: Callable[[int, bool], bool],
        explain: Callable[[int], None],
        after_closing: Callable[[], None],
    ) -> None:
        """`explain` is given each row that the cursor comes to.

        `accept` is given the chosen row and whether the choice was deliberate, and tells whether it took it.
        """
        super().__init__()
        self._editor, self._accept, self._explain, self._after_closing = editor, accept, explain, after_closing
        self._eager = self._is_steered = False

    def open(self, rows: Sequence[Row], *, typed: int, eager: bool) -> None:
        """Show rows under the word, of which `typed` characters are there. Enter accepts only if `eager`."""
        if not rows:
            self.close()
            return
        self._eager, self._is_steered = eager, False
        self.show(rows)
        self._explain(0)
        room, cursor = self.screen.size, self._editor.cursor_screen_offset
        within = self._editor.region  # which leaves the docs beside it in sight
        widths = [max(cell_len(str(row[part])) for row in rows[:50]) for part in range(3)]
        width = min(sum(widths) + 8, _MOST_COLUMNS, within.width)
        below = room.height - cursor.y - 2
        height = min(len(rows), _MOST_ROWS) + _BORDER
        height = min(height, max(below, cursor.y))
        top = cursor.y + 1 if height <= below else cursor.y - height
        self.styles.width, self.styles.height = width, height
        self.absolute_offset = Offset(max(within.x, min(cursor.x - typed - 3, within.right - width)), top)
        self.border_subtitle = f"Tab, {len(rows)} in all" if len(rows) > _MOST_ROWS else "Tab"
        self.display = True
        self._editor.intercept = self._take

    def close(self) -> None:
        if self._editor.intercept:
            self.display = False
            self._editor.intercept = None
            self._after_closing()

    def _take(self, key: str) -> bool:
        if self.steer(key):
            self._is_steered = True
            self._explain(self.cursor)
        elif key == "tab" or (key == "enter" and (self._eager or self._is_steered)):
            self.close()
            return self._accept(self.cursor, key == "tab" or self._is_steered)
        elif key == "escape":
            self.close()
        else:
            if key in ("enter", "left", "right", "home", "end"):
                self.close()
            return False
        return True

    @on(ChoiceList.Clicked)
    def _choose(self) -> None:
        self.close()
        self._accept(self.cursor, True)
