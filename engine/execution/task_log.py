"""The log of one attempt. Any thread may write to it."""

from typing import TYPE_CHECKING, BinaryIO

from engine.model.records import Level, TaskRun

if TYPE_CHECKING:
    from engine.execution.run import Run


class TaskLog:
    """`task_run` is None for the execution's own messages. With a `file`, lines go there instead of to the store."""

    __slots__ = ("_run", "_task_run", "_threshold", "file")

    def __init__(self, run: "Run", task_run: TaskRun | None = None, threshold: Level = Level.TRACE) -> None:
        self._run, self._task_run, self._threshold = run, task_run, threshold
        self.file: BinaryIO | None = None

    def trace(self, message: str) -> None:
        self.message(Level.TRACE, message)

    def debug(self, message: str) -> None:
        self.message(Level.DEBUG, message)

    def info(self, message: str) -> None:
        self.message(Level.INFO, message)

    def warn(self, message: str) -> None:
        self.message(Level.WARN, message)

    def error(self, message: str) -> None:
        self.message(Level.ERROR, message)

    def message(self, level: Level, message: str) -> None:
        """One message, which may have several lines."""
        self.lines(level, message.encode(errors="replace"), whole=True)

    def lines(self, level: Level, lines: bytes, *, whole: bool = False) -> None:
        """Complete lines joined by line feeds, with none at the end. Each is a message of its own."""
        if level < self._threshold:
            return
        if self._run.masker:
            lines = self._run.masker.mask_bytes(lines)
        file = self.file
        self._run.write_log(self._task_run, level, lines, whole, file if file and not file.closed else None)
