"""`flowdeck lsp`: the language server, on stdin and stdout."""

import os
import sys
from argparse import ArgumentParser, Namespace


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = (
        "An editor starts this itself. In Neovim:\n  vim.lsp.start({ name = 'flowdeck', cmd = { 'flowdeck', 'lsp' } })"
    )
    parser.add_argument("--stdio", action="store_true", help="what it always does; some editors pass this")


def lsp(arguments: Namespace) -> int:
    from app.lsp.server import create_server

    # pygls closes the stream that it writes to, and the process must keep its own until it ends.
    create_server(arguments.workspace).start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    return 0
