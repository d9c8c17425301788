"""The lines that details are made of."""

from collections.abc import Iterator

from rich.text import Text

from widgets.text import fit, literal, plain, plain_lines
from widgets.text_lines import Line

_NAME_WIDTH = 13


def heading(title: str) -> Iterator[Line]:
    yield Line(Text())
    yield Line(literal(title, "bold"))


def fact(name: str, text: str, style: str = "", *, arrow: bool = False) -> Iterator[Line]:
    """A name beside its value. A long name, or a value of several lines, puts the value below."""
    lines = plain_lines(text.removesuffix("\n"))
    lead = Text("→ " if arrow else "  ", "bold green")
    if len(lines) > 1 or len(name) > _NAME_WIDTH - 2:
        yield Line(Text("→ rendered", "bold green") if arrow else literal(name, "blue"), copied=text)
        yield from (Line(Text(line, style), Text("  │ ", "green" if arrow else "dim"), text) for line in lines)
    else:
        yield Line(Text(lines[0], style), Text.assemble((fit(plain(name), _NAME_WIDTH - 2), "blue"), lead), text)
