"""Panes that show a live execution. The execution view and the Flows screen's bottom panel both use them."""

from dataclasses import dataclass
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.message import Message

from app.tui.execution import open_execution
from app.tui.execution.files import is_file_uri
from app.tui.execution.live import LiveExecution
from app.tui.watching.list_pane import ListPane, View
from engine.model.records import State, TaskRun
from widgets import states, units
from widgets.gantt import Gantt
from widgets.line_list import LineList
from widgets.timeline import called_execution, idle_gaps
from widgets.value_tree import ValuePath, ValueTree


@dataclass
class TaskSelected(Message):
    """The user moved to a task or, if `opened`, pressed Enter on it."""

    task_id: str
    opened: bool = False


class LivePane(ListPane[View]):
    """Follows one execution and its selection. It does no work while it is hidden behind another tab."""

    WITHOUT_EXECUTION: ClassVar[str] = ""

    live: LiveExecution | None = None

    def show(self, live: LiveExecution | None) -> None:
        if self.live:
            self.live.listeners.remove(self._changed)
        self.live = live
        self.view.empty = self.WITHOUT_EXECUTION
        self.set_status("")
        self.clear()
        if live:
            live.listeners.append(self._changed)
            self._changed()

    def select_task(self, task_id: str | None) -> None:
        if self.live:
            self.live.select_task(task_id)

    def reveal(self) -> None:
        super().reveal()
        self._changed()

    def _changed(self) -> None:
        if self.live and self.display:
            self.update(self.live)

    def clear(self) -> None:
        raise NotImplementedError

    def update(self, live: LiveExecution) -> None:
        raise NotImplementedError

    def announce(self, run: TaskRun | None, *, opened: bool = False) -> None:
        if run and self.live:
            self.live.select(run)
            self.post_message(TaskSelected(run.task_id, opened))

    def open_value(self, value: Any) -> bool:
        """Open the file or the execution that a value names, if it names one."""
        if (live := self.live) and is_file_uri(value):
            from app.tui.execution.preview import PreviewScreen

            self.app.keyboard.attempt(
                lambda: self.app.push_screen(PreviewScreen(live.workspace, value, live.execution.id))
            )
            return True
        return self.open_execution(value)

    def open_execution(self, execution_id: object) -> bool:
        """Go into an execution, if a value is the id of one."""
        if not (isinstance(execution_id, str) and self.app.workspace.store.executions.get(execution_id)):
            return False
        open_execution(self.app, execution_id)
        return True


def run_status(live: LiveExecution) -> Text:
    """`run 7fTz ▸ RUNNING 4.1s`."""
    execution = live.execution
    took = units.duration(execution.duration(live.now))
    return Text.assemble(f"run {execution.id[:4]} ", states.badge(execution.state), f" {took}")


class GanttPane(LivePane[Gantt]):
    """Enter opens a subflow's execution, and announces any other task as opened."""

    WITHOUT_EXECUTION = "Each task's time shows here once the flow runs (Ctrl+R)."

    def __init__(self, *, names_run: bool = True) -> None:
        """`names_run` puts the execution's id and state in the border."""
        hints = ("zoom_time_in", "zoom_time_out", "critical_path")
        super().__init__(Gantt(empty=self.WITHOUT_EXECUTION), title="Gantt", id="gantt", hints=hints)
        self._names_run = names_run
        self._drawn: tuple[int, float] | None = None

    def clear(self) -> None:
        self._drawn = None
        self.view.clear()

    def update(self, live: LiveExecution) -> None:
        execution = live.execution
        self.view.empty = "No task has run." if execution.ended else "No task has started yet."
        is_debugged = execution.owner is not None and execution.options and execution.options.breakpoints
        self.view.breakpoints = is_debugged or self.app.runner.setup(execution.flow_name).breakpoints
        if self._drawn != (drawn := (live.revision, live.now)):
            self._drawn = drawn
            gaps = idle_gaps(execution, live.task_runs.values(), live.now)
            self.view.show(live.task_runs, execution.started, live.now, gaps)
        if live.selected and live.selected is not self.view.current:
            self.view.select(live.selected.number)
        self._show_status(live)

    def _show_status(self, live: LiveExecution) -> None:
        parts = [run_status(live) if self._names_run else Text(), Text(self.view.status)]
        if self.view.current and called_execution(self.view.current):
            parts.append(Text("Enter opens the subflow"))
        self.set_status(Text(" ─ ").join(part for part in parts if part))

    @on(LineList.Moved)
    def _moved(self) -> None:
        self.announce(self.view.current)
        if self.live:
            self._show_status(self.live)

    @on(LineList.Chosen)
    def _chosen(self) -> None:
        run = self.view.current
        if run and not self.open_execution(called_execution(run)):
            self.announce(run, opened=True)

    def do_next_problem(self) -> None:
        failed = self.live.innermost(State.FAILED, State.KILLED, State.WARNING) if self.live else []
        here = self.view.current.number if self.view.current else -1
        if failed:
            self.announce(next((run for run in failed if run.number > here), failed[0]))
        else:
            self.app.notify("No task has failed")


class RunPane(LivePane[View]):
    """Shows something of the selected task run."""

    _shown: TaskRun | None = None

    def clear(self) -> None:
        self._shown = None
        self.fill(None)

    def update(self, live: LiveExecution) -> None:
        # A record is replaced, never changed, when its task run moves on.
        if (run := live.selected) is not self._shown:
            is_another = not (run and self._shown and run.number == self._shown.number)
            self._shown = run
            self.fill(run)
            self.set_status(live.label(run) if run else "")
            if is_another:
                self.view.move_to(0)

    def fill(self, run: TaskRun | None) -> None:
        raise NotImplementedError

    def cannot_copy_expression(self) -> str | None:
        return None if self.view.row_count else "There is no output here"

    def copy_expression(self, path: ValuePath) -> None:
        """Copy the expression by which a later task reads an output of the selected run."""
        from engine.execution.console import output_expression

        assert self.live and self._shown
        self.app.copy_to_clipboard(output_expression(list(self.live.lineage(self._shown)), path))


class OutputsPane(RunPane[ValueTree]):
    """Enter folds a value, previews a file or opens an execution."""

    WITHOUT_EXECUTION = "The selected task's outputs show here once the flow runs (Ctrl+R)."

    def __init__(self) -> None:
        view = ValueTree(empty=self.WITHOUT_EXECUTION)
        super().__init__(view, title="Outputs", id="outputs", hints=("copy", "copy_expression"))

    def fill(self, run: TaskRun | None) -> None:
        if run:
            self.view.empty = f"{run.task_id} has no outputs{'' if run.ended else ' yet'}."
        self.view.show(run.outputs if run else {})

    @on(LineList.Chosen)
    def _chosen(self) -> None:
        if (node := self.view.current) and not self.open_value(node.value):
            self.view.action_fold()

    def do_copy_expression(self) -> None:
        if node := self.view.current:
            self.copy_expression(node.path)
