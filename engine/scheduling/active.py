"""A trigger while a server has it switched on."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from engine.errors import FlowdeckError
from engine.execution.context import RunContext, explain
from engine.execution.engine import Engine
from engine.execution.run import Run
from engine.model.document import Document
from engine.model.records import Level
from engine.model.specs import TriggerSpec
from engine.scheduling.launches import trigger_context, wait_for_end
from engine.scheduling.state import Switch, TriggerShelves, TriggerState, kind_of, trigger_key

log = logging.getLogger("flowdeck")

MOST_UNDER_WAY = 500  # executions of one trigger; past this it waits, so that a backlog cannot exhaust the memory
_LOG_LEVELS = {Level.INFO: logging.INFO, Level.WARN: logging.WARNING, Level.ERROR: logging.ERROR}


class SwitchedOff(Exception):
    """Ends a trigger's loop, after an execution has ended in one of its `stopAfter` states."""


class ActiveTrigger:
    def __init__(self, engine: Engine, document: Document, spec: TriggerSpec, switch: Switch) -> None:
        self.engine, self.document, self.spec, self.switch = engine, document, spec, switch
        self.key, self.kind = trigger_key(document, spec.id), kind_of(spec)
        self.shelves = TriggerShelves(engine.workspace.store)
        self.state = self.shelves.states.get(self.key) or TriggerState()
        self.task: asyncio.Task[None] | None = None
        self._last_run: Run | None = None
        self._under_way: set[asyncio.Task[None]] = set()

    def context(self, variables: dict[str, Any] | None = None) -> RunContext:
        context = trigger_context(self.engine, self.document, self.spec, variables)
        context.run.log_sink = self.write_log
        return context

    def write_log(self, level: Level, lines: bytes) -> None:
        log.log(_LOG_LEVELS.get(level, logging.DEBUG), "%s: %s", self.key, lines.decode(errors="replace"))

    def save(self, also: Callable[[], object] | None = None) -> None:
        """Call this with no wait after starting an execution, and both reach the store together."""
        self.engine.journal.also(lambda: self.shelves.states.put(self.key, self.state))
        if also:
            self.engine.journal.also(also)

    def begin(self, timing: str = "") -> float:
        """The time from which events count: what passed before it was switched on, or under other dates, does not."""
        state = self.state
        if state.since is None or state.timing != timing:
            state.since, state.timing = self.engine.clock.now(), timing
            self.save()
        state.since = max(state.since, self.switch.changed)
        return state.since

    def fired(self, run: Run) -> None:
        self.state.execution_id, self.state.error = run.execution.id, None
        self.save()
        if failure := run.execution.memory.get("failedCheck"):
            self.report(FlowdeckError(run.masker.mask(failure)))
        if self.spec.options.allow_concurrent or self.kind not in ("schedule", "polling"):
            self._under_way.add(watcher := asyncio.create_task(self._watch(run)))
            watcher.add_done_callback(self._under_way.discard)
        else:
            self._last_run = run

    def report(self, error: BaseException | None, context: RunContext | None = None) -> None:
        """Note how the latest try went. A failure is logged once, however often it comes back."""
        text = error and explain(error)
        text = context.run.masker.mask(text) if context and text else text
        if text != self.state.error:
            self.state.error = text or None
            self.save()
            if text:
                log.error("%s: %s", self.key, text)

    async def make_way(self) -> None:
        """Wait until the trigger may fire again."""
        await asyncio.sleep(0)
        if self.spec.options.allow_concurrent or self.kind == "realtime":
            while len(self._under_way) >= MOST_UNDER_WAY:
                await asyncio.wait(self._under_way, return_when=asyncio.FIRST_COMPLETED)
        elif last := self._last_run or self.state.execution_id:
            self._last_run = None
            if await self._stops_after(last):
                raise SwitchedOff

    def stop(self) -> list[asyncio.Task[None]]:
        tasks = [*self._under_way, *([self.task] if self.task else [])]
        for task in tasks:
            task.cancel()
        return tasks

    async def _watch(self, run: Run) -> None:
        if await self._stops_after(run) and self.task:
            self.task.cancel()

    async def _stops_after(self, last: Run | str) -> bool:
        execution = await wait_for_end(self.engine, last)
        if not execution or execution.state not in self.spec.options.stop_after:
            return False
        if (execution.ended or 0) < self.switch.changed:  # someone has switched it on again since
            return False
        self.shelves.switch(self.key, False, f"stopAfter: execution {execution.id} ended as {execution.state}")
        log.warning("%s: switched off, since execution %s ended as %s", self.key, execution.id, execution.state)
        return True
