"""The owner's side: sending an attempt to a worker group, and following it."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import exceptions
from temporalio.client import ActivityFailureError, ActivityHandle, Client
from temporalio.common import ActivityIDReusePolicy, RetryPolicy
from temporalio.service import RPCError, RPCStatusCode

from engine.errors import TaskError
from engine.execution.attempts import open_attempt
from engine.execution.context import RunContext, in_thread
from engine.execution.placement import group_of
from engine.model.options import WorkerGroup
from engine.model.records import State
from engine.model.specs import TaskSpec
from engine.remote import temporal
from engine.remote.messages import Job, LogEntry, LogReport, Result, open_parcel, pack, unpack, unstash
from engine.remote.packing import job_for
from engine.store.bucket import BucketStorage
from engine.store.codec import decode
from engine.workspace import Workspace

_POLL_SECONDS = 0.25
_POLLS_PER_SECOND = 4
_MOST_WATCHED = 16  # with more tasks out than this, each is asked about less often
_CANCEL_SECONDS = 10.0
_MOST_LOST_WORKERS = 5  # a task that takes its worker down must not take down them all
_UNLIMITED = timedelta(days=3650)  # Temporal wants a limit; the task's own timeout is kept by the worker

Handle = ActivityHandle[bytes]


class TemporalWorkers:
    """A task run remembers its job under "job", so that an owner which restarts finds it again."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._watched = 0

    async def run(self, context: RunContext, spec: TaskSpec) -> dict[str, Any]:
        group = group_of(spec, context.flow) or WorkerGroup()
        queue = (group.key and context.resolve(group.key)) or context.settings.default_group
        async with self._connecting:
            client = self._client = self._client or await temporal.connect(self._workspace)
        try:
            for _ in range(_MOST_LOST_WORKERS):
                if result := await self._try(client, context, spec, queue, group):
                    return _conclude(context, result)
                attempt = context.task_run.attempts[-1]
                attempt.error = f"the worker {attempt.worker or 'that took it'} was lost"
                attempt.enter(State.KILLED, context.run.engine.clock.now())
                context.log.warn(f"{attempt.error}; trying again on another")
                open_attempt(context, carry_on=False)
        except RPCError as error:
            raise TaskError(f"Temporal at {context.settings.temporal} refused: {error.message}") from None
        raise TaskError(f"{_MOST_LOST_WORKERS} workers in a row were lost while running this task")

    async def _try(
        self, client: Client, context: RunContext, spec: TaskSpec, queue: str, group: WorkerGroup
    ) -> Result | None:
        """None if the worker was lost."""
        task_run, engine = context.task_run, context.run.engine
        attempt = task_run.attempts[-1]
        if attempt.worker is None:
            attempt.history = [(State.SUBMITTED, attempt.started)]
        is_known = "job" in context.memory
        job: dict[str, Any] = context.decide(
            "job", lambda: {"id": f"{task_run.id}-{len(task_run.attempts)}", "seen": 0}
        )
        handle: Handle = client.get_activity_handle(job["id"], result_type=bytes)
        try:
            if not (is_known and await _exists(handle)):
                await _require_worker(client, context, queue, group)
                await engine.journal.sync()
                await self._start(client, context, job_for(context, spec), job["id"], queue)
            result = await self._follow(client, handle, context, queue, group)
        except BaseException:
            stop = context.run.stopping
            if not (stop and stop.state is None):  # else it is left running, for the next owner
                del context.memory["job"]
                await _cancel(handle)
            raise
        del context.memory["job"]
        return result

    async def _start(self, client: Client, context: RunContext, job: Job, job_id: str, queue: str) -> None:
        workspace = self._workspace
        if job.uris:
            if not isinstance(storage := workspace.store.storage, BucketStorage):
                hint = 'set bucket = "s3://NAME" or "gs://NAME" in flowdeck.toml'
                raise TaskError("the task reads a stored file, and workers get files only through a bucket", hint=hint)
            for uri in job.uris:
                await in_thread(storage.share, uri)
        with suppress(exceptions.ActivityAlreadyStartedError):
            await client.start_activity(
                temporal.ACTIVITY,
                await in_thread(pack, job, workspace, context.execution),
                id=job_id,
                task_queue=queue,
                start_to_close_timeout=_UNLIMITED,
                heartbeat_timeout=context.settings.worker_timeout,
                id_reuse_policy=ActivityIDReusePolicy.REJECT_DUPLICATE,
                retry_policy=RetryPolicy(maximum_attempts=1),
            )

    async def _follow(
        self, client: Client, handle: Handle, context: RunContext, queue: str, group: WorkerGroup
    ) -> Result | None:
        watcher = asyncio.ensure_future(self._watch(client, handle, context, queue, group))
        outcome = asyncio.ensure_future(_outcome(handle))
        self._watched += 1
        try:
            await asyncio.wait([watcher, outcome], return_when=asyncio.FIRST_COMPLETED)
            sealed = outcome.result() if outcome.done() else watcher.result()
        finally:
            self._watched -= 1
            watcher.cancel()
            outcome.cancel()
        if sealed is None:
            return None
        result: Result = await in_thread(unpack, open_parcel(sealed, self._workspace), self._workspace, Result)
        context.run.learn_secrets(result.masked)
        await self._copy_log(context, result.log)
        return result

    async def _watch(self, client: Client, handle: Handle, context: RunContext, queue: str, group: WorkerGroup) -> None:
        """Show where the task runs and what it logs. It ends only by raising, when the group's fallback says so."""
        attempt, polls, has_said = context.task_run.attempts[-1], 0, False
        while True:
            await asyncio.sleep(_POLL_SECONDS * max(self._watched / _MOST_WATCHED, 1))
            polls += 1
            with suppress(RPCError):  # the wait for the outcome decides whether the server is gone
                described = await handle.describe(include_heartbeat_details=True)
                if described.last_started_time and attempt.worker is None:
                    _mark_started(context, described.last_worker_identity or "", context.run.engine.clock.now())
                elif attempt.worker is None and polls % _POLLS_PER_SECOND == 0:
                    await _require_worker(client, context, queue, group)
                    if not has_said and (has_said := not await temporal.workers_of(client, queue)):
                        context.log.warn(
                            f'waiting for a worker of "{queue}"; start one with: flowdeck worker --group {queue}'
                        )
                for sealed in await described.heartbeat_details([bytes]) or ():
                    await self._copy_log(
                        context, unpack(open_parcel(sealed, self._workspace), self._workspace, LogReport)
                    )

    async def _copy_log(self, context: RunContext, report: LogReport) -> None:
        job, first = context.memory["job"], 0
        for uri, size in [*report.stored, (None, len(report.recent))]:
            if job["seen"] < first + size:
                entries = (
                    decode(await in_thread(unstash, uri, self._workspace), list[LogEntry]) if uri else report.recent
                )
                for entry in entries[job["seen"] - first :]:
                    context.log.lines(entry.level, entry.lines, whole=entry.whole)
                job["seen"] = first + size
                context.run.save(context.task_run)
            first += size


