"""This machine's files, within the workspace and the setting `allowedPaths`."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.plugins.common.progress import Progress
from engine.plugins.fs.place import Entry, Place


class LocalPlace(Place):
    """Each path that a flow writes is checked, and so is each that a listing finds."""

    def __init__(self, context: RunContext) -> None:
        super().__init__(context, "file://")
        self._workspace = context.workspace

    def path(self, written: str) -> str:
        if not written.strip():
            raise TaskError("the path is empty")
        path = os.path.normpath(self._workspace.root / written.rstrip("\r\n"))
        self._allowed(path)
        return path

    def stat(self, path: str) -> Entry | None:
        try:
            facts = self._allowed(path).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not (stat.S_ISDIR(facts.st_mode) or stat.S_ISREG(facts.st_mode)):
            raise TaskError(f"{path} is neither a file nor a folder")
        return Entry(
            path=path,
            is_folder=stat.S_ISDIR(facts.st_mode),
            is_link=Path(path).is_symlink(),
            size=facts.st_size,
            modified=facts.st_mtime,
            accessed=facts.st_atime,
            mode=facts.st_mode,
        )

    def children(self, folder: str) -> list[Entry]:
        found = []
        for child in self._allowed(folder).iterdir():
            with suppress(FlowdeckError):  # flowdeck's state, a link that leads outside, a socket
                found.append(self.stat(str(Path(folder, child.name))))
        return [entry for entry in found if entry]

    def read(self, path: str, target: Path, progress: Progress) -> None:
        _copy(self._allowed(path), target, None, progress)

    def write(self, source: Path, path: str, mode: int | None, progress: Progress) -> None:
        _copy(source, self._allowed(path), mode, progress)

    def rename(self, path: str, target: str) -> None:
        self._allowed(target)
        shutil.move(self._movable(path), target)

    def make_folder(self, path: str) -> None:
        self._allowed(path).mkdir()

    def remove_file(self, path: str) -> None:
        self._movable(path).unlink()

    def remove_folder(self, path: str) -> None:
        self._movable(path).rmdir()

    def remove(self, entry: Entry, *, recursive: bool) -> None:
        if recursive and entry.is_folder and not entry.is_link:
            shutil.rmtree(self._movable(entry.path))
        else:
            super().remove(entry, recursive=False)

    def move(self, entry: Entry, path: str, *, overwrite: bool) -> None:
        self._movable(entry.path)
        super().move(entry, path, overwrite=overwrite)

    def _allowed(self, path: str) -> Path:
        """The real path, with links followed."""
        self.touched = path
        return self._workspace.files.local(path)

    def _movable(self, path: str) -> Path:
        """The path itself: a link is moved or removed, never what it leads to."""
        if self._workspace.root.resolve().is_relative_to(self._allowed(path)):
            raise TaskError(f"{path} holds the workspace, which a flow may not move or delete")
        return Path(path)


def _copy(source: Path, target: Path, mode: int | None, progress: Progress) -> None:
    with source.open("rb") as reader, target.open("wb") as writer:
        if mode is not None:
            target.chmod(stat.S_IMODE(mode))
        writer.writelines(progress.chunks(iter(lambda: reader.read(MIB), b"")))
        writer.flush()
        os.fsync(writer.fileno())  # the original may be deleted next
