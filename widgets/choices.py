"""A list that a neighbouring text field narrows and steers, as in the palette and the completion popup."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from widgets.text import fit, plain

T = TypeVar("T")
Row = tuple[str, str, str, bool]
"""A label, a detail after it, an aside at the right edge, and whether the choice is enabled."""


def best_matches(query: str, items: Iterable[T], texts: Callable[[T], tuple[str, str]]) -> list[T]:
    """The items whose name or description has each word of the query, the closest names first."""
    words = query.casefold().split()
    scattered = [re.compile("".join(f"[^{re.escape(c)}]*+{re.escape(c)}" for c in word)) for word in words]
    ranked = []
    for item in items:
        name, description = (text.casefold() for text in texts(item))
        rank = 0
        for word, letters in zip(words, scattered, strict=True):
            if (at := name.find(word)) >= 0:
                rank += 0 if at == 0 else 1 if not name[at - 1].isalnum() else 2
            elif word in description:
                rank += 4
            elif letters.match(name):
                rank += 8
            else:
                break
        else:
            ranked.append((rank, item))
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]


class ChoiceList(Widget):
    """Rows with a cursor. It never takes the focus, and draws only the rows that fit."""

    DEFAULT_CSS = """
    ChoiceList {
        height: auto;
        & > .choices--cursor { background: $primary 25%; text-style: bold; }
        &:ansi > .choices--cursor { background: ansi_default; text-style: bold reverse; }
    }
    """
    COMPONENT_CLASSES = {"choices--cursor"}
    ALLOW_SELECT = False

    class Clicked(Message):
        """A row was clicked, and the cursor is on it."""

    cursor = 0
    _top = 0
    _rows: Sequence[Row] = ()

    def show(self, rows: Sequence[Row]) -> None:
        self._rows, self.cursor, self._top = rows, 0, 0
        self.refresh(layout=True)

    def steer(self, key: str) -> bool:
        """Move the cursor, if this is a key that does."""
        page = max(self.size.height - 1, 1)
        step = {"up": -1, "down": 1, "pageup": -page, "pagedown": page}.get(key)
        if step is None or not self._rows:
            return False
        wanted = self.cursor + step
        self.cursor = wanted % len(self._rows) if abs(step) == 1 else max(0, min(wanted, len(self._rows) - 1))
        self.refresh()
        return True

    def get_content_height(self, *_: object) -> int:
        return max(len(self._rows), 1)

    def render(self) -> Text:
        if not self._rows:
            return Text("  Nothing matches.", "dim")
        width, height = self.size
        self._top = max(min(self._top, self.cursor), self.cursor - height + 1)
        rows = self._rows[self._top : self._top + height]
        column = min(max(cell_len(row[0]) for row in rows), width * 3 // 5)
        lines = []
        for index, (label, detail, aside, enabled) in enumerate(rows, self._top):
            label, aside = plain(label), plain(aside, width // 3)
            line = Text("> " if index == self.cursor else "  ", "" if enabled else "dim")
            line.append(fit(label, max(column, cell_len(label)))).append(f"  {plain(detail)}" if detail else "", "dim")
            line.truncate(max(width - cell_len(aside) - 2, 1), overflow="ellipsis", pad=True)
            line.append(f" {aside} ", "blue")
            if index == self.cursor:
                line.stylize(self.get_component_rich_style("choices--cursor", partial=False).background_style)
                line.stylize("bold reverse" if self.app.native_ansi_color else "bold")
            lines.append(line)
        return Text("\n", no_wrap=True).join(lines)

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if (offset := event.get_content_offset(self)) and self._top + offset.y < len(self._rows):
            self.cursor = self._top + offset.y
            self.post_message(self.Clicked())
