"""Firing a schedule on its dates."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.model.times import format_temporal
from engine.plugins.core.trigger.schedule import Schedule
from engine.scheduling.active import ActiveTrigger
from engine.scheduling.backfills import Backfills
from engine.scheduling.conditions import Occasion
from engine.scheduling.launches import bare_launch, launch_for, off_loop_if, start_failed, trigger_context
from engine.scheduling.timetable import Timetable

_JUST_DUE = 1.0  # a date that passed while its flow was being reloaded is not a missed one
_OVERSLEPT = 30.0  # waking later than this means that the machine was asleep, and so that dates were missed
_BACKFILL_POLL = 0.25


async def keep_schedule(trigger: ActiveTrigger) -> None:
    engine, clock = trigger.engine, trigger.engine.clock
    timetable = await off_loop_if(
        trigger.document.may_block, Timetable, engine.workspace, trigger.document, trigger.spec
    )
    backfills = Backfills(engine.workspace)
    since = trigger.begin(timetable.timing)

    def gives_way_to_backfill() -> bool:
        return not trigger.spec.options.allow_concurrent and backfills.is_at_work(trigger.key)

    while True:
        await trigger.make_way()
        while gives_way_to_backfill():
            await asyncio.sleep(_BACKFILL_POLL)
        date = await off_loop_if(timetable.has_conditions, next_due, timetable, since, clock.now())
        if date is None:
            return
        if date.timestamp() > clock.now():
            timetable.prepare(date)
            await clock.sleep_until(date.timestamp())
            if clock.now() - date.timestamp() > _OVERSLEPT or gives_way_to_backfill():
                continue
        run = await fire_date(engine, timetable, date)
        since = trigger.state.since = date.timestamp()
        if run:
            trigger.fired(run)
        else:
            trigger.save()


def next_due(timetable: Timetable, since: float, now: float) -> datetime | None:
    """The next date to run, which may be past. Missed dates are kept or dropped as the trigger asks."""
    trigger = timetable.trigger
    if isinstance(trigger, Schedule) and trigger.late_maximum_delay is not None:
        since = max(since, now - max(trigger.late_maximum_delay.total_seconds(), _JUST_DUE))
    date = timetable.dates.after(datetime.fromtimestamp(since, UTC))
    if date is None or date.timestamp() > now - _JUST_DUE or trigger.recover_missed_schedules == "ALL":
        return date
    last = timetable.latest(datetime.fromtimestamp(now, UTC)) if trigger.recover_missed_schedules == "LAST" else None
    if last and last.timestamp() > since:
        return last
    return timetable.dates.after(datetime.fromtimestamp(now - _JUST_DUE, UTC))


async def fire_date(
    engine: Engine, timetable: Timetable, date: datetime, inputs: Mapping[str, Any] = {}, labels: Mapping[str, str] = {}
) -> Run | None:
    """None if the conditions refuse the date. A date that cannot start gets a failed execution."""
    document, spec = timetable.document, timetable.spec
    launch = bare_launch(spec, {"date": format_temporal(date)})

    def render() -> Launch | None:
        if not timetable.allows(date):
            return None
        variables = timetable.variables(date)
        if not (spec.options.labels or timetable.trigger.inputs):
            return bare_launch(spec, variables)
        return launch_for(Occasion(trigger_context(engine, document, spec, variables)), spec, variables)

    try:
        rendered = await off_loop_if(timetable.has_conditions or document.may_block, render)
        if rendered is None:
            return None
        launch = rendered
        launch.inputs |= inputs
        launch.labels |= labels
        return await engine.start(document, launch)
    except FlowdeckError as error:
        launch.labels |= labels
        return start_failed(engine, document, launch, error)
