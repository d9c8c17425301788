"""An open file: its text, and how that stands to what is on disk."""

import re
from functools import lru_cache
from pathlib import Path

from engine.errors import FlowdeckError
from engine.workspace.saving import write_atomically
from widgets.editor import Sheet

LARGEST_FILE = 8_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")
_BOM = "\ufeff"


class Document:
    """One file, with the text being edited in `sheet`. Its line ends, BOM and undecodable bytes survive a save."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._signature: tuple[int, ...] | None = None
        self._newline, self._bom = "\n", ""
        self._odd_ends: dict[str, str] = {}  # The lines that end otherwise than most do.
        self.saved = self._read()
        """The file's text when the user last saw it, or `None` if there is no file."""
        self.theirs: str | None = None
        """A change on disk that has been neither taken nor turned down."""
        self.is_yaml = path.suffix.lower() in (".yaml", ".yml")
        self.sheet = Sheet(self.saved or "", "yaml" if self.is_yaml else f"_{path.suffix or '.txt'}")

    def restore(self, text: str, base: str | None) -> None:
        """Go on from unsaved text, which was begun when the file held `base`."""
        self.sheet.replace_range((0, 0), self.sheet.end, text)
        if self.saved not in (None, base, text):
            self.saved, self.theirs = base, self.saved

    @property
    def text(self) -> str:
        return self.sheet.text

    @property
    def readable(self) -> str:
        """The text with a stand-in for each byte that is not UTF-8."""
        return _readable(self.text)

    @property
    def unsaved(self) -> bool:
        return self.text != self.saved

    def look_at_disk(self) -> bool:
        """Note any change to the file in `theirs`, and say whether there was one."""
        if self._signature == signature(self.path):
            return False
        on_disk = self._read()
        if on_disk is None or on_disk == self.text:
            self.saved = on_disk
        self.theirs = on_disk if on_disk != self.saved else None
        return True

    def acknowledge(self) -> None:
        """The user has seen the change on disk, so a save may replace it."""
        if self.theirs is not None:
            self.saved, self.theirs = self.theirs, None

    def save(self) -> None:
        self.look_at_disk()
        if self.theirs is not None:
            raise FlowdeckError(f"{self.path.name} changed on disk, so it was not saved")
        *lines, last = self.sheet.lines
        content = self._bom + "".join(line + self._odd_ends.get(line, self._newline) for line in lines) + last
        try:
            write_atomically(self.path, content.encode(errors="surrogateescape"))
        except OSError as error:
            raise FlowdeckError(f"cannot save {self.path}: {error.strerror}", hint="your text is kept") from None
        self.saved, self._signature = self.text, signature(self.path)

    def _read(self) -> str | None:
        self._signature = signature(self.path)
        if self._signature is None:
            return None
        if not self.path.is_file() or self._signature[0] > LARGEST_FILE:
            raise FlowdeckError(f"{self.path.name} is not a text file of up to {LARGEST_FILE // 10**6} MB")
        try:
            content = self.path.read_bytes().decode(errors="surrogateescape")
        except OSError as error:
            raise FlowdeckError(f"cannot read {self.path}: {error.strerror}") from None
        if "\0" in content:
            raise FlowdeckError(f"{self.path.name} is not UTF-8 text", hint="if it is text, save it as UTF-8")
        self._bom = _BOM if content.startswith(_BOM) else ""
        parts = re.split(r"(\r\n|\r|\n)", content.removeprefix(_BOM))
        lines, ends = parts[::2], parts[1::2]
        self._newline = max(("\n", "\r\n", "\r"), key=ends.count)
        self._odd_ends = {line: end for line, end in zip(lines, ends, strict=False) if end != self._newline}
        return "\n".join(lines)


@lru_cache(maxsize=1)
def _readable(text: str) -> str:
    return text if text.isascii() else _UNDECODED.sub("\ufffd", text)


def signature(path: Path) -> tuple[int, ...] | None:
    """It changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