async def _exists(handle: Handle) -> bool:
    try:
        await handle.describe()
    except RPCError as error:
        if error.status is RPCStatusCode.NOT_FOUND:
            return False
        raise
    return True


async def _outcome(handle: Handle) -> bytes | None:
    """None if the worker was lost. A server that is restarting is waited for."""
    while True:
        try:
            return await handle.result()
        except ActivityFailureError as failure:
            cause = failure.__cause__
            if isinstance(cause, exceptions.TimeoutError) or getattr(cause, "type", None) == temporal.WORKER_STOPPED:
                return None
            raise TaskError(f"the worker could not run the task: {getattr(cause, 'message', cause)}") from None
        except RPCError as error:
            if error.status is not RPCStatusCode.UNAVAILABLE:
                raise
            await asyncio.sleep(1)


async def _cancel(handle: Handle) -> None:
    """Wait until the worker has ended the task's processes, within reason."""
    with suppress(RPCError, ActivityFailureError, TimeoutError):
        async with asyncio.timeout(_CANCEL_SECONDS):
            await handle.cancel()
            await handle.result()


async def _require_worker(client: Client, context: RunContext, queue: str, group: WorkerGroup) -> None:
    if group.fallback != "WAIT" and not await temporal.workers_of(client, queue):
        reason = f'the worker group "{queue}" has no worker'
        if group.fallback == "CANCEL":
            await context.end_execution(State.CANCELLED, reason)
        raise TaskError(reason, hint=f"start one with: flowdeck worker --group {queue}")


def _mark_started(context: RunContext, worker: str, time: float) -> None:
    attempt = context.task_run.attempts[-1]
    attempt.worker = worker
    attempt.history = [attempt.history[0], (State.RUNNING, max(time, attempt.started))]
    context.run.save(context.task_run)


def _conclude(context: RunContext, result: Result) -> dict[str, Any]:
    # By the worker's stopwatch, since its clock may differ from this one.
    _mark_started(context, result.worker, context.run.engine.clock.now() - result.seconds)
    context.task_run.rendered |= result.rendered
    context.task_run.metrics += result.metrics
    if result.error is not None:
        raise TaskError(result.error, outputs=result.outputs)
    context.end_state = result.state
    return result.outputs
