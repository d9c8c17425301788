"""What a script prints: lines for the log, and `::{...}::` lines that carry outputs, metrics and messages."""

import re
from collections.abc import Callable
from math import isfinite
from typing import Any

import msgspec

from engine import limits
from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.expressions import parse_json, to_text
from engine.model.records import Level
from engine.model.times import parse_duration

CHUNK_BYTES = 256 * 1024
"""The most to feed at once, and about the length at which a line of the log is cut in two."""

_OPENING = b"::{"


class _Metric(msgspec.Struct):
    name: str
    type: str
    value: float | str
    tags: dict[str, Any] | None = None


class _Message(msgspec.Struct):
    message: Any = ""
    level: str = "INFO"


class _Data(msgspec.Struct):
    outputs: dict[str, Any] | None = None
    metrics: list[_Metric] | None = None
    logs: list[_Message] | None = None


class Printed:
    """Both streams of one script. Feed each from one thread, and close them at the end."""

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.vars: dict[str, Any] = {}
        self.stdout, self.stderr = Stream(self, Level.INFO), Stream(self, Level.ERROR)
        self.log_lines: Callable[[Level, bytes], None] = context.log.lines
        """A tool whose log has a format of its own puts its reader here."""

    def close(self) -> None:
        self.stdout.close()
        self.stderr.close()

    def take_data(self, line: bytes) -> None:
        try:
            self._apply(msgspec.convert(parse_json(line[2:-2].decode(errors="replace")), _Data))
        except (FlowdeckError, ValueError, ArithmeticError, RecursionError, msgspec.MsgspecError) as error:
            shown = self.context.run.masker.mask_bytes(line)[:200].decode(errors="replace")
            self.context.log.warn(f"this line looks like outputs but cannot be read ({error}): {shown}")

    def _apply(self, data: _Data) -> None:
        self.vars |= data.outputs or {}
        for entry in data.logs or ():
            name = entry.level.upper()
            level = Level.WARN if name == "WARNING" else Level.__members__.get(name, Level.INFO)
            self.context.log.message(level, to_text(entry.message))
        for metric in data.metrics or ():
            kind, value = metric.type, metric.value
            if kind not in ("counter", "timer", "gauge"):
                raise ValueError("a metric is a counter, a timer or a gauge")
            is_duration = isinstance(value, str) and value.startswith("P")
            number = parse_duration(str(value)).total_seconds() if is_duration else float(value)
            if not isfinite(number):
                raise ValueError("a metric's value must be finite")
            tags = {name: to_text(tag) for name, tag in (metric.tags or {}).items()}
            self.context.metric(metric.name, number, kind, tags)  # type: ignore[arg-type]


class Stream:
    """Turns writes of any size into whole lines, so that a secret is masked wherever the writes divide it."""

    def __init__(self, printed: Printed, level: Level) -> None:
        self._printed, self.level = printed, level
        self.last_lines = b""
        self._rest = bytearray()
        self._is_cut = False  # the start of this line has been logged already
        self._after_return = False

    def feed(self, data: bytes) -> None:
        # As in Kestra, a carriage return ends a line too, which is what shows progress bars as they move.
        if self._after_return:
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = data.rfind(b"\n")
        if end >= 0:
            self._emit(b"".join((self._rest, data[:end])) if self._rest else data[:end])
            self._rest.clear()
        self._rest += data[end + 1 :]
        if len(self._rest) > CHUNK_BYTES:
            self._cut()

    def close(self) -> None:
        if self._rest:
            self._emit(bytes(self._rest))
            self._rest.clear()

    def _emit(self, lines: bytes) -> None:
        printed, done = self._printed, 0
        # Searching for one byte is ten times as fast as searching for three.
        if b"{" in lines and _OPENING in lines:
            for match in re.finditer(rb"(?m)^::\{.*\}::$", lines):
                if match.start() or not self._is_cut:
                    if match.start() > done:
                        self._log(lines[done : match.start() - 1])
                    printed.take_data(match[0])
                    done = match.end() + 1
        if done <= len(lines):
            self._log(lines[done:])
        self._is_cut = False

    def _log(self, lines: bytes) -> None:
        self.last_lines = lines
        self._printed.log_lines(self.level, lines)

    def _cut(self) -> None:
        """Log the start of a line that will not end, and keep back what may be the start of a secret."""
        context = self._printed.context
        if not self._is_cut and self._rest.startswith(_OPENING):
            if len(self._rest) <= limits.OUTPUT_BYTES:
                return
            context.log.warn(f"a line of outputs is over {limits.OUTPUT_BYTES // limits.MIB} MiB; use outputFiles")
        masker = context.run.masker
        text = masker.mask_bytes(bytes(self._rest))
        end = len(text) - max(masker.longest, 4)
        for _ in range(3):
            if end > 0 and text[end] & 0xC0 == 0x80:  # inside a character
                end -= 1
        if end > 0:
            self._log(text[:end])
            self._rest[:] = text[end:]
            self._is_cut = True
