"""Users' text made harmless for a terminal: no markup, no control sequences, no unbounded lines.

Only rich is imported, so that the command line can use this too.
"""

import re

from rich.ansi import AnsiDecoder
from rich.cells import cell_len, set_cell_size
from rich.style import Style, StyleType
from rich.text import Text

LINE_LIMIT = 10_000
"""The characters of one line that are shown. Copying and exporting give the whole."""

_CSI = r"\x1b\[[0-?]*[ -/]*[@-~]"
# Titles, links and clipboard writes. The bound keeps unterminated ones from being scanned again and again.
_STRING = r"\x1b[\]PX^_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)"
_SEQUENCE = re.compile(rf"{_CSI}|{_STRING}|\x1b[()][0-~]")
_COLOUR = re.compile(r"(\x1b\[[0-9;]{0,64}m)")
# Control codes, line separators, overrides of writing direction, and lone surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STEADY = Style(conceal=False, blink=False, blink2=False)  # A program may colour its text, but not hide it.


def without_sequences(text: str) -> str:
    """The text without its colours and other escape sequences."""
    return _SEQUENCE.sub("", text)


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    text = without_sequences(text).replace("\r\n", "↵").replace("\n", "↵").expandtabs(4)
    return _UNPRINTABLE.sub("\ufffd", text)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"


def plain(text: str, limit: int = LINE_LIMIT) -> str:
    """One printable line. It is still a `str`, so give it to Textual only where markup is off."""
    return _printable(_cut(text, limit))


def plain_lines(text: str, limit: int = LINE_LIMIT) -> list[str]:
    """The printable lines of a text."""
    return [plain(line.removesuffix("\r"), limit) for line in text.split("\n")]


def literal(text: str, style: StyleType = "", limit: int = LINE_LIMIT) -> Text:
    """One line that shows as it reads: for cells, labels and titles."""
    return Text(plain(text, limit), style, no_wrap=True, overflow="ellipsis", end="")


def literal_block(text: str, style: StyleType = "", limit: int = LINE_LIMIT) -> Text:
    """Like `literal`, but keeps line breaks and wraps."""
    return Text("\n".join(plain_lines(text, limit)), style, end="")


def coloured(line: str, style: StyleType = "", limit: int = LINE_LIMIT) -> Text:
    """A line that a program printed, with its colours and without any other control sequence."""
    # A progress bar redraws itself after a carriage return; a terminal would show its last state.
    line = line.rstrip("\r").rpartition("\r")[2]
    if "\x1b" not in line:
        return literal(line, style, limit)
    parts = _COLOUR.split(_cut(line, limit))
    parts[::2] = map(_printable, parts[::2])
    text = AnsiDecoder().decode_line("".join(parts))
    text.spans = [span._replace(style=span.style + _STEADY) for span in text.spans if isinstance(span.style, Style)]
    text.style, text.no_wrap, text.end = style, True, ""
    return text


def fit(line: str, width: int, *, right: bool = False) -> str:
    """A printable line padded, or cut with an ellipsis, to exactly `width` cells."""
    spare = width - cell_len(line)
    if spare < 0:
        return f"{set_cell_size(line, width - 1)}…" if width > 0 else ""
    return " " * spare + line if right else line + " " * spare
