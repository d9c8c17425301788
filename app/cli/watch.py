"""`run --watch`: running a flow again each time that it is saved."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable

from app.cli.common import open_workspace
from app.cli.output import paint, shown_path
from engine.errors import FlowdeckError
from engine.model.document import Document

_POLL_SECONDS = 0.2


def watch(arguments: Namespace, document: Document, run_once: Callable[[Namespace, Document], int]) -> int:
    """Until Ctrl+C. A save during a run starts the next as soon as that one ends."""
    flows, path = open_workspace(arguments).flows, document.source.path
    assert path is not None
    while True:
        status = run_once(arguments, document)
        if "was_interrupted" in arguments:
            return status
        sys.stdout.flush()
        print(paint(f"watching {shown_path(document.source)}; Ctrl+C ends", "dim", sys.stderr), file=sys.stderr)
        ran = document
        while document is ran or not document.source.text:
            time.sleep(_POLL_SECONDS)
            try:
                document = flows.load(path)
            except FlowdeckError:  # some editors remove the file for a moment as they save
                continue
