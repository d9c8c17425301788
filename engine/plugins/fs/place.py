"""A file system, here or on a server: the few steps that each driver takes, and what is built from them."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, TypeVar

from msgspec import Struct

from engine.errors import LimitError, TaskError
from engine.execution.context import RunContext
from engine.model.data import new_id
from engine.plugins.common.progress import Progress

T = TypeVar("T")

_UNFINISHED = ".flowdeck-part"
_DEEPEST = 100  # folders; a server may show a loop of links as folders without end


class Entry(Struct, kw_only=True):
    """A file or a folder. Times are seconds since the epoch."""

    path: str
    is_folder: bool = False
    is_link: bool = False
    size: int | None = None
    modified: float | None = None
    accessed: float | None = None
    mode: int | None = None
    user_id: int | None = None
    group_id: int | None = None

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def version(self) -> str:
        return f"{self.size}@{self.modified}"


class Place:
    """Paths are absolute, as `path` makes them. Every call blocks, and another thread may `close` the place."""

    errors: ClassVar[tuple[type[Exception], ...]] = (OSError,)

    def __init__(self, context: RunContext, address: str) -> None:
        self.context, self.address = context, address
        self.touched = ""
        """The path last used, for messages: servers seldom name it."""

    # What a driver gives

    def open(self) -> None:
        """Connect and log in."""

    def close(self) -> None:
        """Let go of the server, and end any transfer."""

    def stat(self, path: str) -> Entry | None:
        raise NotImplementedError

    def children(self, folder: str) -> list[Entry]:
        raise NotImplementedError

    def read(self, path: str, target: Path, progress: Progress) -> None:
        raise NotImplementedError

    def write(self, source: Path, path: str, mode: int | None, progress: Progress) -> None:
        raise NotImplementedError

    def rename(self, path: str, target: str) -> None:
        raise NotImplementedError

    def make_folder(self, path: str) -> None:
        raise NotImplementedError

    def remove_file(self, path: str) -> None:
        raise NotImplementedError

    def remove_folder(self, path: str) -> None:
        raise NotImplementedError

    def path(self, written: str) -> str:
        return posixpath.normpath("/" + written.rstrip("\r\n").lstrip("/"))

    # What is built from that

    async def use(self, work: Callable[["Place"], T]) -> T:
        """Do some work on one connection, in a thread."""

        def run() -> T:
            try:
                self.open()
                return work(self)
            except self.errors as error:
                cause = getattr(error, "strerror", None) or str(error) or "the connection was closed"
                raise TaskError(f"{self.address}{self.touched}: {cause}") from None
            finally:
                self.close()

        return await self.context.blocking(run, cancel=self.close)

    def uri(self, path: str) -> str:
        from urllib.parse import quote

        return self.address + quote(path)

    def existing(self, path: str) -> Entry:
        if (entry := self.stat(path)) is None:
            raise TaskError(f"{self.address}{path} does not exist")
        return entry

    def files(self, folder: str, *, recursive: bool, depth: int = 0) -> Iterator[Entry]:
        """By name. Links to folders are not followed, and uploads under way are not shown."""
        if depth > _DEEPEST:
            raise LimitError(f"{self.address}{folder[:80]}… is more than {_DEEPEST} folders deep")
        self.context.checkpoint()
        for entry in sorted(self.children(folder), key=lambda entry: entry.path):
            if not (entry.is_folder or entry.path.endswith(_UNFINISHED)):
                yield entry
            elif entry.is_folder and recursive and not entry.is_link:
                yield from self.files(entry.path, recursive=True, depth=depth + 1)

    def fetch(self, entry: Entry) -> Path:
        """A copy of the file in the working folder."""
        if entry.is_folder:
            raise TaskError(f"{self.address}{entry.path} is a folder", hint="use Downloads for the files in it")
        target = self.context.temporary()
        self.read(entry.path, target, Progress(self.context, "downloaded", entry.size))
        return target

    def keep(self, entry: Entry) -> str:
        """The URI of a copy of the file in internal storage."""
        return self.context.store(self.fetch(entry), entry.name)

    def destination(self, written: str, name: str) -> str:
        """A folder, or a path that ends in a slash, stands for the file `name` in it."""
        path = self.path(written)
        is_folder = written.endswith("/") or ((entry := self.stat(path)) is not None and entry.is_folder)
        return posixpath.join(path, name) if is_folder else path

    def put(self, source: Path, path: str, *, overwrite: bool, mode: int | None = None) -> None:
        """The file appears under its name only once it is whole, unless the server allows no renaming."""
        old = self._make_way(path, overwrite)
        mode, progress = old.mode if old else mode, Progress(self.context, "uploaded", source.stat().st_size)
        unfinished = posixpath.join(posixpath.dirname(path), f".{new_id()[:8]}{_UNFINISHED}")
        try:
            self.write(source, unfinished, mode, progress)
            self.rename(unfinished, path)
        except Exception as error:
            with suppress(*self.errors):
                self.remove_file(unfinished)
            self.touched = path
            if not isinstance(error, PermissionError):
                raise
            self.write(source, path, mode, progress)

    def move(self, entry: Entry, path: str, *, overwrite: bool) -> None:
        """A folder that is moved onto another is merged with it."""
        if (path + "/").startswith(entry.path.rstrip("/") + "/"):
            raise TaskError(f"{self.address}{entry.path} cannot be moved into itself")
        if not (entry.is_folder and not entry.is_link and self.stat(path)):
            self._make_way(path, overwrite)
            self.rename(entry.path, path)
            return
        for child in self.children(entry.path):
            self.move(child, posixpath.join(path, child.name), overwrite=overwrite)
        self.remove_folder(entry.path)

    def remove(self, entry: Entry, *, recursive: bool) -> None:
        self.context.checkpoint()
        if entry.is_link or not entry.is_folder:
            self.remove_file(entry.path)
            return
        if (children := self.children(entry.path)) and not recursive:
            raise TaskError(f"the folder {self.address}{entry.path} is not empty", hint='set "recursive: true"')
        for child in children:
            self.remove(child, recursive=True)
        self.remove_folder(entry.path)

    def _make_way(self, path: str, overwrite: bool) -> Entry | None:
        """Make the folders above a path, and give the file that is there."""
        if (old := self.stat(path)) is None:
            self._make_folders(posixpath.dirname(path))
        elif old.is_folder:
            raise TaskError(f"{self.address}{path} is a folder")
        elif not overwrite:
            raise TaskError(f"{self.address}{path} already exists", hint='set "overwrite: true" to replace it')
        return old

    def _make_folders(self, path: str) -> None:
        if path != "/" and self.stat(path) is None:
            self._make_folders(posixpath.dirname(path))
            try:
                self.make_folder(path)
            except self.errors:
                if self.stat(path) is None:  # or a parallel task has just made it
                    raise
