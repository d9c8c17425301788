"""A screen with lists on the left and details of the selected row on the right."""

from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal

from app.tui.shell.page import Page
from app.tui.shell.pane import Pane
from app.tui.watching.list_pane import FilteredPane, ListPane
from widgets.text_lines import TextLines


class ListAndDetails(Page):
    """On a narrow screen the details become one more tab."""

    DEFAULT_CSS = """
    ListAndDetails #details { width: 32%; }
    ListAndDetails.-folded #details { width: 1fr; }
    """
    SIDE_BY_SIDE = 110
    """The width from which the details have a place of their own."""

    def __init__(self, *lists: FilteredPane[Any]) -> None:
        super().__init__()
        self.lists = lists
        details = TextLines(empty="All about the selected row shows here.")
        self.details = ListPane(details, title="Details", id="details", hints=("copy",))

    def compose_panes(self) -> ComposeResult:
        yield Horizontal(*self.lists, self.details)

    def on_mount(self) -> None:
        self._arrange(self.app.size.width)
        self.lists[0].enter()

    def on_resize(self, event: events.Resize) -> None:
        self._arrange(event.size.width)

    def _arrange(self, width: int) -> None:
        self.set_class(width < self.SIDE_BY_SIDE, "-folded")
        if width < self.SIDE_BY_SIDE:
            Pane.share(*self.lists, self.details)
        else:
            Pane.share(self.details)
            Pane.share(*self.lists)

    @property
    def list_in_use(self) -> FilteredPane[Any]:
        """The list whose row the details describe."""
        return self.lists[0]

    def do_filter(self) -> None:
        self.minimize()
        self.list_in_use.enter()
        self.list_in_use.do_filter()

    def do_back(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.details.has_focus_within:
            self.list_in_use.enter()
        elif self.list_in_use.filter:
            self.list_in_use.set_filter("")
        else:
            super().do_back()
