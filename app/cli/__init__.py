"""The `flowdeck` command. Only the module of the command that was asked for is imported, and never Textual."""

import gc
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, NoReturn

from engine.errors import FlowdeckError, did_you_mean


class Command(NamedTuple):
    """Its module has `add_arguments(name, parser)`, and a function of the command's name that gives the exit status."""

    module: str
    summary: str


COMMANDS = {
    "run": Command("run", "run a flow"),
    "validate": Command("validate", "find the faults in flows"),
    "test": Command("test", "run flow tests"),
    "executions": Command("executions", "list executions, newest first"),
    "show": Command("executions", "show an execution with its Gantt"),
    "logs": Command("executions", "print an execution's log"),
    "restart": Command("control", "continue a failed execution from the task that failed"),
    "replay": Command("control", "run an execution again, from the top or from a task"),
    "resume": Command("control", "let a paused execution go on"),
    "kill": Command("control", "stop an execution and its subflows"),
    "kv": Command("kv", "set, get, list and delete keys"),
    "secret": Command("secret", "set, list and delete secrets"),
    "eval": Command("eval", "render an expression"),
    "graph": Command("graph", "print a flow's topology as text or Mermaid"),
    "serve": Command("serve", "fire triggers and answer HTTP"),
    "triggers": Command("triggers", "list triggers and their next fire times"),
    "backfill": Command("backfill", "run a schedule's past dates"),
    "worker": Command("worker", "run tasks for a worker group"),
    "pull": Command("sync", "fetch flows from a Kestra server"),
    "push": Command("sync", "send flows to a Kestra server"),
    "purge": Command("purge", "free the disk of old executions"),
    "doctor": Command("doctor", "check Docker, the store, the key and the terminal"),
    "schema": Command("schema", "print the JSON Schema of a flow"),
    "lsp": Command("lsp", "be a language server for another editor"),
    "completion": Command("completion", "print the script that completes flowdeck in a shell"),
}
USAGE_ERROR = 2
INTERRUPTED = 130

_EXAMPLES = """
examples:
  flowdeck                              open the app on this folder
  flowdeck run etl.yaml -i day=2026-01-31
  flowdeck logs last                    the log of the latest execution
  flowdeck COMMAND --help               a command's options and examples
"""


def main() -> NoReturn:
    # Imports and a large flow make many objects and no garbage, so collecting as often as usual is wasted.
    gc.set_threshold(100_000, 20, 20)
    if "_ARGCOMPLETE" in os.environ:
        from app.cli.completion import complete

        complete(os.environ.get("COMP_LINE", ""))
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        try:
            status = _dispatch(sys.argv[1:])
        finally:
            sys.stdout.flush()  # also when argparse exits after --help
    except FlowdeckError as error:
        from app.cli.output import print_error

        print_error(error)
        status = USAGE_ERROR
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141  # as if ended by SIGPIPE, like other tools before `head`
    gc.freeze()  # spares the interpreter a last search for garbage
    sys.exit(status)


def command_parser(name: str) -> ArgumentParser:
    command = COMMANDS[name]
    parser = _parser(f"flowdeck {name}", command.summary[0].upper() + command.summary[1:] + ".")
    import_module(f"app.cli.{command.module}").add_arguments(name, parser)
    return parser


def _dispatch(words: list[str]) -> int:
    # --workspace may stand before the command as well as after it.
    first = words[0] if words else ""
    lead = 2 if first in ("--workspace", "-w") else 1 if first.startswith("--workspace=") else 0
    if len(words) <= lead or words[lead] not in COMMANDS:
        return _open_app(words)
    name = words[lead]
    arguments = command_parser(name).parse_args(words[:lead] + words[lead + 1 :])
    module = import_module(f"app.cli.{COMMANDS[name].module}")
    try:
        status: int = getattr(module, name)(arguments)
    finally:
        if opened := vars(arguments).get("opened_workspace"):
            opened.close()
    return status


def _parser(program: str, description: str) -> ArgumentParser:
    parser = ArgumentParser(program, description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("-w", "--workspace", type=Path, metavar="DIR", help="the folder of flows to work in")
    return parser


def _open_app(words: list[str]) -> int:
    parser = _parser("flowdeck", "A terminal workstation for Kestra flows.")
    parser.usage = "flowdeck [DIR or FILE]\n       flowdeck COMMAND [OPTIONS]"
    parser.epilog = (
        "commands:\n" + "".join(f"  {name:12}{each.summary}\n" for name, each in COMMANDS.items()) + _EXAMPLES
    )
    parser.add_argument("path", nargs="?", type=Path, metavar="DIR or FILE", help="what to open the app on")
    parser.add_argument("--version", action="store_true", help="print the version")
    arguments, unknown = parser.parse_known_args(words)
    if arguments.version:
        from importlib.metadata import version

        print("flowdeck", version("flowdeck"))
        return 0
    path = arguments.path
    if path and not path.exists() and not (path.suffix in (".yaml", ".yml") and path.parent.is_dir()):
        hint = did_you_mean(str(path), COMMANDS) or "see the commands with: flowdeck --help"
        raise FlowdeckError(f'"{path}" is not a command, a folder or a file', hint=hint)
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise FlowdeckError("the app needs a terminal", hint="with ssh, add -t; for scripts, see: flowdeck --help")

    from app.tui import launch
    from engine.workspace import Workspace

    if path and path.is_dir():
        return launch(Workspace.find(arguments.workspace or path), None)
    is_here = path is None or path.resolve().is_relative_to(Path.cwd())
    return launch(Workspace.find(arguments.workspace, None if is_here else path.parent), path and path.resolve())
