"""The terminal app: its shell, and one package for each screen."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.workspace import Workspace


def launch(workspace: "Workspace", file: Path | None = None) -> int:
    """Open the app on a workspace, showing `file` if one is given, and return the exit status."""
    from app.tui.app import FlowdeckApp
    from app.tui.shell.preferences import Preferences

    preferences = Preferences.load()
    app = FlowdeckApp(workspace, file, preferences)
    app.run(mouse=preferences.mouse)
    return app.return_code or 0
