"""`flowdeck completion`, and the completing that its script calls back for."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import argcomplete
from argcomplete.completers import FilesCompleter

from app.cli import COMMANDS, command_parser
from app.cli.common import find_flow
from engine.errors import FlowdeckError
from engine.workspace import Workspace

Given = dict[str, Any]
"""The arguments that are on the line so far."""
Names = Callable[[Workspace, Given], Collection[str]]

_EXAMPLES = """
add one line to your shell's start-up file:
  bash   eval "$(flowdeck completion bash)"
  zsh    eval "$(flowdeck completion zsh)"
  fish   flowdeck completion fish | source
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("shell", choices=["bash", "zsh", "fish"])


def completion(arguments: Namespace) -> int:
    print(argcomplete.shellcode(["flowdeck"], shell=arguments.shell))
    return 0


def complete(line: str) -> None:
    """Answer the shell, and exit. Only a command that is on the line is loaded."""
    parser = ArgumentParser("flowdeck")
    parser.add_argument("-w", "--workspace", type=Path)
    parser.add_argument("--version", action="store_true")
    commands = parser.add_subparsers()
    for name, command in COMMANDS.items():
        parents = [command_parser(name)] if name in line.split() else []
        commands.add_parser(name, help=command.summary, parents=parents, add_help=False)
    _equip(parser)
    argcomplete.autocomplete(parser, always_complete_options=False)


def _equip(parser: ArgumentParser) -> None:
    """Give each argument that names something in the workspace its list of names."""
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                _equip(command)
        elif action.dest == "workspace":
            action.default = SUPPRESS  # or a command's own would hide one that stands before the command
        elif names := _NAMES.get(action.dest):
            action.completer = partial(_offer, names)  # type: ignore[attr-defined]


def _offer(names: Names, prefix: str, parsed_args: Namespace, **_: object) -> Collection[str]:
    given = vars(parsed_args)
    try:
        found = names(Workspace.find(given.get("workspace")), given)
    except FlowdeckError:
        return []
    return [*found, *FilesCompleter(("yaml", "yml"))(prefix)] if names is _flows else found


def _flows(workspace: Workspace, given: Given) -> list[str]:
    return [file.name for file in workspace.flows.scan()]


def _namespaces(workspace: Workspace, given: Given) -> set[str]:
    stored = workspace.store.kv.namespaces() if workspace.has_store else []
    return {*stored, *(file.namespace for file in workspace.flows.scan())}


def _executions(workspace: Workspace, given: Given) -> dict[str, str]:
    recent = workspace.store.executions.newest(20) if workspace.has_store else []
    return {"last": "the latest execution"} | {each.id: f"{each.flow_name} {each.state}" for each in recent}


def _inputs(workspace: Workspace, given: Given) -> list[str]:
    from engine.model.document import flat_inputs

    if not given.get("flow"):
        return []
    return [f"{name}=" for name in flat_inputs(find_flow(workspace, given["flow"]).flow.inputs)]


def _triggers(workspace: Workspace, given: Given) -> list[str]:
    return [each.id for each in find_flow(workspace, given["flow"]).flow.triggers] if given.get("flow") else []


def _tasks(workspace: Workspace, given: Given) -> set[str]:
    if not (workspace.has_store and given.get("execution")):
        return set()
    executions = workspace.store.executions
    return {run.task_id for run in executions.task_runs(executions.find(given["execution"]).id)}


def _keys(workspace: Workspace, given: Given) -> list[str]:
    return [entry.key for entry in workspace.store.kv.entries(given.get("namespace"))] if workspace.has_store else []


def _secrets(workspace: Workspace, given: Given) -> list[str]:
    return [info.name for info in workspace.store.secrets.names()] if workspace.has_store else []


# By an argument's `dest`.
_NAMES: dict[str, Names] = {
    "flow": _flows,
    "namespace": _namespaces,
    "execution": _executions,
    "input": _inputs,
    "trigger": _triggers,
    "task": _tasks,
    "start": _tasks,
    "key": _keys,
    "name": _secrets,
}
