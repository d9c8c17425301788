"""The workspace's flows by namespace, and its other files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from widgets.line_list import LineList
from widgets.rows import spread
from widgets.text import literal


class Entry(NamedTuple):
    """A file, or without a path a heading. `flow` is the namespace and id of a flow."""

    label: str
    path: Path | None = None
    flow: tuple[str, str] | None = None


class Notes(NamedTuple):
    """What is drawn around an entry's label."""

    before: Text
    unsaved: bool
    aside: Text


class FlowList(LineList):
    """The cursor passes over the headings."""

    def __init__(self, notes: Callable[[Entry], Notes]) -> None:
        super().__init__(empty="Looking for flows…")
        self.entries: Sequence[Entry] = ()
        self._notes = notes

    @property
    def current(self) -> Entry | None:
        return self.entries[self.cursor] if self.entries else None

    @property
    def shows_cursor(self) -> bool:
        return True

    def select(self, path: Path) -> None:
        self.move_to(next((index for index, entry in enumerate(self.entries) if entry.path == path), self.cursor))

    def go_to(self, index: int) -> None:
        step = 1 if index >= self.cursor else -1
        index = max(0, min(index, self.row_count - 1))
        while 0 <= index < self.row_count and self.entries[index].path is None:
            index += step
        # A heading comes into sight with its first file.
        self._top = min(self._top, max(index - 1, 0))
        super().go_to(max(index, 1))

    @property
    def row_count(self) -> int:
        return len(self.entries)

    def row_text(self, index: int) -> str:
        entry = self.entries[index]
        return ".".join(entry.flow) if entry.flow else entry.label

    def draw_row(self, index: int, width: int) -> list[Text]:
        entry = self.entries[index]
        if entry.path is None:
            return [literal(entry.label, "bold dim")]
        before, unsaved, aside = self._notes(entry)
        aside = Text.assemble(("* ", "yellow") if unsaved else "", aside)
        return [spread(Text.assemble(before, " ", literal(entry.label)), aside, width)]
