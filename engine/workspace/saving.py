"""Writing a user's file."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file's content so that a crash leaves the old or the new. Its mode, owner and links are kept."""
    path = path.resolve()
    # Opening it refuses a file that is read-only.
    with suppress(FileNotFoundError), path.open("r+b") as original:
        status = os.fstat(original.fileno())
        if status.st_nlink > 1 or status.st_uid != os.getuid() or not os.access(path.parent, os.W_OK):
            # A new file would part from its other names or its owner, so this one is written in place.
            _write_in_place(path, content, status.st_size)
            return
    with replacing(path) as draft:
        draft.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """An empty file that takes the place, mode and group of `path` when the block ends without an error.

    A file's draft always has the same name, so one that a killed save left goes with the next.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    name = path.with_name(f".{path.name[:60]}.flowdeck-part")
    with _held(name) as draft:
        try:
            draft.truncate()
            with suppress(FileNotFoundError, PermissionError):
                shutil.copymode(path, name)
                os.chown(name, -1, path.stat().st_gid)
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
            name.replace(path)
        except BaseException:
            name.unlink(missing_ok=True)
            raise


@contextmanager
def _held(path: Path) -> Iterator[BinaryIO]:
    """The file, for one writer at a time. The one before may have renamed it, and the name is then opened anew."""
    while True:
        with os.fdopen(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, 0o666), "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                is_current = os.path.samestat(os.fstat(file.fileno()), path.lstat())
            except FileNotFoundError:
                continue
            if is_current:
                yield file
                return


def _write_in_place(path: Path, content: bytes, old_size: int) -> None:
    """The file grows before anything in it is overwritten, so that a full disk leaves the old text whole."""
    try:
        with path.open("ab") as file:
            file.write(content[old_size:])
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        os.truncate(path, old_size)
        raise
    with path.open("r+b") as file:
        file.write(content)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
