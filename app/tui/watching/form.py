"""A dialog of labelled fields."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from inspect import isawaitable
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Static, TextArea

from app.tui.shell.dialogs import Dialog
from engine.errors import FlowdeckError
from widgets.fields import ChoiceField, Edited, Field
from widgets.text import literal, literal_block

T = TypeVar("T")


class Form(Dialog[T]):
    """Enter or Ctrl+S submits. A `FlowdeckError` from `submit` or `preview` is shown, and the form stays as it is."""

    DEFAULT_CSS = """
    Form {
        & #box > Horizontal { height: auto; }
        &.-tall #box > Horizontal { margin-bottom: 1; }
        & .label { width: 13; }
        & Horizontal:focus-within > .label { text-style: bold; color: $primary; }
        & Input, & TextArea { width: 1fr; }
        & CodeField, & CodeField:focus { height: 8; }
        &.-short #box > .roomy, &.-short CodeField, &.-short CodeField:focus { height: 1fr; }
        & #note { height: auto; }
    }
    """
    HINTS: ClassVar[tuple[str, ...]] = ("save", "Tab:Next field")
    PREVIEW_IS_SLOW: ClassVar[bool] = False
    """Whether `preview` can take long enough to need a thread."""

    def __init__(self, title: str, fields: Mapping[str, Field], *, first: Field | None = None) -> None:
        """`first` has the focus at first."""
        super().__init__(title)
        self._fields = fields
        self._first = first or next(iter(fields.values()))
        self._note = Static(id="note")

    def needed(self) -> Sequence[Field]:
        """The fields that Enter goes on to while they are empty, instead of submitting."""
        return ()

    def preview(self) -> str:
        """A note on the form as it stands."""
        return ""

    def submit(self) -> T | Awaitable[T]:
        """Act on the form, and give the dialog's answer."""
        raise NotImplementedError

    def compose_body(self) -> ComposeResult:
        for label, field in self._fields.items():
            yield Horizontal(
                Static(literal(label), classes="label"), field, classes="roomy" * isinstance(field, TextArea)
            )
        yield self._note

    def on_mount(self) -> None:
        self.set_focus(self._first)
        self._show_preview()

    @on(Input.Changed)
    @on(TextArea.Changed)
    @on(Edited)
    def _show_preview(self) -> None:
        if self.PREVIEW_IS_SLOW:
            self.run_worker(self._preview_after_a_pause, group="preview", exclusive=True)  # type: ignore[arg-type]
        else:
            self._say(self._preview_note())

    async def _preview_after_a_pause(self) -> None:
        await asyncio.sleep(0.15)
        self._say(await asyncio.to_thread(self._preview_note))

    def _preview_note(self) -> Text:
        try:
            return literal_block(self.preview(), "dim")
        except FlowdeckError as error:
            return literal_block(f"! {error}", "yellow")

    def _say(self, note: Text) -> None:
        self._note.update(note)
        self._note.display = bool(note)

    @on(Input.Submitted)
    def _entered(self) -> None:
        if empty := [field for field in self.needed() if not field.value]:
            self.set_focus(empty[0])
        else:
            self.do_save()

    def do_save(self) -> None:
        self.call_next(self._finish)

    async def _finish(self) -> None:
        # In the dialog's own queue, so that a second Enter waits for the first, and then finds the dialog gone.
        if not self.is_active:
            return
        self.workers.cancel_group(self, "preview")
        try:
            answer = self.submit()
            self.dismiss(await answer if isawaitable(answer) else answer)
        except FlowdeckError as error:
            self._say(literal_block(f"E {error}", "red"))

    def on_key(self, event: events.Key) -> None:
        if event.key == "tab" or (event.key == "down" and not isinstance(self.focused, TextArea)):
            self.focus_next()
        elif event.key == "shift+tab" or (event.key == "up" and not isinstance(self.focused, TextArea)):
            self.focus_previous()
        elif event.key == "enter" and isinstance(self.focused, ChoiceField):
            self._entered()
        else:
            return
        event.stop()
