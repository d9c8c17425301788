"""A pane around a long list, with a line at its foot to search or filter by."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from textual import events, on
from textual.containers import Horizontal
from textual.widgets import Input, Static

from app.tui.actions.action import spell
from app.tui.shell.pane import Pane
from engine.errors import FlowdeckError
from widgets.line_list import LineList
from widgets.text import literal

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp

View = TypeVar("View", bound=LineList)


class QueryBar(Horizontal):
    """Takes effect as the user types. Enter keeps the effect, and Esc undoes it."""

    DEFAULT_CSS = """
    QueryBar {
        dock: bottom; height: 1; display: none; background: $panel;
        & > #label { width: auto; padding: 0 1; color: $accent; text-style: bold; }
        & > Input, & > Input:focus { width: 1fr; background: transparent; background-tint: transparent; }
        & > #note { width: auto; max-width: 70%; padding: 0 1; }
    }
    """

    def __init__(self, view: LineList) -> None:
        super().__init__()
        self._view = view
        self._apply: Callable[[str], object] = str
        self._before = ""
        self._refused = False

    def open(self, label: str, value: str, placeholder: str, apply: Callable[[str], object]) -> None:
        """`apply` raises a `FlowdeckError` to say what is wrong with the text so far."""
        if not self.children:
            # Made on first use: a screen has many panes, and each widget delays its first frame.
            self._label, self._field, self._note = Static(id="label"), Input(compact=True), Static(id="note")
            self._field.cursor_blink = self._field.select_on_focus = False
            self.mount(self._label, self._field, self._note)
        self._apply, self._before, self._refused = apply, value, False
        self._label.update(label)
        self._note.update("")
        self._field.placeholder = placeholder
        with self._field.prevent(Input.Changed):
            self._field.value = value
        self._field.cursor_position = len(value)
        self.display = True
        self.screen.set_focus(self._field, scroll_visible=False)

    @on(Input.Changed)
    def _changed(self, event: Input.Changed) -> None:
        event.stop()
        problem = ""
        try:
            self._apply(event.value)
        except FlowdeckError as error:
            problem = f"E {error}"
        self._refused = bool(problem)
        self._note.update(literal(problem, "red") if problem else literal("Enter keeps, Esc undoes", "dim"))

    @on(Input.Submitted)
    def _submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if not self._refused:
            self._close()

    def on_key(self, event: events.Key) -> None:
        if event.key in ("up", "down"):
            event.stop()
            self._view.action_move(1 if event.key == "down" else -1)

    def do_back(self) -> None:
        self._apply(self._before)
        self._close()

    def on_descendant_blur(self) -> None:
        # When the whole terminal loses the focus, the user comes back to the same field.
        if self.app.app_focus:
            self.display = self.has_focus_within

    def _close(self) -> None:
        self.screen.set_focus(self._view, scroll_visible=False)
        self.display = False


class ListPane(Pane, Generic[View]):
    """Gives its list the keys that find text."""

    app: "FlowdeckApp"

    def __init__(self, view: View, *, title: str, id: str | None = None, hints: tuple[str, ...] = ()) -> None:
        self.view = view
        self.bar = QueryBar(view)
        super().__init__(view, self.bar, title=title, id=id, hints=hints)

    def key_of(self, action: str) -> str:
        """An action's plainest key, for a sentence that names it."""
        return spell(min(self.app.keyboard.keys[action], key=len, default="")) or "The palette"

    def do_search(self) -> None:
        origin = self.view.cursor

        def search(text: str) -> None:
            self.view.go_to(origin)
            if not self.view.search(text, skip=False) and text:
                raise FlowdeckError("not found")

        self.bar.open("Find", "", "", search)

    def do_next_match(self) -> None:
        self._match(1)

    def do_previous_match(self) -> None:
        self._match(-1)

    def _match(self, direction: int) -> None:
        if not self.view.sought:
            self.do_search()
        elif not self.view.search(self.view.sought, direction):
            self.app.notify(f'"{self.view.sought}" is not here', severity="warning")


class FilteredPane(ListPane[View]):
    """A list that a typed filter narrows. `narrow` raises a `FlowdeckError` to refuse a text."""

    def __init__(
        self, view: View, narrow: Callable[[str], object], *, title: str, hints: tuple[str, ...] = (), example: str = ""
    ) -> None:
        super().__init__(view, title=title, id=title.lower(), hints=hints)
        self.filter = ""
        self._narrow, self._example = narrow, example

    def set_filter(self, text: str) -> None:
        self._narrow(text.strip())
        self.filter = text.strip()

    def do_filter(self) -> None:
        self.bar.open("Filter", self.filter, self._example, self.set_filter)
