"""Killing, resuming, steering and deleting an execution from any process. None of this needs a running engine."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import to_builtins

from engine.errors import FlowdeckError
from engine.execution.recovery import close_unowned, settle_orphans
from engine.model.records import Breakpoint, Execution, Mock, State, TaskRun
from engine.store.executions import UNCLAIMED
from engine.store.signals import Signal
from engine.workspace import Workspace


def kill(workspace: Workspace, execution_id: str) -> None:
    """Ask for the kill; its owner carries it out within moments, subflows included."""
    store = workspace.store
    settle_orphans(workspace)
    with store.database.transaction():
        execution = store.executions.find(execution_id)
        if execution.owner is None:
            raise FlowdeckError(f"execution {execution.id} has already ended as {execution.state}")
        if execution.owner != UNCLAIMED:
            store.signals.send(Signal(execution.id, "kill"))
            return
        close_unowned(store, execution, State.KILLED, None)
    for child in store.executions.unfinished():
        if child.parent_id == execution.id:
            kill(workspace, child.id)


def held_task_run(workspace: Workspace, execution: Execution, state: State, task_id: str | None = None) -> TaskRun:
    """The first task run that is PAUSED, or at a BREAKPOINT."""
    for task_run in workspace.store.executions.task_runs(execution.id):
        if task_run.state is state and task_id in (None, task_run.task_id):
            return task_run
    where = "paused" if state is State.PAUSED else "at a breakpoint"
    raise FlowdeckError(f"execution {execution.id} is {execution.state}, and has no task that is {where}")


def resume(workspace: Workspace, execution_id: str, inputs: Mapping[str, Any] = {}, *, by_hand: bool = True) -> bool:
    """Let a Pause go on with its `onResume` inputs. True if no engine owns it, and so one must adopt it."""
    from engine.execution.inputs import accept_inputs, resolve_inputs
    from engine.execution.inspection import stored_context

    settle_orphans(workspace)
    execution = workspace.store.executions.find(execution_id)
    task_run = held_task_run(workspace, execution, State.PAUSED)
    context = stored_context(workspace, execution.id, task_run.number)
    declared = (context.spec and context.spec.constant("on_resume")) or []
    resolved = resolve_inputs(context, declared, inputs, by_hand=by_hand)
    for name in inputs.keys() - resolved.keys():
        raise FlowdeckError(f'the pause has no input "{name}"', hint=f"its inputs are: {', '.join(resolved) or 'none'}")
    for name, each in resolved.items():
        if each.error:
            message = context.run.masker.mask_error(f'input "{name}": {each.error.message}')
            raise FlowdeckError(message, hint=each.error.hint or f"give one with: -i {name}=VALUE")
    values = accept_inputs(context, resolved)
    payload = {"inputs": values, "secrets": context.run.masker.values} if values else None
    workspace.store.signals.send(Signal(execution.id, "resume", task_run.number, payload))
    return execution.owner == UNCLAIMED


def steer(workspace: Workspace, execution_id: str, how: Literal["continue", "step", "skip", "retry"] | Mock) -> None:
    """Tell an execution that is held by the debugger how to go on."""
    execution = workspace.store.executions.find(execution_id)
    number = held_task_run(workspace, execution, State.BREAKPOINT).number
    if isinstance(how, Mock):
        workspace.store.signals.send(Signal(execution.id, "mock", number, to_builtins(how)))
    else:
        workspace.store.signals.send(Signal(execution.id, how, number))


def hold(workspace: Workspace, execution_id: str) -> None:
    """Stop a running execution before its next task."""
    workspace.store.signals.send(Signal(execution_id, "break"))


def set_breakpoints(workspace: Workspace, execution_id: str, breakpoints: Mapping[str, Breakpoint]) -> None:
    workspace.store.signals.send(Signal(execution_id, "breakpoints", None, to_builtins(breakpoints)))


def delete(workspace: Workspace, execution_ids: Iterable[str]) -> int:
    """Delete finished executions with their logs and files, and tell how many there were."""
    from engine.store.storage import execution_prefix

    store, chosen = workspace.store, list(execution_ids)
    for execution_id in chosen:  # the files first: without their records, nothing would find them after a crash
        for execution in store.executions.select("WHERE id = ? AND owner IS NULL", (execution_id,)):
            store.storage.purge(execution_prefix(execution))
    return len(store.executions.delete(chosen))
