"""Running a backfill's dates in order. Any engine can take one up where another stopped."""

import asyncio
from datetime import datetime
from pathlib import Path

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.run import Run
from engine.model.document import Document
from engine.model.records import PASSED, Execution
from engine.scheduling.backfills import Backfill, Backfills, Work
from engine.scheduling.launches import wait_for_end
from engine.scheduling.locks import JobLock
from engine.scheduling.schedules import fire_date
from engine.scheduling.state import TriggerShelves, trigger_key
from engine.scheduling.timetable import Timetable, schedules_of, timetable_of

WIDTH = 8  # dates at once under allowConcurrent, if the flow sets no concurrency limit
_POLL_SECONDS = 0.2


class BackfillDriver:
    """Only the holder of `lock` may drive."""

    def __init__(self, engine: Engine, backfill_id: str) -> None:
        self.lock = JobLock(engine.workspace.state, f"backfill {backfill_id}")
        self._engine, self._id = engine, backfill_id
        self._backfills = Backfills(engine.workspace)
        self._waits: dict[str, asyncio.Task[Execution | None]] = {}
        self._work: tuple[float, Work] | None = None
        self._timetable: Timetable | None = None

    async def drive(self) -> None:
        """Until it is done, cancelled, or paused with nothing under way. Then the lock is free."""
        backfill = self._backfills.find(self._id)
        try:
            while backfill.is_at_work:
                await self._step(backfill)
                self._engine.journal.commit()
                backfill = self._backfills.find(self._id)
        except FlowdeckError as error:
            reason = str(error)
            self._backfills.amend(backfill, lambda record: _give_up(record, reason))
        finally:
            for wait in self._waits.values():
                wait.cancel()
            self.lock.release()

    async def _step(self, backfill: Backfill) -> None:
        timetable = self._current_timetable(backfill)
        has_more = backfill.status == "running" and backfill.started < backfill.total
        if has_more and timetable.document.flow.disabled:
            self._backfills.amend(backfill, lambda record: _pause(record, "the flow is disabled"))
        elif has_more and self._has_room(backfill, timetable):
            await self._start_next(backfill, timetable)
        elif backfill.under_way:
            await self._count_ended(backfill, timetable)
        elif has_more:
            await self._wait_for_others(timetable)
        else:
            self._backfills.set_status(self._id, "done")

    def _has_room(self, backfill: Backfill, timetable: Timetable) -> bool:
        """A date that the flow's limit would cancel or fail is held back instead."""
        concurrency, is_concurrent = timetable.document.flow.concurrency, timetable.spec.options.allow_concurrent
        if len(backfill.under_way) >= ((concurrency.limit if concurrency else WIDTH) if is_concurrent else 1):
            return False
        return not self._in_the_way(timetable)

    def _in_the_way(self, timetable: Timetable) -> list[Execution]:
        store, flow = self._engine.workspace.store, timetable.document.flow
        unfinished = store.executions.select(
            "INDEXED BY executions_open WHERE owner IS NOT NULL AND namespace = ? AND flow_id = ?",
            (flow.namespace, flow.id),
        )
        if flow.concurrency and flow.concurrency.behavior != "QUEUE" and len(unfinished) >= flow.concurrency.limit:
            return unfinished
        state = None if timetable.spec.options.allow_concurrent else TriggerShelves(store).states.get(self._id)
        return [execution for execution in unfinished if state and execution.id == state.execution_id]

    async def _wait_for_others(self, timetable: Timetable) -> None:
        for execution in self._in_the_way(timetable)[:1]:
            waiting = asyncio.ensure_future(wait_for_end(self._engine, execution.id))
            try:
                await asyncio.wait([waiting], timeout=_POLL_SECONDS)
            finally:
                waiting.cancel()

    async def _start_next(self, backfill: Backfill, timetable: Timetable) -> None:
        if self._work is None or self._work[0] != backfill.created:
            self._work = backfill.created, self._backfills.work(self._id)
        work = self._work[1]
        date = work.dates[backfill.started]
        run = await fire_date(
            self._engine, timetable, datetime.fromtimestamp(date, timetable.zone), work.inputs | work.files, work.labels
        )
        self._engine.journal.also(
            lambda: self._backfills.amend(backfill, lambda record: _note_start(record, date, run))
        )

    async def _count_ended(self, backfill: Backfill, timetable: Timetable) -> None:
        for execution_id in backfill.under_way:
            if execution_id not in self._waits:
                self._waits[execution_id] = asyncio.create_task(wait_for_end(self._engine, execution_id))
        waits = {execution_id: self._waits[execution_id] for execution_id in backfill.under_way}
        await asyncio.wait(waits.values(), timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        ended = {
            execution_id: self._waits.pop(execution_id).result() for execution_id, wait in waits.items() if wait.done()
        }

        def count(record: Backfill) -> None:
            for execution_id, execution in ended.items():
                record.under_way.remove(execution_id)
                record.done += 1
                record.failed += bool(execution and execution.state not in PASSED)
                if execution and execution.state in timetable.spec.options.stop_after and record.started < record.total:
                    _pause(record, f"stopAfter: execution {execution.id} ended as {execution.state}")

        if ended:
            self._engine.journal.also(lambda: self._backfills.amend(backfill, count))

    def _current_timetable(self, backfill: Backfill) -> Timetable:
        """Of the saved flow, so that a fault can be mended halfway; if that is unusable, of the last that was not."""
        namespace, flow_id, trigger_id = self._id.split("/")
        document = self._saved(backfill) or (self._timetable and self._timetable.document)
        document = document or self._engine.find_flow(namespace, flow_id, backfill.revision)
        if self._timetable is None or self._timetable.document is not document:
            self._timetable = timetable_of(self._engine.workspace, document, trigger_id)
        return self._timetable

    def _saved(self, backfill: Backfill) -> Document | None:
        try:
            document = self._engine.workspace.flows.load(Path(backfill.path)) if backfill.path else None
        except FlowdeckError:
            return None
        if document is None or document.errors:
            return None
        return document if any(trigger_key(document, spec.id) == self._id for spec in schedules_of(document)) else None


def _note_start(record: Backfill, date: float, run: Run | None) -> None:
    record.started += 1
    record.last_date = date
    if run:
        record.under_way.append(run.execution.id)
    else:
        record.done += 1


def _pause(record: Backfill, reason: str) -> None:
    record.status, record.error = "paused", reason


def _give_up(record: Backfill, reason: str) -> None:
    """The executions under way cannot be followed, so they count as failed."""
    _pause(record, reason)
    record.done += len(record.under_way)
    record.failed += len(record.under_way)
    record.under_way = []
