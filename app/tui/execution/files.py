"""Finding the stored files that a value names, and reading them for a preview."""

from collections.abc import Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

from engine.errors import FlowdeckError
from engine.formats.readers import reader_for
from widgets.file_preview import Entry
from widgets.text import LINE_LIMIT
from widgets.value_tree import ValuePath

_HEX_BYTES = 16


def is_file_uri(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("kestra://")


def files_in(value: Any, path: ValuePath = ()) -> Iterator[tuple[ValuePath, str]]:
    """Each `kestra://` URI under a value, with the path to it."""
    if is_file_uri(value):
        yield path, value
    elif isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from files_in(item, (*path, key))


def read_entries(path: Path, *, raw: bool = False) -> Generator[Entry, None, None]:
    """Rows where the file's name says that it has some, unless `raw`; else text, or hex if it is not text."""
    try:
        if not raw and (read_rows := reader_for(path.name)):
            for row in read_rows(path):
                if isinstance(row, list):
                    yield {str(number): cell for number, cell in enumerate(row, 1)}
                else:
                    yield row if isinstance(row, Mapping) else {"value": row}
        else:
            with path.open("rb") as file:
                is_binary = b"\0" in file.read(8192)
            yield from _hex_lines(path) if is_binary else _text_lines(path)
    except FileNotFoundError:
        raise FlowdeckError("this file is gone; it was purged or deleted") from None
    except OSError as error:
        raise FlowdeckError(f"cannot read this file: {error.strerror}") from None


def _text_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(LINE_LIMIT):
            yield line.removesuffix("\n")


def _hex_lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        while block := file.read(_HEX_BYTES):
            shown = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in block)
            yield f"{file.tell() - len(block):08x}  {block.hex(' ', -2):<39}  {shown}"
