"""Questions that the app asks. Each is awaited from an async action: `name = await app.ask(Prompt("Name"))`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from app.tui.actions import ACTIONS
from engine.errors import FlowdeckError
from widgets.choices import ChoiceList, best_matches
from widgets.fields import PathField, TextField
from widgets.text import literal, literal_block

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A titled box over the screen. Esc leaves it with `None`; with the class `-large` it fills a small terminal."""

    DEFAULT_CSS = """
    Dialog {
        align: center top;
        background: $background 50%;
        &:ansi { background: transparent; }
        & > #box {
            width: 76; max-width: 100%; height: auto; max-height: 90%; margin-top: 2; padding: 0 1;
            background: $background; border: heavy $border;
            border-title-color: $foreground; border-title-style: bold;
            border-subtitle-color: $foreground; border-subtitle-align: left;
        }
        &.-large > #box { width: 100; }
        &.-large.-short > #box { width: 100%; height: 100%; max-height: 100%; margin: 0; }
    }
    """
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]
    HINTS: ClassVar[tuple[str, ...]] = ()
    """For the lower border: names of actions, `"name:Label"`, or a fixed key as in `"Enter:Choose"`."""

    LEAVE: ClassVar[str] = "Cancel"

    app: "FlowdeckApp"

    def __init__(self, title: str) -> None:
        super().__init__()
        self.box = Vertical(id="box")
        self.box.border_title = literal(title)

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def on_mount(self) -> None:
        hints = []
        for name, _, label in (hint.partition(":") for hint in (*self.HINTS, f"back:{self.LEAVE}")):
            key = self.app.keyboard.key_for(name, short=True) if name in ACTIONS else name
            hints.append(Text.assemble((key, "bold blue"), " ", label or ACTIONS[name].label))
        self.box.border_subtitle = Text("  ").join(hints)

    def do_back(self) -> None:
        self.dismiss(None)

    def do_quit(self) -> None:
        self.app.do_quit()


class Prompt(Dialog[str]):
    """Asks for one line. `check` raises a `FlowdeckError` to refuse it, and the user can mend it."""

    HINTS = ("Enter:OK",)

    def __init__(
        self,
        title: str,
        value: str = "",
        *,
        note: str = "",
        password: bool = False,
        check: Callable[[str], object] | None = None,
        folder: Path | None = None,
    ) -> None:
        """Given a `folder`, Tab completes paths from it."""
        super().__init__(title)
        self._field = PathField(value, folder) if folder else TextField(value, password=password)
        # A suggestion that is only a beginning is there to be continued, not typed over.
        self._field.select_on_focus = not value.endswith((".", "/"))
        self._note = Static(literal_block(note, "dim"))
        self._note.display = bool(note)
        self._check = check

    def compose_body(self) -> ComposeResult:
        yield self._field
        yield self._note

    @on(Input.Submitted)
    def _submit(self, event: Input.Submitted) -> None:
        event.stop()
        try:
            if self._check:
                self._check(event.value)
        except FlowdeckError as error:
            self._note.update(Text.assemble(literal_block(f"E {error}", "red")))
            self._note.display = True
        else:
            self.dismiss(event.value)


class Confirm(Dialog[bool]):
    """Asks before something that cannot be undone."""

    HINTS = ("y:Yes",)

    def __init__(self, title: str, question: str) -> None:
        super().__init__(title)
        self._question = question

    def compose_body(self) -> ComposeResult:
        yield Static(literal_block(self._question))

    def key_y(self, event: events.Key) -> None:
        event.stop()
        self.dismiss(True)

    def key_n(self, event: events.Key) -> None:
        event.stop()
        self.dismiss(None)


class Choice(NamedTuple, Generic[T]):
    """One row of a `Picker`."""

    value: T
    label: str
    detail: str = ""
    aside: str = ""
    """Shown at the right edge, such as a key or a kind."""
    enabled: bool = True


class Picker(Dialog[T]):
    """Asks for one of many, narrowed by typing."""

    DEFAULT_CSS = """
    Picker #box > Input { margin-bottom: 1; }
    Picker #box > ChoiceList { max-height: 16; }
    Picker.-large.-short #box > ChoiceList { height: 1fr; max-height: 100%; }
    """
    HINTS = ("↑↓:Move", "Enter:Choose")

    def __init__(self, title: str, choices: Iterable[Choice[T]], placeholder: str = "Type to narrow the list") -> None:
        super().__init__(title)
        self._choices = self._shown = list(choices)
        self._field = TextField(placeholder=placeholder)
        self._list = ChoiceList()

    def compose_body(self) -> ComposeResult:
        yield self._field
        yield self._list

    def on_mount(self) -> None:
        self._narrow()

    def on_key(self, event: events.Key) -> None:
        if self._list.steer(event.key):
            event.stop()

    @on(Input.Changed)
    def _narrow(self) -> None:
        self._shown = best_matches(self._field.value, self._choices, lambda choice: (choice.label, choice.detail))
        self._list.show([choice[1:] for choice in self._shown])

    @on(Input.Submitted)
    @on(ChoiceList.Clicked)
    def _choose(self) -> None:
        if self._shown:
            self.dismiss(self._shown[self._list.cursor].value)
