"""JSON, whether a file holds one value, one a line, or one long array."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import msgspec

from engine.formats import FormatError
from engine.formats.text import reading, writing

_CHUNK = 1 << 18
# A token cut off by the end of the buffer fails, or passes for a shorter number, no further back than this.
_LOOKAHEAD = 16
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=str)


def read_rows(path: Path, *, charset: str = "UTF-8", unwrap: bool = True) -> Iterator[Any]:
    """Each top-level value or, with `unwrap`, each item of a top-level array; one at a time in memory."""
    with reading(path, charset) as file:
        scanner = Scanner(file)
        while opening := scanner.peek():
            if unwrap and opening == "[":
                yield from scanner.items()
            else:
                yield scanner.value()


def dumps(value: Any) -> str:
    """Compact JSON, with decimals as exact numbers, dates in ISO 8601 and bytes in base64."""
    return _ENCODER.encode(value).decode()


def write_lines(path: Path, rows: Iterable[Any], *, charset: str = "UTF-8") -> int:
    """Write one value a line, and return how many."""
    count = 0
    with writing(path, charset) as file:
        for row in rows:
            file.write(dumps(row) + "\n")
            count += 1
    return count


def write_document(path: Path, rows: Iterator[Any], *, charset: str = "UTF-8") -> int:
    """Write the rows as an array or, as Kestra does, a lone row as itself; return how many there were."""
    opening = list(islice(rows, 2))
    count = 0
    with writing(path, charset) as file:
        if len(opening) == 1:
            file.write(dumps(opening[0]))
            return 1
        file.write("[")
        for row in chain(opening, rows):
            file.write("," + dumps(row) if count else dumps(row))
            count += 1
        file.write("]")
    return count


class Scanner:
    """Feeds the standard decoder from a window that slides over the file. `fraction` reads a number with one."""

    def __init__(self, file: IO[str], fraction: Callable[[str], Any] = float) -> None:
        self._file = file
        self._decode = json.JSONDecoder(parse_float=fraction).raw_decode
        self._window = ""
        self._at = 0
        self._lines_before = 0

    def peek(self) -> str:
        """The next character that is not space, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._window, self._at)):
            self._at = len(self._window)
            if not self._slide():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        while True:
            try:
                value, end = self._decode(self._window, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.pos + _LOOKAHEAD > len(self._window) or error.msg.startswith("Unterminated")
                if not (cut_off and self._slide()):
                    raise self._invalid(error.msg.removesuffix(" at").lower(), error.pos) from None
            except RecursionError:
                raise self._invalid("it is nested too deeply", self._at) from None
            except ValueError:
                raise self._invalid("a number has too many digits", self._at) from None
            else:
                if end + _LOOKAHEAD <= len(self._window) or not self._slide():
                    self._at = end
                    return value

    def keys(self) -> Iterator[str]:
        """The keys of the object that comes next. After each, read its value."""
        while self.peek() in ("{", ","):
            self._at += 1
            self.peek()
            key = self.value()
            if self.peek() != ":":
                raise self._invalid("expecting ':'", self._at)
            self._at += 1
            self.peek()
            yield key

    def items(self) -> Iterator[Any]:
        """The items of the array that comes next."""
        self._at += 1
        if self.peek() != "]":
            yield self.value()
            while self.peek() == ",":
                self._at += 1
                self.peek()
                yield self.value()
            if self.peek() != "]":
                raise self._invalid("expecting ',' or ']'", self._at)
        self._at += 1

    def _slide(self) -> bool:
        """Drop what is read and take in more: at least as much again, so that a long value is parsed few times."""
        more = self._file.read(max(_CHUNK, len(self._window) - self._at))
        if more:
            self._lines_before += self._window.count("\n", 0, self._at)
            self._window = self._window[self._at :] + more
            self._at = 0
        return bool(more)

    def _invalid(self, cause: str, position: int) -> FormatError:
        line = self._lines_before + self._window.count("\n", 0, position) + 1
        near = self._window[position : position + 24].partition("\n")[0].strip()
        return FormatError(f"line {line} is not valid JSON: {cause}" + (f", at {near!r}" if near else ""))
