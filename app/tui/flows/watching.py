"""The Flows screen's view of executions: the open flow's latest, each flow's last state, and how many are running.

Importing this imports the engine, so the screen does it after its first frame.
"""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from rich.text import Text

from app.server.control import servers
from app.tui.execution.controls import ExecutionControls
from app.tui.execution.live import LiveExecution
from app.tui.execution.log_pane import LogPane
from app.tui.execution.panes import GanttPane, OutputsPane
from app.tui.flows.running import Running
from app.tui.shell.pane import Pane
from app.tui.watching.poller import Poller
from engine.errors import FlowdeckError
from engine.execution.recovery import settle_orphans
from engine.model.records import Execution, State
from widgets import states

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_LATEST_OF_EACH = "WHERE key IN (SELECT max(key) FROM executions GROUP BY namespace, flow_id)"
_ORPHAN_INTERVAL = 3
_SIDE_BY_SIDE = 160
_WAITING_FOR_USER = {State.PAUSED: "paused", State.BREAKPOINT: "held"}


class Watching:
    """Keeps the bottom panel, the marks and the header's badge in step with the store."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen, self._workspace = screen, screen.app.workspace
        self.live: LiveExecution | None = None
        self.latest: dict[tuple[str, str], Execution] = {}
        self.log = LogPane()
        self._panes = (self.log, GanttPane(), OutputsPane())
        self._change: int | None = None
        self._has_mentioned_server = False
        self._ran_text = ""
        self._followed_task: str | None = None
        self._held: tuple[str, int] | None = None

    async def start(self) -> None:
        screen = self._screen
        for pane in self._panes:
            pane.display = False
        await screen.below.mount(*self._panes)
        self.fold(screen.size.width)
        screen.delegates += [Running(screen, controls := ExecutionControls(screen)), controls]
        screen.app.runner.engine.warm_up()
        Poller(screen, self._workspace, self._look)
        if servers(self._workspace):
            screen.app.set_badge("serve", Text("serve: on", "green"))
        screen.set_interval(_ORPHAN_INTERVAL, self._settle_orphans)

    def fold(self, width: int) -> None:
        """A very wide terminal has room for the log and the Gantt at once."""
        panes: list[Pane] = [self._screen.problems_pane, *self._panes]
        groups = [panes[:2], panes[2:]] if width >= _SIDE_BY_SIDE else [panes]
        if self.log.is_mounted and list(self.log.tabs) != groups[0]:
            for group in groups:
                Pane.share(*group)

    async def _settle_orphans(self) -> None:
        """An engine that was killed writes nothing, so its executions would seem to run for ever."""
        if "executions" in self._screen.app.badges:
            with suppress(FlowdeckError):
                await asyncio.to_thread(settle_orphans, self._workspace)

    async def _look(self) -> None:
        if not self._workspace.has_store:
            return
        executions = self._workspace.store.executions
        is_first = self._change is None
        if self._change is None:
            self._change = executions.last_change()
            found = await asyncio.to_thread(self._latest_of_each)
        else:
            found, self._change = await asyncio.to_thread(executions.changed_since, self._change)
        for execution in found:
            known = self.latest.get(key := (execution.namespace, execution.flow_id))
            if known is None or execution.started >= known.started:
                self.latest[key] = execution
        if found:
            self._screen.flows_pane.view.redraw()
            self._count(await asyncio.to_thread(executions.unfinished))
        # A run that the user is looking at is never replaced by one that started elsewhere.
        if found and self.live is None:
            self.follow_flow()
            if is_first and self.live and self.live.execution.owner is not None:
                self._screen.show_below(self.log)

    def _latest_of_each(self) -> list[Execution]:
        settle_orphans(self._workspace)
        return self._workspace.store.executions.select(_LATEST_OF_EACH)

    def _count(self, unfinished: list[Execution]) -> None:
        tops = [execution.state for execution in unfinished if execution.parent_id is None]
        counts = {State.RUNNING: sum(state not in _WAITING_FOR_USER for state in tops)}
        counts |= {state: tops.count(state) for state in _WAITING_FOR_USER}
        badges = (
            Text(f"{states.glyph(state)} {count} {_WAITING_FOR_USER.get(state, 'running')}", states.style(state))
            for state, count in counts.items()
            if count
        )
        self._screen.app.set_badge("executions", Text("   ").join(badges) or None)

    def mention_server(self) -> None:
        """Once, when a flow with a trigger has been saved and nothing would fire it."""
        study, keys = self._screen.study, self._screen.app.keyboard.keys_of
        has_trigger = study and any(node.kind == "trigger" for node in study.nodes)
        if has_trigger and not self._has_mentioned_server and not servers(self._workspace):
            self._has_mentioned_server = True
            where = f"{keys('serve')} on screen {keys('show_triggers')}"
            self._screen.app.notify(f"Saved. Triggers fire only while serving, which {where} starts.")

    def follow_flow(self) -> None:
        """Turn to the latest execution of the flow that is now open."""
        flow = self._screen.flow
        execution = self.latest.get((flow.namespace, flow.id)) if flow else None
        is_kept = execution and self._workspace.store.executions.get(execution.id)
        self._show(LiveExecution(self._workspace, execution.id) if execution and is_kept else None)
        if self.live is None and not self._screen.below.has_focus_within:
            self._screen.problems_pane.reveal()

    def watch_execution(self, execution_id: str) -> None:
        """Show an execution that the user has just started, unless they have since turned to another flow."""
        if not self._screen.assistant.is_current and self._screen.document:
            self._screen.show_study()  # The text may have been given another name just before it was run.
        live, flow = LiveExecution(self._workspace, execution_id), self._screen.flow
        if flow and flow.name == live.execution.flow_name:
            self._show(live)
            self._screen.show_below(
                next((pane for pane in self._panes if pane.display and pane in self.log.tabs), self.log)
            )

    def _show(self, live: LiveExecution | None) -> None:
        if self.live is live:
            return
        if self.live:
            self.live.stop()
        self.live, self._followed_task, self._ran_text = live, self._screen.task_id, ""
        if live:
            with suppress(FlowdeckError):
                ran = live.execution
                self._ran_text = self._workspace.store.revisions.source(ran.namespace, ran.flow_id, ran.revision)
        for pane in self._panes:
            pane.show(live)
        if live:
            live.listeners.append(self._changed)
            live.follow(self._screen)
        self._changed()

    @property
    def is_edited(self) -> bool:
        """Whether the text in the editor is no longer the one that ran."""
        document = self._screen.document
        return bool(self.live and document and document.text != self._ran_text)

    def _changed(self) -> None:
        screen, held = self._screen, self.live and self.live.held
        before, self._held = self._held, (self.live.execution.id, held.number) if self.live and held else None
        # The cursor follows the debugger, but is never taken from someone who has been typing.
        if held and self._held != before and not self.is_edited:
            self.go_to_task(held.task_id)
        screen.redraw_marks()

    def go_to_task(self, task_id: str) -> None:
        """Take the editor to the task that the run has selected."""
        self._followed_task = task_id
        self._screen.navigator.go_to_task(task_id)

    def follow_task(self, task_id: str | None) -> None:
        """Take the run's selection to the task that the cursor has moved into. A log that is moving is left to move."""
        has_moved, self._followed_task = task_id != self._followed_task, task_id
        live = self.live
        if has_moved and live and task_id and not (self.log.display and live.execution.state is State.RUNNING):
            live.select_task(task_id)

    def hints(self) -> tuple[str, ...]:
        """The keys that the state of the run calls for."""
        if self.live is None:
            return ()
        if self._held:
            return ("debug:Continue", "step", "rerun_from_here", "mock", "kill", "open_execution:Inspect")
        if self.live.execution.state is State.PAUSED:
            return ("debug:Resume", "kill")
        if self.live.execution.state is State.FAILED:
            return ("run", "next_problem:Go to failure", "rerun_from_here", "open_execution:Inspect")
        return ("kill",)
