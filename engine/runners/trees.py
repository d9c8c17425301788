"""Ending all that a script started, even what has left its process group."""

import os
import signal
from contextlib import suppress

MARK_VARIABLE = "FLOWDECK_STARTED_BY"
"""Inherited by a script's descendants, which can then be found once their parents have gone."""


def kill_group(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)


def kill_tree(mark: str, leader: int | None = None) -> None:
    """Kill the leader's session, each process whose mark starts so, and their descendants. It blocks."""
    import psutil

    def belongs(process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            return (
                os.getsid(process.pid) == leader
                or process.ppid() in found
                or process.environ().get(MARK_VARIABLE, "").startswith(mark)
            )
        return False

    # Each is stopped first, so that none forks or loses its parent while the others are looked for.
    found: dict[int, psutil.Process] = {}
    while more := [each for each in psutil.process_iter() if each.pid not in found and belongs(each)]:
        for process in more:
            found[process.pid] = process
            with suppress(psutil.Error):
                process.suspend()
    for process in found.values():
        with suppress(psutil.Error):
            process.kill()
