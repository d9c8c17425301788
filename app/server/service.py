"""What every route has at hand, and the limits on how much work requests may start."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from starlette.requests import Request

from app.server.answers import HttpError
from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.execution.engine import Engine
from engine.execution.inputs import resolve_inputs
from engine.execution.kestra_json import execution_json
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.limits import MIB
from engine.model.document import Document, flat_inputs
from engine.model.inputs import FileInput
from engine.model.nodes import scalars_in
from engine.model.records import State
from engine.scheduling.launches import off_loop_if
from engine.scheduling.scheduler import Scheduler
from engine.store import Store
from engine.store.recorder import masked
from engine.workspace import Workspace

UNFINISHED_OF_FLOW = 1000
UNFINISHED = 5000
HELD_BYTES = 256 * MIB  # of the bodies of the requests whose executions are unfinished
POLL_SECONDS = 0.1


class Service:
    def __init__(self, engine: Engine, scheduler: Scheduler) -> None:
        self.engine, self.scheduler = engine, scheduler
        self.workspace, self.store = engine.workspace, engine.workspace.store
        self.started = time.time()
        self.is_draining = False
        self.is_closing = False
        self.answers: Counter[int] = Counter()
        self._unfinished: Counter[str] = Counter()
        self._held_bytes = 0

    @cached_property
    def reader(self) -> Store:
        """A connection of its own for long queries, made from threads, so that they don't hold up the engine's."""
        return Workspace(self.workspace.root, self.workspace.environment, self.workspace.state).store

    def admit(self, document: Document) -> None:
        if self.is_draining:
            raise HttpError(503, "the server is shutting down")
        if self._unfinished[document.flow.name] >= UNFINISHED_OF_FLOW:
            raise HttpError(429, f"{UNFINISHED_OF_FLOW} executions of this flow are unfinished", hint="try again later")
        if self._unfinished.total() >= UNFINISHED or self._held_bytes > HELD_BYTES:
            raise HttpError(429, "the server has too much unfinished work", hint="try again later")

    async def start(self, document: Document, launch: Launch, size: int = 0, uploads: Collection[Path] = ()) -> Run:
        """The execution is on the disk when this returns."""
        if any(isinstance(each, FileInput) for each in flat_inputs(document.flow.inputs).values()):
            run = self.engine.prepare(document, launch)
            run.log_sink = lambda level, lines: None
            await off_loop_if(document.may_block, _refuse_local_files, run.context(), launch, uploads)
        self.admit(document)
        run, name = await self.engine.start(document, launch), document.flow.name
        self._unfinished[name] += 1
        self._held_bytes += size

        def release(_: object) -> None:
            self._unfinished[name] -= 1
            self._held_bytes -= size

        assert run.task is not None
        run.task.add_done_callback(release)
        await self.engine.journal.sync()
        return run

    async def outcome(self, run: Run) -> Run:
        """The run, or the last of its retries, once it has ended or paused and that is stored."""
        while run.task and not (run.task.done() and run.successor is None) and run.execution.state is not State.PAUSED:
            await asyncio.wait([run.task], timeout=POLL_SECONDS)
            run = run.successor or run
        await self.engine.journal.sync()
        return run


def service_of(request: Request) -> Service:
    service: Service = request.app
    return service


def run_json(run: Run) -> dict[str, Any]:
    task_runs = (masked(task_run, run.masker) for task_run in run.task_runs.values())
    return execution_json(masked(run.execution, run.masker), task_runs)


def _refuse_local_files(context: RunContext, launch: Launch, uploads: Collection[Path]) -> None:
    """A FILE input may be an upload, a file in internal storage, or one that the flow's own text names."""
    root, allowed = context.run.document.root, set(uploads)
    for scalar in scalars_in(root) if root else ():
        if scalar.text.startswith(("nsfile:", "file:", "kestra:")):
            with suppress(FlowdeckError):
                allowed.add(context.path_of(scalar.text))
    for name, each in resolve_inputs(context, context.flow.inputs, launch.inputs, by_hand=False).items():
        if isinstance(each.declared, FileInput) and each.value is not None:
            path = each.value if isinstance(each.value, Path) else context.path_of(each.value)
            if path not in allowed and not path.is_relative_to(context.workspace.store.storage.root.resolve()):
                raise FlowdeckError(f'input "{name}": a request cannot name a local file', hint="upload it")
