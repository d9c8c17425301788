"""Keeping every saved trigger at work, as flows, switches and other servers come and go."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from engine.errors import FlowdeckError
from engine.execution.context import explain, in_thread
from engine.execution.engine import Engine
from engine.execution.recovery import adopt
from engine.scheduling.active import ActiveTrigger, SwitchedOff, log
from engine.scheduling.backfill_driver import BackfillDriver
from engine.scheduling.backfills import Backfills
from engine.scheduling.catalogue import Catalogue
from engine.scheduling.locks import JobLock
from engine.scheduling.polls import keep_listening, keep_polling
from engine.scheduling.schedules import keep_schedule
from engine.scheduling.state import Switch, TriggerShelves, trigger_key, why_off, why_unusable
from engine.scheduling.upstream import Listener, follow_executions, stop_following
from engine.store.executions import UNCLAIMED
from engine.store.purge import Selection, purge_in_batches
from engine.workspace import SETTINGS_FILE
from engine.workspace.settings import read_settings

_TICK = 0.25
_TICKS_PER_RECOVERY = 4
_SHORTEST_SCAN_PAUSE = 1.0
_SCAN_SHARE = 0.004  # of one core; a large workspace is therefore looked at less often
_RETRY_SECONDS = 10.0
_RETENTION_SECONDS = 3600.0
_LOOPS = {"schedule": keep_schedule, "polling": keep_polling, "realtime": keep_listening}


class Scheduler:
    """Every server follows the saved flows and answers webhooks. Only the one that leads fires the other triggers."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.catalogue = Catalogue(engine)
        self.triggers: dict[str, ActiveTrigger] = {}
        self.is_leading = False
        self._store = engine.workspace.store
        self._shelves = TriggerShelves(self._store)
        self._lock = JobLock(engine.workspace.state, "scheduler")
        self._reconciled = self.catalogue.flows  # which `triggers` stands for
        self._switches: dict[str, Switch] = {}
        self._listeners: dict[str, Listener] = {}
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._changing = asyncio.Lock()
        self._reported: set[str] = set()
        self._stranded: set[str] = set()
        self._settings_problem: str | None = None
        self._scanned = self._scan_cost = 0.0
        self._coming_reload: asyncio.Task[None] | None = None
        self._version: object = None

    async def start(self) -> None:
        self._switches = self._shelves.switches.items()
        await self.reload()
        await self._tick(0)
        self._keep_up("the scheduler", self._tick_forever)
        self._keep_up("the search for flows", self._scan_forever)

    async def stop(self) -> None:
        """Fire nothing more. Another server can take over at once, while executions here go on."""
        for job in self._jobs.values():
            job.cancel()
        await asyncio.gather(*self._jobs.values(), return_exceptions=True)
        async with self._changing:
            self.is_leading = False
            await self._retire(list(self.triggers))
        self._lock.release()

    async def reload(self) -> None:
        """Take in the flows and settings that are on disk now."""
        async with self._changing:
            has_changed, cost = await in_thread(self._scan)
            self._scanned, self._scan_cost = time.monotonic(), 0 if has_changed else cost
            if self._reconciled is not self.catalogue.flows:
                await self._reconcile()
            self._report_problems()

    async def webhooks_of(self, namespace: str, flow_id: str) -> list[ActiveTrigger]:
        """Those that are switched on, in the flow as it is saved at this moment."""
        served = self.catalogue.flows.get((namespace, flow_id))
        if served is None or self.catalogue.is_stale(served) or self._reconciled is not self.catalogue.flows:
            await self._reload_soon()
        await self._hear_switches()
        if (served := self._reconciled.get((namespace, flow_id))) is None:
            return []
        keys = (trigger_key(served.document, spec.id) for spec in served.document.flow.triggers)
        return [each for key in keys if (each := self.triggers.get(key)) and each.kind == "webhook"]

    async def _reload_soon(self) -> None:
        """For requests, of which there may be a flood: all that wait share one reload, and reloads are spaced out."""

        async def reload() -> None:
            await asyncio.sleep(self._scanned + max(self._scan_cost * 10, _TICK) - time.monotonic())
            self._coming_reload = None
            await self.reload()

        self._coming_reload = self._coming_reload or asyncio.create_task(reload())
        await asyncio.shield(self._coming_reload)

    async def _hear_switches(self) -> None:
        if self._shelves.switches.items() != self._switches:
            async with self._changing:
                self._switches = self._shelves.switches.items()
                await self._reconcile()

    def _scan(self) -> tuple[bool, float]:
        began, workspace = time.thread_time(), self.engine.workspace
        try:
            if read_settings(workspace.root / SETTINGS_FILE, workspace.environment) != workspace.settings:
                workspace.reload_settings()
            self._settings_problem = None
        except FlowdeckError as error:
            self._settings_problem = f"{error}; the earlier settings stay in force"
        return self.catalogue.refresh(), time.thread_time() - began

    async def _scan_forever(self) -> None:
        while True:
            await asyncio.sleep(max(self._scan_cost / _SCAN_SHARE, _SHORTEST_SCAN_PAUSE))
            await self.reload()

    async def _tick_forever(self) -> None:
        tick = 0
        while True:
            await asyncio.sleep(_TICK)
            await self._tick(tick := tick + 1)

    async def _tick(self, tick: int) -> None:
        is_due = tick % _TICKS_PER_RECOVERY == 0
        if is_due:
            self.engine.recover()
        version, has_changed = self._store.database.version(), False
        if version != self._version:
            self._version, has_changed = version, True
            await self._hear_switches()
        if not self.is_leading and self._lock.take():
            await self._take_the_lead()
        if self.is_leading and (has_changed or is_due):
            self._adopt_unclaimed()
            self._drive_backfills()

    async def _take_the_lead(self) -> None:
        async with self._changing:
            await self._retire(list(self.triggers))  # the last leader has moved their states on
            self.is_leading = True
            await self._reconcile()
        self._keep_up("retention", self._purge_forever)

    # Triggers

    async def _reconcile(self) -> None:
        self.catalogue.remember()
        wanted = {}
        for served in self.catalogue.flows.values():
            document = served.document
            for spec in () if document.errors else document.flow.triggers:
                switch = self._switches.get(key := trigger_key(document, spec.id), Switch())
                if not (why_off(document, spec, switch) or why_unusable(spec)):
                    wanted[key] = document, spec, switch
        await self._retire(
            [key for key, old in self.triggers.items() if wanted.get(key) != (old.document, old.spec, old.switch)]
        )
        for key in wanted.keys() - self.triggers.keys():
            self._activate(ActiveTrigger(self.engine, *wanted[key]))
        self._reconciled = self.catalogue.flows
        if self.is_leading:
            self._forget_time_off()
            self._follow_if_needed()

    def _activate(self, trigger: ActiveTrigger) -> None:
        self.triggers[trigger.key] = trigger
        if self.is_leading and trigger.kind == "flow":
            self._listeners[trigger.key] = Listener(trigger)
        elif self.is_leading and trigger.kind in _LOOPS:
            trigger.task = asyncio.create_task(_keep_firing(trigger))

    async def _retire(self, keys: list[str]) -> None:
        stopping = [task for key in keys for task in self.triggers[key].stop()]
        if stopping:
            await asyncio.wait(stopping, timeout=_RETRY_SECONDS)
        for key in keys:
            del self.triggers[key]
            if listener := self._listeners.pop(key, None):
                listener.save()
        self.engine.journal.commit()

    def _forget_time_off(self) -> None:
        """What passes while a trigger is off or gone is not missed, so it starts afresh when it comes back."""
        with self._store.database.transaction(sync=False):
            for key, state in self._shelves.states.items().items():
                if state.since is not None and key not in self.triggers:
                    state.since = None
                    self._shelves.states.put(key, state)

    def _follow_if_needed(self) -> None:
        name = "the Flow triggers"
        if self._listeners and name not in self._jobs:
            self._keep_up(name, lambda: follow_executions(self.engine, lambda: list(self._listeners.values())))
        elif not self._listeners:
            if job := self._jobs.pop(name, None):
                job.cancel()
            stop_following(self.engine)

    def _report_problems(self) -> None:
        problems = {self._settings_problem} if self._settings_problem else set()
        for served in self.catalogue.flows.values():
            if served.problem:
                problems.add(served.problem)
                continue
            for spec in served.document.flow.triggers:
                key = trigger_key(served.document, spec.id)
                if key not in self.triggers and not why_off(served.document, spec, Switch()) and why_unusable(spec):
                    problems.add(f"{key} cannot fire: {why_unusable(spec)}")
        for problem in sorted(problems - self._reported):
            log.error("%s", problem)
        self._reported = problems

    # The leader's other work

    def _adopt_unclaimed(self) -> None:
        sql = "SELECT id FROM executions INDEXED BY executions_open WHERE owner IS NOT NULL AND owner = ? ORDER BY key"
        for (execution_id,) in self._store.database.query(sql, (UNCLAIMED,)):
            try:
                if adopt(self.engine, execution_id):
                    log.info("execution %s is taken up where it was left", execution_id)
            except FlowdeckError as error:
                if execution_id not in self._stranded:
                    self._stranded.add(execution_id)
                    log.error("execution %s cannot be taken up: %s", execution_id, error)

    def _drive_backfills(self) -> None:
        for backfill in Backfills(self.engine.workspace).all():
            if backfill.is_at_work and (driver := BackfillDriver(self.engine, backfill.id)).lock.take():
                log.info("%s: backfilling, with %d of %d dates done", backfill.id, backfill.done, backfill.total)
                self._jobs[backfill.id] = asyncio.create_task(driver.drive())

    async def _purge_forever(self) -> None:
        while True:
            if (retention := self.engine.workspace.settings.retention) is not None:
                selection = Selection(before=time.time() - retention.total_seconds())
                if count := (await purge_in_batches(self._store, selection)).executions:
                    log.info("purged %d executions that were past the retention", count)
            await asyncio.sleep(_RETENTION_SECONDS)

    def _keep_up(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        async def forever() -> None:
            while True:
                try:
                    await job()
                except Exception as error:
                    log.error("%s: %s", name, explain(error))
                await asyncio.sleep(_RETRY_SECONDS)

        self._jobs[name] = asyncio.create_task(forever())


async def _keep_firing(trigger: ActiveTrigger) -> None:
    while True:
        try:
            await _LOOPS[trigger.kind](trigger)
            return
        except SwitchedOff:
            return
        except Exception as error:
            trigger.report(error)
            await asyncio.sleep(_RETRY_SECONDS)
