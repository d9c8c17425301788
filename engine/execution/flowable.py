"""Flowables: tasks that run other tasks. Each is a short coroutine over `FlowContext`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Any, Literal

from msgspec import structs

from engine.execution.attempts import fail, open_attempt
from engine.execution.context import RunContext
from engine.execution.executor import roll_up, run_handlers, run_sequence
from engine.execution.scope import Halt, Scope
from engine.model.base import Later
from engine.model.plugin import FlowableBase
from engine.model.records import PASSED, State
from engine.model.specs import TaskSpec

Branch = Callable[[Scope], Awaitable[State]]
OnChildFailure = Literal["CONTINUE", "FAIL", "CANCEL"]


class Flowable(FlowableBase):
    """It may be entered again after a crash or a restart, so it makes each choice through `context.decide`."""

    errors: Annotated[list[TaskSpec], "Tasks that run if a child fails."] = []
    finally_: Annotated[list[TaskSpec], "Tasks that run last, failure or not."] = []

    async def run(self, context: "FlowContext") -> State:
        """Run the children, and give the state that they amount to."""
        raise NotImplementedError

    async def run_with_handlers(self, context: "FlowContext") -> State:
        if self.errors or self.finally_:
            context.inner.before_retry = partial(self._handle_between_attempts, context, asyncio.Lock())
        try:
            state = await self.run(context)
        except Exception as error:
            state = fail(context, error)
        await self.handle(context, state, context.inner)
        return state

    async def _handle_between_attempts(self, context: "FlowContext", turn: asyncio.Lock) -> None:
        """Under an inherited policy Kestra runs the handlers before each retry, so they can renew a token, say."""
        async with turn:
            await run_handlers(context.run, [*self.errors, *self.finally_], context.inner)
            context.run.discard_children(context.task_run, context.scope, only_handlers=True)

    async def handle(self, context: "FlowContext", state: State, scope: Scope) -> None:
        if state is State.FAILED and context.is_own_failure():
            await run_handlers(context.run, self.errors, scope)
        await run_handlers(context.run, self.finally_, scope)


class FlowContext(RunContext):
    """`inner` is the scope of the flowable's children."""

    def __init__(self, outer: RunContext, spec: TaskSpec) -> None:
        super().__init__(outer.run, outer.scope, spec, outer.task_run)
        self.task_spec = spec
        self.inner = structs.replace(
            self.scope,
            parent=self.task_run,
            outer=self.scope,
            value=None,
            iteration=None,
            before_retry=None,
            retry=spec.options.retry or self.scope.retry,
        )

    def is_own_failure(self) -> bool:
        """False for a flowable that only stopped because a branch beside it failed."""
        if not self.scope.halted() or self.task_run.error:
            return True
        return any(each.state is State.FAILED and each.error for each in self.run.descendants(self.task_run))

    async def sequence(self, specs: Sequence[TaskSpec], scope: Scope | None = None) -> State:
        return await run_sequence(self.run, specs, scope or self.inner)

    async def together(self, branches: Iterable[Branch], limit: int, on_failure: OnChildFailure = "CONTINUE") -> State:
        """Run branches, `limit` at a time or with 0 all at once. After a failure no new task starts."""
        if limit == 1:
            return await self._in_turn(branches)
        scope = structs.replace(self.inner, halt=(halt := Halt(self.inner.halt)))
        states: set[State] = set()
        running: set[asyncio.Task[None]] = set()
        room = asyncio.Semaphore(limit)

        async def follow(branch: Branch) -> None:
            try:
                states.add(state := await branch(scope))
            finally:
                running.discard(asyncio.current_task())
                room.release()
            if state not in PASSED and not halt.state:
                halt.state = State.CANCELLED if on_failure == "CANCEL" else state
                for sibling in running if on_failure != "CONTINUE" else ():
                    sibling.cancel()

        async with asyncio.TaskGroup() as group:
            for branch in branches:
                if limit:
                    await room.acquire()
                if halt.state:
                    break
                running.add(group.create_task(follow(branch)))
        return roll_up(states)

    async def _in_turn(self, branches: Iterable[Branch]) -> State:
        states: set[State] = set()
        for branch in branches:
            states.add(state := await branch(self.inner))
            if state not in PASSED:
                break
        return roll_up(states)


async def run_flowable(outer: RunContext, spec: TaskSpec) -> State:
    context = FlowContext(outer, spec)
    open_attempt(context, carry_on=True)
    if changes := context.task_run.variables:
        context.scope.results[0].change_variables(changes)
    try:
        properties: Later[Any] = Later(spec.properties)
        flowable: Flowable = context.resolve(properties)
        return await flowable.run_with_handlers(context)
    finally:
        context.close()
