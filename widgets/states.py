"""How states and log levels look. A state is never colour alone: each has a glyph.

Styles name the terminal's sixteen colours, which suit every theme. Nothing is imported, so that the command line can
use this too.
"""

WAITING = "○"
BREAKPOINT_MARK = "●"
MOCKED_MARK = "~"
REUSED_MARK = "="

_LOOKS = {
    "RUNNING": ("▸", "cyan"),
    "SUCCESS": ("✓", "green"),
    "WARNING": ("!", "yellow"),
    "FAILED": ("✗", "red"),
    "RETRYING": ("↻", "yellow"),
    "RETRIED": ("↻", "yellow"),
    "RESTARTED": ("↻", "cyan"),
    "RESUBMITTED": ("↻", "yellow"),
    "PAUSED": ("‖", "magenta"),
    "BREAKPOINT": ("◆", "magenta"),
    "KILLING": ("⊘", "yellow"),
    "KILLED": ("⊘", "red"),
    "CANCELLED": ("⊘", "dim"),
    "SKIPPED": ("»", "dim"),
}
_NOT_STARTED = (WAITING, "dim")

LEVEL_STYLES = {"TRACE": "dim", "DEBUG": "dim", "INFO": "blue", "WARN": "yellow", "ERROR": "bold red"}
"""Kestra's log levels, from the least to the most severe."""

# Each stand-in is one cell wide, like its glyph, so that layouts hold.
_STAND_INS = {
    "o": "○",
    ">": "▸▶→›⇢↳",
    "_": "»",
    "+": "✓┌┐└┘├┤┬┴┼╭╮╰╯",
    "x": "✗×",
    "@": "↻",
    '"': "‖",
    "*": "◆●•",
    "/": "⊘",
    "#": "█▇▆┏┓┗┛┃",
    ".": "░…·▁",
    ":": "▂▃┊",
    "=": "━▄▅",
    "-": "─╌–—",
    "|": "│▏▎▌▐▊▕",
    "v": "▾▼↓",
    "^": "↑▲",
    "<": "←‹⇠",
    "$": "↵",
    "?": "\ufffd",
}
_TO_ASCII = {ord(glyph): stand_in for stand_in, glyphs in _STAND_INS.items() for glyph in glyphs}


def glyph(state: str | None) -> str:
    """The glyph for a Kestra state. `None` is a task that has not run."""
    return _LOOKS.get(state or "", _NOT_STARTED)[0]


def style(state: str | None) -> str:
    """The rich style for a Kestra state."""
    return _LOOKS.get(state or "", _NOT_STARTED)[1]


def badge(state: str) -> tuple[str, str]:
    """`✗ FAILED` and its style, as `Text.assemble` takes them."""
    return f"{glyph(state)} {state}", style(state)


def to_ascii(text: str) -> str:
    """Replace the interface's glyphs, bars and borders, for terminals without UTF-8."""
    return text if text.isascii() else text.translate(_TO_ASCII)
