"""The engine: starts executions, owns them until they end, and hears what other processes ask of them."""

import asyncio
import os
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from stat import S_IFDIR
from typing import TYPE_CHECKING, Self
from weakref import WeakKeyDictionary

from engine import limits
from engine.errors import FlowdeckError, LimitError
from engine.execution.clock import Clock
from engine.execution.context import in_thread
from engine.execution.journal import Journal
from engine.execution.launch import Launch, Refusal, admit, take_inputs
from engine.execution.lifecycle import execute
from engine.execution.run import Run
from engine.extras import require_extra
from engine.model.data import new_id
from engine.model.document import Document
from engine.model.options import label_map
from engine.model.records import Execution, RunOptions, State
from engine.paths import remove_tree
from engine.store.executions import Stored
from engine.store.owners import OwnerLock
from engine.workspace import Workspace

if TYPE_CHECKING:
    from engine.remote.dispatch import TemporalWorkers
    from engine.runners.watchdog import Watchdog

_POLL_SECONDS = 0.05  # how soon a kill or a resume from another process is heard
_POLLS_PER_RECOVERY = 20
CORRELATION_LABEL = "system.correlationId"


class Engine:
    """Use it with `async with`. Leaving waits for every execution, unless an exception is on its way."""

    def __init__(self, workspace: Workspace, clock: Clock | None = None) -> None:
        self.workspace = workspace
        self.clock = clock or Clock()
        self.runs: dict[str, Run] = {}
        self.queues: dict[str, asyncio.Lock] = {}  # the executions that wait for each flow's concurrency slots
        self.task_slots = asyncio.Semaphore(workspace.settings.max_tasks)
        self.blocking_calls = 0  # how many threads are at work for tasks
        self.failure: FlowdeckError | None = None  # the store could not be written
        self._revisions: WeakKeyDictionary[Document, int] = WeakKeyDictionary()
        self._folders = count()
        self._empty_folders: list[Path] = []
        self._watcher: asyncio.Task[None] | None = None
        self._change: asyncio.Event | None = None

    async def __aenter__(self) -> Self:
        self.loop = asyncio.get_running_loop()
        self.journal = Journal(self.workspace.store.database, self._give_up)
        self.lock = OwnerLock(self.workspace.state)
        self.recover()
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is not None:
                self.stop_all(State.KILLED)
            await self.drain()
            self.journal.owes_sync = True
            self.journal.commit()
        finally:
            if self._watcher:
                self._watcher.cancel()
            if "scratch" in vars(self):
                remove_tree(self.scratch)
            if "watchdog" in vars(self):
                self.watchdog.close()
            self.lock.release()

    # Starting

    async def start(self, document: Document, launch: Launch | None = None) -> Run:
        """Create an execution and set it going, or raise Refusal. `journal.sync()` then makes it durable."""
        launch = launch or Launch()
        admit(document, launch.options, self.workspace.settings)
        run = self.prepare(document, launch)
        if run.execution.depth > limits.SUBFLOW_DEPTH:
            hint = "do these flows call one another in a circle?"
            raise LimitError(f"subflows are nested more than {limits.SUBFLOW_DEPTH} deep", hint=hint)
        run.foresee_secrets()
        try:
            if document.may_block:
                run.is_taking_inputs = True
                await in_thread(take_inputs, run, launch)
                run.is_taking_inputs = False
            elif document.flow.inputs or document.flow.checks or launch.inputs:
                take_inputs(run, launch)
        except Refusal as refusal:
            raise refusal.masked(run.masker) from None
        run.execution.revision = self.revision_of(document)
        if launch.parent:
            launch.parent.subflows.add(run)
        self.set_going(run)
        if launch.parent and run.task:
            siblings = launch.parent.subflows
            run.task.add_done_callback(lambda _: siblings.discard(run))
        return run

    def prepare(self, document: Document, launch: Launch | None = None) -> Run:
        """A run that has not started, and of which nothing is stored. Its contexts can render expressions."""
        launch = launch or Launch()
        flow, parent = document.flow, launch.parent
        execution_id = launch.id or new_id()
        options = launch.options or (parent and parent.options.runner and RunOptions(runner=parent.options.runner))
        execution = Execution(
            history=[(State.CREATED, self.clock.now())],
            id=execution_id,
            namespace=flow.namespace,
            flow_id=flow.id,
            revision=self._revisions.get(document, 0),
            origin=parent.execution.origin if parent else launch.origin,
            labels=label_map(flow.labels) | {CORRELATION_LABEL: execution_id} | launch.labels,
            trigger_id=launch.trigger_id,
            trigger_type=next((each.type for each in flow.triggers if each.id == launch.trigger_id), None),
            trigger=launch.trigger,
            parent_id=parent.execution.id if parent else None,
            depth=parent.execution.depth + 1 if parent else 0,
            not_before=launch.not_before,
            options=options or None,
        )
        run = Run(self, document, Stored(execution, [], []))
        run.learn_secrets([*launch.secrets, *(parent.masker.values if parent else ())])
        return run

    def set_going(self, run: Run) -> None:
        run.execution.owner = self.lock.id
        run.save()
        for notice in run.notices:
            run.log.warn(notice)
        options = run.options
        if options.breakpoints or options.stop_on_failure or options.stop_after or options.only:
            from engine.execution.debugger import Debugger

            run.debugger = Debugger(run)
        self.runs[run.execution.id] = run
        run.task = self.loop.create_task(self._see_through(run))
        self._watcher = self._watcher or self.loop.create_task(self._watch())

    def find_flow(self, namespace: str, flow_id: str, revision: int | None = None) -> Document:
        """The saved flow, or one of its past revisions."""
        if revision is None:
            return self.workspace.flows.find(namespace, flow_id)
        document = self.workspace.load_revision(namespace, flow_id, revision)
        self._revisions[document] = revision
        return document

    def revision_of(self, document: Document) -> int:
        if document not in self._revisions:
            flow = document.flow
            self._revisions[document] = self.workspace.store.revisions.record(
                flow.namespace, flow.id, document.source.text
            )
        return self._revisions[document]

    # Ending

    def stop_all(self, state: State | None) -> None:
        """With no state, the executions are left as they are, for the next engine."""
        for run in list(self.runs.values()):
            run.stop(state)

    async def drain(self) -> None:
        while self.runs:
            await asyncio.wait([run.task for run in self.runs.values() if run.task])

    async def _see_through(self, run: Run) -> None:
        try:
            await execute(run)
        finally:
            del self.runs[run.execution.id]
            self._announce_change()

    def _give_up(self, error: FlowdeckError) -> None:
        """Work that cannot be recorded must not go on."""
        self.failure = error
        for run in list(self.runs.values()):
            run.stop(State.FAILED, str(error))

    # Other processes

    def recover(self) -> bool:
        """Settle what dead engines left behind, and tell whether there was anything."""
        from engine.execution.recovery import settle_orphans

        return settle_orphans(self.workspace, spare=self.lock.id)

    async def next_change(self) -> None:
        """Wait until an execution has ended here, or the store has changed."""
        self._change = self._change or asyncio.Event()
        await self._change.wait()

    def hear_signals(self) -> None:
        for signal in self.workspace.store.signals.take(self.runs):
            self.runs[signal.execution_id].deliver(signal)

    async def _watch(self) -> None:
        seen = None
        for poll in count(1):
            await asyncio.sleep(_POLL_SECONDS)
            if not self.runs:
                break
            with suppress(FlowdeckError):  # a store that cannot be read is reported by the next commit
                if self._change and poll % _POLLS_PER_RECOVERY == 0:
                    self.recover()
                if seen != (seen := self.workspace.store.database.version()):
                    self.hear_signals()
                    self._announce_change()
        self._watcher = None

    def _announce_change(self) -> None:
        if self._change:
            self._change.set()
            self._change = None

    @cached_property
    def workers(self) -> "TemporalWorkers":
        require_extra("temporal", "temporalio", "the setting temporal")
        from engine.remote.dispatch import TemporalWorkers

        return TemporalWorkers(self.workspace)

    # What tasks leave on the machine

    @cached_property
    def watchdog(self) -> "Watchdog":
        """Clears away this engine's processes, containers and folders if it is killed."""
        from engine.runners.watchdog import Watchdog

        return Watchdog(self.lock)

    @cached_property
    def scratch(self) -> Path:
        """The private folder that holds every working folder. They hold rendered scripts, so it is not in the store."""
        folder = Path(self.workspace.environment.get("TMPDIR") or "/tmp").resolve() / f"flowdeck-{new_id()[:12]}"
        self.watchdog.guard("folder", os.fspath(folder))
        folder.mkdir(mode=0o700)
        return folder

    def new_folder(self) -> Path:
        with suppress(IndexError):
            return self._empty_folders.pop()
        folder = self.scratch / str(next(self._folders))
        folder.mkdir(mode=0o700)
        return folder

    def release_folder(self, folder: Path) -> None:
        """One that was left as it came serves again: a new one is a sixth of a short script's cost."""
        with suppress(OSError):
            if folder.lstat().st_mode == S_IFDIR | 0o700 and not any(folder.iterdir()):
                self._empty_folders.append(folder)
                return
        remove_tree(folder)
