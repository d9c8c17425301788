"""Finding the stored files that a value names, and reading them for a preview."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Generator, Iterator, Mapping
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from engine.errors import FlowdeckError
from engine.formats.readers import reader_for
from engine.masking import Masker
from engine.model.data import to_data
from widgets.file_preview import Entry
from widgets.text import LINE_LIMIT
from widgets.value_tree import ValuePath

_HEX_BYTES = 16
_LONGEST_LINE = 1 << 20  # read at once, so that a secret is not cut in two before it is masked


def is_file_uri(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("kestra://")


def files_in(value: Any, path: ValuePath = ()) -> Iterator[tuple[ValuePath, str]]:
    """Each `kestra://` URI under a value, with the path to it."""
    if is_file_uri(value):
        yield path, value
    elif isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from files_in(item, (*path, key))


def read_entries(path: Path, masker: Masker, *, raw: bool = False) -> Generator[Entry, None, None]:
    """Rows where the file's name says that it has some, unless `raw`; else text, or hex if it is not text."""
    try:
        with path.open("rb") as file:
            start = file.read(8192)
        encoding = "utf-16" if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
        if not raw and (read_rows := reader_for(path.name)):
            yield from (_as_row(masker.mask_value(to_data(row))) for row in read_rows(path))
        elif b"\0" in start and encoding != "utf-16":
            yield from _hex_lines(path, masker)
        else:
            yield from _text_lines(path, encoding, masker)
    except FlowdeckError as error:
        raise FlowdeckError(masker.mask_error(error.message)) from None  # Its hint names the properties of a task.
    except FileNotFoundError:
        raise FlowdeckError("this file is gone; it was purged or deleted") from None
    except OSError as error:
        raise FlowdeckError(f"cannot read this file: {error.strerror}") from None


def _as_row(row: Any) -> Mapping[str, Any]:
    if isinstance(row, list):
        return {str(number): cell for number, cell in enumerate(row, 1)}
    return row if isinstance(row, Mapping) else {"value": row}


def _text_lines(path: Path, encoding: str, masker: Masker) -> Iterator[str]:
    with path.open(encoding=encoding, errors="replace") as file:
        while line := file.readline(_LONGEST_LINE):
            line = masker.mask(line.removesuffix("\n"))
            yield from (line[start : start + LINE_LIMIT] for start in range(0, len(line) or 1, LINE_LIMIT))


def _hex_lines(path: Path, masker: Masker) -> Iterator[str]:
    """A mask is not as long as its secret, so the offsets after one are those of the masked bytes."""
    with path.open("rb") as file:
        masked = chain.from_iterable(map(masker.mask_bytes, iter(partial(file.read, _LONGEST_LINE), b"")))
        for offset in count(0, _HEX_BYTES):
            if not (block := bytes(islice(masked, _HEX_BYTES))):
                return
            shown = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in block)
            yield f"{offset:08x}  {block.hex(' ', -2):<39}  {shown}"
