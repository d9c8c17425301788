"""The app itself: it holds the workspace and switches between the screens, which do the work."""

import asyncio
import os
import signal
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import BindingType
from textual.filter import LineFilter
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.theme import Theme

from app.tui.shell import themes
from app.tui.shell.keyboard import Keyboard
from app.tui.shell.page import Page
from app.tui.shell.preferences import Preferences
from engine.errors import FlowdeckError, did_you_mean
from widgets.ascii_filter import AsciiFilter
from widgets.units import count

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen
    from app.tui.runner import Runner
    from engine.workspace import Workspace

T = TypeVar("T")

_LONGEST_QUOTED = 60

# Each is imported when it is first shown.
SECTIONS = {
    "flows": "app.tui.flows.screen:FlowsScreen",
    "executions": "app.tui.executions.screen:ExecutionsScreen",
    "kv": "app.tui.kv.screen:KVScreen",
    "triggers": "app.tui.triggers.screen:TriggersScreen",
}


def _build(screen: str) -> Page:
    page: Page = resolve_name(screen)()
    return page


class FlowdeckApp(App[Path | None], inherit_bindings=False):
    """The workstation, on one workspace. It ends with the folder to open next, if the user chose another."""

    TITLE = "flowdeck"
    ENABLE_COMMAND_PALETTE = False
    MODES = {name: partial(_build, screen) for name, screen in SECTIONS.items()}
    DEFAULT_MODE = "flows"
    BINDINGS: ClassVar[list[BindingType]] = [("ctrl+c", "copy_selected")]

    def __init__(
        self, workspace: "Workspace", file: Path | None = None, preferences: Preferences | None = None
    ) -> None:
        preferences = preferences or Preferences()
        self._ascii = [AsciiFilter()] if preferences.ascii else []
        # Without colour, Textual would turn the terminal's own background and foreground both to black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.workspace = workspace
        self.first_file = file
        self.keyboard = Keyboard(self, preferences.keys)
        self.badges: dict[str, Text] = {}
        self.has_painted = asyncio.Event()
        self._tried_leaving = False
        self.animation_level = "none"
        for theme in themes.THEMES:
            self.register_theme(theme)
        self.use_theme(preferences.theme)

    # For screens

    @cached_property
    def runner(self) -> "Runner":
        from app.tui.runner import Runner

        return Runner(self)

    @property
    def flows(self) -> "FlowsScreen":
        """The Flows screen, which is made first and holds the open files."""
        return cast("FlowsScreen", self.get_screen_stack("flows")[0])

    async def show(self, section: str, target: object = None) -> None:
        """Go to a section and, given a target, to that place in it."""
        await self.switch_mode(section)
        if target is not None:
            while len(self.screen_stack) > 1:
                await self.pop_screen()
            assert isinstance(self.screen, Page)
            self.screen.locate(target)

    async def ask(self, dialog: Screen[T | None]) -> T | None:
        """Show a dialog and wait for its answer. Only an async action or another worker can."""
        return await self.push_screen_wait(dialog)

    def leave(self, next_folder: Path | None) -> None:
        """End the app. If unsaved text cannot be kept, the first try only says so."""
        was_warned, self._tried_leaving = self._tried_leaving, True
        try:
            self.flows.put_away(by_choice=True)
        except FlowdeckError as error:
            if not was_warned:
                raise FlowdeckError(error.message, hint="save your text, or quit again to lose it") from None
        self.exit(next_folder)

    def set_badge(self, name: str, badge: Text | None) -> None:
        """Show, change or remove a note at the right of every screen's header."""
        if badge != self.badges.get(name):
            self.badges = {key: text for key, text in sorted({**self.badges, name: badge}.items()) if text}
            if self.page:
                self.page.refresh_bars()

    def notify(self, message: str, *, severity: SeverityLevel = "information", **_: Any) -> None:
        """Say something in the footer, literally."""
        if self.page:
            self.page.footer.announce(message, severity)

    def withdraw_notice(self) -> None:
        """What was said of one action must not seem to be about the next."""
        if self.page:
            self.page.footer.withdraw()

    def copy_to_clipboard(self, text: str) -> None:
        from app.tui.shell.terminal import copy_through_tmux

        super().copy_to_clipboard(text)
        if not self.is_headless:
            copy_through_tmux(text)
        is_brief = 0 < len(text) <= _LONGEST_QUOTED and text.isprintable()
        self.notify(f"Copied {text if is_brief else count(len(text), 'character')}")

    @property
    def page(self) -> Page | None:
        """The screen in view, under any dialogs."""
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, Page)), None)

    # Looks

    def use_theme(self, name: str) -> None:
        if name == "auto" or self.no_color:
            name = "terminal" if self.no_color or self.console.color_system in (None, "standard") else "dark"
        theme: Theme | None = self.get_theme(name)
        if theme is None:
            hint = did_you_mean(name, self.available_themes) or "choose dark, light or terminal"
            raise FlowdeckError(f'there is no theme "{name}"', hint=hint)
        if not theme.ansi:
            self.ansi_theme_dark = self.ansi_theme_light = themes.palette(theme)
        self.theme = name

    def get_line_filters(self) -> list[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def _fatal_error(self) -> None:
        """Textual's own report of a bug prints local variables, and one of those could be a secret."""
        from rich.traceback import Traceback

        self.panic(Traceback(), Text("This is a bug in flowdeck. Executions go on, and unsaved text is kept."))

    # Keys

    def on_mount(self) -> None:
        self.run_worker(self.keyboard.feed(super().on_event), group="keyboard")
        if not self.is_headless:
            for number in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, self._end_on, number)

    def on_ready(self) -> None:
        self.call_after_refresh(self.has_painted.set)

    def _end_on(self, number: int) -> None:
        with suppress(FlowdeckError):
            self.flows.put_away()
        if number == signal.SIGHUP:
            os._exit(128 + number)  # There is no terminal left to restore, and writing to it could block.
        self.exit(return_code=128 + number)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.keyboard.accept(event)
        else:
            await super().on_event(event)

    def on_key(self, event: events.Key) -> None:
        self.keyboard.unconsumed(event)

    def action_copy_selected(self) -> None:
        """Ctrl+C, when no text field had anything to copy."""
        if text := self.screen.get_selected_text():
            self.copy_to_clipboard(text)
        else:
            self.notify(f"Nothing is selected to copy. {self.keyboard.keys_of('quit')} quits.", severity="warning")

    def action_perform(self, name: str) -> None:
        self.keyboard.perform(name)

    # Actions

    def _turn_to(self, section: str) -> None:
        """A section is as it was left. Asked for while it is in view, it goes back to its first screen."""
        while section == self.current_mode and len(self.screen_stack) > 1:
            self.pop_screen()
        self.switch_mode(section)

    def do_show_flows(self) -> None:
        self._turn_to("flows")

    def do_show_executions(self) -> None:
        self._turn_to("executions")

    def do_show_kv(self) -> None:
        self._turn_to("kv")

    def do_show_triggers(self) -> None:
        self._turn_to("triggers")

    def do_quit(self) -> None:
        self.leave(None)

    async def do_open(self) -> None:
        from app.tui.flows.open_anything import picker

        if target := await self.ask(picker(self.flows)):
            await self.show(*target)

    def cannot_save_copied(self) -> str | None:
        return None if self.clipboard else "Nothing has been copied"

    async def do_save_copied(self) -> None:
        from app.tui.watching.saving import save_as

        await save_as(self, "Save the copied text", "copied.txt", [self.clipboard.encode(errors="replace")])

    def do_help(self) -> None:
        from app.tui.shell.help import Help

        self.push_screen(Help(self.keyboard))

    async def do_palette(self) -> None:
        from app.tui.shell.help import palette

        offered = self.keyboard.offered()
        if name := await self.ask(palette(self.keyboard)):
            if name in offered:
                self.keyboard.perform(name, offered[name])
            else:
                self.notify("That command belongs to another pane or screen", severity="warning")

    async def do_theme(self) -> None:
        from app.tui.shell.dialogs import Choice, Picker

        own = [theme.name for theme in themes.THEMES]
        names = dict.fromkeys([*own, *sorted(self.available_themes)])
        if name := await self.ask(Picker("Theme", [Choice(name, name) for name in names])):
            self.use_theme(name)
            self.notify(f'To keep it, put theme = "{name}" in {Preferences.path()}')
