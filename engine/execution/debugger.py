"""Holding an execution before a task or after a failure, until a signal says how to go on."""

import asyncio
from typing import Literal

from msgspec import convert, structs

from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.execution.run import Run
from engine.model.records import Breakpoint, Mock, State, TaskRun
from engine.store.signals import Signal

_ANSWERS = ("continue", "step", "skip", "mock", "retry")


class Debugger:
    """While one task is held, those in flight finish, and no new one starts."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._gate = asyncio.Lock()
        self._is_stepping = False

    def adjust(self, signal: Signal) -> None:
        if signal.kind == "break":
            self._is_stepping = True
        else:
            breakpoints = convert(signal.payload or {}, dict[str, Breakpoint])
            self._run.execution.options = structs.replace(self._run.options, breakpoints=breakpoints)
            self._run.save()

    async def before(self, context: RunContext) -> Mock | None:
        """What to end the task with, or None to run it."""
        async with self._gate:
            if not (self._is_stepping or self._hits_breakpoint(context)):
                return None
            return _mock_of(await self._hold(context))

    async def on_failure(self, context: RunContext) -> Mock | Literal["retry"] | None:
        """What to end the task with, or None to let it fail. Its working folder stays while it is held."""
        if not self._run.options.stop_on_failure:
            return None
        async with self._gate:
            context.task_run.folder = str(context.folder)
            try:
                signal = await self._hold(context)
            finally:
                context.task_run.folder = None
        return "retry" if signal.kind == "retry" else _mock_of(signal)

    def after(self, task_run: TaskRun) -> None:
        options = self._run.options
        if task_run.task_id == options.only:
            self._run.stop(State.SUCCESS if task_run.state is State.SKIPPED else task_run.state)
        elif task_run.task_id == options.stop_after:
            self._is_stepping = True

    def _hits_breakpoint(self, context: RunContext) -> bool:
        if (wanted := self._run.options.breakpoints.get(context.task_run.task_id)) is None:
            return False
        scope = context.scope
        if wanted.value is not None and wanted.value not in (*scope.values, scope.nearest_value):
            return False
        if not (condition := wanted.condition):
            return True
        try:
            return context.is_true(context.render(condition if "{{" in condition else f"{{{{ {condition} }}}}"))
        except FlowdeckError as error:
            context.log.warn(f"stopping, because the breakpoint's condition failed: {error}")
            return True

    async def _hold(self, context: RunContext) -> Signal:
        with self._run.waiting(context, State.BREAKPOINT):
            signal = await self._run.receive(_ANSWERS, context.task_run)
        self._is_stepping = signal.kind == "step"
        return signal


def _mock_of(signal: Signal) -> Mock | None:
    if signal.kind == "skip":
        return Mock(State.SKIPPED)
    return convert(signal.payload or {}, Mock) if signal.kind == "mock" else None
