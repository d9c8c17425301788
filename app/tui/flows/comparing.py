"""Dialogs that show how two texts differ: a file changed on disk, and a flow's revisions."""

from collections.abc import Callable, Sequence
from difflib import unified_diff
from typing import Literal

from textual import events, on
from textual.app import ComposeResult

from app.tui.shell.dialogs import Dialog
from engine.store.revisions import Revision
from widgets import units
from widgets.choices import ChoiceList
from widgets.text import literal
from widgets.text_lines import Line, TextLines

_STYLES = {"-": "red", "+": "green", "@": "cyan"}


def difference(old: str, new: str) -> list[Line]:
    lines = list(unified_diff(old.split("\n"), new.split("\n"), lineterm="", n=2))[2:]
    return [Line(literal(line, _STYLES.get(line[0], ""))) for line in lines]


class Conflict(Dialog[Literal["mine", "theirs"]]):
    """Asks whose text stands, when both the file and the buffer have changed."""

    DEFAULT_CLASSES = "-large"
    HINTS = ("m:Keep mine, and save", "t:Take theirs")

    def __init__(self, name: str, theirs: str, mine: str) -> None:
        super().__init__(f"{name} changed on disk: - theirs, + mine")
        self._lines = TextLines()
        self._lines.show(difference(theirs, mine))

    def compose_body(self) -> ComposeResult:
        yield self._lines

    def on_key(self, event: events.Key) -> None:
        if event.key in ("m", "t"):
            event.stop()
            self.dismiss("mine" if event.key == "m" else "theirs")


class RevisionBrowser(Dialog[str]):
    """Shows what restoring each revision would change, and answers with the chosen one's text."""

    DEFAULT_CLASSES = "-large"
    DEFAULT_CSS = """
    RevisionBrowser #box > ChoiceList { max-height: 6; }
    RevisionBrowser #box > TextLines { border-top: solid $border-blurred; }
    """
    AUTO_FOCUS = ""
    HINTS = ("↑↓:Revision", "PgUp PgDn:Scroll", "Enter:Restore")

    def __init__(self, name: str, revisions: Sequence[Revision], source: Callable[[int], str], current: str) -> None:
        super().__init__(f"Revisions of {name}: - now, + after restoring")
        self._revisions, self._source, self._current = revisions, source, current
        self._list = ChoiceList()
        self._list.show(
            [(f"Revision {r.number}", units.stamp(r.created), units.age(r.created), True) for r in revisions]
        )
        self._lines = TextLines(empty="This is the text that you have now.")
        self._lines.can_focus = False

    def compose_body(self) -> ComposeResult:
        yield self._list
        yield self._lines

    def on_mount(self) -> None:
        if self._chosen() == self._current:
            self._list.steer("down")
        self._compare()

    def _chosen(self) -> str:
        return self._source(self._revisions[self._list.cursor].number)

    @on(ChoiceList.Clicked)
    def _compare(self) -> None:
        self._lines.cursor = 0
        self._lines.show(difference(self._current, self._chosen()))

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            self.dismiss(self._chosen())
        elif event.key in ("pageup", "pagedown"):
            self._lines.action_page(1 if event.key == "pagedown" else -1)
        elif self._list.steer({"j": "down", "k": "up"}.get(event.key, event.key)):
            self._compare()
        else:
            return
        event.stop()
