"""Draws a whole app in ASCII, so that no widget needs a second set of glyphs."""

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from widgets.states import to_ascii


class AsciiFilter(LineFilter):
    """Replaces glyphs, bars and borders in every line on its way to the terminal."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style, control) for text, style, control in segments]
