"""The worker's side: running jobs with the same code that the owner would, each in a workspace of its own."""

import asyncio
import os
import socket
import time
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import structs
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from engine import limits
from engine.errors import FlowdeckError, TaskError
from engine.execution.attempts import perform
from engine.execution.context import RunContext, explain, in_thread
from engine.execution.engine import Engine
from engine.execution.host import RunHost
from engine.execution.run import Run
from engine.model.data import to_data
from engine.model.document import Document
from engine.model.kv_values import type_of
from engine.model.problems import Source
from engine.model.records import Level, TaskRun
from engine.paths import inside, remove_tree
from engine.remote import temporal
from engine.remote.messages import LARGEST_INLINE, Job, LogEntry, LogReport, Result, open_parcel, pack, stash, unpack
from engine.store.codec import decode, encode
from engine.store.executions import Stored
from engine.store.secrets import VARIABLE_PREFIX
from engine.workspace import Workspace

_BEAT_SECONDS = 0.2  # a kill travels with the heartbeats, and so does the log
_LOG_WITHOUT_BUCKET = limits.MIB
_NO_BUCKET = 'set bucket = "s3://NAME" or "gs://NAME" in the flow\'s flowdeck.toml'


async def serve_group(
    engine: Engine, group: str, slots: int, stop: asyncio.Event, report: Callable[[str], None]
) -> None:
    """Take a group's tasks until `stop` is set. Those still running then go to another worker."""
    name = f"{socket.gethostname()}:{os.getpid()}"
    client = await temporal.connect(engine.workspace, name)
    engine.workspace.vault.prepare()

    @activity.defn(name=temporal.ACTIVITY)
    async def run_job(sealed: bytes) -> bytes:
        try:
            return await _Visit(engine, name, report).run(sealed)
        except asyncio.CancelledError:
            if stop.is_set():
                raise ApplicationError("the worker was stopped", type=temporal.WORKER_STOPPED) from None
            raise
        except FlowdeckError as error:  # it cannot be sealed if the key is what is wrong, and it holds no secret
            raise ApplicationError(f"on {name}, {error}") from None

    beat = timedelta(seconds=_BEAT_SECONDS)
    async with Worker(
        client,
        task_queue=group,
        activities=[run_job],
        max_concurrent_activities=slots,
        max_heartbeat_throttle_interval=beat,
        default_heartbeat_throttle_interval=beat,
    ):
        report(f'{name} serves the group "{group}", {slots} tasks at a time')
        await stop.wait()


class _JobEngine(Engine):
    """Has the job's workspace, and shares the worker's watchdog and folders."""

    def __init__(self, workspace: Workspace, host: Engine) -> None:
        super().__init__(workspace)
        self.loop, self.watchdog, self.scratch = host.loop, host.watchdog, host.scratch
        self._host = host

    def new_folder(self) -> Path:
        return self._host.new_folder()

    def release_folder(self, folder: Path) -> None:
        self._host.release_folder(folder)


class _JobHost(RunHost):
    def __init__(self, run: Run, job: Job) -> None:
        super().__init__(run)
        self._job = job

    def error_logs(self) -> list[dict[str, Any]]:
        return self._job.error_logs


class _JobRun(Run):
    """Stores nothing: its log waits in `entries` for the next heartbeat."""

    def __init__(self, engine: Engine, job: Job) -> None:
        document = _load(job.source, job.settings["compat"], encode(job.settings["plugin_defaults"]))
        super().__init__(engine, document, Stored(job.execution, [], job.masked))
        self.host = _JobHost(self, job)
        job.scope.results[0].variables = job.variables
        self.entries: list[LogEntry] = []
        self._room = limits.LOG_BYTES if engine.workspace.settings.bucket else _LOG_WITHOUT_BUCKET

    def save(self, task_run: TaskRun | None = None) -> None:
        pass

    def write_log(
        self, task_run: TaskRun | None, level: Level, lines: bytes, whole: bool, file: BinaryIO | None = None
    ) -> None:
        had_room, self._room = self._room >= 0, self._room - len(lines) - 16
        if self._room >= 0:
            self.entries.append(LogEntry(level, whole, lines))
        elif had_room:
            advice = "" if self.engine.workspace.settings.bucket else f"; to keep them, {_NO_BUCKET}"
            self.entries.append(
                LogEntry(Level.WARN, True, f"the log is too long, so further lines are dropped{advice}".encode())
            )


