"""`flowdeck backfill`: run a schedule's past dates, and wait."""

import asyncio
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress

from app.cli.common import add_input_option, add_json_option, assignment, find_flow, open_workspace
from app.cli.output import harmless, paint, print_json, print_problems
from app.cli.progress import paint_state
from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.launch import Refusal
from engine.model.times import format_temporal
from engine.scheduling.backfill_driver import BackfillDriver
from engine.scheduling.backfills import Backfill, Backfills, Busy, NoDates, Plan
from engine.scheduling.state import trigger_key
from engine.scheduling.timetable import Timetable, pick_trigger, schedules_of, timetable_of
from engine.workspace import Workspace
from widgets import units

_EXAMPLES = """
examples:
  flowdeck backfill taxi.yaml --start 2026-01-01 --end 2026-12-31 --trigger green --dry-run
  flowdeck backfill demo.etl --start 2026-03-01T06:00 --end now -i region=eu --label why=fix
  flowdeck backfill demo.etl --resume

Both ends are included. A time without an offset is in the trigger's zone. Ctrl+C pauses once the running
executions have ended. After a crash, the same command goes on where it stopped. It exits 1 if a date failed.
"""
_REFRESH_SECONDS = 0.1
_BAR_WIDTH = 30


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("flow", metavar="FILE or NAMESPACE.ID")
    parser.add_argument("--start", metavar="TIME", help="the start of the range")
    parser.add_argument("--end", metavar="TIME", default="now", help="its end; by default, now")
    parser.add_argument("--trigger", metavar="ID", help="the schedule, if the flow has several")
    add_input_option(parser, "a value for an input, which wins over the trigger's own")
    parser.add_argument(
        "--label", type=assignment, action="append", default=[], metavar="KEY=VALUE", help="add a label"
    )
    parser.add_argument("--skip-succeeded", action="store_true", help="leave out the dates that have run well before")
    add_json_option(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("-n", "--dry-run", action="store_true", help="list the dates, and run nothing")
    instead.add_argument("-d", "--detach", action="store_true", help="leave it running in the background")
    instead.add_argument("--pause", action="store_true", help="start no further date of the trigger's backfill")
    instead.add_argument("--resume", action="store_true", help="go on with a paused or interrupted one, and wait")
    instead.add_argument("--watch", action="store_true", help="wait for it, and run it if nothing else does")
    instead.add_argument("--cancel", action="store_true", help="drop the dates that have not started")


def backfill(arguments: Namespace) -> int:
    workspace = open_workspace(arguments)
    backfills = Backfills(workspace)
    if arguments.watch:
        return asyncio.run(_attend(arguments, workspace, _backfill_id(arguments, backfills), None))
    if arguments.pause or arguments.resume or arguments.cancel:
        status = "paused" if arguments.pause else "running" if arguments.resume else "cancelled"
        record = backfills.set_status(_backfill_id(arguments, backfills), status)  # type: ignore[arg-type]
        if arguments.resume:
            return asyncio.run(_attend(arguments, workspace, record.id, None))
        _summarise(arguments, record)
        return 0
    if arguments.start is None:
        raise FlowdeckError("a backfill needs the start of its range", hint="give it with --start 2026-01-01")
    document = find_flow(workspace, arguments.flow)
    try:
        if document.errors:
            raise Refusal(document, document.errors)
        return _begin(arguments, workspace, timetable_of(workspace, document, arguments.trigger))
    except Refusal as refusal:
        print_problems(document.source, refusal.problems, sys.stderr)
        return 2
    except NoDates as nothing:
        print(f"nothing to run: {nothing}", file=sys.stderr if arguments.json else sys.stdout)
        if arguments.json:
            print_json([] if arguments.dry_run else {"status": "done", "total": 0, "done": 0, "failed": 0})
        return 0


def _backfill_id(arguments: Namespace, backfills: Backfills) -> str:
    if backfills.get(arguments.flow):
        return str(arguments.flow)
    document = find_flow(open_workspace(arguments), arguments.flow)
    open_ids = {each.id for each in backfills.all() if not each.is_over}
    specs = [spec for spec in schedules_of(document) if trigger_key(document, spec.id) in open_ids]
    return trigger_key(document, pick_trigger(document, specs, arguments.trigger, "unfinished backfill").id)


def _begin(arguments: Namespace, workspace: Workspace, timetable: Timetable) -> int:
    backfills, key = Backfills(workspace), trigger_key(timetable.document, timetable.spec.id)
    plan = backfills.plan(timetable, arguments.start, arguments.end, skip_succeeded=arguments.skip_succeeded)
    if plan.end.timestamp() > time.time():
        is_ahead = plan.dates[0].timestamp() > time.time()
        note = "these dates are still to come, and will run again then" if is_ahead else "future dates are left out"
        print(paint("note:", "hint", sys.stderr), note, file=sys.stderr)
    if arguments.dry_run:
        _preview(arguments, plan)
        return 0

    def create() -> None:
        given, known = (dict(arguments.input), dict(arguments.label)), backfills.get(key)
        if known and not known.is_over and known.start == plan.start.timestamp():
            work = backfills.work(key)
            if (arguments.end == "now" or known.end == plan.end.timestamp()) and (work.inputs, work.labels) == given:
                backfills.set_status(key, "running")
                return
        try:
            backfills.create(timetable, plan, *given)
        except Busy as busy:
            raise FlowdeckError(busy.message, hint=f"run: flowdeck backfill {key} --resume, or --cancel") from None

    if arguments.detach:
        from app.server.control import ensure_driven

        create()
        ensure_driven(workspace, key)
        _summarise(arguments, backfills.find(key))
        return 0
    return asyncio.run(_attend(arguments, workspace, key, create))


def _preview(arguments: Namespace, plan: Plan) -> None:
    if arguments.json:
        print_json([format_temporal(date) for date in plan.dates])
        return
    for date in plan.dates:
        print(format_temporal(date) + ("  has succeeded before" if date.timestamp() in plan.succeeded else ""))
    print(f"{units.count(len(plan.dates), 'date')} would run")


async def _attend(arguments: Namespace, workspace: Workspace, key: str, create: Callable[[], None] | None) -> int:
    """Drive the backfill or, while a server or another command does, watch it."""
    backfills, report = Backfills(workspace), _Report(workspace, key, is_quiet=arguments.json)
    async with Engine(workspace) as engine:
        driver, driving = BackfillDriver(engine, key), None
        driver.lock.take()  # before it exists, so that it runs with this command's environment and not a server's
        if create:
            create()
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                engine.loop.add_signal_handler(number, signals.append, number)
        while (record := backfills.find(key)).is_at_work and signals in ([], [signal.SIGINT]):
            if signals and record.status == "running":
                backfills.set_status(key, "paused")
                report.say("pausing once the running executions have ended; Ctrl+C again leaves them for later")
            if driving and driving.done():
                driving = driving.result()
            if driving is None and driver.lock.take():
                driving = asyncio.create_task(driver.drive())
            report.show(record)
            await (asyncio.wait([driving], timeout=_REFRESH_SECONDS) if driving else asyncio.sleep(_REFRESH_SECONDS))
        if driving:
            driving.cancel()
            await asyncio.wait([driving])
        if record.is_at_work:
            engine.stop_all(None)
    report.show(record, is_last=True)
    _summarise(arguments, record)
    return int(record.status != "done" or record.failed > 0)


class _Report:
    """A line for each date that has ended and, on a terminal, a bar under them."""

    def __init__(self, workspace: Workspace, key: str, is_quiet: bool) -> None:
        self._executions, self._key, self._is_quiet = workspace.store.executions, key, is_quiet
        self._change = self._executions.last_change()
        self._erase = "\r\x1b[K" if sys.stdout.isatty() else ""

    def say(self, text: str) -> None:
        if not self._is_quiet:
            with suppress(OSError):  # a reader that has gone is no reason to abandon the work
                print(self._erase + text, flush=True)

    def show(self, record: Backfill, is_last: bool = False) -> None:
        changed, self._change = self._executions.changed_since(self._change)
        for each in changed:
            if each.owner is None and f"{each.namespace}/{each.flow_id}/{each.trigger_id}" == self._key:
                date, took = (each.trigger or {}).get("date"), units.duration(each.duration(0))
                self.say(f"{paint_state(each.state)}  {date}  {each.id}  {took}  {harmless(each.error or '')}".rstrip())
        if self._erase and not self._is_quiet:
            filled = _BAR_WIDTH * record.done // record.total
            failed = f", {record.failed} failed" if record.failed else ""
            bar = f"[{'#' * filled:{_BAR_WIDTH}}] {record.done}/{record.total}{failed}"
            with suppress(OSError):
                print(self._erase + ("" if is_last else bar), end="", flush=True)


def _summarise(arguments: Namespace, record: Backfill) -> None:
    if arguments.json:
        print_json({name: getattr(record, name) for name in ("status", "total", "done", "failed", "error")})
        return
    failed = f", {record.failed} failed" if record.failed else ""
    print(f"backfill {record.status}: {record.done} of {units.count(record.total, 'date')} done{failed}")
    if record.error:
        print(harmless(record.error))
    if not record.is_over and not arguments.detach:
        print(f"go on with: flowdeck backfill {record.id} --resume")
