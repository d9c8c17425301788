"""Asking before something is overwritten or deleted."""

import sys
from argparse import ArgumentParser, Namespace

from engine.errors import FlowdeckError


def add_yes_option(parser: ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="go ahead without asking")


def confirm(arguments: Namespace, question: str) -> bool:
    if arguments.yes:
        return True
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        print(file=sys.stderr)
        raise FlowdeckError("there was no answer, so nothing was changed", hint="add --yes to go ahead without asking")
    return answer.strip().lower() in ("y", "yes")
