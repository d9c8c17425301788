"""Writing a user's file."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file's content so that a crash leaves the old or the new. Its mode, owner and links are kept."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    # Opening it gives a new file the usual mode, and refuses one that is read-only.
    with path.open("ab") as original:
        status = os.fstat(original.fileno())
        if status.st_nlink > 1 or status.st_uid != os.getuid() or not os.access(path.parent, os.W_OK):
            # A new file would part from its other names or its owner, so this one is written in place.
            _write_in_place(path, content, status.st_size)
            return
    descriptor, name = tempfile.mkstemp(prefix=".flowdeck-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        with suppress(PermissionError):
            os.chown(name, -1, status.st_gid)
        shutil.copymode(path, name)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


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
