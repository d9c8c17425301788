"""A flow's text line by line, for the checks that must work where a parser gives up."""

import re

from msgspec import Struct
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import YAMLError

_PARTS = re.compile(
    r"(?P<indent>\s*)(?P<dashes>(?:-(?: +|$))*)(?:(?P<key>[\w.$/-]+|\"[^\"]*\"|'[^']*') *:(?:[ \t]+|$))?"
)
_OPENS_BLOCK = re.compile(r"[|>][-+0-9]*\s*(#.*)?")


class Line(Struct):
    """`start` is its offset in the text. `block` is the key of the block scalar that it lies in, if any."""

    start: int
    text: str
    indent: str
    dashes: str
    key: str | None
    value: str
    block: str | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text.rstrip())

    @property
    def key_column(self) -> int:
        return len(self.indent) + len(self.dashes)

    @property
    def value_start(self) -> int:
        return self.end - len(self.value)

    @property
    def is_blank(self) -> bool:
        return not self.text.strip() or self.text.lstrip().startswith("#")

    @property
    def opens_block(self) -> bool:
        return bool(self.key or self.dashes) and _OPENS_BLOCK.fullmatch(self.value) is not None


def lines_of(text: str) -> list[Line]:
    lines, start = [], 0
    opener: Line | None = None
    for raw in text.split("\n"):
        parts = _PARTS.match(raw)
        assert parts
        line = Line(start, raw, parts["indent"], parts["dashes"], parts["key"], raw[parts.end() :].rstrip())
        depth = len(line.indent.expandtabs(2))
        if opener and (
            not raw.strip() or depth > len(opener.indent.expandtabs(2)) + len(opener.dashes) * bool(opener.key)
        ):
            line.block = opener.key or "-"
        else:
            opener = line if line.opens_block else None
        lines.append(line)
        start += len(raw) + 1
    return lines


def fault_lines(text: str) -> list[int]:
    """The lines, from 0, that the first YAML fault may lie on. Empty if there is none."""
    try:
        for _ in iter(CParser(text).get_event, None):
            pass
    except (YAMLError, UnicodeError) as error:
        opened, noticed = (getattr(error, name, None) for name in ("context_mark", "problem_mark"))
        is_unclosed = "block" not in (getattr(error, "context", None) or "block")
        return [mark.line for mark in ((opened, noticed) if is_unclosed else (noticed,)) if mark] or [0]
    return []
