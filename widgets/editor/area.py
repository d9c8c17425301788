"""Textual's `TextArea`, made to cost the same at any length of file. Every use of its private parts is in here.

It never wraps, draws each row itself with marks in the gutter, and can swap between several texts.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import ClassVar, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.document._document import Document, EditResult, Location, Selection
from textual.document._document_navigator import DocumentNavigator
from textual.document._history import EditHistory
from textual.document._wrapped_document import WrappedDocument
from textual.geometry import Offset, Region, Size
from textual.reactive import Reactive, reactive
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import TextArea

from widgets.editor.embedded import Span
from widgets.editor.highlight import Highlighter

_LINE_END = re.compile(r"\r\n?|\n")
_CONTEXT = 2
_REVERSED = Style(color="default", reverse=True, dim=False)
_WIDTH_STEP = 64  # A change of virtual size lays out the screen, so the width grows in steps.


class Mark(NamedTuple):
    """One character in the gutter."""

    glyph: str = " "
    style: str = ""


class Underline(NamedTuple):
    """A stretch of a row that has a problem."""

    start: int
    end: int
    style: str


def _shown(line: str) -> str:
    """A line with a visible character, one for one, in place of each that would disturb the terminal."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else {"\t": "→", "\xa0": "·"}.get(c, "\ufffd") for c in line)


