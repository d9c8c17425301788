"""An engine in a process of its own, which outlives the terminal that started it.

The starter holds one end of a socket pair, and the engine inherits its environment, so neither touches the disk.
The process ends once its starter has gone and its executions have ended.
"""

import socket
import subprocess
import sys
from threading import Lock
from typing import Any

from msgspec import Struct

from engine.errors import FlowdeckError
from engine.model.problems import Problem
from engine.model.records import RunOptions
from engine.store.codec import decode, encode
from engine.workspace import Workspace


class FlowText(Struct):
    text: str
    path: str | None = None


class Start(Struct, tag=True):
    """With `trigger_id` or `date`, start as that trigger would: a Schedule on `date`, any other on `event`."""

    flow: FlowText
    inputs: dict[str, Any] = {}
    labels: dict[str, str] = {}
    options: RunOptions | None = None
    trigger_id: str | None = None
    date: str | None = None
    event: dict[str, Any] | None = None


class Restart(Struct, tag=True):
    execution_id: str


class Replay(Struct, tag=True):
    """See `engine.execution.reruns.replay`."""

    execution_id: str
    start: str | int | None = None
    flow: FlowText | None = None
    options: RunOptions | None = None
    inputs: dict[str, Any] | None = None


class Adopt(Struct, tag=True):
    """Take up an execution that no engine owns, after `control.resume` has said that there is none."""

    execution_id: str


Request = Start | Restart | Replay | Adopt


class Reply(Struct):
    execution_id: str = ""
    error: str | None = None
    hint: str | None = None
    problems: list[Problem] = []


class Refused(FlowdeckError):
    """The engine would not do it. `problems` has the places in the flow's text, if the flow or an input was why."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.error or "", hint=reply.hint)
        self.problems = reply.problems


class DetachedEngine:
    """The starter's end. Its calls block, so the app makes them in a thread."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def warm_up(self) -> None:
        """Start the process ahead of need. It touches nothing until it is asked to."""
        with self._lock:
            self._ensure_process()

    def ask(self, request: Request) -> str:
        """The id of the execution, which is in the store by then. Raises Refused."""
        with self._lock:
            self._ensure_process()
            try:
                self._channel.write(encode(request) + b"\n")
                self._channel.flush()
                line = self._channel.readline()
            except OSError:
                line = b""
        if not line:
            raise FlowdeckError("the engine's process stopped before it answered", hint="try again")
        reply = decode(line, Reply)
        if reply.error is not None:
            raise Refused(reply)
        return reply.execution_id

    def close(self) -> None:
        """Executions go on."""
        if self._process:
            self._socket.shutdown(socket.SHUT_WR)
            self._channel.close()
            self._socket.close()
            self._process = None

    def _ensure_process(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self._socket, theirs = socket.socketpair()
        self._channel = self._socket.makefile("rwb")
        folders = str(self._workspace.root), str(self._workspace.state)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "engine.execution.detached_process", *folders],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=self._workspace.environment,
                start_new_session=True,
            )
