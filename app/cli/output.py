"""Printing: JSON, tables, errors, and problems with the line that they are on."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from engine.errors import FlowdeckError

if TYPE_CHECKING:
    from engine.model.problems import Problem, Source

_COLOURS = {"error": "1;31", "warning": "1;33", "hint": "36", "dim": "2", "bold": "1", "success": "32"}
# Escape sequences whole, then single control characters other than the tab and the line feed.
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_EXCERPT_WIDTH = 110


def harmless(text: str) -> str:
    """Users' text must not be able to drive the terminal."""
    return _CONTROL.sub("", text)


def paint(text: str, role: str, stream: TextIO | None = None) -> str:
    has_colour = (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if has_colour else text


def print_json(value: Any) -> None:
    from engine.store.codec import encode

    sys.stdout.flush()
    sys.stdout.buffer.write(encode(value) + b"\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns two spaces apart, one row to a line."""
    lines = [header, *([harmless(cell).replace("\n", " ") for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    texts = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    print(paint(texts[0], "bold"), *texts[1:], sep="\n")


def print_error(error: FlowdeckError) -> None:
    print(paint("error:", "error", sys.stderr), harmless(error.message), file=sys.stderr)
    if error.hint:
        print(paint("hint:", "hint", sys.stderr), harmless(error.hint), file=sys.stderr)


def print_problems(source: "Source", problems: Iterable["Problem"], stream: TextIO) -> None:
    for problem in problems:
        print(format_problem(source, problem, stream), file=stream)


def format_problem(source: "Source", problem: "Problem", stream: TextIO) -> str:
    """`file:line:column: severity: message`, then the line with the place marked, then the hint."""
    line, column = source.position(problem.start)
    severity = paint(f"{problem.severity}:", problem.severity, stream)
    text = _CONTROL.sub(lambda found: "?" * len(found[0]), source.line(line)).replace("\t", " ")
    skipped = max(column - _EXCERPT_WIDTH // 2, 0) if len(text) > _EXCERPT_WIDTH else 0
    excerpt, indent = text[skipped : skipped + _EXCERPT_WIDTH], column - 1 - skipped
    marks = "^" * max(min(problem.end - problem.start, len(excerpt) - indent), 1)
    lines = [
        f"{shown_path(source)}:{line}:{column}: {severity} {harmless(problem.message)}",
        paint(f"{line:5} |", "dim", stream) + f" {excerpt}",
        paint("      |", "dim", stream) + " " * (indent + 1) + paint(marks, problem.severity, stream),
    ]
    if problem.hint:
        lines.append(f"   {paint('hint:', 'hint', stream)} {harmless(problem.hint)}")
    return "\n".join(lines)


def shown_path(source: "Source") -> str:
    """Relative to the current folder, if it lies under that."""
    if source.path is None:
        return "<text>"
    relative = os.path.relpath(source.path)
    return str(source.path) if relative.startswith("..") else relative
