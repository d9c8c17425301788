"""`flowdeck worker`."""

import asyncio
import os
import signal
import time
from argparse import ArgumentParser, Namespace

from app.cli.common import open_workspace
from app.cli.output import harmless
from engine.execution.engine import Engine
from engine.extras import require_extra
from engine.workspace import Workspace
from widgets import units

_EXAMPLES = """
example:
  FLOWDECK_TEMPORAL=temporal.internal:7233 FLOWDECK_KEY=... flowdeck worker --group gpu

A worker needs no flows. It must have the key of the machines that send it tasks.
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("--group", metavar="NAME", help='the worker group to serve (default "default")')
    parser.add_argument(
        "--slots", type=int, default=2 * (os.cpu_count() or 1), metavar="N", help="how many tasks to run at once"
    )


def worker(arguments: Namespace) -> int:
    require_extra("temporal", "temporalio", "a worker")
    workspace = open_workspace(arguments)
    asyncio.run(_serve(workspace, arguments.group or workspace.settings.default_group, max(arguments.slots, 1)))
    return 0


async def _serve(workspace: Workspace, group: str, slots: int) -> None:
    from engine.remote.worker import serve_group

    def report(message: str) -> None:
        print(units.clock(time.time()), harmless(message), flush=True)

    async with Engine(workspace) as engine:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            engine.loop.add_signal_handler(number, stop.set)
        await serve_group(engine, group, slots, stop, report)
