"""Starting, finding and stopping the servers of a workspace, from any process."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from engine.errors import FlowdeckError
from engine.workspace import Workspace

if TYPE_CHECKING:
    from engine.scheduling.board import TriggerStatus

_START_SECONDS = 60
_LOG_BYTES = 10 * 1024 * 1024


class ServerInfo(msgspec.Struct):
    pid: int
    url: str
    started: float


def servers(workspace: Workspace) -> list[ServerInfo]:
    """Those that are alive, oldest first. Each holds the lock on a file that describes it."""
    alive = []
    for path in (workspace.state / "servers").glob("*.json"):
        with suppress(FileNotFoundError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                alive.append(msgspec.json.decode(file.read(), type=ServerInfo))
            else:
                path.unlink()
    return sorted(alive, key=lambda info: info.started)


def status(workspace: Workspace) -> ServerInfo | None:
    return next(iter(servers(workspace)), None)


@contextmanager
def announced(workspace: Workspace, url: str) -> Iterator[None]:
    """Let other processes find this server."""
    path = workspace.state / "servers" / f"{os.getpid()}-{time.time_ns()}.json"
    path.parent.mkdir(exist_ok=True)
    # Locked before it has its name, or it could be taken for a dead server's.
    with (draft := path.with_suffix(".part")).open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(msgspec.json.encode(ServerInfo(os.getpid(), url, time.time())))
        draft.rename(path)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def log_path(workspace: Workspace) -> Path:
    """Where a detached server writes."""
    return workspace.state / "server.log"


def start(workspace: Workspace, *options: str) -> ServerInfo:
    """Start a server that outlives this process, and wait until it answers."""
    process, offset = _detach(workspace, "serve", *options)
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if info := next((each for each in servers(workspace) if each.pid == process.pid), None):
            return info
        time.sleep(0.05)
    process.kill()
    with log_path(workspace).open("rb") as log:
        log.seek(offset)
        reason, _, hint = log.read().decode(errors="replace").strip().removeprefix("error: ").partition("\nhint: ")
    raise FlowdeckError(f"the server did not start: {reason or 'it gave no reason'}", hint=hint or None)


def stop(workspace: Workspace) -> None:
    """Ask every server to drain and end. Asked again, one leaves what it still runs to the next server."""
    for info in servers(workspace):
        with suppress(ProcessLookupError):
            os.kill(info.pid, signal.SIGTERM)


def ensure_driven(workspace: Workspace, backfill_id: str) -> None:
    """Have a backfill run: by the server if there is one, else by a process of its own."""
    if status(workspace) is None:
        _detach(workspace, "backfill", "--watch", backfill_id)


def webhook_url(workspace: Workspace, trigger: "TriggerStatus") -> str:
    """It holds the key, so show it only when asked."""
    from urllib.parse import quote

    from engine.execution.inspection import draft_context

    info, settings, flow = status(workspace), workspace.settings, trigger.document.flow
    key = draft_context(workspace, trigger.document).resolve(trigger.spec.properties.key)
    base = settings.url or (info.url if info else address(settings.host, settings.port))
    return f"{base.rstrip('/')}/api/v1/main/executions/webhook/{flow.namespace}/{flow.id}/{quote(key, safe='')}"


def address(host: str, port: int) -> str:
    """Where this machine reaches a server that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def api_token(workspace: Workspace) -> str:
    """FLOWDECK_TOKEN, or else the workspace's own, which is made on first use."""
    if given := workspace.environment.get("FLOWDECK_TOKEN", "").strip():
        return given
    path = workspace.store.folder / "token"
    with os.fdopen(os.open(path, os.O_CREAT | os.O_RDWR, 0o600), "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not (token := file.read().strip()):
            file.write(token := os.urandom(32).hex())
    return token


def _detach(workspace: Workspace, *arguments: str) -> tuple["subprocess.Popen[bytes]", int]:
    """The process, and where its output starts in the log."""
    path = workspace.store.folder / log_path(workspace).name
    if path.exists() and path.stat().st_size > _LOG_BYTES:
        path.replace(path.with_suffix(".old.log"))
    with path.open("ab") as log:
        offset = log.tell()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "app", *arguments, "--workspace", str(workspace.root)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=workspace.root,
            env=workspace.environment,
            start_new_session=True,
        )
    return process, offset
