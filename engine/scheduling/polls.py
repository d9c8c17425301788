"""Driving the triggers that watch something outside. An event is acknowledged only once its execution is on disk."""

import asyncio
from copy import deepcopy
from datetime import timedelta
from typing import Any

from engine.errors import FlowdeckError
from engine.execution.context import RunContext, explain, in_thread
from engine.model.data import to_data
from engine.model.pending import resolve
from engine.model.plugin import Event, PollingTrigger, RealtimeTrigger
from engine.scheduling.active import ActiveTrigger
from engine.scheduling.conditions import Occasion
from engine.scheduling.launches import bare_launch, launch_for, off_loop_if, start_failed
from engine.store.storage import execution_prefix

_DEFAULT_INTERVAL = timedelta(minutes=1)
_SHORTEST_INTERVAL = 0.1
_LONGEST_BACKOFF = 60.0
_ACKNOWLEDGE_GRACE = 10.0


async def keep_polling(trigger: ActiveTrigger) -> None:
    clock = trigger.engine.clock
    interval = trigger.spec.constant("interval") or _DEFAULT_INTERVAL
    while True:
        await trigger.make_way()
        if trigger.state.polled:
            polled = min(trigger.state.polled, clock.now())  # the clock may have been set back
            await clock.wait_out(polled + max(interval.total_seconds(), _SHORTEST_INTERVAL))
        context = _remembering_context(trigger)
        before = deepcopy(context.memory)
        try:
            poller: PollingTrigger | None = await _built(trigger, context)
            interval = poller.interval if poller else interval
            if event := poller and await poller.poll(context):
                await _deliver(trigger, context, event, context.execution.id)
            elif context.memory != before:
                _keep_memory(trigger, context)
            trigger.report(None)
        except Exception as error:
            trigger.report(error, context)
            _record_failure(trigger, context, error)
        finally:
            context.close()
        trigger.state.polled = clock.now()
        trigger.save()
        storage, prefix = trigger.engine.workspace.store.storage, execution_prefix(context.execution)
        if trigger.state.execution_id != context.execution.id and (storage.root / prefix).exists():
            await in_thread(storage.purge, prefix)  # what the poll stored for an execution that never came


async def keep_listening(trigger: ActiveTrigger) -> None:
    """A stream that fails or ends is opened again, after a wait that doubles."""
    backoff = 1.0
    while True:
        context = _remembering_context(trigger)
        events, has_fired = None, False
        try:
            listener: RealtimeTrigger | None = await _built(trigger, context)
            if listener:
                async for event in (events := listener.listen(context)):
                    has_fired = True
                    await _deliver(trigger, context, event, None)
                    await trigger.make_way()
                    backoff = 1.0
        except Exception as error:
            trigger.report(error, context)
            _record_failure(trigger, context, error)
        finally:
            if context.memory and not has_fired:
                _keep_memory(trigger, context)  # where it began to listen, so that it misses nothing meanwhile
            if close := getattr(events, "aclose", None):
                await close()
            context.close()
        await asyncio.sleep(backoff)
        backoff = min(backoff * 2, _LONGEST_BACKOFF)


def _remembering_context(trigger: ActiveTrigger) -> RunContext:
    """Its memory is the stored one, so a poll that fails halfway forgets what it saw."""
    trigger.engine.journal.commit()
    context = trigger.context()
    context.task_run.memory = trigger.shelves.memories.get(trigger.key) or {}
    return context


def _keep_memory(trigger: ActiveTrigger, context: RunContext) -> None:
    memory, is_private = to_data(context.memory), bool(context.run.masker)
    trigger.save(lambda: trigger.shelves.memories.put(trigger.key, memory, sealed=is_private and bool(memory)))


async def _built(trigger: ActiveTrigger, context: RunContext) -> Any:
    """The trigger with its properties rendered, or None while its conditions don't hold."""

    def build() -> Any:
        return resolve(trigger.spec.properties, context) if Occasion(context).allows(trigger.spec.options) else None

    return await off_loop_if(trigger.document.may_block, build)


async def _deliver(trigger: ActiveTrigger, context: RunContext, event: Event, execution_id: str | None) -> None:
    variables = to_data(event.variables)
    occasion = Occasion(context, {"trigger": variables})
    launch = await off_loop_if(trigger.document.may_block, launch_for, occasion, trigger.spec, variables)
    launch.id = execution_id
    trigger.fired(await trigger.engine.start(trigger.document, launch))
    _keep_memory(trigger, context)

    async def acknowledge() -> None:
        await trigger.engine.journal.sync()
        if event.acknowledge:
            await event.acknowledge()
            _keep_memory(trigger, context)

    # A reload or a shutdown must not come between the execution and its acknowledgement, or the event comes again.
    pending = asyncio.ensure_future(acknowledge())
    try:
        await asyncio.shield(pending)
    except asyncio.CancelledError:
        await asyncio.wait([pending], timeout=_ACKNOWLEDGE_GRACE)
        pending.cancel()
        raise


def _record_failure(trigger: ActiveTrigger, context: RunContext, error: Exception) -> None:
    if trigger.spec.options.fail_on_trigger_error:
        failure = FlowdeckError(context.run.masker.mask(explain(error)))
        trigger.fired(start_failed(trigger.engine, trigger.document, bare_launch(trigger.spec, {}), failure))
