"""The log of a live execution, with its filters."""

import tempfile
from pathlib import Path

from rich.text import Text
from textual import on

from app.tui.execution.live import LiveExecution
from app.tui.execution.log_lines import LogFilter, LogLines
from app.tui.execution.panes import LivePane, run_status
from app.tui.watching.saving import save_as, write_file
from engine.model.records import Level, TaskRun
from widgets import units
from widgets.line_list import LineList
from widgets.log_view import LogView
from widgets.text import literal


class LogPane(LivePane[LogView]):
    """Shows every task's lines, or those of the chosen task run. A failure takes the cursor to its first error."""

    WITHOUT_EXECUTION = "The log shows here once the flow runs (Ctrl+R)."

    def __init__(self, *, all_tasks: bool = True, names_run: bool = True) -> None:
        """`names_run` puts the execution's id and state in the border."""
        hints = ("search", "filter", "log_level", "all_tasks", "wrap", "next_problem:Next error")
        super().__init__(LogView(empty=self.WITHOUT_EXECUTION), title="Log", id="log", hints=hints)
        self._all_tasks, self._names_run = all_tasks, names_run
        self._wanted = LogFilter()
        self._lines: LogLines | None = None
        self._pointed_at: tuple[int, bool] | None = None

    def clear(self) -> None:
        self._lines = self._pointed_at = None
        self.view.show(None)

    def update(self, live: LiveExecution) -> None:
        run = live.selected if live.is_pinned else None
        wanted = self._wanted._replace(within=run.number if run and not self._all_tasks else None)
        if (before := self._lines) is None or before.filter != wanted:
            self._lines = lines = LogLines(live, wanted)
            keeps_place = before and not self.view.following and wanted.within in (None, before.filter.within)
            self.view.show(lines, at=lines.index_like(before, self.view.cursor) if before and keeps_place else None)
        elif before.catch_up():
            self.view.grown()
        if run and self._pointed_at != (pointed_at := (run.number, bool(run.error))):
            self._pointed_at = pointed_at
            self._point_at(run, live)
        self._show_status()

    def _point_at(self, run: TaskRun, live: LiveExecution) -> None:
        assert self._lines is not None
        if run.error and (errors := self._lines.errors(run.number)):
            self.view.show_line(errors[0])
        elif self._all_tasks and live.execution.ended and (start := self._lines.start_of(run.number)) is not None:
            self.view.show_line(start)

    @on(LogView.Changed)
    def _show_status(self) -> None:
        if self.live is None or self._lines is None:
            return
        shown, hidden = self._lines.filter, self._lines.below_level
        run = None if shown.within is None else self.live.task_runs.get(shown.within)
        parts = [
            self.live.label(run) if run else "all tasks",
            f"{shown.level.name} and up" + (f" ({hidden:,} hidden)" if hidden else ""),
            shown.text and f'holding "{shown.text}"',
            shown.folds_repeats and "repeats folded",
            self.view.status if not (self.view.following and self.live.execution.ended) else "",
        ]
        texts = [run_status(self.live)] if self._names_run else []
        self.set_status(Text(" ─ ").join([*texts, *(literal(part) for part in parts if part)]))
        empty = self._why_empty(shown, hidden, run)
        if empty != self.view.empty:
            self.view.empty = empty
            self.view.redraw()

    def _why_empty(self, shown: LogFilter, hidden: int, run: TaskRun | None) -> str:
        key = self.key_of
        if shown.text:
            return f'No line holds "{shown.text}". {key("filter")} changes the filter.'
        if hidden:
            return f"The level hides {units.count(hidden, 'line')}. {key('log_level')} changes it."
        if run:
            return f"{run.task_id} has logged nothing. {key('all_tasks')} shows every task."
        return "Nothing has been logged."

    def _run_at_cursor(self) -> TaskRun | None:
        row = self.view.current
        return self.live.task_runs.get(row.task_run) if self.live and row and row.task_run is not None else None

    @on(LineList.Moved)
    def _moved(self) -> None:
        # Under a filter by task, selecting another would take the log away from under the cursor.
        if self._all_tasks and not self.view.following and (run := self._run_at_cursor()):
            self._pointed_at = run.number, bool(run.error)
            self.announce(run)

    @on(LineList.Chosen)
    def _chosen(self) -> None:
        if run := self._run_at_cursor():
            self._pointed_at = run.number, bool(run.error)
            self.announce(run, opened=True)

    def _refilter(self, wanted: LogFilter) -> None:
        self._wanted = wanted
        if self.live:
            self.update(self.live)

    def seek(self, text: str, level: Level) -> None:
        """Go to the first line that holds a text, which is at this level."""
        self._refilter(self._wanted._replace(level=min(level, self._wanted.level)))
        self.view.move_to(0)
        self.view.search(text, skip=False)

    def do_log_level(self) -> None:
        self._refilter(self._wanted._replace(level=Level((self._wanted.level - 1) % len(Level))))

    def do_fold_repeats(self) -> None:
        self._refilter(self._wanted._replace(folds_repeats=not self._wanted.folds_repeats))

    @property
    def filter(self) -> str:
        return self._wanted.text

    def set_filter(self, text: str) -> None:
        self._refilter(self._wanted._replace(text=text))

    def do_filter(self) -> None:
        self.bar.open("Only lines with", self.filter, "", self.set_filter)

    def do_all_tasks(self) -> None:
        if self.live and self._lines is not None:
            self._all_tasks = self._lines.filter.within is not None
            if not self._all_tasks:
                self.live.select(self.live.selected)
            self.update(self.live)

    def do_next_problem(self) -> None:
        if self._lines is not None and (errors := self._lines.errors()):
            self.view.go_to(next((line for line in errors if line > self.view.cursor), errors[0]))
        else:
            self.app.notify("There is no error in this log")

    def cannot_export(self) -> str | None:
        return None if self._lines else "There is no log to save"

    async def do_export(self) -> None:
        assert self.live and self._lines
        execution = self.live.execution
        await save_as(self.app, "Save the log", f"{execution.flow_id}-{execution.id[:8]}.log", self._lines.export())

    def cannot_external(self) -> str | None:
        return None if self._lines else "There is no log to page through"

    def do_external(self) -> None:
        from app.tui.shell.terminal import page

        assert self._lines
        with tempfile.TemporaryDirectory(prefix="flowdeck-") as folder:
            write_file(Path(folder, "execution.log"), self._lines.export())
            page(self.app, Path(folder, "execution.log"))
