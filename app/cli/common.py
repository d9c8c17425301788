"""Arguments that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import FlowdeckError
from engine.workspace import Workspace

if TYPE_CHECKING:
    from engine.model.document import Document
    from engine.model.records import Execution


def open_workspace(arguments: Namespace) -> Workspace:
    """The workspace of this command, which is closed when the command ends."""
    if "opened_workspace" not in arguments:
        arguments.opened_workspace = Workspace.find(arguments.workspace)
    workspace: Workspace = arguments.opened_workspace
    return workspace


def find_flow(workspace: Workspace, name: str) -> "Document":
    """By its file, or as NAMESPACE.ID."""
    path = Path(name).expanduser()
    if path.is_file() or name.lower().endswith((".yaml", ".yml")) or "/" in name:
        return workspace.flows.load(path)
    return workspace.flows.find_named(name)


def add_execution_argument(parser: ArgumentParser) -> None:
    parser.add_argument("execution", metavar="ID", help='an execution\'s id, the start of one, or "last"')


def find_execution(arguments: Namespace) -> "Execution":
    workspace = open_workspace(arguments)
    if not workspace.has_store:
        raise FlowdeckError(f"nothing has run in {workspace.root} yet", hint="choose another folder with --workspace")
    settle(workspace)
    return workspace.store.executions.find(arguments.execution)


def settle(workspace: Workspace) -> None:
    """So that what a dead process left is not shown as running."""
    from engine.execution.recovery import settle_orphans

    settle_orphans(workspace)


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on stdout")


def add_input_option(parser: ArgumentParser, purpose: str = "a value for an input; a FILE's is its path") -> None:
    parser.add_argument(
        "-i", "--input", type=assignment, action="append", default=[], metavar="NAME=VALUE", help=purpose
    )


def assignment(text: str) -> tuple[str, str]:
    name, separator, value = text.partition("=")
    if not (separator and name.strip()):
        raise ArgumentTypeError(f'expected NAME=VALUE, not "{text}"')
    return name.strip(), value
