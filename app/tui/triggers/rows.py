"""How a trigger reads in the list, and in the details beside it."""

import time
from collections.abc import Iterator
from datetime import datetime

from rich.text import Text

from app.tui.executions import Matching
from app.tui.watching.facts import fact, heading
from engine.scheduling.backfills import Backfill, Backfills
from engine.scheduling.board import TriggerStatus
from engine.scheduling.timetable import next_dates
from engine.workspace import Workspace
from widgets import charts, states, units
from widgets.table import Cell, Column, Noted
from widgets.text import literal
from widgets.text_lines import Line

COLUMNS = (
    Column("ON", 3),
    Column("TRIGGER", 18, grow=2),
    Column("FIRES", 18, grow=3),
    Column("NEXT", 12),
    Column("LAST", 14),
)

_DATES_AHEAD = 5
_BACKFILL_STATES = {"running": "RUNNING", "paused": "PAUSED", "cancelled": "CANCELLED", "done": "SUCCESS"}


def date_text(date: datetime) -> str:
    """In the trigger's own time zone."""
    return date.strftime(f"%a %Y-%m-%d %H:%M{':%S' if date.second else ''} %Z")


def _progress(backfill: Backfill, width: int) -> Text:
    state = "WARNING" if backfill.status == "done" and backfill.failed else _BACKFILL_STATES[backfill.status]
    bar = charts.progress_bar(backfill.done, backfill.total, width, "yellow" if backfill.failed else "green")
    return Text.assemble(
        (f"{states.glyph(state)} ", states.style(state)), bar, f" {backfill.done:,}/{backfill.total:,}"
    )


def cells(status: TriggerStatus) -> tuple[Cell, ...]:
    style = "" if status.is_enabled else "dim"
    name = literal(f"{status.document.flow.id}.{status.spec.id}", style)
    fires = literal(f"E {status.error}", "red") if status.error else literal(status.summary, style)
    coming = units.moment(status.next_fire.timestamp()) if status.next_fire and status.is_enabled else ""
    last = Text()
    if status.backfill:
        last = _progress(status.backfill, 5)
    elif execution := status.last_execution:
        last = Text.assemble((states.glyph(execution.state), states.style(execution.state)), " ")
        last.append(units.moment(execution.started))
    switch = Text("[x]", "green") if status.is_enabled else Text("[ ]", "dim")
    return switch, Noted(name, status.document.flow.namespace), fires, coming, last


def details(workspace: Workspace, status: TriggerStatus) -> Iterator[Line]:
    """A line that names executions has a target of the Executions screen as its subject."""
    yield Line(literal(status.spec.id, "bold"))
    yield from fact("flow", status.document.flow.name)
    yield from fact("type", status.spec.type.removeprefix("io.kestra.plugin."))
    yield from fact("fires", status.summary)
    yield from fact("off", status.off_reason, "yellow") if status.off_reason else ()
    yield from fact("error", status.error, "red") if status.error else ()
    if execution := status.last_execution:
        yield from heading("Last")
        last = Text.assemble(states.badge(execution.state), f"  {units.stamp(execution.started)}")
        yield Line(last, Text("  "), execution.id, execution.id)
        yield from [Line(literal(execution.error, "red"), Text("  "), subject=execution.id)] if execution.error else ()
        every = Matching(f"flow:{status.document.flow.name} trigger:{status.spec.id}")
        yield Line(Text("Enter here lists them all", "dim"), Text("  "), subject=every)
    if backfill := Backfills(workspace).get(status.key) if workspace.has_store else None:
        yield from heading("Backfill" if backfill.status == "running" else f"Backfill, {backfill.status}")
        yield Line(_progress(backfill, 20), Text("  "))
        yield from fact("failed", f"{backfill.failed:,}", "red") if backfill.failed else ()
        yield from (
            fact("reached", time.strftime("%F %R", time.localtime(backfill.last_date))) if backfill.last_date else ()
        )
        yield from fact("error", backfill.error, "red") if backfill.error else ()
    if dates := next_dates(workspace, status.document, status.spec, _DATES_AHEAD):
        yield from heading(f"Next, {units.age(dates[0].timestamp())}" if status.is_enabled else "Next, if it were on")
        yield from (Line(Text(date_text(date)), Text("  ")) for date in dates)
