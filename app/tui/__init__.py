"""The terminal app: its shell, and one package for each screen."""

import os
import sys
from pathlib import Path

from engine.workspace import Workspace


def launch(workspace: Workspace, file: Path | None = None) -> int:
    """Open the app on a workspace, showing `file` if one is given, and return the exit status."""
    from app.tui.app import FlowdeckApp
    from app.tui.shell.preferences import Preferences

    preferences = Preferences.load()
    for name in ("COLUMNS", "LINES"):  # Where these are exported, Textual would believe them over the terminal.
        os.environ.pop(name, None)
    # While a thread analyses or imports, a keystroke waits this long for the interpreter at each step.
    sys.setswitchinterval(0.0005)
    while True:
        app = FlowdeckApp(workspace, file, preferences)
        if (folder := app.run(mouse=preferences.mouse)) is None:
            return app.return_code or 0
        workspace.close()
        workspace, file = Workspace(folder), None
