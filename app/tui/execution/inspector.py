"""The inspector's tabs, other than the outputs."""

from collections.abc import Sequence

from rich.text import Text
from textual import on

from app.tui.execution import details
from app.tui.execution.files import files_in
from app.tui.execution.live import LiveExecution
from app.tui.execution.panes import LivePane, RunPane
from engine.errors import FlowdeckError
from engine.model.records import State, TaskRun
from widgets import units
from widgets.line_list import LineList
from widgets.table import Cell, Column, Table
from widgets.text import literal
from widgets.text_lines import TextLines
from widgets.value_tree import ValuePath

_File = tuple[ValuePath, str]


class PropertiesPane(RunPane[TextLines]):
    """What the selected task run was given."""

    WITHOUT_EXECUTION = "No task has run."

    def __init__(self) -> None:
        super().__init__(TextLines(), title="Properties", id="properties", hints=("next_tab", "copy"))

    def fill(self, run: TaskRun | None) -> None:
        if self.live is None or run is None:
            self.view.show(())
            return
        is_held_before = run.state is State.BREAKPOINT and not run.folder
        foreseen = _foresee(self.live, run) if is_held_before else None
        self.view.show(details.property_lines(self.live.spec_of(run), run, foreseen))


def _foresee(live: LiveExecution, run: TaskRun) -> dict[str, str] | None:
    from engine.execution.inspection import preview_properties, stored_context

    try:
        return preview_properties(stored_context(live.workspace, live.execution.id, run.number))
    except FlowdeckError:  # such as a missing key to its secrets; the properties then show as written
        return None


class AttemptsPane(RunPane[TextLines]):
    """The states that the selected task run and each of its attempts went through."""

    WITHOUT_EXECUTION = "No task has run."

    def __init__(self) -> None:
        super().__init__(TextLines(), title="Attempts", id="attempts", hints=("next_tab", "copy"))

    def fill(self, run: TaskRun | None) -> None:
        self.view.show(details.attempt_lines(run, self.live.now) if self.live and run else ())


class MetricsPane(RunPane[Table[tuple[str, str, str, str]]]):
    """The counters and timers that the selected task run reported."""

    WITHOUT_EXECUTION = "This task has reported no counters or timers."

    def __init__(self) -> None:
        columns = (Column("NAME", 12, 2), Column("VALUE", 14, right=True), Column("TYPE", 7), Column("TAGS", 8, 3))
        super().__init__(Table(columns, tuple, tuple), title="Metrics", id="metrics", hints=("next_tab", "copy"))

    def fill(self, run: TaskRun | None) -> None:
        self.view.show(details.metric_cells(run) if run else ())


class FilesPane(RunPane[Table[_File]]):
    """The files among the selected task run's outputs. Enter previews one."""

    WITHOUT_EXECUTION = "This task has stored no files. A script keeps those that its outputFiles name."

    def __init__(self) -> None:
        columns = (Column("FILE", 14, grow=1), Column("SIZE", 8, right=True), Column("OUTPUT", 12, grow=1))
        view = Table(columns, self._cells, lambda file: file[0])
        view.copied = lambda file: str(self.app.workspace.store.storage.path(file[1]))
        super().__init__(view, title="Files", id="files", hints=("next_tab", "copy:Copy path", "copy_expression"))

    def _cells(self, file: _File) -> Sequence[Cell]:
        output, uri = file
        try:
            path = self.app.workspace.store.storage.path(uri)
            name, size = path.name, Text(units.size(path.stat().st_size))
        except (FlowdeckError, OSError, ValueError):
            name, size = uri.rpartition("/")[2], Text("purged", "yellow")
        return name, size, literal(".".join(map(str, output)), "dim")

    def fill(self, run: TaskRun | None) -> None:
        self.view.show(list(files_in(run.outputs)) if run else ())

    @on(LineList.Chosen)
    def _chosen(self) -> None:
        if self.view.current:
            self.open_value(self.view.current[1])

    def do_copy_expression(self) -> None:
        if self.view.current:
            self.copy_expression(self.view.current[0])


class OverviewPane(LivePane[TextLines]):
    """The execution as a whole. Enter opens a file or an execution that a line names."""

    def __init__(self) -> None:
        super().__init__(TextLines(), title="Run", id="overview", hints=("next_tab", "copy"))
        self._drawn = -1

    def clear(self) -> None:
        self._drawn = -1

    def update(self, live: LiveExecution) -> None:
        if self._drawn != live.revision:
            self._drawn = live.revision
            self.view.show(details.execution_lines(live.execution, live.now))

    @on(LineList.Chosen)
    def _chosen(self) -> None:
        if self.live and (value := self.view.copy_text()) != self.live.execution.id:
            self.open_value(value)
