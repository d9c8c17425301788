"""Progress for transfers that a client library drives."""

from typing import Any, BinaryIO

from engine.plugins.progress import Progress


class Metered:
    """A file that reports how far it has been read or written, and ends the transfer when its task is killed."""

    def __init__(self, file: BinaryIO, progress: Progress) -> None:
        self._file, self._progress = file, progress

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> bytes:
        self._progress.bytes_done(self._file.tell())
        return self._file.read(size)

    def write(self, data: bytes) -> int:
        self._progress.bytes_done(self._file.tell())
        return self._file.write(data)
