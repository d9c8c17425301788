"""Jobs that only one process may do at a time. The system frees a lock when its holder dies."""

import fcntl
import os
from hashlib import sha256
from pathlib import Path


class JobLock:
    def __init__(self, state: Path, job: str) -> None:
        self._path = state / "locks" / sha256(job.encode()).hexdigest()[:24]
        self._descriptor: int | None = None

    def take(self) -> bool:
        """Whether this holder has the job now. It never waits."""
        if self._descriptor is None:
            self._path.parent.mkdir(exist_ok=True)
            descriptor = os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                return False
            self._descriptor = descriptor
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
