"""Which engines are alive. Each holds the lock on a file of its own, which the system frees when it dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.model.data import new_id


class OwnerLock:
    def __init__(self, state: Path) -> None:
        self.id = f"{os.getpid()}-{new_id()[:8]}"
        self.path = state / "owners" / self.id
        self.path.parent.mkdir(exist_ok=True)
        # Locked before it has its name, or another engine could take it for a dead one's.
        draft = self.path.with_name(f".{self.id}")
        self.descriptor = os.open(draft, os.O_CREAT | os.O_RDWR | os.O_APPEND, 0o600)
        fcntl.flock(self.descriptor, fcntl.LOCK_EX)
        draft.rename(self.path)

    def release(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self.descriptor)


def lock_names(state: Path) -> list[str]:
    folder = state / "owners"
    return [path.name for path in folder.iterdir() if not path.name.startswith(".")] if folder.is_dir() else []


@contextmanager
def estate_of(state: Path, owner: str) -> Iterator[Path | None]:
    """Yield a dead owner's lock file, held so that only one process clears up after it; None if the owner lives."""
    path = state / "owners" / owner
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_dead = False
        else:
            is_dead = True
        yield path if is_dead else None
        if is_dead:
            path.unlink(missing_ok=True)
