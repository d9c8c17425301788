"""A clock that jumps ahead whenever everything in its engine is only waiting for time to pass."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from engine.execution.clock import Clock
from engine.execution.engine import Engine
from engine.model.records import State


class VirtualClock(Clock):
    """Scripts and requests still take the time that they take, and waits beside them end in the right order."""

    def __init__(self) -> None:
        self._ahead = 0.0
        self._sleepers: dict[asyncio.Event, float] = {}

    def now(self) -> float:
        return super().now() + self._ahead

    async def sleep_until(self, due: float) -> None:
        self._sleepers[alarm := asyncio.Event()] = due
        try:
            await alarm.wait()
        finally:
            del self._sleepers[alarm]

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[asyncio.Timeout]:
        async with asyncio.timeout(None) as timer:

            async def expire() -> None:
                await self.sleep_until(self.now() + seconds)
                timer.reschedule(0)

            waiting = asyncio.ensure_future(expire())
            try:
                yield timer
            finally:
                waiting.cancel()

    async def drive(self, engine: Engine) -> bool:
        """Until the engine's executions have ended, or with False until only a person could let them go on."""
        idle_turns = 0
        while engine.runs:
            await asyncio.sleep(0.001)
            idle_turns = 0 if _is_working(engine) else idle_turns + 1
            if idle_turns > 1 and self._sleepers:
                self._ahead += max(min(self._sleepers.values()) - self.now(), 0)
            elif idle_turns > 50 and any(run.execution.state is State.PAUSED for run in engine.runs.values()):
                return False
            for alarm, due in self._sleepers.items():
                if due <= self.now():
                    alarm.set()
                    idle_turns = 0
        return True


def _is_working(engine: Engine) -> bool:
    if engine.blocking_calls:
        return True
    for run in engine.runs.values():
        for task_run in run.task_runs.values():
            if task_run.state in (State.CREATED, State.RUNNING):
                spec = run.document.tasks_by_id.get(task_run.task_id)
                only_waits = spec is None or spec.is_flowable or getattr(spec.kind, "reattaches", False)
                if task_run.state is State.CREATED or not only_waits:
                    return True
    return False
