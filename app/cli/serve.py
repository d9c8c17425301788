"""`flowdeck serve`: fire triggers and answer HTTP."""

import sys
import time
from argparse import ArgumentParser, Namespace

from app.cli.common import open_workspace
from app.cli.output import harmless
from app.server import control
from engine.workspace import Workspace

_EXAMPLES = """
examples:
  flowdeck serve                        until Ctrl+C, which lets running executions end
  flowdeck serve --detach               in the background; end it with --stop
  curl -H "Authorization: Bearer $(flowdeck serve --token)" -F day=2026-01-31 \\
       localhost:8080/api/v1/main/executions/demo/etl
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("--port", type=int, metavar="N", help="by default the setting, or 8080; 0 picks a free one")
    parser.add_argument("--host", metavar="ADDRESS", help="by default the setting, or 127.0.0.1")
    parser.add_argument(
        "--drain", type=float, default=60, metavar="SECONDS", help="how long to let executions end on a signal (60)"
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("-d", "--detach", action="store_true", help="run in the background")
    instead.add_argument("--status", action="store_true", help="show the running servers; exit 1 if there is none")
    instead.add_argument("--stop", action="store_true", help="drain the running servers, and wait until they end")
    instead.add_argument("--token", action="store_true", help="print the API's token")


def serve(arguments: Namespace) -> int:
    workspace = open_workspace(arguments)
    if arguments.token:
        print(control.api_token(workspace))
    elif arguments.status:
        running = [f"serving at {info.url}, as process {info.pid}" for info in control.servers(workspace)]
        print("\n".join(running) or "no server is running")
        return int(not running)
    elif arguments.stop:
        was_running = control.status(workspace)
        control.stop(workspace)
        while control.status(workspace):
            time.sleep(0.1)
        print("stopped" if was_running else "no server is running")
    else:
        host = arguments.host or workspace.settings.host
        port = workspace.settings.port if arguments.port is None else arguments.port
        if arguments.detach:
            info = control.start(workspace, f"--host={host}", f"--port={port}", f"--drain={arguments.drain}")
            print(f"serving at {info.url}, as process {info.pid}; its log is {control.log_path(workspace)}")
        else:
            _serve_here(workspace, host, port, arguments.drain)
    return 0


def _serve_here(workspace: Workspace, host: str, port: int, drain_seconds: float) -> None:
    import asyncio
    import logging

    from app.server import main

    class PlainFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return harmless(super().format(record))

    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(PlainFormatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler], level=logging.ERROR)  # libraries log addresses, which may hold secrets
    logging.getLogger("flowdeck").setLevel(logging.INFO)
    asyncio.run(main.serve(workspace, host, port, drain_seconds))
