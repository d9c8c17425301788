"""The forms that backfill a schedule, and that fire any trigger by hand."""

import shlex
from datetime import UTC, datetime

from app.tui.triggers.rows import date_text
from app.tui.watching.form import Form
from engine.errors import FlowdeckError
from engine.execution.detached import FlowText, Start
from engine.model.yaml import load_yaml
from engine.scheduling.backfills import Backfill, Backfills, Plan
from engine.scheduling.board import TriggerStatus
from engine.scheduling.by_hand import sample_event
from engine.scheduling.timetable import timetable_of
from engine.workspace import Workspace
from widgets import units
from widgets.fields import ChoiceField, CodeField, Field, TextField
from widgets.value_tree import value_text

_DATES_SHOWN = 3
_SKIP = "skip those dates"


def _pairs(text: str) -> dict[str, str]:
    try:
        words = [word.partition("=") for word in shlex.split(text)]
    except ValueError:
        raise FlowdeckError("a quote is not closed") from None
    for name, equals, _ in words:
        if not (name and equals):
            raise FlowdeckError(f'"{name}" is not NAME=VALUE', hint="quote a value that has spaces")
    return {name: value for name, _, value in words}


def _inputs_field(status: TriggerStatus) -> TextField:
    names = [declared.id for declared in status.document.flow.inputs]
    return TextField(placeholder=" ".join(f"{name}=…" for name in names) or "the flow has none")


class BackfillForm(Form[Backfill]):
    """Shows the dates of a range as it is typed, and creates its backfill."""

    HINTS = ("Enter:Start", "Tab:Next field")
    PREVIEW_IS_SLOW = True

    def __init__(self, workspace: Workspace, status: TriggerStatus) -> None:
        self._backfills = Backfills(workspace)
        self._timetable = timetable_of(workspace, status.document, status.spec.id)
        self._start, self._end = TextField(placeholder="2025-01-01, or with a time"), TextField(placeholder="now")
        self._inputs, self._labels = _inputs_field(status), TextField(placeholder="NAME=VALUE …")
        self._succeeded = ChoiceField((_SKIP, "run them again"), [_SKIP])
        fields: dict[str, Field] = {"From": self._start, "To": self._end, "Succeeded": self._succeeded}
        fields |= {"Inputs": self._inputs, "Labels": self._labels}
        super().__init__(f"Backfill {status.document.flow.id}.{status.spec.id}: {status.summary}", fields)

    def _plan(self) -> Plan:
        start, end = self._start.value.strip(), self._end.value.strip() or datetime.now(UTC).isoformat("T", "seconds")
        return self._backfills.plan(self._timetable, start, end, skip_succeeded=self._succeeded.value == _SKIP)

    def preview(self) -> str:
        if not self._start.value.strip():
            return "The dates that would run show here."
        plan = self._plan()
        dates, done = plan.dates, f"; {len(plan.succeeded):,} of the range already succeeded" * bool(plan.succeeded)
        is_long = len(dates) > 2 * _DATES_SHOWN
        shown = [f"  {date_text(date)}" for date in ([*dates[:_DATES_SHOWN], *dates[-2:]] if is_long else dates)]
        shown[_DATES_SHOWN:_DATES_SHOWN] = ["  …"] * is_long
        return "\n".join([f"{units.count(len(dates), 'execution')}, oldest first{done}:", *shown])

    def submit(self) -> Backfill:
        inputs, labels = _pairs(self._inputs.value), _pairs(self._labels.value)
        return self._backfills.create(self._timetable, self._plan(), inputs, labels)


class FireForm(Form[str]):
    """Starts the saved flow as its trigger would, on a date or a made-up event, and answers with the execution's id."""

    DEFAULT_CLASSES = "-large"
    HINTS = ("save:Fire", "Tab:Next field")

    def __init__(self, status: TriggerStatus) -> None:
        self._trigger = status
        self._inputs = _inputs_field(status)
        self._occasion: Field
        if status.kind == "schedule":
            self._occasion = TextField(placeholder="its latest date")
        else:
            self._occasion = CodeField(value_text(sample_event(status.spec), indent=2), "json")
        fields = {"Date" if status.kind == "schedule" else "Event": self._occasion, "Inputs": self._inputs}
        super().__init__(f"Fire {status.document.flow.id}.{status.spec.id}", fields)

    def preview(self) -> str:
        return "The flow reads this as trigger" + (".date." if self._trigger.kind == "schedule" else ".")

    async def submit(self) -> str:
        source, text = self._trigger.document.source, self._occasion.value.strip()
        request = Start(FlowText(source.text, str(source.path) if source.path else None), _pairs(self._inputs.value))
        request.trigger_id = self._trigger.spec.id
        if self._trigger.kind == "schedule":
            request.date = text or None
        elif isinstance(event := load_yaml(text) or {}, dict):
            request.event = event
        else:
            raise FlowdeckError("the event must be a map", hint='write {"name": "value"}')
        return await self.app.runner.ask(request)
