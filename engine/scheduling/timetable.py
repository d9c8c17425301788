"""The dates of one Schedule or ScheduleOnDates, and what the flow reads as `trigger` on each."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import islice
from typing import Any

from engine.errors import FlowdeckError, did_you_mean
from engine.execution.context import RunContext
from engine.execution.inspection import draft_context
from engine.model.data import to_data
from engine.model.document import Document
from engine.model.pending import BROKEN
from engine.model.specs import TriggerSpec
from engine.model.times import format_temporal
from engine.plugins.common.zones import zone_of
from engine.plugins.core.trigger.schedule import DatedTrigger, Schedule
from engine.scheduling.conditions import Occasion
from engine.scheduling.cron import Cron
from engine.workspace import Workspace

MOST_REFUSED = 11_000  # a search for an allowed date ends here: over a week of minutes, or a year of hours
_JUST = timedelta(microseconds=1)


class DateList:
    def __init__(self, dates: list[datetime], zone: tzinfo) -> None:
        self._dates = sorted({date.astimezone(UTC).replace(microsecond=0) for date in dates})
        self._zone = zone

    def after(self, instant: datetime) -> datetime | None:
        return next((date.astimezone(self._zone) for date in self._dates if date > instant), None)

    def before(self, instant: datetime) -> datetime | None:
        return next((date.astimezone(self._zone) for date in reversed(self._dates) if date < instant), None)


class Timetable:
    """Its dates are in the trigger's zone. Compare them by `timestamp()`: in one zone, Python compares wall clocks."""

    def __init__(self, workspace: Workspace, document: Document, spec: TriggerSpec) -> None:
        if spec.properties is BROKEN:
            raise FlowdeckError(f'the trigger "{spec.id}" is not valid', hint="see why with: flowdeck validate")
        self.workspace, self.document, self.spec = workspace, document, spec
        self.trigger: DatedTrigger = spec.properties
        self.has_conditions = bool(spec.options.conditions or spec.options.when)
        self._prepared: dict[float, dict[str, Any]] = {}
        self.dates: Cron | DateList
        if isinstance(trigger := spec.properties, Schedule):
            self.zone = zone_of(trigger.timezone)
            self.dates = Cron(trigger.cron, self.zone)
            self.timing = f"{trigger.cron} {trigger.timezone}"
        else:
            context = self._context()
            self.zone = zone_of(trigger.timezone and context.resolve(trigger.timezone))
            self.dates = DateList(dates := context.resolve(trigger.dates), self.zone)
            self.timing = " ".join(map(format_temporal, dates))

    def allows(self, date: datetime) -> bool:
        """Test the conditions for real: where the flow calls http(), this blocks."""
        return not self.has_conditions or self._allows(self._context(), date)

    def upcoming(self, after: datetime) -> Iterator[datetime]:
        """The dates that the conditions allow, as far as can be told without calling http()."""
        return self._allowed(self.dates.after, after)

    def latest(self, before: datetime) -> datetime | None:
        return next(self._allowed(self.dates.before, before), None)

    def between(self, start: datetime, end: datetime) -> Iterator[datetime]:
        """Every date from `start` to `end`, both included, whatever the conditions say."""
        date = self.dates.after(start.astimezone(UTC) - _JUST)
        while date and date.timestamp() <= end.timestamp():
            yield date
            date = self.dates.after(date)

    def foresee(self, dates: Iterator[datetime]) -> Iterator[tuple[datetime, bool]]:
        """Each date, and whether it is expected to fire. One whose conditions fail to render fires, and fails."""
        context = self._context() if self.has_conditions and not self.document.may_block else None
        for date in dates:
            try:
                is_allowed = context is None or self._allows(context, date)
            except FlowdeckError:
                is_allowed = True
            yield date, is_allowed

    def prepare(self, date: datetime) -> None:
        """Work out ahead what cannot change, so that little is left to do when the date comes."""
        if not self.has_conditions:
            self._prepared = {date.timestamp(): self.variables(date)}

    def variables(self, date: datetime) -> dict[str, Any]:
        if prepared := self._prepared.pop(date.timestamp(), None):
            return prepared
        output = DatedTrigger.Output(date=date, next=next(self.upcoming(date), None), previous=self.latest(date))
        variables: dict[str, Any] = to_data(output)
        return variables

    def _allowed(self, step: Callable[[datetime], datetime | None], start: datetime) -> Iterator[datetime]:
        def walk(date: datetime | None) -> Iterator[datetime]:
            while date := date and step(date):
                yield date

        refused = 0
        for date, is_allowed in self.foresee(walk(start)):
            refused = 0 if is_allowed else refused + 1
            if is_allowed:
                yield date
            elif refused >= MOST_REFUSED or abs(date.year - start.year) > 10:
                return

    def _allows(self, context: RunContext, date: datetime) -> bool:
        context.execution.trigger = {"date": format_temporal(date)}
        return Occasion(context).allows(self.spec.options)

    def _context(self) -> RunContext:
        return draft_context(self.workspace, self.document)


def read_date(text: str, zone: tzinfo, *, end_of_day: bool = False) -> datetime:
    """A date as a person types it. Without an offset, it is in `zone`."""
    text = text.strip()
    if text.lower() == "now":
        return datetime.now(zone).replace(microsecond=0)
    try:
        date = datetime.fromisoformat(text.partition("[")[0].upper())
        if end_of_day and len(text) <= len("2026-01-31"):
            date = datetime.combine(date, time(23, 59, 59))
        return (date if date.tzinfo else date.replace(tzinfo=zone)).astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        hint = "write it like 2026-01-31, 2026-01-31T09:00 or 2026-01-31T09:00:00Z"
        raise FlowdeckError(f'"{text}" is not a date', hint=hint) from None


def schedules_of(document: Document) -> list[TriggerSpec]:
    return [spec for spec in document.flow.triggers if spec.kind and issubclass(spec.kind, DatedTrigger)]


def pick_trigger(document: Document, among: list[TriggerSpec], trigger_id: str | None, noun: str) -> TriggerSpec:
    """The one that is named, or the only one."""
    by_id = {spec.id: spec for spec in among}
    if not by_id:
        raise FlowdeckError(f'the flow "{document.flow.name}" has no {noun}')
    if trigger_id is None and len(by_id) == 1:
        return among[0]
    choices = ", ".join(by_id)
    if trigger_id is None:
        message = f'the flow "{document.flow.name}" has several {noun}s'
        raise FlowdeckError(message, hint=f"choose one with --trigger: {choices}")
    if trigger_id not in by_id:
        message = f'the flow "{document.flow.name}" has no {noun} "{trigger_id}"'
        raise FlowdeckError(message, hint=did_you_mean(trigger_id, by_id) or f"it has {choices}")
    return by_id[trigger_id]


def timetable_of(workspace: Workspace, document: Document, trigger_id: str | None = None) -> Timetable:
    return Timetable(workspace, document, pick_trigger(document, schedules_of(document), trigger_id, "schedule"))


def next_dates(workspace: Workspace, document: Document, spec: TriggerSpec, count: int = 1) -> list[datetime]:
    """When a trigger fires next. Empty for one that has no dates, or is not valid."""
    if spec not in schedules_of(document) or (document.may_block and spec.kind is not Schedule):
        return []
    try:
        return list(islice(Timetable(workspace, document, spec).upcoming(datetime.now(UTC)), count))
    except FlowdeckError:
        return []
