"""`flowdeck triggers`: list them, switch them, and fire one by hand."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from app.cli.common import add_json_option, find_flow, open_workspace
from app.cli.output import harmless, paint, print_json, print_table
from app.server import control
from engine.errors import FlowdeckError, nearest
from engine.model.times import format_instant, format_temporal
from engine.scheduling.board import Board, TriggerStatus
from engine.scheduling.timetable import pick_trigger
from widgets import units

_ACTIONS = ("list", "enable", "disable", "url")
_EXAMPLES = """
examples:
  flowdeck triggers
  flowdeck triggers disable demo.etl nightly
  flowdeck triggers url demo.orders                 a webhook's address, key included
  flowdeck run demo.orders --trigger hook --event '{"id": 7}'      fire one by hand
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("action", nargs="?", default="list", metavar="|".join(_ACTIONS), help="by default, list")
    parser.add_argument("flow", nargs="?", metavar="FILE or NAMESPACE.ID", help="only this flow's triggers")
    parser.add_argument("trigger", nargs="?", metavar="TRIGGER", help="only this one")
    add_json_option(parser)


def triggers(arguments: Namespace) -> int:
    if arguments.action not in _ACTIONS:
        if arguments.trigger or (arguments.flow and nearest(arguments.action, _ACTIONS)):
            raise FlowdeckError(f'there is no action "{arguments.action}"', hint=f"use one of {', '.join(_ACTIONS)}")
        arguments.action, arguments.flow, arguments.trigger = "list", arguments.action, arguments.flow
    workspace = open_workspace(arguments)
    board = Board(workspace)
    statuses = _chosen(arguments, board.triggers())
    if arguments.action == "list":
        _list(arguments, board, statuses)
    elif arguments.action == "url":
        if not (webhooks := [status for status in statuses if status.kind == "webhook"]):
            raise FlowdeckError("there is no webhook among these triggers")
        print(*(harmless(control.webhook_url(workspace, status)) for status in webhooks), sep="\n")
    elif arguments.flow is None:
        raise FlowdeckError(f"name the flow whose triggers to {arguments.action}")
    else:
        for status in statuses:
            board.set_enabled(status, arguments.action == "enable")
            print(f"{arguments.action}d {status.key}")
    return 0


def _chosen(arguments: Namespace, statuses: list[TriggerStatus]) -> list[TriggerStatus]:
    if arguments.flow is None:
        return statuses
    # By name first: the file of a flow whose last good revision still fires may be past reading.
    named = (status.document for status in statuses if status.document.flow.name == arguments.flow)
    document = next(named, None) or find_flow(open_workspace(arguments), arguments.flow)
    statuses = [status for status in statuses if status.document.flow.name == document.flow.name]
    if not statuses:
        raise FlowdeckError(f'no trigger of the flow "{document.flow.name}" is saved in this workspace')
    if arguments.trigger is None:
        return statuses
    spec = pick_trigger(document, [status.spec for status in statuses], arguments.trigger, "trigger")
    return [status for status in statuses if status.spec is spec]


def _list(arguments: Namespace, board: Board, statuses: list[TriggerStatus]) -> None:
    if arguments.json:
        print_json([_as_json(status) for status in statuses])
        return
    if statuses:
        print_table(("FLOW", "TRIGGER", "WHEN", "NEXT", "LAST"), map(_row, statuses))
    else:
        print("no saved flow has a trigger")
    sys.stdout.flush()
    problems = [] if arguments.flow else board.problems()
    problems += [
        f"{status.key}: {status.error}" for status in statuses if status.error and status.error not in problems
    ]
    for problem in problems:
        print(paint("error:", "error", sys.stderr), harmless(problem), file=sys.stderr)
    if statuses and control.status(open_workspace(arguments)) is None:
        print(paint("hint:", "hint", sys.stderr), "nothing fires until you start: flowdeck serve", file=sys.stderr)


def _row(status: TriggerStatus) -> tuple[str, ...]:
    following = format_temporal(status.next_fire.replace(microsecond=0)) if status.next_fire else ""
    following = f"off: {status.off_reason}" if status.off_reason else following
    last = status.last_execution
    result = f"{last.state} {units.age(last.started)}" if last else ""
    if backfill := status.backfill:
        result = f"{result}  backfill {backfill.status}, {backfill.done}/{backfill.total}".strip()
    return status.document.flow.name, status.spec.id, status.summary, following, result


def _as_json(status: TriggerStatus) -> dict[str, Any]:
    flow, last, backfill = status.document.flow, status.last_execution, status.backfill
    return {
        "namespace": flow.namespace,
        "flowId": flow.id,
        "triggerId": status.spec.id,
        "type": status.spec.type,
        "description": status.summary,
        "disabled": not status.is_enabled,
        "nextExecutionDate": status.next_fire and format_temporal(status.next_fire),
        "lastExecution": last and {"id": last.id, "state": last.state, "startDate": format_instant(last.started)},
        "error": status.error,
        "backfill": backfill and {name: getattr(backfill, name) for name in ("status", "total", "done", "failed")},
    }
