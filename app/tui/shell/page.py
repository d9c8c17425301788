"""The base of every full screen."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen

from app.tui.actions import ACTIONS
from app.tui.shell.bars import Footer, Header
from app.tui.shell.pane import Pane

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp

_ALWAYS_HINTED = ("palette", "help")


class Page(Screen[None], inherit_bindings=False):
    """Panes between the header and the footer.

    The screen has the class `-narrow` under 100 columns, `-medium` under 120 and else `-wide`; and `-short` under 30
    rows, else `-tall`.
    """

    ALLOW_IN_MAXIMIZED_VIEW = "Header, Footer"
    ESCAPE_TO_MINIMIZE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-medium"), (120, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]
    HINTS: ClassVar[tuple[str, ...]] = ()

    app: "FlowdeckApp"

    def __init__(self) -> None:
        super().__init__()
        # Textual sets these only after the first layout, which would then be painted twice.
        for length, steps in zip(self.app.size, (self.HORIZONTAL_BREAKPOINTS, self.VERTICAL_BREAKPOINTS), strict=True):
            self.add_class(max(step for step in steps or () if step[0] <= length)[1], update=False)
        self.header = Header()
        self.footer = Footer()
        self._place = Text()

    def compose(self) -> ComposeResult:
        yield self.header
        yield from self.compose_panes()
        yield self.footer

    def compose_panes(self) -> ComposeResult:
        raise NotImplementedError

    def locate(self, target: object) -> None:
        """Show what `app.show(section, target)` asked for. Each section says what its targets are."""

    @property
    def pane(self) -> Pane | None:
        """The pane that has the focus."""
        nodes = self.focused.ancestors_with_self if self.focused else ()
        return next((node for node in nodes if isinstance(node, Pane)), None)

    def hints(self) -> tuple[str, ...]:
        """The actions for the footer, most useful first. `"debug:Continue"` gives one another label."""
        return (*(self.pane.hints if self.pane else ()), *self.HINTS)

    def set_place(self, place: Text) -> None:
        """Say in the header where in its section this screen is."""
        self._place = place
        self.refresh_bars()

    def refresh_bars(self) -> None:
        """Redraw the header and footer. This happens by itself when the focus moves."""
        if self.is_current:
            self.header.show(self.app.current_mode, self._place, self.app.badges.values())
        if self.is_active:
            self.footer.show(self._footer_hints())

    def _footer_hints(self) -> Iterator[tuple[str, str, str]]:
        keyboard = self.app.keyboard
        seen = set()
        for name, _, label in (hint.partition(":") for hint in (*self.hints(), *_ALWAYS_HINTED)):
            node, key = keyboard.answerer(name), keyboard.key_for(name, short=True)
            if name not in seen and node and key and not keyboard.obstacle(name, node):
                seen.add(name)
                yield name, key, label or ACTIONS[name].label

    def on_descendant_focus(self) -> None:
        self.refresh_bars()

    def on_screen_resume(self) -> None:
        self.refresh_bars()

    def do_next_pane(self) -> None:
        self._move_focus_by(1)

    def do_previous_pane(self) -> None:
        self._move_focus_by(-1)

    def do_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.pane:
            self.maximize(self.pane, container=False)

    def do_back(self) -> None:
        if self.maximized:
            self.minimize()
        elif len(self.app.screen_stack) > 1:
            self.app.pop_screen()
        else:
            self.app.do_show_flows()

    def pane_order(self) -> list[Pane]:
        """The panes that "next pane" visits."""
        return [pane for pane in self.query(Pane) if all(node.display for node in pane.ancestors_with_self)]

    def _move_focus_by(self, step: int) -> None:
        if panes := self.pane_order():
            here = panes.index(self.pane) if self.pane in panes else -1
            panes[(here + step) % len(panes)].enter()
