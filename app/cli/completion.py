"""`flowdeck completion`, and the completing that its script calls back for."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

import argcomplete
from argcomplete.completers import FilesCompleter

from app.cli import COMMANDS, command_parser
from engine.errors import FlowdeckError
from engine.workspace import Workspace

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
    """Answer the shell, and exit. Only the command on the line is loaded."""
    parser = ArgumentParser("flowdeck")
    commands = parser.add_subparsers()
    for name, command in COMMANDS.items():
        parents = [command_parser(name)] if line.split()[1:2] == [name] else []
        each = commands.add_parser(name, help=command.summary, parents=parents, add_help=False)
        for action in each._actions:
            if completer := {"flow": _flows, "execution": _executions, "input": _inputs}.get(action.dest):
                action.completer = completer  # type: ignore[attr-defined]
    argcomplete.autocomplete(parser, always_complete_options=False)


def _flows(prefix: str, parsed_args: Namespace, **_: object) -> list[str]:
    names = [file.name for file in Workspace.find(parsed_args.workspace).flows.scan()]
    return names + list(FilesCompleter(("yaml", "yml"))(prefix))


def _executions(parsed_args: Namespace, **_: object) -> dict[str, str]:
    workspace = Workspace.find(parsed_args.workspace)
    recent = workspace.store.executions.newest(20) if workspace.has_store else []
    return {"last": "the latest execution"} | {each.id: f"{each.flow_name} {each.state}" for each in recent}


def _inputs(parsed_args: Namespace, **_: object) -> list[str]:
    from app.cli.common import find_flow
    from engine.model.document import flat_inputs

    with suppress(FlowdeckError):
        if name := vars(parsed_args).get("flow"):
            return [
                f"{each}=" for each in flat_inputs(find_flow(Workspace.find(parsed_args.workspace), name).flow.inputs)
            ]
    return []
