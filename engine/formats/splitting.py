"""Cutting a file of rows, one a line, into smaller files; and reading its lines backwards."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from engine.errors import FlowdeckError, LimitError
from engine.formats import ion

MAX_PARTS = 100_000

_BINARY_ION = b"\xe0\x01\x00\xea"
_BUFFER_BYTES = 8 << 20
_UNITS = {"": 1, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}


def parse_size(text: str) -> int:
    """A number of bytes, which may end in KB, MB or GB."""
    if not (size := re.fullmatch(r"\s*([0-9]{1,15})\s*([KMG]B)?\s*", text.upper())):
        raise FlowdeckError(f'"{text}" is not a size', hint="write it like 500KB, 10MB or 1GB")
    return int(size[1]) * _UNITS[size[2] or ""]


def is_binary_ion(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_BINARY_ION)) == _BINARY_ION


def lines_of(path: Path) -> Iterator[bytes]:
    """Each line without its end. Binary Ion has no lines, so its values are given as text."""
    if is_binary_ion(path):
        yield from (ion.dumps(row).encode() for row in ion.read_rows(path))
    else:
        with path.open("rb") as file:
            yield from (line.removesuffix(b"\n").removesuffix(b"\r") for line in file)


def split_file(
    source: Path,
    new_path: Callable[[], Path],
    *,
    rows: int | None = None,
    size: int | None = None,
    partitions: int | None = None,
    pattern: str | None = None,
    separator: str = "\n",
) -> list[Path]:
    """The parts, by the first rule given of: `pattern`'s first group, `size`, `partitions` in turn, and `rows`."""
    end = separator.encode()
    lines = lines_of(source)
    keyed: Iterable[tuple[Hashable, bytes]]
    if pattern is not None:
        keyed = _by_pattern(lines, pattern)
    elif size is not None:
        keyed = _by_size(lines, size, len(end))
    elif partitions:
        keyed = ((index % partitions, line) for index, line in enumerate(lines))
    elif rows:
        keyed = ((index // rows, line) for index, line in enumerate(lines))
    else:
        raise FlowdeckError("there is no rule to split by", hint="set rows, bytes, partitions or regexPattern")

    # Parts are appended to in rounds, since there may be more of them than files can be open.
    paths: dict[Hashable, Path] = {}
    waiting: dict[Hashable, list[bytes]] = {}
    held = count = 0

    def flush() -> None:
        for key, part in waiting.items():
            with (paths.get(key) or paths.setdefault(key, new_path())).open("ab") as file:
                file.write(end.join(part) + end)
        waiting.clear()

    for key, line in keyed:
        if key not in waiting and key not in paths and (count := count + 1) > MAX_PARTS:
            raise LimitError(f"the file would be split into more than {MAX_PARTS:,} parts", hint="make them larger")
        waiting.setdefault(key, []).append(line)
        held += len(line) + 64
        if held > _BUFFER_BYTES:
            flush()
            held = 0
    flush()
    return list(paths.values())


def _by_pattern(lines: Iterable[bytes], pattern: str) -> Iterator[tuple[Hashable, bytes]]:
    from engine.expressions.regex import compile_regex, search

    if not compile_regex(pattern).groups:
        raise FlowdeckError("regexPattern has no group to split by", hint=r"put a part in parentheses, as in ^(\w+),")
    return ((found[1], line) for line in lines if (found := search(pattern, line.decode(errors="replace"))))


def _by_size(lines: Iterable[bytes], size: int, end_size: int) -> Iterator[tuple[Hashable, bytes]]:
    part = filled = 0
    for line in lines:
        if filled >= size:
            part, filled = part + 1, 0
        filled += len(line) + end_size
        yield part, line


def reversed_lines(path: Path) -> Iterator[bytes]:
    """As `lines_of` for a text file, from last to first."""
    with path.open("rb") as file:
        starts = [0]
        while file.read(_BUFFER_BYTES):
            file.readline()
            starts.append(file.tell())
        for start, end in reversed(list(pairwise(starts))):
            file.seek(start)
            yield from reversed(file.read(end - start).splitlines())