@lru_cache(maxsize=32)
def _load(source: str, compat: str, plugin_defaults: bytes) -> Document:
    return Document(Source(source), compat, decode(plugin_defaults))


class _Visit:
    """One job on this worker."""

    def __init__(self, host: Engine, name: str, report: Callable[[str], None]) -> None:
        self._host, self._name, self._report = host, name, report
        self._run: _JobRun | None = None
        self._log = LogReport()
        self._shipping = asyncio.Lock()
        own = host.workspace.environment
        environment = {key: value for key, value in own.items() if not key.startswith(VARIABLE_PREFIX)}
        self._workspace = Workspace(host.new_folder(), environment)

    async def run(self, sealed: bytes) -> bytes:
        started, workspace = time.monotonic(), self._workspace
        beating = asyncio.ensure_future(self._beat())
        try:
            job = await in_thread(self._move_in, sealed)
            run = self._run = _JobRun(_JobEngine(workspace, self._host), job)
            result = await self._perform(run, job)
            result.seconds, result.log = time.monotonic() - started, await self._ship_log(run)
            self._report(f"{job.execution.flow_name} {job.task_run.task_id}: {'FAILED' if result.error else 'done'}")
            return await in_thread(pack, result, workspace, job.execution)
        finally:
            beating.cancel()
            workspace.close()
            remove_tree(workspace.root)

    def _move_in(self, sealed: bytes) -> Job:
        """Fill the job's workspace with the settings, files, keys and secrets that it came with."""
        workspace = self._workspace
        parcel = open_parcel(sealed, workspace)
        workspace.settings = structs.replace(self._host.workspace.settings, bucket=parcel.bucket)
        job = unpack(parcel, workspace, Job)
        folders = {namespace: str(number) for number, namespace in enumerate({*job.files, job.execution.namespace})}
        workspace.settings = structs.replace(workspace.settings, namespaces=folders, **job.settings)
        for namespace, files in job.files.items():
            for name, content in files.items():
                path = inside(workspace.files.folder(namespace), name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o700)
        if job.keys or job.secrets:
            # Kept in the worker's private folder, and removed with it.
            with workspace.store.database.transaction(sync=False):
                for namespace, key, value in job.keys:
                    workspace.store.kv.set(namespace, key, value, type_of(value))
                for name, secret in job.secrets.items():
                    workspace.store.secrets.set(name, secret)
        for uri in job.uris:
            workspace.store.storage.path(uri)
        return job

    async def _perform(self, run: _JobRun, job: Job) -> Result:
        from engine.execution.launch import missing_extras

        spec = run.document.tasks_by_id[job.task_run.task_id]
        context = RunContext(run, job.scope, spec, job.task_run)
        result = Result(self._name, 0.0, self._log)
        try:
            for problem in [*spec.gaps, *missing_extras(spec)]:
                raise TaskError(f"on the worker {self._name}, {problem.message}", hint=problem.hint)
            result.outputs = await perform(context, spec)
            if (
                not self._workspace.settings.bucket
                and self._workspace.has_store
                and (self._workspace.state / "storage").exists()
            ):
                raise TaskError(
                    "the task stored a file, and files leave a worker only through a bucket", hint=_NO_BUCKET
                )
        except Exception as error:
            result.error = explain(error)
            result.outputs = to_data(error.outputs or {}) if isinstance(error, TaskError) else {}
        finally:
            context.close()
        result.state, result.masked = context.end_state, run.masker.values
        result.rendered, result.metrics = job.task_run.rendered, job.task_run.metrics
        return result

    async def _beat(self) -> None:
        details: list[bytes] = []
        reported = 0
        while True:
            activity.heartbeat(*details)
            await asyncio.sleep(_BEAT_SECONDS)
            if (run := self._run) and reported != (
                reported := len(run.entries) + sum(size for _, size in self._log.stored)
            ):
                details = [pack(await self._ship_log(run), self._workspace, run.execution)]

    async def _ship_log(self, run: _JobRun) -> LogReport:
        """Move what would make a heartbeat heavy to the bucket."""
        async with self._shipping:
            entries = run.entries[:]
            if (
                self._workspace.settings.bucket
                and sum(len(entry.lines) + 16 for entry in entries) > LARGEST_INLINE // 2
            ):
                uri = await in_thread(stash, encode(entries), self._workspace, run.execution)
                self._log.stored.append((uri, len(entries)))
                del run.entries[: len(entries)]
                entries = []
            return LogReport(self._log.stored[:], entries)
