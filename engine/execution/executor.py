"""Running one task, or several in order. A task run that has finished is read back instead of run again."""

import asyncio
from collections.abc import Iterable, Sequence

from msgspec import structs

from engine.errors import TaskError
from engine.execution.attempts import fail, run_attempts
from engine.execution.context import RunContext, explain
from engine.execution.run import Run
from engine.execution.scope import Scope
from engine.model.records import PASSED, TERMINAL, Attempt, Mock, State, TaskRun, mock_key
from engine.model.specs import TaskSpec

# Tasks without side effects never wait, so a long run of them must make way for commits and signals.
_TASKS_PER_TURN = 32
_BY_GRAVITY = (State.KILLED, State.FAILED, State.CANCELLED, State.WARNING)


def roll_up(states: Iterable[State]) -> State:
    present = set(states)
    return next((state for state in _BY_GRAVITY if state in present), State.SUCCESS)


async def run_sequence(run: Run, specs: Sequence[TaskSpec], scope: Scope) -> State:
    """Run tasks in order, until one fails or a branch beside this one has."""
    worst = State.SUCCESS
    for spec in specs:
        state = await run_task(run, spec, scope)
        if state not in PASSED:
            return state
        if state is State.WARNING:
            worst = state
    return worst


async def run_handlers(run: Run, specs: Sequence[TaskSpec], scope: Scope) -> None:
    """Run `errors`, `finally` or `afterExecution`. One that fails stops nothing and changes no state."""
    if specs:
        scope = structs.replace(scope, is_handler=True, halt=None)
        for spec in specs:
            await run_task(run, spec, scope)


async def run_task(run: Run, spec: TaskSpec, scope: Scope) -> State:
    if spec.options.disabled:
        return State.SKIPPED
    task_run = run.task_runs.get(spec.id + scope.path)
    if task_run is None:
        if run.stopping:
            await asyncio.sleep(0)  # lets in the cancellation that an earlier task of this very coroutine asked for
        if scope.halt and (state := scope.halted()):
            return state
        task_run = run.create_task_run(spec, scope)
    elif task_run.state in TERMINAL:
        run.read_back(task_run, scope.results[0], scope.values)
        return task_run.state
    context = RunContext(run, scope, spec, task_run)
    try:
        # Branches that run together take turns, so each starts its task before another's failure can halt it.
        if scope.halt or run.stopping or task_run.number % _TASKS_PER_TURN == _TASKS_PER_TURN - 1:
            await asyncio.sleep(0)
        state = await _perform(context, spec)
    except asyncio.CancelledError:
        if interruption := _interruption(context, spec):
            _finish(context, interruption)
        raise
    except Exception as error:
        is_undecided = spec.options.run_if and "runIf" not in context.memory
        if is_undecided and scope.folder and scope.parent and not scope.is_handler:
            # Kestra's WorkingDirectory evaluates its children's conditions itself, so the failure is its own.
            run.discard(scope.parent, [task_run], scope)
            raise TaskError(f'the runIf of "{spec.id}": {explain(error)}') from None
        state = fail(context, error)
    finally:
        context.close()
    if state is State.FAILED and spec.options.allow_failure:
        state = State.WARNING
    if state is State.WARNING and spec.options.allow_warning:
        state = State.SUCCESS
    _finish(context, state)
    if run.on_task_end:
        run.on_task_end()
    if run.debugger:
        run.debugger.after(task_run)
    return state


async def _perform(context: RunContext, spec: TaskSpec) -> State:
    run, run_if = context.run, spec.options.run_if
    if run.engine.journal.owes_sync and not (spec.kind and getattr(spec.kind, "has_effects", False)):
        await run.engine.journal.sync()
    if run_if and not context.decide("runIf", lambda: context.is_true(run_if)):
        return State.SKIPPED
    mocks = run.options.mocks
    mock = (mocks.get(mock_key(spec.id, context.scope.nearest_value)) or mocks.get(spec.id)) if mocks else None
    if run.debugger:
        mock = await run.debugger.before(context) or mock
    if mock:
        return apply_mock(context, mock)
    if spec.gaps:
        raise TaskError(spec.gaps[0].message, hint="mock it for this value of the loop too")
    if spec.is_flowable:
        from engine.execution.flowable import run_flowable

        return await run_flowable(context, spec)
    outcome = await run_attempts(context, spec)
    return apply_mock(context, outcome) if isinstance(outcome, Mock) else outcome


def apply_mock(context: RunContext, mock: Mock) -> State:
    task_run = context.task_run
    task_run.outputs, task_run.error = dict(mock.outputs), None
    if mock.state is State.SKIPPED:
        context.log.info("skipped in the debugger")
        return mock.state
    task_run.source = "mock"
    if mock.state is State.FAILED:
        task_run.error = "mocked as FAILED"
    context.log.info(f"mocked as {mock.state}")
    return mock.state


def _interruption(context: RunContext, spec: TaskSpec) -> State | None:
    """The state of a task run that was cut short, or None if it is left for another engine to take up."""
    if (stop := context.run.stopping) is None:
        return context.scope.halted()
    if stop.state is None or spec.is_flowable:
        return stop.state
    return context.end_state or State.KILLED


def _finish(context: RunContext, state: State) -> None:
    task_run: TaskRun = context.task_run
    now = context.run.engine.clock.now()
    if not task_run.attempts:
        task_run.attempts.append(Attempt(history=[(state, now)], error=task_run.error))
    elif task_run.attempts[-1].state not in TERMINAL:
        task_run.attempts[-1].enter(state, now)
    task_run.enter(state, now)
    context.run.publish(task_run, context.scope)
