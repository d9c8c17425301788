"""The execution view, which is also the debugger."""

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from app.tui.execution import details
from app.tui.execution.console_pane import ConsolePane
from app.tui.execution.controls import ExecutionControls
from app.tui.execution.inspector import AttemptsPane, FilesPane, MetricsPane, OverviewPane, PropertiesPane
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
_ROOM_FOR_INPUTS = 14


class _SteeringGantt(GanttPane):
    """It has no tabs of its own, so the keys for tabs turn the inspector's, and the focus stays on the tasks."""

    def do_next_tab(self) -> None:
        self.query_ancestor(ExecutionScreen).turn_inspector(1)

    def do_previous_tab(self) -> None:
        self.query_ancestor(ExecutionScreen).turn_inspector(-1)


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
        self.gantt, self.log_pane = _SteeringGantt(names_run=False), LogPane(all_tasks=False, names_run=False)
        self.console = ConsolePane()
        self.inspector = (PropertiesPane(), OutputsPane(), FilesPane(), AttemptsPane(), MetricsPane(), OverviewPane())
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

    def turn_inspector(self, step: int) -> None:
        tabs = self.inspector[0].tabs
        shown = next(index for index, pane in enumerate(tabs) if pane.display)
        tabs[(shown + step) % len(tabs)].reveal()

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
        height = min(max(needed, self._gantt_height), max(5, (self.app.size.height - 3) // 2))
        if height != self._gantt_height:
            self._gantt_height = self.gantt.styles.height = height
        self.refresh_bars()

    def _banner_text(self) -> Text:
        live, execution, width = self.live, self.live.execution, self.app.size.width - 2
        badge, style = states.badge(execution.state)
        why = execution.error or details.extent(execution)
        if held := live.held:
            why = f"{live.label(held)} failed: {held.error}" if held.folder else f"before {live.label(held)}"
        elif execution.state is State.PAUSED:
            why = "".join(f"at {live.label(run)}" for run in live.innermost(State.PAUSED)[:1])
        left = Text.assemble((badge, f"bold {style}"), literal(f": {why}" if why else "", style, width))
        right = Text(f"  {units.duration(execution.duration(live.now))}")
        # What went wrong comes first, and the rest only where there is room.
        started = Text(f"  started {units.moment(execution.started)}", "dim")
        if left.cell_len + started.cell_len + right.cell_len <= width:
            right = Text.assemble(started, right)
        if width - left.cell_len - right.cell_len >= _ROOM_FOR_INPUTS:
            left.append("   ").append_text(literal(details.pairs(execution.inputs.items()), "dim", width))
        left.truncate(width - right.cell_len, overflow="ellipsis", pad=True)
        return left + right

    def hints(self) -> tuple[str, ...]:
        own, state = self.pane.hints if self.pane else (), self.live.execution.state
        actions: tuple[str, ...]
        if (held := self.live.held) and held.folder:
            actions = ("edit", "rerun_from_here:Rerun", "console", "mock", "debug:Let it fail")
            actions += ("shell", "restart:Retry")
        elif held:
            actions = ("debug:Continue", "step", "skip", "mock", "console", "edit")
        elif self.live.execution.owner is not None:
            actions = ("pause:Resume" if state is State.PAUSED else "pause", "kill", "console")
        else:
            next_step = "restart" if state is State.FAILED else "save_as_test"
            actions = ("edit", "rerun_from_here:Rerun", "console", next_step)
        rest = ("kill", "save_as_test", "back")
        return (*actions, "next_tab:Tabs", *own, *rest) if self.pane is self.gantt else (*own, *actions, *rest)

    # Actions

    def do_back(self) -> None:
        if self.console.has_focus_within and not self.maximized:
            self.gantt.enter()
        elif self.pane is self.log_pane and self.log_pane.filter:
            self.log_pane.set_filter("")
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

    async def _in_the_editor(self, action: str) -> None:
        """A new run is of the text in the editor, which also asks for its inputs and shows its problems."""
        await self.app.show("flows", Place(self.live.execution.namespace, self.live.execution.flow_id))
        await self.app.flows.assistant.caught_up()
        self.app.keyboard.perform(action)

    async def do_run(self) -> None:
        await self._in_the_editor("run")

    async def do_run_with_inputs(self) -> None:
        await self._in_the_editor("run_with_inputs")

    async def do_debug(self) -> None:
        if self.live.held or self.live.execution.state is State.PAUSED:
            self.app.keyboard.perform("pause")
        else:
            await self._in_the_editor("debug")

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
