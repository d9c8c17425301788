"""Clearing up after an engine that died, and taking up the executions that can go on."""

import time
from typing import TYPE_CHECKING

from engine.model.records import Execution, State
from engine.store.executions import UNCLAIMED
from engine.store.owners import estate_of, lock_names

if TYPE_CHECKING:
    from engine.execution.engine import Engine
    from engine.execution.run import Run
    from engine.store import Store
    from engine.workspace import Workspace

INTERRUPTED = "interrupted: the process that ran it stopped"


def settle_orphans(workspace: "Workspace", spare: str | None = None) -> bool:
    """Settle the executions of each dead owner, and tell whether there was one.

    One that was paused, or that a trigger or the API started, waits unclaimed. One started by hand fails.
    """
    store, found = workspace.store, False
    for owner in {*store.executions.owners(), *lock_names(workspace.state)} - {UNCLAIMED, spare}:
        with estate_of(workspace.state, owner) as ledger:
            if ledger:
                from engine.runners.watchdog import sweep

                found = True
                sweep(ledger, soon_after=False)
                for execution in store.executions.select("WHERE owner = ?", (owner,)):
                    _settle(store, execution)
    return found


def _settle(store: "Store", execution: Execution) -> None:
    if execution.state is State.KILLING:
        close_unowned(store, execution, State.KILLED, None)
    elif execution.state is State.PAUSED or execution.origin != "hand":
        store.executions.amend(execution.id, _release)
        if execution.state is not State.PAUSED:
            store.executions.free_slot(execution.id)
    else:
        close_unowned(store, execution, State.FAILED, INTERRUPTED)


def close_unowned(store: "Store", execution: Execution, state: State, reason: str | None) -> None:
    """End an execution that no engine is running, and each of its open task runs."""
    now = time.time()

    def close(record: Execution) -> None:
        record.owner = None
        if record.ended is None:
            record.error = reason and f"{reason}; continue it with: flowdeck restart {record.id}"
            record.enter(state, now)

    store.executions.amend(execution.id, close, open_task_runs=(state, now, reason))


def _release(record: Execution) -> None:
    record.owner = UNCLAIMED
    if record.ended is None and record.state not in (State.PAUSED, State.CREATED):
        record.enter(State.QUEUED, time.time())


def adopt(engine: "Engine", execution_id: str) -> "Run | None":
    """Take up an unclaimed execution. None if another engine was quicker."""
    from engine.execution.run import Run

    store = engine.workspace.store
    engine.journal.commit()
    with store.database.transaction():
        stored = store.executions.unsealed(execution_id)
        execution = stored.execution
        if execution.owner != UNCLAIMED:
            return None
        document = engine.find_flow(execution.namespace, execution.flow_id, execution.revision)
        store.executions.amend(execution_id, lambda record: setattr(record, "owner", engine.lock.id))
    run = Run(engine, document, stored)
    engine.set_going(run)
    engine.hear_signals()
    return run
