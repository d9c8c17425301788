"""The form that asks for a run's inputs, or for those of a Pause."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Input, Static, TextArea

from app.tui.shell.dialogs import Dialog
from engine.execution.context import RunContext
from engine.execution.inputs import Resolved
from engine.execution.inspection import preview_inputs
from engine.expressions import to_text
from engine.model import nodes
from engine.model.document import flat_inputs
from engine.model.inputs import BoolInput, ChoiceInput, FileInput, InputBase, MultiselectInput, SecretInput
from engine.scheduling.timetable import schedules_of
from widgets.fields import ChoiceField, CodeField, Edited, Field, PathField, TextField
from widgets.text import literal, literal_block

_BY_HAND = "by hand"
_EXAMPLES = {
    "DATE": "2026-01-31",
    "DATETIME": "2026-01-31T09:00:00Z",
    "TIME": "09:00:00",
    "DURATION": "PT5M",
    "ARRAY": "a, b, c",
    "MULTISELECT": "a, b, c",
    "URI": "https://…",
    "FILE": "a path; Tab completes it",
    "SECRET": "never shown or saved",
}


class Answer(NamedTuple):
    """`inputs` holds the text of each field that differs from its default."""

    inputs: dict[str, str]
    debug: bool = False
    trigger_id: str | None = None
    date: str | None = None


class Row(Vertical):
    """A label, a type, a field, and below them a note."""

    DEFAULT_CSS = """
    Row {
        height: auto;
        & > Horizontal { height: auto; }
        & .label { width: 22; padding-right: 1; }
        &:focus-within .label { color: $primary; text-style: bold; }
        & .type { width: 12; text-style: dim; }
        & Input, & TextArea { width: 1fr; }
        & > .note { padding-left: 34; height: auto; }
    }
    """

    def __init__(self, label: str, kind: str, field: Field) -> None:
        self.field = field
        self._note = Static(classes="note")
        line = Horizontal(Static(literal(label), classes="label"), Static(kind, classes="type"), field)
        super().__init__(line, self._note)

    def say(self, note: Text) -> None:
        self._note.update(Text.assemble(note))


class InputRow(Row):
    """One input. Until the user changes it, it shows its default, and follows that as other inputs change."""

    def __init__(self, name: str, declared: InputBase, given: str | None, folder: Path) -> None:
        self.input_id, self.declared = name, declared
        self._default = ""
        self._given_at_first = given
        self._is_new = True
        self.is_faulty = False
        label = (declared.display_name or name) + (" *" if declared.required and not declared.defaults else "")
        super().__init__(label, declared.type, _field(declared, folder))

    @property
    def given(self) -> str | None:
        if self._is_new and not self.field.value:
            return self._given_at_first
        return None if self.field.value == self._default else self.field.value

    def follow(self, resolved: Resolved, preset: str | None, *, insist: bool) -> None:
        """Show what the engine made of the form. An empty field is faulted only if the user `insist`s on running.

        A `preset` is the value that a trigger gives, which takes the default's place.
        """
        self.display = resolved.is_enabled
        given = self.given
        if isinstance(self.field, ChoiceField) and isinstance(resolved.declared, ChoiceInput):
            self.field.offer(resolved.declared.values or [])
        if given is None and not isinstance(self.declared, SecretInput):
            self._follow_default(resolved, preset)
        elif self._is_new and given and not self.field.value:
            self.field.fill(given)
        self._is_new = False
        self.is_faulty = bool(resolved.error) and not (given is None and preset is not None)
        if self.is_faulty and (insist or self.field.value):
            self.say(literal_block(f"E {resolved.error}", "red"))
        else:
            self.say(literal_block((self.declared.description or "").strip(), "dim"))

    def _follow_default(self, resolved: Resolved, preset: str | None) -> None:
        if resolved.prefill and self._is_new and preset is None:
            self.field.fill(resolved.prefill)
        elif (text := _text(resolved.default) if preset is None else preset) != self._default:
            self.field.fill(text)
            self._default = self.field.value


def _field(declared: InputBase, folder: Path) -> Field:
    example = _EXAMPLES.get(declared.type, "")
    if isinstance(declared, BoolInput):
        return ChoiceField(["true", "false"])
    if isinstance(declared, ChoiceInput) and not declared.allow_custom_value:
        return ChoiceField(declared.values or [], many=isinstance(declared, MultiselectInput))
    if isinstance(declared, ChoiceInput):
        return TextField(placeholder=", ".join(declared.values or []) + ", or your own")
    if isinstance(declared, FileInput):
        return PathField("", folder, placeholder=example)
    if declared.type in ("JSON", "YAML") or "\n" in str(declared.defaults and declared.defaults.value).strip():
        return CodeField("", "yaml" if declared.type == "YAML" else "json" if declared.type == "JSON" else "")
    return TextField(placeholder=example, password=isinstance(declared, SecretInput))


def _text(value: Any) -> str:
    return "" if value is None else json.dumps(value) if isinstance(value, list | dict) else to_text(value)


class InputsForm(Dialog[Answer]):
    """The engine checks the whole form after each change, so `dependsOn` and computed choices are its own."""

    DEFAULT_CLASSES = "-large"
    DEFAULT_CSS = (
        "InputsForm #box > VerticalScroll { height: auto; max-height: 80vh; padding-top: 1; scrollbar-size: 1 1; }"
    )
    AUTO_FOCUS = "Input, TextArea, ChoiceField"
    HINTS: ClassVar[tuple[str, ...]] = ("Enter:Go on", "Tab:Next field")

    def __init__(
        self, title: str, context: RunContext, declared: Sequence[InputBase], given: Mapping[str, str] = {}
    ) -> None:
        super().__init__(title)
        self._run_context, self._declared = context, declared
        root = context.workspace.root
        self.inputs = [InputRow(name, each, given.get(name), root) for name, each in flat_inputs(declared).items()]
        self._checking = asyncio.Lock()
        self._insist = self._is_touched = False

    def rows(self) -> list[Row]:
        return list(self.inputs)

    def answer(self, inputs: dict[str, str], *, debug: bool) -> Answer:
        return Answer(inputs)

    def presets(self) -> dict[str, str]:
        return {}

    def compose_body(self) -> ComposeResult:
        yield VerticalScroll(*self.rows(), can_focus=False)

    def on_mount(self) -> None:
        self.run_worker(self._begin())

    async def _begin(self) -> None:
        if (faults := await self._check()) and not self._is_touched:
            self.set_focus(faults[0].field)

    @on(Input.Changed)
    @on(TextArea.Changed)
    @on(Edited)
    def _changed(self) -> None:
        self._is_touched = True
        self.run_worker(self._check)  # type: ignore[arg-type]

    def _given(self) -> dict[str, str]:
        return {row.input_id: text for row in self.inputs if (text := row.given) is not None}

    def _as_meant(self, given: dict[str, str]) -> dict[str, str]:
        """A relative path starts at the workspace, wherever the app was started."""
        files = {row.input_id for row in self.inputs if isinstance(row.field, PathField)}
        root = self._run_context.workspace.root
        paths = {name: text for name, text in given.items() if name in files and text and ":" not in text}
        return given | {name: str(root / text) for name, text in paths.items() if not text.startswith("~")}

    async def _check(self) -> list[InputRow]:
        """The rows at fault. It runs in a thread, because a list of choices may come from `http()`."""
        async with self._checking:
            while True:
                given, presets = self._given(), self.presets()
                values = presets | self._as_meant(given)
                found = await asyncio.to_thread(preview_inputs, self._run_context, self._declared, values)
                if (given, presets) == (self._given(), self.presets()):
                    break
            for row, resolved in zip(self.inputs, found, strict=True):
                row.follow(resolved, presets.get(row.input_id), insist=self._insist)
            return [row for row in self.inputs if row.is_faulty]

    async def _submit(self, *, debug: bool) -> None:
        self._insist = True
        if faults := await self._check():
            self.set_focus(faults[0].field)
        elif self.is_active:
            shown = {row.input_id for row in self.inputs if row.display}
            inputs = {name: text for name, text in self._as_meant(self._given()).items() if name in shown}
            self.dismiss(self.answer(inputs, debug=debug))

    async def do_run(self) -> None:
        await self._submit(debug=False)

    @on(Input.Submitted)
    def _entered(self) -> None:
        self.app.keyboard.perform("run", self)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("up", "down") and not isinstance(self.focused, TextArea):
            self.focus_next() if event.key == "down" else self.focus_previous()
        elif event.key == "enter" and not isinstance(self.focused, Input):
            self._entered()


class RunForm(InputsForm):
    """Also offers to debug, and to start as one of the flow's triggers would."""

    HINTS = ("run", "debug", "Tab:Next field")

    def __init__(self, context: RunContext, last: Answer) -> None:
        flow = context.flow
        super().__init__(f"Run {flow.name}", context, flow.inputs, last.inputs)
        self._schedules = {trigger.id: trigger for trigger in schedules_of(context.run.document)}
        chosen = last.trigger_id if last.trigger_id in self._schedules else _BY_HAND
        self._start_as = ChoiceField([_BY_HAND, *self._schedules], [chosen])
        self._date = Row("on the date", "DATETIME", TextField(last.date or "", placeholder="its latest; or 2026-01-31"))
        self._date.say(Text("What the flow reads as trigger.date. A time may follow: T09:00", "dim"))
        self._show_date()

    def rows(self) -> list[Row]:
        return [*self.inputs, Row("Start as", "", self._start_as), self._date] if self._schedules else list(self.inputs)

    def compose_body(self) -> ComposeResult:
        yield from super().compose_body()
        if not (self.inputs or self._schedules):
            yield Static(Text("This flow has no inputs and no schedule.\n", "dim"))

    @property
    def _trigger_id(self) -> str | None:
        return self._start_as.value if self._start_as.value in self._schedules else None

    def presets(self) -> dict[str, str]:
        """The chosen schedule's inputs, as they are written. An expression among them is rendered when it starts."""
        node = self._schedules[self._trigger_id].node.entries.get("inputs") if self._trigger_id else None
        entries = node.entries if isinstance(node, nodes.Mapping) else {}
        return {
            key: each.text if isinstance(each, nodes.Scalar) else _text(nodes.data_of(each))
            for key, each in entries.items()
        }

    @on(Edited)
    def _show_date(self) -> None:
        self._date.display = self._trigger_id is not None

    def answer(self, inputs: dict[str, str], *, debug: bool) -> Answer:
        return Answer(inputs, debug, self._trigger_id, (self._trigger_id and self._date.field.value.strip()) or None)

    async def do_debug(self) -> None:
        await self._submit(debug=True)
