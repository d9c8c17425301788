"""The Flows screen."""

from textual.app import ComposeResult

from app.tui.shell.page import Page
from app.tui.shell.pane import Pane
from widgets.reader import Reader


class FlowsScreen(Page):
    """The flow list, the editor, the topology, and the run below them."""

    def compose_panes(self) -> ComposeResult:
        yield Pane(Reader(), title="Flows")
