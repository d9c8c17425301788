"""The app's one line to its engine, and how the user has set each flow up to run."""

import asyncio
from typing import TYPE_CHECKING

from msgspec import Struct
from rich.text import Text

from engine.execution.detached import Adopt, DetachedEngine, FlowText, Replay, Request
from engine.model.records import Breakpoint, Mock, RunOptions
from widgets.states import MOCKED_MARK
from widgets.units import count

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp
    from app.tui.execution.live import LiveExecution
    from engine.model.document import Document
    from engine.store.shelf import Shelf


class Setup(Struct, omit_defaults=True):
    """What is kept beside a flow, so that its YAML stays portable. Breakpoints and mocks are by task id."""

    inputs: dict[str, str] = {}
    """Only those that the user changed, so that a new default in the flow takes effect. Never a secret."""
    trigger_id: str | None = None
    date: str | None = None
    breakpoints: dict[str, Breakpoint] = {}
    mocks: dict[str, Mock] = {}

    def options(self, document: "Document", *, debug: bool) -> RunOptions:
        """Mocks apply to every run from the app; breakpoints, and stopping on failure, to debug runs."""
        mocks = {key: mock for key, mock in self.mocks.items() if key.partition("[")[0] in document.tasks_by_id}
        return RunOptions(mocks=mocks, breakpoints=self.breakpoints if debug else {}, stop_on_failure=debug)


class Runner:
    """Starts executions in the detached engine, where they outlive the app. Flows are named as `namespace.id`."""

    def __init__(self, app: "FlowdeckApp") -> None:
        self._app, self._workspace = app, app.workspace
        self.engine = DetachedEngine(app.workspace)
        self._setups: dict[str, Setup] = {}
        if app.workspace.has_store:
            app.keyboard.attempt(lambda: self._setups.update(self._shelf.items()))

    async def ask(self, request: Request) -> str:
        return await asyncio.to_thread(self.engine.ask, request)

    async def rerun(self, live: "LiveExecution", start: str | int, *, only: bool = False) -> str | None:
        """Run the flow as it now stands from a task, or a task run's number, on the execution's earlier results."""
        from app.tui.shell.dialogs import Choice, Picker
        from engine.execution import control
        from engine.execution.changes import first_change
        from engine.model.problems import Source

        execution = live.execution
        task_id = start if isinstance(start, str) else live.task_runs[start].task_id
        path = self._app.flows.library.path_of(execution.namespace, execution.flow_id)
        opened = self._app.flows.files.get(path)
        document = self._workspace.load(Source(opened.text, path) if opened else Source.read(path))
        begin: str | int | None = start
        if not only and not document.errors and (change := first_change(live.document, document, task_id)):
            choices: list[Choice[tuple[str | int | None]]] = [
                Choice((change.task_id,), f"Rerun from {change.task_id or 'the start'}", f"{change.what} changed too"),
                Choice((start,), f"Rerun from {task_id}", "with the earlier results as they are"),
            ]
            if (answer := await self._app.ask(Picker("Something earlier has changed", choices))) is None:
                return None
            (begin,) = answer
        was_debugging = bool(execution.options and execution.options.stop_on_failure)
        options = self.setup(execution.flow_name).options(document, debug=was_debugging)
        # Stopping at the very task that the user asked to run would be one key too many.
        options.breakpoints = {name: point for name, point in options.breakpoints.items() if name != task_id}
        options.only = task_id if only else None
        was_held = live.held
        started = await self.ask(Replay(execution.id, begin, FlowText(document.source.text, str(path)), options))
        if was_held and not only:
            control.kill(self._workspace, execution.id)
        return started

    async def resume(self, live: "LiveExecution") -> None:
        """Let a Pause go on, asking for its inputs if it has any."""
        from app.tui.flows.inputs import InputsForm
        from engine.execution import control
        from engine.execution.inspection import stored_context
        from engine.model.records import State

        execution = live.execution
        paused = control.held_task_run(self._workspace, execution, State.PAUSED)
        context = stored_context(self._workspace, execution.id, paused.number)
        inputs: dict[str, str] = {}
        if declared := context.spec and context.spec.constant("on_resume"):
            if (answer := await self._app.ask(InputsForm(f"Resume {paused.task_id}", context, declared))) is None:
                return
            inputs = answer.inputs
        if await asyncio.to_thread(control.resume, self._workspace, execution.id, inputs):
            await self.ask(Adopt(execution.id))
        live.hurry()

    # Setups

    def setup(self, flow_name: str) -> Setup:
        return self._setups.setdefault(flow_name, Setup())

    def keep(self, flow_name: str) -> None:
        """Store a setup that has been changed."""
        self._shelf.put(flow_name, self.setup(flow_name))
        self._app.flows.redraw_marks()

    def set_breakpoint(
        self, flow_name: str, task_id: str, breakpoint: Breakpoint | None, live: "LiveExecution | None" = None
    ) -> None:
        """Set or clear one. It also takes effect in `live`, if that is a debug run under way."""
        breakpoints = self.setup(flow_name).breakpoints
        breakpoints.pop(task_id, None)
        breakpoints |= {task_id: breakpoint} if breakpoint else {}
        self.keep(flow_name)
        if live and live.execution.owner and live.execution.options and live.execution.options.stop_on_failure:
            from engine.execution import control

            control.set_breakpoints(self._workspace, live.execution.id, breakpoints)

    def set_mock(self, flow_name: str, task_id: str, mock: Mock | None) -> None:
        mocks = self.setup(flow_name).mocks
        mocks.pop(task_id, None)
        mocks |= {task_id: mock} if mock else {}
        self.keep(flow_name)

    def rename_task(self, flow_name: str, old: str, new: str) -> None:
        """Take a task's breakpoint and mock along to its new id."""
        setup = self.setup(flow_name)
        if old in setup.breakpoints or old in setup.mocks:
            setup.breakpoints = {new if name == old else name: point for name, point in setup.breakpoints.items()}
            setup.mocks = {new if name == old else name: mock for name, mock in setup.mocks.items()}
            self.keep(flow_name)

    def rename_flow(self, old: str, new: str) -> None:
        """Take a flow's remembered inputs, breakpoints and mocks along to its new name."""
        if (setup := self.setup(old)) != Setup():
            self._setups[old], self._setups[new] = Setup(), setup
            self.keep(old)
            self.keep(new)

    def count_mocks(self, flow_name: str) -> None:
        """Say in the header how many of a flow's tasks will not really run."""
        mocks = len(self.setup(flow_name).mocks)
        self._app.set_badge("mocks", Text(f"{MOCKED_MARK} {count(mocks, 'mock')}", "yellow") if mocks else None)

    @property
    def _shelf(self) -> "Shelf[Setup]":
        return self._workspace.store.shelf("setups", Setup)
