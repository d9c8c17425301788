"""Pieces that the Flows screen's lists share."""

from collections.abc import Iterable

from rich.text import Text

SEVERITY_LOOKS = {"error": ("E", "red"), "warning": ("W", "yellow"), "hint": ("i", "blue")}
"""The letter and the style of each kind of problem, the gravest first."""


def spread(left: Text, right: Text, width: int) -> Text:
    """One line with `right` at its right edge. `left` is cut to make room."""
    right.rstrip()
    left.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " " if right else "", right)


def tally(severities: Iterable[str]) -> Text:
    """`E2 W1`. Hints are not counted."""
    found = list(severities)
    counts = ((found.count(name), *SEVERITY_LOOKS[name]) for name in ("error", "warning"))
    return Text(" ").join(Text(f"{letter}{count}", style) for count, letter, style in counts if count)
