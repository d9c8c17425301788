"""`flowdeck purge`: free the disk of old executions."""

import asyncio
import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import timedelta

from app.cli.asking import add_yes_option, confirm
from app.cli.common import add_json_option, open_workspace, settle
from app.cli.output import print_json
from engine.errors import FlowdeckError
from engine.model.records import TERMINAL, State
from engine.model.times import likely_duration, parse_duration
from engine.store.purge import NOTHING, Purged, Selection, purge_in_batches
from widgets import units

_EXAMPLES = """
examples:
  flowdeck purge --older-than 30d --dry-run
  flowdeck purge --older-than 12h --flow demo.etl --state SUCCESS --yes
  flowdeck purge --all

Unfinished executions, flows, revisions, KV and secrets are never touched.
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    age = parser.add_mutually_exclusive_group()
    age.add_argument("--older-than", type=_age, metavar="AGE", help='such as 30d or PT12H; by default, "retention"')
    age.add_argument("--all", action="store_true", help="whatever their age")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--namespace", help="only in this namespace and those under it")
    place.add_argument("--flow", metavar="NAMESPACE.ID", help="only of this flow")
    states = sorted(state.value for state in TERMINAL)
    parser.add_argument(
        "--state",
        type=str.upper,
        choices=states,
        action="append",
        default=[],
        metavar="STATE",
        help="only in this state",
    )
    parser.add_argument("-n", "--dry-run", action="store_true", help="count, and delete nothing")
    add_yes_option(parser)
    add_json_option(parser)


def _age(text: str) -> timedelta:
    if weeks := re.fullmatch(r"([0-9]{1,4}) ?w(?:eeks?)?", text.strip().lower()):
        return timedelta(weeks=int(weeks[1]))
    try:
        # A bare number or an "M" could each be meant in two ways, and the wrong one would delete too much.
        if not re.fullmatch(r"[0-9.]+|P?[0-9]+ ?M|.*-.*", text.strip()):
            return parse_duration(likely_duration(text) or text)
    except ValueError:
        pass
    raise ArgumentTypeError(f'"{text}" is not an age; write it like 30d, 12h or P30D')


def purge(arguments: Namespace) -> int:
    workspace = open_workspace(arguments)
    age = timedelta() if arguments.all else arguments.older_than
    age = workspace.settings.retention if age is None else age
    if age is None:
        raise FlowdeckError("say what to purge", hint="add --older-than 30d, or --all")
    selection = Selection(
        before=time.time() - age.total_seconds(),
        namespace=arguments.namespace,
        flow_name=arguments.flow,
        states=tuple(map(State, arguments.state)),
    )
    purged = Purged()
    if workspace.has_store:
        settle(workspace)
        if arguments.dry_run or not arguments.yes:
            purged = asyncio.run(purge_in_batches(workspace.store, selection, NOTHING))
        if not arguments.dry_run:
            if purged.executions and not confirm(arguments, f"Delete {_described(purged)}?"):
                return 1
            purged = asyncio.run(purge_in_batches(workspace.store, selection))
            workspace.store.database.query("PRAGMA wal_checkpoint(TRUNCATE)")
    if arguments.json:
        print_json({"executions": purged.executions, "logLines": purged.log_lines, "files": purged.files})
    else:
        print(f"{'would delete' if arguments.dry_run else 'deleted'} {_described(purged)}")
    return 0


def _described(purged: Purged) -> str:
    files = f"{units.count(purged.files, 'file')} of {units.size(purged.file_bytes)}"
    return (
        f"{units.count(purged.executions, 'execution')}, with {units.count(purged.log_lines, 'log line')} and {files}"
    )
