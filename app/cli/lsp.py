"""`flowdeck lsp`: the language server, on stdin and stdout."""

from argparse import ArgumentParser, Namespace


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = (
        "An editor starts this itself. In Neovim:\n  vim.lsp.start({ name = 'flowdeck', cmd = { 'flowdeck', 'lsp' } })"
    )
    parser.add_argument("--stdio", action="store_true", help="what it always does; some editors pass this")


def lsp(arguments: Namespace) -> int:
    from app.lsp.server import create_server

    create_server(arguments.workspace).start_io()
    return 0
