"""What is wrong with a flow, as data, so that the gutter, the command line and JSON agree."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Literal

from msgspec import Struct

from engine import limits
from engine.errors import FlowdeckError, LimitError

Severity = Literal["error", "warning", "hint"]


class Edit(Struct, frozen=True):
    """Replace the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Fix(Struct, frozen=True):
    """Edits that mend a problem. A safe fix cannot change what the author meant, so `--fix` applies it."""

    title: str
    edits: tuple[Edit, ...]
    safe: bool = False


class Problem(Struct, frozen=True):
    """One fault, on the characters from `start` up to `end`."""

    severity: Severity
    code: str
    message: str
    start: int
    end: int
    hint: str | None = None
    fix: Fix | None = None

    @property
    def is_gap(self) -> bool:
        """Whether the flow is sound here, but asks for something that flowdeck lacks."""
        return self.code.startswith("unsupported-")


class Source:
    """A document's text, with line feeds for line ends, and the file that it came from."""

    def __init__(self, text: str, path: Path | None = None) -> None:
        self.text = text
        self.path = path

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            with path.open("rb") as file:
                content = file.read(limits.FLOW_BYTES + 1)  # a pipe or a device has no size to ask for
            if len(content) > limits.FLOW_BYTES:
                raise LimitError(f"{path} is larger than {limits.FLOW_BYTES // limits.MIB} MiB")
            return cls(content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"), path)
        except OSError as error:
            raise FlowdeckError(f"cannot read {path}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise FlowdeckError(f"{path}:{line}: the text is not UTF-8", hint="save the file as UTF-8") from None

    @cached_property
    def line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")[:-1]), initial=0))

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both counted from 1."""
        offset = max(offset, 0)
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def offset(self, line: int, column: int = 1) -> int:
        return self.line_starts[min(line, len(self.line_starts)) - 1] + column - 1

    def line(self, number: int) -> str:
        start = self.line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start:] if end < 0 else self.text[start:end]