class Sheet(Document):
    """A text with its undo history, its marks and its place in view. Lines end in LF, and only there."""

    def __init__(self, text: str = "", language: str = "") -> None:
        """`language` is `yaml`, a name that Pygments knows, or the name of a file."""
        self._newline = "\n"
        self._lines = _LINE_END.split(text)
        self._widest = max(map(cell_len, self._lines))
        self._text: str | None = None
        self.version = 0
        self.highlighter = Highlighter(self._lines, language)
        self.history = EditHistory(max_checkpoints=1000, checkpoint_timer=2.0, checkpoint_max_characters=100)
        self.selection = Selection()
        self.scroll = Offset()
        self.marks: Mapping[int, tuple[Mark, Mark]] = {}
        self.underlines: Mapping[int, Sequence[Underline]] = {}

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = "\n".join(self._lines)
        return self._text

    def get_size(self, tab_width: int) -> Size:
        return Size((self._widest // _WIDTH_STEP + 2) * _WIDTH_STEP, len(self._lines))

    def replace_range(self, start: Location, end: Location, text: str) -> EditResult:
        last = len(self._lines) - 1
        (top, left), (bottom, right) = (min(place, (last, len(self._lines[last]))) for place in sorted((start, end)))
        replaced = self.get_text_range((top, left), (bottom, right))
        new = _LINE_END.split(text)
        new[0] = self._lines[top][:left] + new[0]
        result = EditResult((top + len(new) - 1, len(new[-1])), replaced)
        new[-1] += self._lines[bottom][right:]
        self._lines[top : bottom + 1] = new
        self._widest = max(self._widest, *map(cell_len, new))
        self._text = None
        self.version += 1
        self.highlighter.forget(top)
        # Marks keep to their lines until new ones are worked out.
        shift = len(new) - 1 - (bottom - top)
        self.marks = {row + shift * (row > top): m for row, m in self.marks.items() if not top < row <= bottom}
        self.underlines = {r + shift * (r > top): u for r, u in self.underlines.items() if not top <= r <= bottom}
        return result


class _Unwrapped(WrappedDocument):
    """Each line is one row, so there is nothing to work out ahead."""

    def wrap(self, width: int, tab_width: int | None = None) -> None:
        pass

    def wrap_range(self, start: Location, old_end: Location, new_end: Location) -> None:
        pass

    @property
    def height(self) -> int:
        return self.document.line_count

    def get_offsets(self, line_index: int) -> list[int]:
        return []

    def get_sections(self, line_index: int) -> list[str]:
        return [self.document[line_index]]

    def location_to_offset(self, location: Location) -> Offset:
        row = min(location[0], self.height - 1)
        return Offset(cell_len(_shown(self.document[row][: location[1]])), row)

    def offset_to_location(self, offset: Offset) -> Location:
        row = max(0, min(offset.y, self.height - 1))
        return row, self.get_target_document_column(row, offset.x, 0)

    def get_target_document_column(self, line_index: int, x_offset: int, y_offset: int) -> int:
        line = _shown(self.document[line_index])
        return len(line) if x_offset >= cell_len(line) else len(set_cell_size(line, max(x_offset, 0)))


class Area(TextArea):
    """Shows and edits one `Sheet` at a time."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"area--row", "area--selection"}
    DEFAULT_CSS = """
    Area, Area:focus { border: none; padding: 0; background: $background; scrollbar-size: 0 1; }
    Area {
        &:focus > .area--row { background: $foreground 6%; }
        & > .area--selection { background: $primary 35%; }
        &:ansi:focus > .area--row, &:ansi > .area--selection { background: ansi_default; }
    }
    """

    selection: Reactive[Selection] = reactive(Selection(), init=False, always_update=True, repaint=False)

    def __init__(self, sheet: Sheet, *, id: str | None = None) -> None:
        self.sheet = sheet
        self._painted: dict[int, Strip] = {}
        self.sought: re.Pattern[str] | None = None
        """Its matches are highlighted."""
        super().__init__(soft_wrap=False, tab_behavior="indent", show_line_numbers=True, id=id)
        self.set_reactive(TextArea.cursor_blink, False)

    def show(self, sheet: Sheet) -> None:
        """Turn to another text, which is found as it was left."""
        self.sheet.selection, self.sheet.scroll = self.selection, self.scroll_offset
        self.sheet = sheet
        self._set_document("", None)
        self.scroll_to(*sheet.scroll, animate=False, force=True)
        self.selection = sheet.selection
        self.record_cursor_width()
        self.refresh()

    def on_mount(self) -> None:
        if not Highlighter.embeds:
            self.call_after_refresh(self.set_timer, 0.02, self._colour_scripts)

    def _colour_scripts(self) -> None:
        Highlighter.embeds = True
        self.sheet.highlighter.forget(self.sheet.line_count)
        self.refresh()

    def _set_document(self, text: str, language: str | None) -> None:
        self.document, self.history = self.sheet, self.sheet.history
        self.wrapped_document = _Unwrapped(self.sheet)
        self.navigator = DocumentNavigator(self.wrapped_document)
        self._refresh_size()

    def find_matching_bracket(self, bracket: str, search_from: Location) -> None:
        """Not done: after an unclosed `{{` it would read the rest of the file at every key."""

    @property
    def gutter_width(self) -> int:
        return max(len(str(self.document.line_count)), 2) + 4

    def repaint(self) -> None:
        """Send only the rows that now look different, which over a slow link is what makes typing quick."""
        if not self._painted:
            self.refresh()
        for y, strip in self._painted.items():
            if self._draw(y) is not strip:
                self.refresh(Region(0, y, self.size.width, 1))

    def _watch_selection(self, previous_selection: Selection, selection: Selection) -> None:
        super()._watch_selection(previous_selection, selection)
        self.repaint()

    def _build_highlight_map(self) -> None:
        """TextArea calls this after each edit."""
        self.repaint()

    def on_resize(self) -> None:
        self._painted.clear()
        self.call_after_refresh(self.scroll_cursor_visible)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        """Keep a little context around the cursor, and the start of the lines in sight whenever it can be."""
        self._cursor_offset = self.wrapped_document.location_to_offset(self.cursor_location)
        (x, y), before = self._cursor_offset, self.scroll_offset
        width, height = self.scrollable_content_region.size
        room, margin = width - self.gutter_width - 1, 0 if self._selecting else min(_CONTEXT, (height - 1) // 2)
        if room < 1 or height < 1:
            return Offset()
        left = 0 if x < room and not self._selecting else before.x if 0 <= x - before.x < room else x - room * 2 // 3
        is_far = not -height < y - before.y < 2 * height
        top = y - height // 2 if center or is_far else max(min(before.y, y - margin), y + margin + 1 - height)
        if (left, top) != before:
            self.scroll_to(left, top, animate=False, force=True)
        return self.scroll_offset - before

    def render_lines(self, crop: Region) -> list[Strip]:
        self._looks = (self.rich_style, *map(self.get_component_rich_style, ("area--row", "area--selection")))
        self._width = self.scrollable_content_region.width
        return ScrollView.render_lines(self, crop)

    def render_line(self, y: int) -> Strip:
        self._painted[y] = self._draw(y)
        return self._painted[y]

    def _draw(self, y: int) -> Strip:
        left, top = self.scroll_offset
        row, sheet = top + y, self.sheet
        base, current, selected = self._looks
        if row >= sheet.line_count:
            return _draw_row("", (), (), (), base, 0, self._width)
        line = sheet.lines[row]
        overlays = [(start, end, Style.parse(style)) for start, end, style in sheet.underlines.get(row, ())]
        if self.sought:
            overlays += ((*match.span(), Style.parse("yellow underline")) for match in self.sought.finditer(line))
        (first, start), (last, end) = sorted(self.selection)
        if first <= row <= last and not self.selection.is_empty:
            look = _REVERSED if self.app.native_ansi_color else selected.background_style
            overlays.append((start if row == first else 0, end if row == last else len(line) + 1, look))
        cursor_row, column = self.selection.end
        if row == cursor_row:
            base += current.background_style
            if self.has_focus:
                overlays.append((column, column + 1, Style(color=base.color, reverse=True, dim=False)))
        gutter = (
            *sheet.marks.get(row, (Mark(), Mark())),
            Mark(f"{row + 1:>{self.gutter_width - 3}} ", "bold" if row == cursor_row else "dim"),
        )
        return _draw_row(line, sheet.highlighter.spans(row), tuple(overlays), gutter, base, left, self._width)


@lru_cache(maxsize=1024)
def _draw_row(
    line: str,
    spans: tuple[Span, ...],
    overlays: tuple[tuple[int, int, Style], ...],
    gutter: tuple[Mark, ...],
    base: Style,
    left: int,
    width: int,
) -> Strip:
    margin = [Segment(glyph, base + Style.parse(style or "none")) for glyph, style in gutter]
    room = max(width - sum(len(mark.glyph) for mark in gutter), 1)
    text = _shown(line[: 2 * (left + room)]) + " "
    looks = [base] * len(text)
    for start, end, name in spans:
        looks[start:end] = [base + Style.parse(name)] * (min(end, len(text)) - start)
    for start, end, style in overlays:
        looks[start:end] = [look + style for look in looks[start:end]]
    segments, at = [], 0
    for look, run in groupby(looks):
        length = len(list(run))
        segments.append(Segment(text[at : at + length], look))
        at += length
    body = Strip(segments)
    if body.cell_length - 1 > left + room:
        return Strip([*margin, *body.crop(left, left + room - 1), Segment("…", base + Style(dim=True))], width)
    return Strip([*margin, *body.crop_extend(left, left + room, base)], width)
