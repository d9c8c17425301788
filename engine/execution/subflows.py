"""Following a subflow's execution to its end, wherever it runs."""

import asyncio

from engine.execution.run import Run
from engine.model.records import PASSED, State
from engine.store.executions import UNCLAIMED, Stored


async def follow_subflow(parent: Run, execution_id: str) -> Run:
    """The finished subflow, or the last of its retries. If the wait is cancelled, the subflow is killed."""
    while True:
        child = await _wait_for(parent, execution_id)
        parent.learn_secrets(child.masker.values)
        if child.execution.successor_id is None:
            return child
        execution_id = child.execution.successor_id


def restart_subflow(parent: Run, execution_id: str) -> bool:
    """On its parent's restart, continue a failed subflow. False if only a new one can serve, as in a replay."""
    from engine.execution.reruns import RESTARTABLE, restart

    parent.engine.journal.commit()
    child = parent.engine.workspace.store.executions.get(execution_id)
    if child is None or child.parent_id != parent.execution.id:
        return False
    if child.owner is None and child.state in RESTARTABLE:
        restart(parent.engine, execution_id)
        return True
    return child.owner is not None or child.state in PASSED


async def _wait_for(parent: Run, execution_id: str) -> Run:
    engine = parent.engine
    while (child := engine.runs.get(execution_id)) is None:
        engine.journal.commit()
        stored: Stored = engine.workspace.store.executions.unsealed(execution_id)
        execution = stored.execution
        if execution.owner is None:
            child = Run(engine, engine.find_flow(execution.namespace, execution.flow_id, execution.revision), stored)
            for task_run in child.children.get(None, ()):
                child.read_back(task_run, child.scope.results[0], ())
            return child
        if execution.owner == UNCLAIMED:
            from engine.execution.recovery import adopt

            adopt(engine, execution_id)
        else:
            await engine.next_change()
    try:
        await child.wait()
    except asyncio.CancelledError:
        is_abandoned = parent.stopping is not None and parent.stopping.state is None
        child.stop(None if is_abandoned else State.KILLED)
        await child.wait()
        raise
    return child
