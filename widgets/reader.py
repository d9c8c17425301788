"""Text to scroll through."""

from textual.binding import Binding
from textual.containers import VerticalScroll


class Reader(VerticalScroll):
    """Scrolls by the same keys as the lists."""

    DEFAULT_CSS = "Reader { scrollbar-size: 1 1; }"
    BINDINGS = [
        Binding("j", "scroll_down"),
        Binding("k", "scroll_up"),
        Binding("g", "scroll_home"),
        Binding("G", "scroll_end"),
        Binding("space", "page_down"),
    ]
