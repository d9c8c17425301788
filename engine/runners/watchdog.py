"""Clearing away what an engine leaves on the machine when it is killed: processes, containers and folders.

The engine notes each in a ledger, which is its lock file. A shell waits on a pipe from the engine, and if that pipe
closes without a word, runs this module on the ledger. It shares the lock, so the engine counts as alive until then.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from engine.paths import remove_tree
from engine.runners.trees import kill_group, kill_tree

if TYPE_CHECKING:
    from engine.store.owners import OwnerLock

Kind = Literal["group", "container", "folder"]


class Watchdog:
    def __init__(self, lock: "OwnerLock") -> None:
        self._ledger = lock.descriptor
        self.mark = _mark_of(Path(lock.path))
        """The start of the mark that each of this engine's scripts carries."""
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _ || exec "$@"', "sh", sys.executable, "-P", "-m", __name__, lock.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock.descriptor],
            start_new_session=True,
        )

    def guard(self, kind: Kind, name: str) -> None:
        os.write(self._ledger, os.fsencode(f"+{kind} {name}\n"))

    def release(self, kind: Kind, name: str) -> None:
        os.write(self._ledger, os.fsencode(f"-{kind} {name}\n"))

    def close(self) -> None:
        self._shell.communicate(b"\n")


def sweep(ledger: Path, *, soon_after: bool) -> None:
    """End all that a ledger still lists. Process ids are reused, so groups are killed only `soon_after` the death."""
    listed: dict[str, None] = {}
    for line in os.fsdecode(ledger.read_bytes()).splitlines():
        if line.startswith("+"):
            listed[line[1:]] = None
        else:
            listed.pop(line[1:], None)
    if listed:
        kill_tree(_mark_of(ledger))
    for kind, _, name in (entry.partition(" ") for entry in reversed(listed)):
        if kind == "group" and soon_after:
            kill_group(int(name))
        elif kind == "container":
            from engine.runners.containers import remove_abandoned

            remove_abandoned(*name.split(" ", 1))
        elif kind == "folder" and Path(name).name.startswith("flowdeck-"):
            remove_tree(Path(name))
    ledger.write_bytes(b"")


def _mark_of(ledger: Path) -> str:
    return f"{ledger.name}."


if __name__ == "__main__":
    sweep(Path(sys.argv[1]), soon_after=True)
