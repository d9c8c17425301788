"""One execution, live or past: its Gantt, log, inspector and console, and the debugger's controls."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp


def open_execution(app: "FlowdeckApp", execution_id: str) -> None:
    """Show an execution over the screen in view."""
    from app.tui.execution.live import LiveExecution
    from app.tui.execution.screen import ExecutionScreen

    app.push_screen(ExecutionScreen(LiveExecution(app.workspace, execution_id)))
