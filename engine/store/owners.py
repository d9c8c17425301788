"""Which engines are alive. Each holds the lock on a file of its own, which the system frees when it dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.model.data import new_id
from engine.store.database import StoreError


class OwnerLock:
    """Held from an engine's start to its end. The file is also the ledger of what it has left on the machine."""

    def __init__(self, state: Path) -> None:
        self.id = f"{os.getpid()}-{new_id()[:8]}"
        self.path = state / "owners" / self.id
        self.descriptor = _lock(self.path, fcntl.LOCK_EX)

    def release(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self.descriptor)


def lock_names(state: Path) -> list[str]:
    folder = state / "owners"
    return [path.name for path in folder.iterdir() if not path.name.startswith(".")] if folder.is_dir() else []


@contextmanager
def estate_of(state: Path, owner: str) -> Iterator[Path | None]:
    """Yield a dead owner's lock file, held so that only one process clears up after it; None if the owner lives."""
    path = state / "owners" / Path(owner).name
    try:
        descriptor = _lock(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        descriptor = None
    if descriptor is None:
        yield None
        return
    try:
        yield path
        path.unlink(missing_ok=True)
    finally:
        os.close(descriptor)


def _lock(path: Path, how: int) -> int:
    """Whoever held the lock before may have removed the file, and a lock on that one would stop nobody."""
    while True:
        try:
            path.parent.mkdir(exist_ok=True)
            descriptor = os.open(path, os.O_CREAT | os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW, 0o600)
        except OSError as error:
            hint = "make the workspace writable, and check that its disk has room"
            raise StoreError(f"cannot keep state in {path.parent}: {error.strerror}", hint=hint) from None
        try:
            fcntl.flock(descriptor, how)
        except OSError:
            os.close(descriptor)
            raise
        if path.exists() and os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)
