"""`flowdeck run`."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from app.cli.attend import add_attend_options, attend
from app.cli.common import add_input_option, assignment, find_flow, open_workspace
from app.cli.output import print_problems
from engine.analysis import diagnose
from engine.errors import FlowdeckError
from engine.execution.detached import FlowText, Start
from engine.expressions import parse_json
from engine.model.document import Document
from engine.model.problems import Source
from engine.model.records import Mock, RunOptions

_EXAMPLES = """
examples:
  flowdeck run etl.yaml -i day=2026-01-31 -i rows=~/rows.csv
  flowdeck run demo.etl --date 2026-01-01       as its schedule would on that date
  flowdeck run etl.yaml --mock 'fetch={"code": 200}'
  flowdeck run etl.yaml --watch                 again at each save

It exits 0 on SUCCESS or WARNING, 1 on any other end, and 2 if the flow or its inputs are refused.
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("flow", metavar="FLOW", help="a file, or NAMESPACE.ID")
    add_input_option(parser)
    parser.add_argument(
        "--label", type=assignment, action="append", default=[], metavar="KEY=VALUE", help="add a label"
    )
    parser.add_argument("--runner", choices=["process", "docker"], help="where every script runs")
    parser.add_argument(
        "--mock",
        action="append",
        default=[],
        metavar="TASK[=JSON]",
        help="let a task succeed unrun, with these outputs",
    )
    parser.add_argument("--date", metavar="TIME", help="act as the flow's schedule would on this date")
    parser.add_argument("--trigger", metavar="ID", help="the trigger to act as, if there are several")
    parser.add_argument("--event", metavar="JSON", help="act as the trigger would on this event, or on that in @FILE")
    parser.add_argument("--watch", action="store_true", help="run again whenever the file is saved")
    add_attend_options(parser)


def run(arguments: Namespace) -> int:
    document = find_flow(open_workspace(arguments), arguments.flow)
    if arguments.watch:
        from app.cli.watch import watch

        if arguments.detach:
            raise FlowdeckError("--watch stays attached, so it cannot go with --detach")
        return watch(arguments, document, run_once)
    return run_once(arguments, document)


def run_once(arguments: Namespace, document: Document) -> int:
    problems = diagnose(document)
    if any(problem.severity == "error" for problem in problems):
        print_problems(document.source, [problem for problem in problems if problem.severity == "error"], sys.stderr)
        return 2
    warnings = [problem for problem in problems if problem.severity == "warning" and not problem.is_gap]
    print_problems(document.source, warnings, sys.stderr)
    mocks = dict(map(_mock, arguments.mock))
    request = Start(
        FlowText(document.source.text, str(document.source.path)),
        inputs=dict(arguments.input),
        labels=dict(arguments.label),
        options=RunOptions(runner=arguments.runner, mocks=mocks) if arguments.runner or mocks else None,
        trigger_id=arguments.trigger,
        date=arguments.date,
        event=_event(arguments.event) if arguments.event else None,
    )
    return attend(arguments, request, document)


def _mock(text: str) -> tuple[str, Mock]:
    task_id, _, outputs = text.partition("=")
    return task_id, Mock(outputs=_json_object(outputs or "{}", f"--mock '{task_id}="))


def _event(text: str) -> dict[str, Any]:
    return _json_object(Source.read(Path(text[1:]).expanduser()).text if text.startswith("@") else text, "--event '")


def _json_object(text: str, usage: str) -> dict[str, Any]:
    with suppress(FlowdeckError):
        if isinstance(value := parse_json(text), dict):
            return value
    raise FlowdeckError(f"{text[:60]} is not a JSON object", hint=f"""write it like: {usage}{{"count": 1}}'""")
