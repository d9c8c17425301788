"""An execution from its creation to its end: the queue, the tasks, the outputs and what follows them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from engine.errors import FlowdeckError
from engine.execution.context import RunContext, explain
from engine.execution.executor import run_handlers, run_sequence
from engine.execution.run import Run, Stop
from engine.model.data import nest
from engine.model.flow import Output
from engine.model.inputs import parse_as
from engine.model.records import PASSED, State
from engine.store.executions import UNCLAIMED


async def execute(run: Run) -> None:
    """Also takes up an execution where a dead engine left it, since what has finished is only read back."""
    execution = run.execution
    if execution.ended is None:
        if stop := await _phase(run, _main):
            await _end_early(run, stop)
    else:
        for task_run in run.children.get(None, ()):
            if task_run.ended is not None:
                run.read_back(task_run, run.scope.results[0], ())
    if execution.ended is None:
        execution.owner = UNCLAIMED
    else:
        stop = await _phase(run, _after_execution) if execution.state is not State.RETRIED else None
        execution.owner = UNCLAIMED if stop and stop.state is None else None
    run.save()


async def _phase(run: Run, work: Callable[[Run], Awaitable[None]]) -> Stop | None:
    """Do work that `Run.stop` can interrupt, and tell how it was stopped, if it was."""
    try:
        if not run.stopping:
            run.is_interruptible = True
            try:
                await work(run)
            except Exception as error:
                run.stop(State.FAILED, explain(error))
            if run.stopping:  # by one of its own tasks, which never waited again
                await asyncio.sleep(0)
    except asyncio.CancelledError:
        assert run.task is not None
        run.task.uncancel()
        run.stopping = run.stopping or Stop(None, None)
    run.is_interruptible = False
    stop, run.stopping = run.stopping, None
    return stop


async def _main(run: Run) -> None:
    flow, execution = run.flow, run.execution
    if failure := execution.memory.pop("failedCheck", None):
        _end(run, State.FAILED, failure)
        return
    if execution.not_before:
        await run.engine.clock.sleep_until(execution.not_before)
    if flow.sla:
        from engine.execution.sla import watch_slas

        watch_slas(run)
    if flow.concurrency:
        from engine.execution.concurrency import wait_for_slot

        if refusal := await wait_for_slot(run, flow.concurrency):
            _end(run, refusal, f"{flow.concurrency.limit} executions of this flow are already under way, its limit")
            return
    run.enter(State.RUNNING)
    state = await run_sequence(run, flow.tasks, run.scope)
    if state is State.FAILED:
        await run_handlers(run, flow.errors, run.scope)
    await run_handlers(run, flow.finally_, run.scope)
    if run.stopping:
        return
    error = None
    try:
        execution.outputs = render_outputs(run.context(), flow.outputs) if flow.outputs else {}
    except FlowdeckError as failure:
        if state in PASSED:
            state, error = State.FAILED, str(failure)
    _end(run, state, error)


async def _end_early(run: Run, stop: Stop) -> None:
    if stop.state is None or run.execution.ended is not None:
        return
    now = run.engine.clock.now()
    for task_run in run.task_runs.values():  # left open by an earlier engine, and not reached by this one
        if task_run.ended is None:
            task_run.cut_short(stop.state, now)
            run.save(task_run)
    _end(run, stop.state, stop.reason)
    if stop.state is State.RETRIED:
        from engine.execution.reruns import retry_as_new

        run.successor = retry_as_new(run)


def _end(run: Run, state: State, reason: str | None = None) -> None:
    if reason:
        run.log.error(reason := run.masker.mask_error(reason))
    if state not in PASSED:
        failed = (each for each in run.task_runs.values() if each.error and each.state not in PASSED)
        cause = min(failed, key=lambda each: (each.is_handler, each.ended or 0), default=None)
        reason = reason or (cause and f"{cause.task_id}: {cause.error}") or None
        # Masked before it is cut, since the start of a secret would not be known for one.
        run.execution.error = reason and run.masker.mask(reason).partition("\n")[0][:500]
    run.on_task_end = None
    run.enter(state)


async def _after_execution(run: Run) -> None:
    for listener in run.flow.listeners:
        from engine.scheduling.conditions import listener_applies

        if listener_applies(run, listener):
            await run_handlers(run, listener.tasks, run.scope)
    await run_handlers(run, run.flow.after_execution, run.scope)


def render_outputs(context: RunContext, declared: Sequence[Output]) -> dict[str, Any]:
    """The outputs of a flow or of a Loop's iteration, converted as inputs are."""
    values = []
    for output in declared:
        try:
            value = parse_as(output.type, context.resolve(output.value))
        except FlowdeckError as error:
            if output.required:
                raise FlowdeckError(f'output "{output.id}": {error.message}', hint=error.hint) from None
            continue
        if output.type == "SECRET":
            context.run.learn_secrets([value])
        values.append((output.id, value))
    return nest(values)
