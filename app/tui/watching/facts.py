"""The lines that details are made of."""

from collections.abc import Iterator

from rich.text import Text

from widgets.text import fit, literal, plain
from widgets.text_lines import Line

_NAME_WIDTH = 13
_SHORT_LINE = 44
_MOST_LINES = 2000


def first_lines(text: str, most: int = _MOST_LINES) -> list[str]:
    """Printable lines, and after `most` of them how many more there are."""
    *lines, last = text.split("\n", most)
    if len(lines) == most and (more := last.count("\n")):
        last = f"… and {more + 1:,} more lines"
    return [plain(line.removesuffix("\r")) for line in (*lines, last)]


def heading(title: str) -> Iterator[Line]:
    yield Line(Text())
    yield Line(literal(title, "bold"))


def fact(name: str, text: str, style: str = "", *, arrow: bool = False) -> Iterator[Line]:
    """A name beside its value. A value of several lines, or a long one with a long name, goes below it."""
    lines = first_lines(text.removesuffix("\n"))
    lead = Text("→ " if arrow else "  ", "bold green")
    width = max(_NAME_WIDTH - 2, len(name))
    if len(lines) > 1 or (width > _NAME_WIDTH and width + len(text) > _SHORT_LINE):
        yield Line(Text("→ rendered", "bold green") if arrow else literal(name, "blue"), copied=text)
        yield from (Line(Text(line, style), Text("  │ ", "green" if arrow else "dim"), text) for line in lines)
    else:
        yield Line(Text(lines[0], style), Text.assemble((fit(plain(name), width), "blue"), lead), text)
