"""Trying a runnable task: rendering, the timeout, the cache and retries."""

from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from engine import limits
from engine.errors import LimitError, TaskError
from engine.execution.context import RunContext, explain
from engine.execution.placement import group_of, is_remote, why_local
from engine.model.base import Later
from engine.model.data import to_data
from engine.model.options import RetryPolicy
from engine.model.plugin import Task
from engine.model.records import TERMINAL, Attempt, Mock, State
from engine.model.specs import TaskSpec
from engine.model.times import format_duration
from engine.store.codec import encode

_NO_SLOT = nullcontext()


async def run_attempts(context: RunContext, spec: TaskSpec) -> State | Mock:
    """Try until the task succeeds or its retries are spent. A mock is what a person at the debugger chose instead."""
    run, options = context.run, spec.options
    policy = options.retry or (None if options.allow_failure else context.scope.retry)
    while True:
        if "retryAt" in context.memory:
            with run.waiting(context, State.RETRYING):
                if context.scope.before_retry and not options.retry and not context.scope.is_handler:
                    await context.scope.before_retry()
                await run.engine.clock.wait_out(context.memory["retryAt"])
            del context.memory["retryAt"]
        state = await _attempt(context, spec)
        if state is not State.FAILED:
            was_retried = options.retry and options.retry.warning_on_retry and _failed_attempts(context)
            return State.WARNING if was_retried and state is State.SUCCESS else state
        if not (policy and await _plan_retry(context, policy)):
            if not (run.debugger and not options.allow_failure):
                return state
            choice = await run.debugger.on_failure(context)
            if choice != "retry":
                return choice or state
        context.close()


def fail(context: RunContext, error: BaseException) -> State:
    """Record and log why a task failed."""
    context.task_run.error = message = context.run.masker.mask_error(explain(error))
    if isinstance(error, TaskError) and error.outputs is not None:
        with suppress(LimitError):  # the failure itself matters more
            context.task_run.outputs = to_data(error.outputs)
    context.log.error(message)
    return State.FAILED


def open_attempt(context: RunContext, *, carry_on: bool) -> None:
    """Start an attempt. One that a dead engine left open is carried on, or else closed as killed."""
    task_run, now = context.task_run, context.run.engine.clock.now()
    attempts = task_run.attempts
    is_open = bool(attempts) and attempts[-1].state not in TERMINAL
    if is_open and not carry_on:
        attempts[-1].enter(State.KILLED, now)
        attempts[-1].error = "interrupted: the engine that ran it stopped"
    if not (is_open and carry_on):
        attempts.append(Attempt(history=[(State.RUNNING, now)]))
        task_run.rendered, task_run.error = {}, None
    task_run.enter(State.RUNNING, now)
    context.run.publish(task_run, context.scope)


async def _attempt(context: RunContext, spec: TaskSpec) -> State:
    engine, task_run, kind = context.run.engine, context.task_run, spec.kind
    assert kind is not None and issubclass(kind, Task)
    remote = is_remote(spec, context.flow, context.settings)
    is_busy = kind.has_effects and not (kind.runs_on_owner or remote)
    slot: AbstractAsyncContextManager[Any] = engine.task_slots if is_busy else _NO_SLOT
    async with slot:
        open_attempt(context, carry_on=kind.reattaches or remote)
        task_run.outputs, context.end_state, context.is_cancelled = {}, None, False
        if spec.options.log_to_file:
            context.log.file = context.temporary(".log").open("wb")
        try:
            context.owes_start = kind.has_effects and not remote
            if not kind.syncs_own_start or context.run.document.may_block:  # rendering may then call out too
                await context.sync_start()
            task_run.outputs = await _outputs(context, spec, remote)
            state = context.end_state or State.SUCCESS
        except Exception as error:
            state, task_run.attempts[-1].error = fail(context, error), task_run.error
        finally:
            if context.log.file:
                task_run.attempts[-1].log_file = _store_log_file(context)
            engine.journal.owes_sync |= kind.has_effects
    task_run.attempts[-1].enter(state, engine.clock.now())
    return state


async def _outputs(context: RunContext, spec: TaskSpec, remote: bool) -> dict[str, Any]:
    cache = None
    if spec.options.task_cache and spec.options.task_cache.enabled:
        from engine.execution.task_cache import TaskCache

        cache = TaskCache(context, spec)
        if (cached := cache.get()) is not None:
            return cached
    if not remote and group_of(spec, context.flow):
        context.log.info(why_local(spec))
    outputs = await (context.run.engine.workers.run(context, spec) if remote else perform(context, spec))
    if cache and context.end_state is None:
        cache.put(outputs)
    return outputs


async def perform(context: RunContext, spec: TaskSpec) -> dict[str, Any]:
    """Render a task and run it within its timeout. A remote worker does just this."""
    if spec.options.timeout is None:
        return await _work(context, spec)
    limit = context.resolve(spec.options.timeout)
    try:
        async with context.run.engine.clock.timeout(limit.total_seconds()) as timer:
            return await _work(context, spec)
    except TimeoutError:
        if timer.expired():
            raise TaskError(f"timed out after {format_duration(limit)}") from None
        raise


async def _work(context: RunContext, spec: TaskSpec) -> dict[str, Any]:
    properties: Later[Task] = Later(spec.properties)
    may_block = context.run.document.may_block
    task = await context.blocking(context.resolve, properties) if may_block else context.resolve(properties)
    result = await task.run(context)
    outputs: dict[str, Any] = {} if result is None else to_data(result)
    if len(encode(outputs)) > limits.OUTPUT_BYTES:
        hint = "write large data to a file, such as with fetchType: STORE or outputFiles"
        raise LimitError(f"the outputs are larger than {limits.OUTPUT_BYTES // limits.MIB} MiB", hint=hint)
    return outputs


def _store_log_file(context: RunContext) -> str:
    file, context.log.file = context.log.file, None
    assert file is not None
    file.close()
    return context.store(Path(file.name), "task.log")


def _failed_attempts(context: RunContext) -> list[Attempt]:
    """Since the last restart, which gives a task its retries anew."""
    recent = context.task_run.attempts[context.memory.get("restartedAfter", 0) :]
    return [attempt for attempt in recent if attempt.state is State.FAILED]


async def _plan_retry(context: RunContext, policy: RetryPolicy) -> bool:
    run, now = context.run, context.run.engine.clock.now()
    if policy.behavior == "RETRY_FAILED_TASK":
        failures = _failed_attempts(context)
        if len(failures) >= limits.ATTEMPTS:
            context.log.error(f"giving up after {limits.ATTEMPTS:,} attempts, which is the limit; retry less often")
            return False
        if (due := policy.next_attempt(len(failures), failures[0].started, now)) is not None:
            context.memory["retryAt"] = due
        return due is not None
    memory = run.execution.memory
    due = policy.next_attempt(memory.get("attempt", 1), memory.get("firstStarted", run.execution.started), now)
    if due is not None and not context.scope.is_handler:
        memory["retryAt"] = due
        await context.end_execution(State.RETRIED, f"{context.task_run.task_id}: {context.task_run.error}")
    return False
