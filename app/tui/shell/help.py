"""The action table as people read it: the palette, the help, and the manual's key reference."""

from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from app.tui.actions import ACTIONS, GROUPS
from app.tui.actions.action import spell
from app.tui.actions.general import MOVEMENT
from app.tui.shell.dialogs import Choice, Dialog, Picker
from app.tui.shell.keyboard import Keyboard
from widgets.reader import Reader


def palette(keyboard: Keyboard) -> Picker[str]:
    """Every action, those that can run here first, and the others with the reason."""
    offered = keyboard.offered()
    choices = []
    for name, action in ACTIONS.items():
        obstacle = keyboard.obstacle(name, offered[name]) if name in offered else "not in this pane"
        if name != "palette":
            choices.append(Choice(name, action.summary, obstacle or "", _spelt(keyboard.keys[name]), not obstacle))
    everywhere = {action.name for title in ("Getting around", "Lists and text") for action in GROUPS[title]}
    choices.sort(key=lambda c: (not c.enabled, c.value in everywhere))
    return Picker("Commands", choices, "Type a command").add_class("-large")


class Help(Dialog[None]):
    """Anything `about` what is under the cursor, the keys that work where the user is, then the rest."""

    DEFAULT_CLASSES = "-large"
    HINTS = ("↑↓:Scroll",)
    LEAVE = "Close"

    def __init__(self, keyboard: Keyboard, about: Text | None = None) -> None:
        super().__init__("Help" if about else "Keys")
        self._about = [about, Text(), Text("Keys", "bold")] if about else []
        offered = keyboard.offered()
        here: dict[str, list[tuple[str, str]]] = {}
        elsewhere: list[tuple[str, str]] = []
        for title, actions in GROUPS.items():
            for action in actions:
                row = (_spelt(keyboard.keys[action.name]) or "in the palette", action.summary)
                (here.setdefault(title, []) if action.name in offered else elsewhere).append(row)
        self._sections = {**here, "Moving and typing": MOVEMENT, "In other panes and screens": elsewhere}

    def compose_body(self) -> ComposeResult:
        parts: list[RenderableType] = [*self._about, Text("While you type, only the Ctrl and F keys act.", "dim")]
        for title, rows in self._sections.items():
            table = Table.grid(padding=(0, 2))
            table.add_column(style="blue", width=23)
            for keys, summary in rows:
                table.add_row(Text(keys), Text(summary))
            parts += [Text(f"\n{title}", "bold"), table]
        yield Reader(Static(Group(*parts)))

    def do_help(self) -> None:
        self.dismiss(None)


def key_reference() -> str:
    """The manual's page of keys."""
    lines = [
        "# Keys",
        "",
        "Ctrl and F keys work everywhere. The others work outside text, so press Esc first in the editor. An action",
        "without a key is in the palette. [The app](app.md#preferences) shows how to change a key, by its name here.",
        "",
        "`python -m app.tui.shell.help` prints this page from the app's table of actions.",
    ]
    for title, actions in GROUPS.items():
        lines += ["", f"## {title}", "", "| Keys | Does | Name |", "| --- | --- | --- |"]
        lines += [f"| {_spelt(a.keys.split(), '`')} | {a.summary} | `{a.name}` |" for a in actions]
    lines += ["", "## Moving and typing", "", "| Keys | Does |", "| --- | --- |"]
    lines += [f"| {keys} | {summary} |" for keys, summary in MOVEMENT]
    return "\n".join(lines)


def _spelt(keys: Iterable[str], quote: str = "") -> str:
    return "  ".join(f"{quote}{spell(key)}{quote}" for key in keys)


if __name__ == "__main__":
    print(key_reference())
