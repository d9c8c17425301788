"""Find and replace, on one line under the editor."""

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Static

from widgets.editor.editor import CodeEditor


class FindBar(Horizontal):
    """Enter and the arrows go from match to match. In the second field, Enter replaces one."""

    DEFAULT_CSS = """
    FindBar {
        height: 1; background: $panel;
        & > Static { width: auto; padding: 0 1; color: $primary; text-style: bold; }
        & > Input, & > Input:focus { width: 1fr; background: $panel; }
    }
    """

    def __init__(self, editor: CodeEditor) -> None:
        super().__init__()
        self._editor = editor
        self._find = Input(compact=True)
        self._replacement = Input(placeholder="(Tab goes here)", compact=True)
        self._find.cursor_blink = self._replacement.cursor_blink = False
        self._tally = Static()

    def compose(self) -> ComposeResult:
        yield from (Static("Find"), self._find, Static("Replace"), self._replacement, self._tally)

    def open(self) -> None:
        self.display = True
        if (selected := self._editor.selected_text) and "\n" not in selected:
            self._find.value = selected
        self.screen.set_focus(self._find)
        self._find.select_all()
        self._seek()

    def go(self, direction: int) -> None:
        self._editor.seek(self._find.value)
        number, total = self._editor.select_match(direction)
        self._tally.update(f"{number} of {total}" if total else Text.assemble(("none" * bool(self._find.value), "red")))

    @on(Input.Changed)
    def _seek(self) -> None:
        self.go(0)

    @on(Input.Submitted)
    def _advance(self, event: Input.Submitted) -> None:
        if event.input is self._replacement:
            self._editor.replace_match(self._replacement.value)
        self.go(1)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("up", "down"):
            self.go(1 if event.key == "down" else -1)
        elif event.key in ("tab", "shift+tab"):
            self.screen.set_focus(self._replacement if self._find.has_focus else self._find)
        else:
            return
        event.stop()

    def do_replace_all(self) -> None:
        self.notify(f"Replaced {self._editor.replace_matches(self._replacement.value)}")
        self.do_back()

    def cannot_replace_all(self) -> str | None:
        return None if self._replacement.has_focus else "Press Tab and type the replacement first"

    def do_back(self) -> None:
        self._editor.seek("")
        self.screen.set_focus(self._editor)
        self.display = False
