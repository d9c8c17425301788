"""The controls of a form. Each holds its value as the text that a person would type, and empty means not given."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input

from widgets.editor import CodeEditor
from widgets.text import plain


class Edited(Message):
    """The user changed a field that is not text."""


class TextField(Input):
    """One line."""

    DEFAULT_CSS = """
    TextField.-textual-compact, TextField.-textual-compact:focus { background: $panel; background-tint: transparent; }
    TextField:ansi { text-style: underline; }
    """

    def __init__(self, value: str = "", *, placeholder: str = "", password: bool = False) -> None:
        super().__init__(value, placeholder=plain(placeholder), password=password, compact=True)
        self.cursor_blink = False

    def fill(self, value: str) -> None:
        self.value = value
        self.select_all()


class PathField(TextField):
    """A path, which Tab completes as far as it can."""

    def __init__(self, value: str, folder: Path, *, placeholder: str = "") -> None:
        super().__init__(value, placeholder=placeholder)
        self._folder = folder

    def on_key(self, event: events.Key) -> None:
        if event.key == "tab" and self.value and (longer := self._completed()) != self.value:
            event.stop()
            self.value, self.cursor_position = longer, len(longer)

    def _completed(self) -> str:
        head, start = os.path.split(self.value)
        with suppress(OSError, RuntimeError, ValueError):
            entries = (self._folder / Path(head).expanduser()).iterdir()
            names = [entry.name + "/" * entry.is_dir() for entry in entries if entry.name.startswith(start)]
            return self.value + os.path.commonprefix(names)[len(start) :]  # noqa: RUF071
        return self.value


class CodeField(CodeEditor):
    """A few lines of JSON or YAML. Tab, and the arrows at its edges, go to the next field."""

    DEFAULT_CSS = "CodeField, CodeField:focus { height: 4; background: $panel; }"

    def on_mount(self) -> None:
        self.intercept = self._leave

    @property
    def value(self) -> str:
        return self.text

    def fill(self, value: str) -> None:
        self.rewrite(value)

    def _leave(self, key: str) -> bool:
        if key == "tab" or (key == "down" and self.cursor_at_last_line):
            self.screen.focus_next()
        elif key == "shift+tab" or (key == "up" and self.cursor_at_first_line):
            self.screen.focus_previous()
        else:
            return False
        return True


class ChoiceField(Widget, can_focus=True):
    """One of several, or with `many` any number of them. Arrows move, Space marks, and a letter jumps."""

    DEFAULT_CSS = "ChoiceField { height: 1; width: 1fr; text-wrap: nowrap; text-overflow: ellipsis; }"
    ALLOW_SELECT = False

    def __init__(self, choices: Sequence[str], chosen: Sequence[str] = (), *, many: bool = False) -> None:
        super().__init__()
        self._many = many
        self._chosen = list(chosen)
        self._choices: Sequence[str] = ()
        self._cursor = 0
        self.offer(choices)

    @property
    def value(self) -> str:
        chosen = [choice for choice in self._choices if choice in self._chosen]
        return json.dumps(chosen) if self._many and self._chosen else "".join(chosen[:1])

    def fill(self, value: str) -> None:
        self._chosen = [str(item) for item in json.loads(value)] if self._many and value[:1] == "[" else [value]
        choices, self._choices = self._choices, ()
        self.offer(choices)

    def offer(self, choices: Sequence[str]) -> None:
        """Change what there is to choose from. What was chosen stays so if it is still there."""
        if choices != self._choices:
            self._choices = choices
            self._cursor = next((index for index, choice in enumerate(choices) if choice in self._chosen), 0)
            self.refresh()

    def on_key(self, event: events.Key) -> None:
        count = len(self._choices)
        if not count:
            return
        if event.key == "space":
            self._mark(toggle=True)
        elif event.key in ("left", "right"):
            self._move((self._cursor + (1 if event.key == "right" else -1) * bool(self._many or self.value)) % count)
        elif event.is_printable and event.character:
            ahead = ((self._cursor + step) % count for step in range(1, count + 1))
            letter = event.character.casefold()
            self._move(next((i for i in ahead if self._choices[i].casefold().startswith(letter)), self._cursor))
        else:
            return
        event.stop()

    def on_click(self, event: events.Click) -> None:
        if "choice" in event.style.meta:
            self._cursor = event.style.meta["choice"]
            self._mark(toggle=True)

    def _move(self, index: int) -> None:
        self._cursor = index
        self.refresh()
        if not self._many:
            self._mark(toggle=False)

    def _mark(self, *, toggle: bool) -> None:
        choice = self._choices[self._cursor]
        if toggle and choice in self._chosen:
            self._chosen.remove(choice)
        else:
            self._chosen = [*self._chosen, choice] if self._many else [choice]
        self.refresh()
        self.post_message(Edited())

    def render(self) -> Text:
        if not self._choices:
            return Text("nothing to choose from", "dim")
        # Of a long list, only the neighbours of the cursor can be in sight.
        first = max(0, self._cursor - 20)
        parts = [self._draw(index) for index in range(first, min(len(self._choices), self._cursor + 20))]
        while first < self._cursor and sum(p.cell_len + 2 for p in parts[: self._cursor - first + 1]) > self.size.width:
            first += 1
            del parts[0]
        return Text.assemble("… " if first else "", Text("  ").join(parts))

    def _draw(self, index: int) -> Text:
        chosen = self._choices[index] in self._chosen
        box = ("[x]" if chosen else "[ ]") if self._many else ("(•)" if chosen else "( )")
        style = "reverse" if self.has_focus and index == self._cursor else "bold" if chosen else "dim"
        return Text.assemble((f"{box} {plain(self._choices[index], 60)}", style), meta={"choice": index})


Field = TextField | CodeField | ChoiceField
