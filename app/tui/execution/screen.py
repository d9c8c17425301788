"""The execution view, which is also the debugger."""

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from app.tui.execution import details
from app.tui.execution.controls import ExecutionControls
from app.tui.execution.inspector import ConsolePane, FilesPane, LinesPane, MetricsPane, OverviewPane
from app.tui.execution.live import LiveExecution
from app.tui.execution.log_pane import LogPane
from app.tui.execution.panes import GanttPane, OutputsPane, TaskSelected
from app.tui.flows import Place
from app.tui.shell.page import Page
from app.tui.shell.pane import Pane
from engine.model.records import Breakpoint, Level, State
from widgets import states, units
from widgets.text import literal

_SIDE_BY_SIDE = 110


class ExecutionScreen(Page):
    """The Gantt above; below it the log and console beside the inspector, or on a narrow screen all as tabs."""

    DEFAULT_CSS = """
    ExecutionScreen #banner { height: 1; padding: 0 1; }
    ExecutionScreen #below { height: 1fr; }
    """
    AUTO_FOCUS = "Gantt"

    def __init__(self, live: LiveExecution, sought: tuple[str, Level] | None = None) -> None:
        """`sought` is a text to find in the log, and the level of its line."""
        super().__init__()
        self.live, self._sought = live, sought
        self.gantt, self.log_pane = GanttPane(names_run=False), LogPane(all_tasks=False, names_run=False)
        self.console = ConsolePane()
        self.inspector = (
            LinesPane("Properties", lambda live, run: details.property_lines(live.spec_of(run), run)),
            OutputsPane(),
            FilesPane(),
            LinesPane("Attempts", lambda live, run: details.attempt_lines(run, live.now)),
            MetricsPane(),
            OverviewPane(),
        )
        self.delegates = [ExecutionControls(self)]
        self._banner = Static(id="banner")
        self._said = Text()
        self._gantt_height = 0

    def compose_panes(self) -> ComposeResult:
        self._share_places(self.app.size.width)
        yield Vertical(self._banner, self.gantt, Horizontal(self.log_pane, self.console, *self.inspector, id="below"))

    def on_mount(self) -> None:
        self._show(self.live)
        if self._sought:
            self.log_pane.seek(*self._sought)
            self.log_pane.enter()

    def on_resize(self, event: events.Resize) -> None:
        self._share_places(event.size.width)
        self._changed()

    def _share_places(self, width: int) -> None:
        if width < _SIDE_BY_SIDE:
            Pane.share(self.log_pane, *self.inspector, self.console)
        else:
            Pane.share(self.log_pane, self.console)
            Pane.share(*self.inspector)

    def watch_execution(self, execution_id: str) -> None:
        """Turn to an execution that the user has just started from this one."""
        self._show(LiveExecution(self.app.workspace, execution_id))

    def _show(self, live: LiveExecution) -> None:
        self.live.stop()
        self.live = live
        for pane in (self.gantt, self.log_pane, *self.inspector, self.console):
            pane.show(live)
        live.listeners.append(self._changed)
        live.follow(self)
        execution = live.execution
        self.set_place(literal(f"{execution.namespace}/{execution.flow_id} > {execution.id[:8]}"))
        self._changed()

    def _changed(self) -> None:
        if (banner := self._banner_text()) != self._said:
            self._said = banner
            self._banner.update(banner, layout=False)
        # The Gantt takes no more rows than it needs, and never gives any back under the reader's eyes.
        needed = max(len(self.live.task_runs), 3) + 3
        height = min(max(needed, self._gantt_height), max(5, (self.app.size.height - 3) * 2 // 5))
        if height != self._gantt_height:
            self._gantt_height = self.gantt.styles.height = height
        self.refresh_bars()

    def _banner_text(self) -> Text:
        live, execution, width = self.live, self.live.execution, self.app.size.width - 2
        badge, style = states.badge(execution.state)
        why = execution.error or ""
        if held := live.held:
            why = f"{live.label(held)} failed" if held.folder else f"before {live.label(held)}"
        elif execution.state is State.PAUSED:
            why = "".join(f"at {live.label(run)}" for run in live.innermost(State.PAUSED)[:1])
        left = Text.assemble((badge, f"bold {style}"), literal(f": {why}" if why else "", style, width))
        left.append("   ").append_text(literal(details.pairs(execution.inputs.items()), "dim", width))
        took = units.duration(execution.duration(live.now))
        right = Text.assemble((f"  started {units.moment(execution.started)}  ", "dim"), took)
        left.truncate(width - right.cell_len, overflow="ellipsis", pad=True)
        return left + right

    def hints(self) -> tuple[str, ...]:
        own, state = self.pane.hints if self.pane else (), self.live.execution.state
        if held := self.live.held:
            failed = ("edit", "rerun_from_here:Rerun", "console", "mock", "debug:Let it fail", "shell", "restart:Retry")
            first = failed if held.folder else ("debug:Continue", "step", "skip", "mock", "console", "edit")
            actions = (*first, "kill")
        elif self.live.execution.owner is not None:
            actions = ("pause:Resume" if state is State.PAUSED else "pause", "kill", "console")
        else:
            actions = ("edit", "rerun_from_here", "console", "restart", "save_as_test", "replay")
        return (*actions, *own, "back") if self.pane is self.gantt else (*own, *actions, "back")

    # Actions

    def do_back(self) -> None:
        if self.console.has_focus_within and not self.maximized:
            self.gantt.enter()
        else:
            super().do_back()

    def do_console(self) -> None:
        self.console.enter()

    def do_all_tasks(self) -> None:
        self.log_pane.do_all_tasks()

    def do_log_level(self) -> None:
        self.log_pane.do_log_level()

    def do_next_problem(self) -> None:
        self.gantt.do_next_problem()

    @on(TaskSelected)
    def _opened(self, event: TaskSelected) -> None:
        if event.opened and self.pane is self.log_pane:
            self.app.keyboard.attempt(self.do_edit)
        elif event.opened:
            self.inspector[0].enter()

    async def do_edit(self) -> None:
        execution, run = self.live.execution, self.live.selected
        await self.app.show("flows", Place(execution.namespace, execution.flow_id, run.task_id if run else None))
        self.app.flows.watch_execution(execution.id)

    def _has_no_task(self) -> str | None:
        return None if self.live.selected else "No task has run"

    cannot_rerun_from_here = cannot_mock = cannot_breakpoint = _has_no_task

    async def do_rerun_from_here(self) -> None:
        if self.live.selected and (execution_id := await self.app.runner.rerun(self.live, self.live.selected.number)):
            self.watch_execution(execution_id)

    async def do_mock(self) -> None:
        from app.tui.execution.mock import ask_for_mock

        if run := self.live.selected:
            await ask_for_mock(self.app, self.live.execution.flow_name, run.task_id, self.live.spec_of(run), self.live)

    def do_breakpoint(self) -> None:
        if run := self.live.selected:
            runner, name = self.app.runner, self.live.execution.flow_name
            was_set = run.task_id in runner.setup(name).breakpoints
            runner.set_breakpoint(name, run.task_id, None if was_set else Breakpoint(), self.live)
            self.gantt.view.redraw()
            self.app.notify(f"Debug runs {'no longer' if was_set else 'now'} stop before {run.task_id}")

    def do_compare(self) -> None:
        from app.tui.executions.comparison import comparison_of

        self.app.push_screen(comparison_of(self.app.workspace, [self.live.execution]))
