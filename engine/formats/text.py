"""Opening text files in the charset that a task names."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from engine.formats import FormatError


def codec_name(charset: str) -> str:
    """Python's name for a charset."""
    try:
        "".encode(charset)  # refuses codecs that are not for text, such as "zip"
    except LookupError:
        raise FormatError(
            f'unknown charset "{charset}"', hint="try UTF-8, UTF-16, ISO-8859-1 or windows-1252"
        ) from None
    return codecs.lookup(charset).name


@contextmanager
def reading(path: Path, charset: str = "UTF-8") -> Iterator[TextIO]:
    """A file's text, without its byte order mark and with its line ends as they are."""
    codec = codec_name(charset)
    try:
        with path.open(encoding="utf-8-sig" if codec == "utf-8" else codec, newline="") as file:
            yield file
    except UnicodeError:
        raise FormatError(
            f"the file is not {charset} text", hint="set charset to its encoding, such as windows-1252 or UTF-16"
        ) from None


@contextmanager
def writing(path: Path, charset: str = "UTF-8") -> Iterator[TextIO]:
    """A new text file, whose line ends are written as given."""
    try:
        with path.open("w", encoding=codec_name(charset), newline="") as file:
            yield file
    except UnicodeEncodeError as error:
        raise FormatError(
            f"{error.object[error.start]!r} cannot be written in {charset}", hint="set charset to UTF-8"
        ) from None
