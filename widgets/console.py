"""A prompt for expressions, with their results above it, completion and history."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Static

from widgets.choices import ChoiceList
from widgets.text import literal
from widgets.text_lines import Line, TextLines


class Suggestion(NamedTuple):
    """A completion, and what all the text before the cursor becomes if it is taken. `closing` goes after it."""

    label: str
    detail: str
    completed: str
    closing: str = ""


class Console(Widget):
    """Tab takes a completion. Up and down choose among completions, or else go through the history."""

    DEFAULT_CSS = """
    Console {
        height: 1fr;
        & > ChoiceList { max-height: 5; background: $panel; }
        & > Horizontal { height: 1; }
        & #prompt { width: 3; padding-left: 1; color: $accent; text-style: bold; }
        & Input, & Input:focus { width: 1fr; background: transparent; background-tint: transparent; }
    }
    """

    @dataclass
    class Submitted(Message):
        expression: str

    def __init__(self, suggest: Callable[[str], Sequence[Suggestion]], history: list[str], *, empty: str) -> None:
        """`suggest` is given the text before the cursor. `history` is added to, and may outlive the widget."""
        super().__init__()
        self.results = TextLines(empty=empty)
        self.results.can_focus = False
        self.field = Input(compact=True, select_on_focus=False)
        self.field.cursor_blink = False
        self._popup = ChoiceList()
        self._popup.display = False
        self._suggest = suggest
        self._suggestions: Sequence[Suggestion] = ()
        self._history = history
        self._recalled = len(history)

    def compose(self) -> ComposeResult:
        yield self.results
        yield self._popup
        yield Horizontal(Static("=", id="prompt"), self.field)

    def answer(self, expression: str, lines: Iterable[Text]) -> None:
        """Add an expression and its result to the transcript."""
        asked = Line(literal(expression, "bold"), Text("= ", "magenta"))
        start = self.results.row_count
        self.results.show([*self.results.lines, asked, *(Line(line, Text("  ")) for line in lines)])
        self.results.turn_to(start)

    def _offer(self, suggestions: Sequence[Suggestion]) -> None:
        self._suggestions = suggestions
        self._popup.display = bool(suggestions)
        self._popup.show([(suggestion.label, suggestion.detail, "", True) for suggestion in suggestions])

    @on(Input.Changed)
    def _complete(self, event: Input.Changed) -> None:
        event.stop()
        before = self.field.value[: self.field.cursor_position]
        self._offer([each for each in self._suggest(before) if each.completed != before] if before else ())

    @on(Input.Submitted)
    def _submit(self, event: Input.Submitted) -> None:
        event.stop()
        if expression := event.value.strip():
            if self._history[-1:] != [expression]:
                self._history.append(expression)
            self._recalled = len(self._history)
            self.field.clear()
            self.post_message(self.Submitted(expression))

    @on(ChoiceList.Clicked)
    def _accept(self) -> None:
        _, _, completed, closing = self._suggestions[self._popup.cursor]
        self.field.replace(completed + closing, 0, self.field.cursor_position)
        self.field.cursor_position = len(completed)

    def _recall(self, step: int) -> None:
        self._recalled = max(0, min(self._recalled + step, len(self._history)))
        with self.field.prevent(Input.Changed):
            self.field.value = [*self._history, ""][self._recalled]
        self.field.cursor_position = len(self.field.value)

    def on_descendant_blur(self) -> None:
        self._offer(())

    def on_key(self, event: events.Key) -> None:
        if self._suggestions and event.key == "tab":
            self._accept()
        elif self._suggestions and event.key == "escape":
            self._offer(())
        elif self._suggestions and self._popup.steer(event.key):
            pass
        elif event.key == "tab" and self.field.value:
            pass  # Leaving in mid-expression would turn the rest of it into commands.
        elif event.key in ("up", "down"):
            self._recall(-1 if event.key == "up" else 1)
        elif event.key in ("pageup", "pagedown"):
            self.results.action_page(-1 if event.key == "pageup" else 1)
        else:
            return
        event.stop()
        event.prevent_default()
