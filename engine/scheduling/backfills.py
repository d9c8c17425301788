"""Backfills as the store holds them: planning one, and pausing, resuming or cancelling it from any process."""

import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from engine.errors import FlowdeckError, LimitError, did_you_mean
from engine.execution.engine import Engine
from engine.execution.inputs import resolve_inputs
from engine.execution.launch import admit
from engine.model.data import new_id
from engine.model.options import USER_LABELS
from engine.model.times import format_temporal
from engine.scheduling.conditions import Occasion
from engine.scheduling.cron import Cron
from engine.scheduling.launches import launch_for, trigger_context
from engine.scheduling.state import trigger_key
from engine.scheduling.timetable import Timetable, read_date
from engine.store.storage import flow_prefix
from engine.workspace import Workspace

MOST_DATES = 100_000

Status = Literal["running", "paused", "cancelled", "done"]


class NoDates(FlowdeckError):
    """The range holds nothing to run."""


class Busy(FlowdeckError):
    """The trigger has an unfinished backfill."""


class Plan(Struct):
    """What a backfill would run. `succeeded` holds the timestamp of each date in the range that has run well before."""

    start: datetime
    end: datetime
    dates: list[datetime]
    succeeded: set[float] = set()


class Backfill(Struct):
    """A trigger has one at a time, so its id is the trigger's key. `done` counts the `failed` too."""

    id: str
    path: str | None
    revision: int
    start: float
    end: float
    created: float
    total: int
    status: Status = "running"
    started: int = 0
    done: int = 0
    failed: int = 0
    last_date: float | None = None
    under_way: list[str] = []
    error: str | None = None

    @property
    def key(self) -> str:
        return self.id

    @property
    def is_over(self) -> bool:
        return self.status in ("cancelled", "done")

    @property
    def is_at_work(self) -> bool:
        return self.status == "running" or bool(self.under_way)


class Work(Struct):
    """The part of a backfill that never changes, and may be large or secret."""

    dates: list[float]
    inputs: dict[str, Any]
    labels: dict[str, str]
    files: dict[str, str] = {}  # the stored copy of each input that names a local file


