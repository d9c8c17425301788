"""The header and the footer."""

from collections.abc import Iterable

from rich.text import Text
from textual import events
from textual.timer import Timer
from textual.widget import Widget

from widgets.text import plain

_SECTIONS = ("Flows", "Executions", "KV", "Triggers")
_ROOMY = 100
_NOTICES = {"information": ("", "green", 3), "warning": ("! ", "yellow", 5), "error": ("✗ ", "bold red", 10)}


class Header(Widget):
    """The screens and which one this is, where the user is within it, and badges for what is going on."""

    DEFAULT_CSS = "Header { dock: top; height: 1; background: $panel; }"
    ALLOW_SELECT = False

    _section = ""
    _place = Text()
    _badges: tuple[Text, ...] = ()

    def show(self, section: str, place: Text, badges: Iterable[Text]) -> None:
        shown = (section, place, tuple(badges))
        if shown != (self._section, self._place, self._badges):
            self._section, self._place, self._badges = shown
            self.refresh()

    def render(self) -> Text:
        roomy = self.size.width >= _ROOMY
        line = Text.assemble((" flowdeck ", "bold magenta") if roomy else "", no_wrap=True, end="")
        for number, title in enumerate(_SECTIONS, 1):
            start = len(line)
            if title.lower() == self._section:
                line.append(f" [{number} {title}]", "bold blue")
            else:
                line.append(f" {number}", "bold").append(f" {title}" if roomy or not self._place else "", "dim")
            line.apply_meta({"section": title.lower()}, start)
            line.append(" " if roomy else "")
        line.append("  ").append(self._place)
        badges = Text.assemble(" ", Text("   ").join(self._badges), " ")
        line.truncate(max(self.size.width - badges.cell_len, 1), overflow="ellipsis", pad=True)
        return line + badges

    async def on_click(self, event: events.Click) -> None:
        if section := event.style.meta.get("section"):
            await self.app.run_action(f"perform('show_{section}')")


class Footer(Widget):
    """The keys that matter here. For a moment it gives way to a notice."""

    DEFAULT_CSS = "Footer { dock: bottom; height: auto; max-height: 4; padding: 0 1; background: $panel; }"
    ALLOW_SELECT = False

    _hints: tuple[tuple[str, str, str], ...] = ()
    _notice: Text | None = None
    _timer: Timer | None = None

    def show(self, hints: Iterable[tuple[str, str, str]]) -> None:
        """Each hint is an action, its key and its label. The last two are kept when not all fit."""
        hints = tuple(hints)
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def announce(self, message: str, severity: str) -> None:
        mark, style, seconds = _NOTICES[severity]
        self._notice = Text.assemble((mark + plain(message), style))
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(seconds, self.withdraw)
        self.refresh(layout=True)

    def withdraw(self) -> None:
        if self._notice:
            self._notice = None
            self.refresh(layout=True)

    def render(self) -> Text:
        if self._notice:
            return self._notice
        hints = [
            Text.assemble((key, "bold blue"), f" {label}", meta={"action": name}) for name, key, label in self._hints
        ]
        while len(hints) > 2 and sum(hint.cell_len + 2 for hint in hints) - 2 > self.size.width:
            del hints[-3]
        return Text("  ", no_wrap=True, end="").join(hints) if hints else Text(" ")

    async def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("action"):
            await self.app.run_action(f"perform('{name}')")
