"""`flowdeck executions`, `show` and `logs`."""

import sys
import time
from argparse import ArgumentParser, Namespace

from app.cli.common import add_execution_argument, add_json_option, find_execution, open_workspace, settle
from app.cli.output import harmless, print_json, print_table
from app.cli.progress import LogPrinter, paint_state
from engine.execution.kestra_json import execution_json, log_json
from engine.model.records import Execution, Level
from engine.store.codec import encode
from engine.store.logs import Chunk
from widgets import units
from widgets.states import glyph

_FOLLOW_SECONDS = 0.1


def add_arguments(name: str, parser: ArgumentParser) -> None:
    if name == "executions":
        parser.epilog = "example:\n  flowdeck executions flow:etl state:failed since:7d"
        parser.add_argument("filter", nargs="*", help="flow:NAME, state:STATE, label:KEY=VALUE, since:AGE, or text")
        parser.add_argument("--limit", type=int, default=20, metavar="N", help="how many to list (default 20)")
    else:
        parser.epilog = f"example:\n  flowdeck {name} last"
        add_execution_argument(parser)
    if name == "logs":
        levels = [level.name for level in Level]
        parser.add_argument("-f", "--follow", action="store_true", help="go on printing until the execution ends")
        parser.add_argument(
            "--level", type=str.upper, choices=levels, help="the lowest level (INFO; with --json, TRACE)"
        )
    add_json_option(parser)


def executions(arguments: Namespace) -> int:
    found = _newest(arguments)
    now = time.time()
    if arguments.json:
        print_json([execution_json(execution) for execution in found])
    elif found:
        rows = (
            (each.id, f"{glyph(each.state)} {each.state}", each.flow_name, units.stamp(each.started),
             units.duration(each.duration(now)), (each.error or "")[:80])
            for each in found
        )  # fmt: skip
        print_table(("ID", "STATE", "FLOW", "STARTED", "TOOK", "WHY"), rows)
    else:
        print(
            "no execution matches" if arguments.filter else "nothing has run yet; try: flowdeck run FILE",
            file=sys.stderr,
        )
    return 0


def _newest(arguments: Namespace) -> list[Execution]:
    workspace = open_workspace(arguments)
    if not workspace.has_store:
        return []
    settle(workspace)
    if not arguments.filter:
        return workspace.store.executions.newest(arguments.limit)
    from engine.store.search import parse_filter

    wanted = parse_filter(" ".join(arguments.filter))
    clauses = f"WHERE {wanted.where} ORDER BY key DESC LIMIT ?"
    return workspace.store.executions.select(clauses, (*wanted.arguments, arguments.limit))


def show(arguments: Namespace) -> int:
    execution = find_execution(arguments)
    task_runs = open_workspace(arguments).store.executions.task_runs(execution.id)
    if arguments.json:
        print_json(execution_json(execution, task_runs))
        return 0
    from rich.console import Console

    from engine.expressions import to_text
    from widgets.timeline import gantt_lines

    now = time.time()
    print(f"{paint_state(execution.state)}  {execution.flow_name}  revision {execution.revision}  {execution.id}")
    print(f"started {units.stamp(execution.started)}, took {units.duration(execution.duration(now))}")
    labels = {key: value for key, value in execution.labels.items() if not key.startswith("system.")}
    for title, values in (("inputs", execution.inputs), ("labels", labels), ("outputs", execution.outputs)):
        if values:
            print(
                harmless(f"{title}: " + "  ".join(f"{name}={to_text(value)[:200]}" for name, value in values.items()))
            )
    if execution.error:
        print(harmless(f"error: {execution.error}"))
    console = Console(highlight=False)
    for line in ["", *gantt_lines(task_runs, start=execution.started, now=now, width=console.width)]:
        console.print(line, no_wrap=True)
    return 0


class _JsonPrinter(LogPrinter):
    def print_chunk(self, chunk: Chunk, messages: list[str]) -> None:
        start = encode(log_json(chunk))[:-1] + b',"message":'
        sys.stdout.buffer.write(start + (b"}\n" + start).join(map(encode, messages)) + b"}\n")


def logs(arguments: Namespace) -> int:
    execution, workspace = find_execution(arguments), open_workspace(arguments)
    level = Level[arguments.level or ("TRACE" if arguments.json else "INFO")]
    printer = (_JsonPrinter if arguments.json else LogPrinter)(workspace, execution.id, level)
    printer.print_new()
    while arguments.follow and printer.follower.execution.owner is not None:
        sys.stdout.flush()
        time.sleep(_FOLLOW_SECONDS)
        settle(workspace)
        printer.print_new()
    return 0
