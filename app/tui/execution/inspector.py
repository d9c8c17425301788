"""The inspector's tabs, other than the outputs, and the console."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on

from app.tui.execution import details
from app.tui.execution.files import files_in
from app.tui.execution.live import LiveExecution
from app.tui.execution.panes import LivePane, RunPane
from app.tui.shell.pane import Pane
from app.tui.watching.background import abandonable
from app.tui.watching.facts import first_lines
from engine.errors import FlowdeckError
from engine.model.records import TaskRun
from widgets import units
from widgets.console import Console, Suggestion
from widgets.line_list import LineList
from widgets.table import Cell, Column, Table
from widgets.text import literal, plain_lines
from widgets.text_lines import Line, TextLines
from widgets.value_tree import ValuePath, value_style, value_text

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp
    from engine.execution.context import RunContext

_LINES_OF_A_RESULT = 200

_File = tuple[ValuePath, str]


class LinesPane(RunPane[TextLines]):
    """Lines about the selected task run."""

    WITHOUT_EXECUTION = "No task has run."

    def __init__(self, title: str, lines: Callable[[LiveExecution, TaskRun], Iterable[Line]]) -> None:
        super().__init__(TextLines(), title=title, id=title.lower(), hints=("next_tab", "copy"))
        self._lines = lines

    def fill(self, run: TaskRun | None) -> None:
        self.view.show(self._lines(self.live, run) if self.live and run else ())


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


class ConsolePane(Pane):
    """Evaluates expressions as the selected task run would."""

    app: "FlowdeckApp"
    _HISTORY: ClassVar[list[str]] = []

    def __init__(self) -> None:
        empty = "Type an expression, such as outputs or inputs.name | upper.\nBraces are optional, and Tab completes."
        self.prompt = Console(self._suggest, self._HISTORY, empty=empty)
        super().__init__(self.prompt, title="Console", id="console", hints=("back:Leave", "next_pane"))
        self._live: LiveExecution | None = None
        self._built: tuple[object, RunContext] | None = None

    def show(self, live: LiveExecution) -> None:
        self._live = live
        live.listeners.append(self._name_the_task)
        self._name_the_task()

    def _name_the_task(self) -> None:
        run = self._live.selected if self._live else None
        self.set_status(f"as {self._live.label(run)}" if self._live and run else "")

    def _run_context(self) -> "RunContext":
        from engine.execution.inspection import stored_context

        live = self._live
        assert live is not None
        number = live.selected.number if live.selected else None
        place = live.execution.id, live.revision, number
        if self._built is None or self._built[0] != place:
            self._built = place, stored_context(live.workspace, live.execution.id, number)
        return self._built[1]

    def _suggest(self, before: str) -> list[Suggestion]:
        from engine.analysis.assist.in_expressions import complete_in_console

        try:
            context = self._run_context()
        except FlowdeckError:
            return []
        found = complete_in_console(context.run.document, before, len(before), context.workspace, context.variables())
        return [
            Suggestion(
                each.label, each.detail, before[: each.start] + each.text[: each.cursor], each.text[each.cursor :]
            )
            for each in found
            if not context.run.masker.holds(each.label)
        ]

    @on(Console.Submitted)
    def _submitted(self, event: Console.Submitted) -> None:
        self.run_worker(self._evaluate(event.expression))

    async def _evaluate(self, expression: str) -> None:
        from engine.execution.console import answer

        try:
            # In a thread, since http() and read() take their time.
            result = await abandonable(partial(answer, self._run_context(), expression))
            lines = list(_result_lines(expression, result.value, result.kind))
        except FlowdeckError as error:
            lines = [Text(line, "red") for line in plain_lines(str(error))]
        self.prompt.answer(expression, lines)


def _result_lines(expression: str, value: object, kind: str) -> Iterator[Text]:
    text = value_text(value)
    lines = first_lines(text if len(text) < 60 else value_text(value, indent=2), _LINES_OF_A_RESULT)
    yield from (Text(line, value_style(value)) for line in lines[:-1])
    yield Text.assemble((lines[-1], value_style(value)), (f"   ({kind})", "dim"))
    if "{{" in text and not expression.startswith("render("):
        yield literal(f"It still holds an expression; try render({expression.strip('{} ')})", "yellow")
