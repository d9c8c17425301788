"""Every saved trigger with how it stands, for any process to show. Looking runs nothing and creates no store."""

import time
from datetime import UTC, datetime

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.model.document import Document
from engine.model.records import Execution
from engine.model.specs import TriggerSpec
from engine.model.times import format_duration
from engine.plugins.core.trigger.flow import Flow
from engine.plugins.core.trigger.schedule import Schedule
from engine.scheduling.backfills import Backfill, Backfills
from engine.scheduling.catalogue import Catalogue, Served
from engine.scheduling.cron_words import describe_cron
from engine.scheduling.state import (
    Kind,
    Switch,
    TriggerShelves,
    TriggerState,
    kind_of,
    trigger_key,
    why_off,
    why_unusable,
)
from engine.scheduling.timetable import next_dates
from engine.workspace import Workspace

_RECENT = 50  # a webhook's last execution is looked for among this many of its flow


class TriggerStatus(Struct):
    key: str
    document: Document
    spec: TriggerSpec
    kind: Kind
    summary: str
    off_reason: str | None
    error: str | None
    next_fire: datetime | None = None
    last_execution: Execution | None = None
    backfill: Backfill | None = None  # only an unfinished one

    @property
    def is_enabled(self) -> bool:
        return self.off_reason is None

    @property
    def last_fired(self) -> float | None:
        return self.last_execution.started if self.last_execution else None


class Board:
    """Keep one: it reads a flow, and works out its next date, only when that has changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._catalogue = Catalogue(Engine(workspace))
        self._next: dict[TriggerSpec, datetime | None] = {}

    def triggers(self) -> list[TriggerStatus]:
        self._catalogue.forget()
        if self._catalogue.refresh():
            self._next.clear()
        states, switches, backfills = {}, {}, {}
        if self._workspace.has_store:
            shelves = TriggerShelves(self._workspace.store)
            states, switches = shelves.states.items(), shelves.switches.items()
            backfills = {each.id: each for each in Backfills(self._workspace).all() if not each.is_over}
        statuses = []
        for _, served in sorted(self._catalogue.flows.items()):
            for spec in served.document.flow.triggers:
                key = trigger_key(served.document, spec.id)
                status = self._status(served, spec, states.get(key, TriggerState()), switches.get(key, Switch()))
                status.backfill = backfills.get(key)
                statuses.append(status)
        return statuses

    def problems(self) -> list[str]:
        """The faults of the flows last listed, including those too broken to show a trigger."""
        return [served.problem for served in self._catalogue.flows.values() if served.problem]

    def set_enabled(self, status: TriggerStatus, is_enabled: bool) -> None:
        if is_enabled and (reason := why_off(status.document, status.spec, Switch())):
            raise FlowdeckError(reason, hint='remove "disabled: true" there')
        TriggerShelves(self._workspace.store).switch(status.key, is_enabled, "switched off by hand")

    def _status(self, served: Served, spec: TriggerSpec, state: TriggerState, switch: Switch) -> TriggerStatus:
        document, kind = served.document, kind_of(spec)
        error = served.problem or why_unusable(spec) or state.error
        key, off_reason = trigger_key(document, spec.id), why_off(document, spec, switch)
        status = TriggerStatus(key, document, spec, kind, _summary(spec, kind), off_reason, error)
        if not (off_reason or document.errors or why_unusable(spec)):
            status.next_fire = self._next_fire(status, state)
        if self._workspace.has_store:
            executions, flow = self._workspace.store.executions, document.flow
            if state.execution_id and kind != "webhook":
                status.last_execution = executions.get(state.execution_id)
            else:
                recent = executions.newest(_RECENT, flow.namespace, flow.id)
                status.last_execution = next((each for each in recent if each.trigger_id == spec.id), None)
        return status

    def _next_fire(self, status: TriggerStatus, state: TriggerState) -> datetime | None:
        spec, now = status.spec, time.time()
        if status.kind == "polling" and state.polled and (interval := spec.constant("interval")):
            return datetime.fromtimestamp(max(state.polled + interval.total_seconds(), now), UTC).astimezone()
        known = self._next.get(spec)
        if spec not in self._next or (known and known.timestamp() <= now):
            self._next[spec] = next(iter(next_dates(self._workspace, status.document, spec)), None)
        return self._next[spec]


def _summary(spec: TriggerSpec, kind: Kind) -> str:
    trigger = spec.properties
    if isinstance(trigger, Schedule):
        zone = f" ({trigger.timezone})" if trigger.timezone else ""
        return (
            describe_cron(trigger.cron) + zone + ", on conditions" * bool(spec.options.conditions or spec.options.when)
        )
    if isinstance(trigger, Flow):
        upstream = trigger.depends_on or (trigger.preconditions.flows if trigger.preconditions else [])
        return f"after {', '.join(each.flow_id or each.namespace or 'any flow' for each in upstream) or 'other flows'}"
    if kind == "polling":
        interval = spec.constant("interval")
        return f"polls every {format_duration(interval)}" if interval else "polls"
    return {"schedule": "on the dates listed", "webhook": "on a request", "realtime": "on each message"}.get(kind, "")
