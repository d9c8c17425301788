"""`flowdeck secret`. A value is never an argument, where the shell's history and the process list would keep it."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from app.cli.common import add_json_option, open_workspace
from app.cli.output import print_error, print_json, print_table
from engine.errors import FlowdeckError
from engine.store.typed_in import secret_value, utf8_text

_EXAMPLES = """
examples:
  flowdeck secret set API_TOKEN                 asks for the value
  flowdeck secret set GCP_CREDS < key.json
"""


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    actions = parser.add_subparsers(dest="action", required=True)
    summaries = {"set": "store a value from a prompt or stdin", "list": "list the names", "delete": "remove a secret"}
    for action, summary in summaries.items():
        each = actions.add_parser(action, help=summary)
        each.add_argument("-w", "--workspace", type=Path, default=SUPPRESS, help=SUPPRESS)
        if action == "list":
            add_json_option(each)
        else:
            each.add_argument("name", metavar="NAME")
    # Taken only to be refused: argparse's own complaint would print the value.
    actions.choices["set"].add_argument("value", nargs="*", help=SUPPRESS)


def secret(arguments: Namespace) -> int:
    secrets = open_workspace(arguments).store.secrets
    if arguments.action == "set":
        if arguments.value:
            raise FlowdeckError(
                "a secret's value is not taken as an argument", hint="leave it out to be asked, or pipe it in"
            )
        secrets.set(arguments.name, _read_value(arguments.name))
    elif arguments.action == "delete":
        if not secrets.delete(arguments.name):
            print_error(
                FlowdeckError(f'no secret "{arguments.name}" is stored', hint="see them with: flowdeck secret list")
            )
            return 1
    elif arguments.json:
        print_json([{"name": info.name, "source": info.source} for info in secrets.names()])
    elif names := secrets.names():
        print_table(("NAME", "SOURCE"), ((info.name, info.source) for info in names))
    else:
        print("no secrets yet; try: flowdeck secret set NAME", file=sys.stderr)
    return 0


def _read_value(name: str) -> str:
    if sys.stdin.isatty():
        from getpass import getpass

        try:
            return getpass(f"Value of {name}: ")
        except EOFError:
            return ""
    return secret_value(utf8_text(sys.stdin.buffer.read()))
