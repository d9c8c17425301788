"""What passes between an execution's owner and a worker. All of it is encrypted before Temporal sees it."""

import zlib
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from msgspec import Struct

from engine import limits
from engine.errors import LimitError
from engine.execution.scope import Scope
from engine.model.data import new_id
from engine.model.records import Execution, Level, Metric, State, TaskRun
from engine.store.codec import decode, encode
from engine.store.storage import execution_prefix
from engine.workspace import Workspace

T = TypeVar("T")

# Temporal refuses a payload over 2 MiB, and warns from 512 KiB.
LARGEST_INLINE = 400 * 1024
LARGEST_WITHOUT_BUCKET = 3 * limits.MIB // 2


class Job(Struct):
    """One attempt of a task, with all that its expressions read. The worker needs no workspace of its own."""

    source: str
    settings: dict[str, Any]
    execution: Execution
    task_run: TaskRun
    scope: Scope
    variables: dict[str, Any]
    masked: list[str]
    secrets: dict[str, str]
    keys: list[tuple[str, str, Any]]  # namespace, key, value
    files: dict[str, dict[str, bytes]]  # namespace files, by namespace and path
    uris: list[str]  # the stored files that it names
    error_logs: list[dict[str, Any]]


class LogEntry(Struct, array_like=True):
    level: Level
    whole: bool
    lines: bytes


class LogReport(Struct):
    """The whole log so far: heartbeats can be skipped, so each repeats what the bucket doesn't hold yet."""

    stored: list[tuple[str, int]] = []  # the URI of each earlier part, and how many entries it has
    recent: list[LogEntry] = []


class Result(Struct):
    worker: str
    seconds: float
    log: LogReport
    error: str | None = None
    state: State | None = None
    outputs: dict[str, Any] = {}
    rendered: dict[str, str] = {}
    metrics: list[Metric] = []
    masked: list[str] = []


class Parcel(Struct):
    """A message or, for a large one, where to find it. It names the bucket, so that a worker needs no setting."""

    bucket: str | None
    content: bytes = b""
    uri: str | None = None


def pack(message: Any, workspace: Workspace, execution: Execution) -> bytes:
    content, bucket = zlib.compress(encode(message), 1), workspace.settings.bucket
    if bucket and len(content) > LARGEST_INLINE:
        parcel = Parcel(bucket, uri=stash(content, workspace, execution))
    elif len(content) > LARGEST_WITHOUT_BUCKET:
        hint = 'set bucket = "s3://NAME" or "gs://NAME" in flowdeck.toml'
        raise LimitError("the task's values are too large to pass through Temporal", hint=hint)
    else:
        parcel = Parcel(bucket, content)
    return workspace.vault.seal(encode(parcel))


def open_parcel(sealed: bytes, workspace: Workspace) -> Parcel:
    return decode(workspace.vault.unseal(sealed, "the task"), Parcel)


def unpack(parcel: Parcel, workspace: Workspace, kind: type[T]) -> T:
    content = unstash(parcel.uri, workspace) if parcel.uri else parcel.content
    return decode(zlib.decompress(content), kind)


def stash(content: bytes, workspace: Workspace, execution: Execution) -> str:
    """Store part of a message under its execution. It is sealed here, since storage keeps a local copy too."""
    storage = workspace.store.storage
    with NamedTemporaryFile() as draft:
        draft.write(workspace.vault.seal(content))
        draft.flush()
        return storage.put(Path(draft.name), f"{execution_prefix(execution)}/remote/{new_id()}")


def unstash(uri: str, workspace: Workspace) -> bytes:
    return workspace.vault.unseal(workspace.store.storage.path(uri).read_bytes(), uri)