class Backfills:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._records = self._store.shelf("backfills", Backfill)
        self._work = self._store.shelf("backfill work", Work)

    def plan(self, timetable: Timetable, start: str, end: str, *, skip_succeeded: bool = False) -> Plan:
        """Both ends are included, and an end that names only a day takes in all of it.

        A range that begins in the past stops at the present, since the schedule itself will run what follows.
        """
        first, last = read_date(start, timetable.zone), read_date(end, timetable.zone, end_of_day=True)
        span = f"from {format_temporal(first)} to {format_temporal(last)}"
        if first.timestamp() > last.timestamp():
            raise FlowdeckError(f"the range {span} runs backwards", hint="swap its start and end")
        now = datetime.now(UTC)
        until = min(last, now) if first <= now else last
        is_huge = isinstance(timetable.dates, Cron) and timetable.dates.surely_exceeds(MOST_DATES, first, until)
        candidates = [] if is_huge else list(islice(timetable.between(first, until), MOST_DATES + 1))
        if is_huge or len(candidates) > MOST_DATES:
            raise LimitError(f"more than {MOST_DATES:,} dates fall in the range {span}", hint="backfill it in parts")
        dates = [date for date, is_allowed in timetable.foresee(iter(candidates)) if is_allowed]
        if not dates:
            following = next(timetable.upcoming(last if first > now else min(last, now)), None)
            hint = following and f"the next is {format_temporal(following)}"
            raise NoDates(f'no date of the schedule "{timetable.spec.id}" falls in the range {span}', hint=hint or None)
        succeeded = self._succeeded(timetable) & {date.timestamp() for date in dates}
        if skip_succeeded and not (dates := [date for date in dates if date.timestamp() not in succeeded]):
            raise NoDates(f"every date in the range {span} has already succeeded")
        return Plan(first, last, dates, succeeded)

    def create(
        self, timetable: Timetable, plan: Plan, inputs: Mapping[str, Any] = {}, labels: Mapping[str, str] = {}
    ) -> Backfill:
        """Its inputs win over the trigger's own. They are checked here, rather than by failing every date."""
        document, engine = timetable.document, Engine(self._workspace)
        admit(document, None, self._workspace.settings)
        USER_LABELS.test(dict(labels))
        files, has_secret = self._check_inputs(engine, timetable, plan.dates[0], inputs)
        key, path = trigger_key(document, timetable.spec.id), document.source.path
        with self._store.database.transaction():
            if (other := self.get(key)) and not other.is_over:
                message = f"{key} has a backfill that is {other.status}, with {other.done} of {other.total} dates done"
                raise Busy(message, hint="resume or cancel that one first")
            times = plan.start.timestamp(), plan.end.timestamp(), time.time()
            backfill = Backfill(
                key, str(path.resolve()) if path else None, engine.revision_of(document), *times, len(plan.dates)
            )
            self._records.put(key, backfill)
            work = Work([date.timestamp() for date in plan.dates], dict(inputs), dict(labels), files)
            self._work.put(key, work, sealed=has_secret)
        return backfill

    def get(self, backfill_id: str) -> Backfill | None:
        return self._records.get(backfill_id)

    def find(self, backfill_id: str) -> Backfill:
        if backfill := self.get(backfill_id):
            return backfill
        raise FlowdeckError(f"the trigger {backfill_id} has no backfill")

    def all(self) -> list[Backfill]:
        return list(self._records.items().values())

    def is_at_work(self, backfill_id: str) -> bool:
        return (backfill := self.get(backfill_id)) is not None and backfill.is_at_work

    def work(self, backfill_id: str) -> Work:
        return self._work.get(backfill_id) or Work([], {}, {})

    def set_status(self, backfill_id: str, status: Status) -> Backfill:
        """No further date starts after a pause or a cancel. Executions that are under way go on to their end."""
        with self._store.database.transaction():
            backfill = self.find(backfill_id)
            if backfill.is_over:
                raise FlowdeckError(f"the backfill of {backfill_id} is already {backfill.status}")
            backfill.status, backfill.error = status, None
            if backfill.is_over:
                backfill.under_way = []
                self._work.delete(backfill_id)
            self._records.put(backfill_id, backfill)
        return backfill

    def amend(self, known: Backfill, change: Callable[[Backfill], object]) -> None:
        """Change the stored record, unless the backfill has been cancelled or replaced since it was read."""
        with self._store.database.transaction(sync=False):
            backfill = self.get(known.id)
            if backfill and backfill.created == known.created and not backfill.is_over:
                change(backfill)
                self._records.put(known.id, backfill)

    def _succeeded(self, timetable: Timetable) -> set[float]:
        flow = timetable.document.flow
        rows = self._store.database.query(
            "SELECT json_extract(CAST(record AS TEXT), '$.trigger.date') FROM executions"
            " WHERE namespace = ? AND flow_id = ? AND state IN ('SUCCESS', 'WARNING')"
            " AND json_extract(CAST(record AS TEXT), '$.trigger_id') = ?"
            " AND json_extract(CAST(record AS TEXT), '$.options.mocks') IS NULL",
            (flow.namespace, flow.id, timetable.spec.id),
        )
        found = set()
        for (text,) in rows:
            try:
                found.add(read_date(str(text), timetable.zone).timestamp())
            except FlowdeckError:  # a made-up event
                continue
        return found

    def _check_inputs(
        self, engine: Engine, timetable: Timetable, date: datetime, given: Mapping[str, Any]
    ) -> tuple[dict[str, str], bool]:
        """Gives the URI of a stored copy of each local file, and whether a secret is among the inputs."""
        document, spec, variables = timetable.document, timetable.spec, timetable.variables(date)
        context = trigger_context(engine, document, spec, variables)
        own = launch_for(Occasion(context), spec, variables).inputs
        resolved = resolve_inputs(context, document.flow.inputs, own | dict(given), by_hand=True)
        for name in given.keys() - resolved.keys():
            raise FlowdeckError(f'the flow has no input "{name}"', hint=did_you_mean(name, resolved))
        files = {}
        for name, each in resolved.items():
            if each.error:
                message = context.run.masker.mask(f'input "{name}": {each.error.message}')
                raise FlowdeckError(message, hint=each.error.hint or f"give one with: -i {name}=VALUE")
            if name in given and isinstance(each.value, Path):
                folder = f"{flow_prefix(document.flow.namespace, document.flow.id)}/backfills/{new_id()}"
                files[name] = self._store.storage.put(each.value, f"{folder}/{each.value.name}")
        return files, bool(context.run.masker)
