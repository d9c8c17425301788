"""A bordered part of a screen."""

from rich.text import Text
from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.layouts.horizontal import HorizontalLayout
from textual.widget import Widget

from widgets.text import literal

_WIDTH_STEP, _HEIGHT_STEP = 4, 2


class Pane(Widget):
    """A title, a status line in the lower border, and the widgets between. Panes that share a place show as tabs."""

    DEFAULT_CSS = """
    Pane {
        width: 1fr;
        height: 1fr;
        border: round $border-blurred;
        border-title-color: $foreground;
        border-subtitle-color: $foreground;
        border-subtitle-align: left;
        &:focus-within { border: heavy $border; }
        &.-maximized {
            min-width: 100% !important; max-width: 100% !important;
            min-height: 100% !important; max-height: 100% !important;
        }
    }
    """

    ALLOW_MAXIMIZE = True

    def __init__(self, *children: Widget, title: str, id: str | None = None, hints: tuple[str, ...] = ()) -> None:
        """`hints` are the actions that the footer shows while the pane has focus."""
        super().__init__(*children, id=id)
        self.hints = hints
        self.tabs: tuple[Pane, ...] = (self,)
        self.place: Widget = self
        """What is hidden, shown and resized with the pane: itself, or a column that it heads."""
        self._label = literal(title)
        self._status = Text()
        self._draw_title()

    @staticmethod
    def share(*panes: "Pane") -> None:
        """Make neighbouring panes the tabs of one place. A pane that is given alone gets its own place back."""
        shown = next((pane for pane in panes if pane.is_mounted and pane.place.has_focus_within), None)
        shown = shown or next((pane for pane in panes if pane.place.display), panes[0])
        for pane in panes:
            pane.tabs = panes
        shown.reveal()

    def set_title(self, title: str | Text) -> None:
        label = literal(title) if isinstance(title, str) else title
        if label != self._label:
            self._label = label
            for pane in self.tabs:
                pane._draw_title()

    def set_status(self, status: str | Text) -> None:
        status = literal(status) if isinstance(status, str) else status
        if status != self._status:
            self._status = status
            # Setting `border_subtitle` would send the whole pane to the terminal again, at each key in the editor.
            self._border_subtitle = Content.from_rich_text(status) if status else None
            self.refresh(Region(-1, self.size.height, self.outer_size.width, 1))

    def reveal(self) -> None:
        """Bring this tab to the front. It takes the focus only from the tab that it covers."""
        covered = [pane.place for pane in self.tabs if pane is not self and pane.place.display]
        had_focus = self.is_mounted and any(place.has_focus_within for place in covered)
        self.place.display = True
        self._draw_title()
        if had_focus:
            self.enter()
        for place in covered:
            place.display = False

    def enter(self) -> None:
        """Show the pane and focus what is in it."""
        if not self.place.display:
            self.reveal()
        if self.screen.maximized not in (None, self):
            self.screen.maximize(self, container=False)
        inside = (widget for widget in self.query("*") if widget.focusable)
        shown = (widget for widget in inside if all(node.display for node in widget.ancestors_with_self))
        self.screen.set_focus(next(shown, None), scroll_visible=False)

    def do_next_tab(self) -> None:
        self._turn(1)

    def do_previous_tab(self) -> None:
        self._turn(-1)

    def do_grow(self) -> None:
        self._stretch(1)

    def do_shrink(self) -> None:
        self._stretch(-1)

    def on_click(self, event: events.Click) -> None:
        if event.screen_y != self.region.y:
            return
        edge = self.region.x + 2
        for pane in self.tabs:
            edge += pane._label.cell_len + (4 if pane is self else 2)
            if event.screen_x < edge:
                pane.enter()
                return

    def _turn(self, step: int) -> None:
        self.tabs[(self.tabs.index(self) + step) % len(self.tabs)].enter()

    def _stretch(self, direction: int) -> None:
        """A pane that fills its container by itself takes the container along."""
        places, parent = [pane.place for pane in self.tabs], self.place.parent
        size = self.place.outer_size
        while isinstance(parent, Widget) and parent is not self.screen and len(parent.displayed_children) == 1:
            places, size, parent = [parent], parent.outer_size, parent.parent
        assert isinstance(parent, Widget)
        room = parent.size
        for place in places:
            if isinstance(parent.layout, HorizontalLayout):
                place.styles.max_width = "100%"
                place.styles.width = max(12, min(room.width - 12, size.width + direction * _WIDTH_STEP))
            else:
                place.styles.height = max(3, min(room.height - 5, size.height + direction * _HEIGHT_STEP))

    def _draw_title(self) -> None:
        if len(self.tabs) == 1:
            self.border_title = Text.assemble(self._label, style="bold")
            return
        self.border_title = Text("  ").join(
            Text.assemble("[", pane._label, "]", style="bold")
            if pane is self
            else Text.assemble(pane._label, style="dim")
            for pane in self.tabs
        )
