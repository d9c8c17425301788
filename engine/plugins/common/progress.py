"""Long blocking work that says how far it has come, and stops when its task is killed."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from engine.limits import MIB

if TYPE_CHECKING:
    from engine.execution.context import RunContext

T = TypeVar("T")

REPORT_SECONDS = 5.0


class Progress:
    """Logs a line every few seconds, such as "loaded 512 of 1,024 MiB". `total` is in bytes, where it is known."""

    def __init__(self, context: "RunContext", verb: str, total: int | None = None) -> None:
        self._context, self._verb, self._total = context, verb, total
        self._due = time.monotonic() + REPORT_SECONDS

    def rows(self, rows: Iterable[T]) -> Iterator[T]:
        for count, row in enumerate(rows):
            if not count & 63 and self._is_due():
                self._context.log.info(f"{self._verb} {count:,} rows")
            yield row

    def chunks(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            self.bytes_done(size)
            size += len(chunk)
            yield chunk

    def bytes_done(self, size: int) -> None:
        if self._is_due():
            whole = f" of {self._total // MIB:,}" if self._total else ""
            self._context.log.info(f"{self._verb} {size // MIB:,}{whole} MiB")

    def _is_due(self) -> bool:
        self._context.checkpoint()
        if (now := time.monotonic()) < self._due:
            return False
        self._due = now + REPORT_SECONDS
        return True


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
