"""The lines that details are made of."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from widgets.text import fit, literal, plain
from widgets.text_lines import Line

_NAME_WIDTH, _WIDEST_NAME = 11, 22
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


def name_width(names: Iterable[str]) -> int:
    """The width that lines up the values of several facts."""
    return max([_NAME_WIDTH, *(len(name) for name in names if len(name) <= _WIDEST_NAME)])


def fact(name: str, text: str, style: str = "", *, width: int = _NAME_WIDTH, lead: str = " ") -> Iterator[Line]:
    """A name beside its value, with `lead` between. A value of several lines, or a long name's, goes below it."""
    lines = first_lines(text.removesuffix("\n"))
    if len(lines) == 1 and len(name) <= max(width, _SHORT_LINE - len(text)):
        label = Text.assemble((fit(plain(name), max(width, len(name))), "blue"), (f"{lead} ", "bold green"))
        yield Line(Text(lines[0], style), label, text)
        return
    yield Line(literal(name, "blue"), copied=text)
    digits = len(str(len(lines))) + 1
    for number, line in enumerate(lines, 1):
        yield Line(Text(line, style), Text(f"{number if len(lines) > 1 else '':>{digits}} │ ", "dim"), text)
