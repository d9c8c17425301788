"""A flow's `concurrency` limit, held across processes through the store."""

import asyncio

from engine.execution.run import Run
from engine.model.flow import Concurrency
from engine.model.records import State


async def wait_for_slot(run: Run, concurrency: Concurrency) -> State | None:
    """None once the execution has its place, or the state in which it ends for want of one."""
    engine = run.engine

    def take() -> bool:
        engine.journal.commit()
        return engine.workspace.store.executions.take_slot(run.execution, concurrency.limit)

    # Only the first in line asks the store, or a long queue would cost its length at every change.
    line = engine.queues.setdefault(run.flow.name, asyncio.Lock())
    if not line.locked() and (take() or (engine.recover() and take())):
        return None
    if concurrency.behavior != "QUEUE":
        return State.CANCELLED if concurrency.behavior == "CANCEL" else State.FAILED
    run.enter(State.QUEUED)
    run.log.info(f"waiting for a place: the flow's concurrency limit is {concurrency.limit}")
    async with line:
        while not take():
            await engine.next_change()
    return None
