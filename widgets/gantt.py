"""An execution's task runs along a time axis."""

from collections.abc import Container, Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from engine.model.records import TaskRun
from widgets import timeline, units
from widgets.line_list import LineList

_DEEPEST_ZOOM = 2**16


class Gantt(LineList):
    """A row for each task run. Flowables fold, time zooms in on the cursor's bar, and left and right pan."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "fold")]

    def __init__(self, *, empty: str = "", id: str | None = None) -> None:
        super().__init__(empty=empty, id=id)
        self.breakpoints: Container[str] = ()
        """The ids of the tasks to mark."""
        self._runs: Mapping[int, TaskRun] = {}
        self._rows: list[timeline.Row] = []
        self._chart = timeline.Chart((), 0, 0)
        self._folded: set[int] = set()
        self._critical: set[int] | None = None
        self._zoom = 1
        self._window_start = 0.0

    @property
    def current(self) -> TaskRun | None:
        return self._rows[self.cursor].run if self._rows else None

    @property
    def status(self) -> str:
        parts = [units.count(len(self._runs), "task run")] if self._runs else []
        if gaps := self._chart.gaps:
            parts.append(f"{units.duration(sum(end - start for start, end in gaps))} idle, not drawn")
        if self._zoom > 1:
            parts.append(f"zoom ×{self._zoom}")
        if self._critical is not None:
            parts.append(f"{len(self._critical):,} on the critical path")
        return " ─ ".join(parts)

    def clear(self) -> None:
        """Forget the execution, with its folds and zoom."""
        self._folded, self._zoom, self._rows = set(), 1, []
        self.show({}, 0, 0)

    def show(self, runs: Mapping[int, TaskRun], start: float, now: float, gaps: Sequence[timeline.Span] = ()) -> None:
        """Show the task runs, by number, as they stand. The cursor stays with its run."""
        before, self._runs = self.current, runs
        self._rows = timeline.outline(runs.values(), self._folded)
        self._chart = timeline.Chart(self._rows, start, now, gaps)
        if self._critical is not None:
            self._critical = timeline.critical_path(runs.values(), now)
        if before and (index := self._index_of(before.number)) is not None:
            self.cursor = index
        self.redraw()

    def select(self, number: int) -> None:
        """Put the cursor on a run, unfolding what hides it."""
        run = self._runs.get(number)
        while run and run.parent is not None:
            if run.parent in self._folded:
                self._folded.remove(run.parent)
                self._rearrange()
            run = self._runs.get(run.parent)
        if (index := self._index_of(number)) is not None:
            self.move_to(index)

    def _index_of(self, number: int) -> int | None:
        return next((index for index, row in enumerate(self._rows) if row.run.number == number), None)

    def _rearrange(self) -> None:
        self.show(self._runs, self._chart.start, self._chart.now, self._chart.gaps)

    def action_fold(self) -> None:
        """Fold or unfold a flowable; on any other task, fold the flowable around it."""
        if run := self.current:
            number = run.number if self._rows[self.cursor].children else run.parent
            if number is not None:
                self.select(number)
                self._folded ^= {number}
                self._rearrange()
                self.go_to(self.cursor)

    def do_critical_path(self) -> None:
        self._critical = set() if self._critical is None else None
        self._rearrange()
        self.go_to(self.cursor)

    # The window of time

    @property
    def _window(self) -> float:
        return (self._chart.end - self._chart.start) / self._zoom

    def _scale(self, width: int) -> timeline.Scale:
        whole = self._chart.scale(width)
        self._window_start = start = max(whole.start, min(self._window_start, whole.end - self._window))
        return whole._replace(start=start, end=start + self._window) if self._zoom > 1 else whole

    def _zoom_to(self, zoom: int) -> None:
        if self.current and 1 <= zoom <= _DEEPEST_ZOOM and self._window * self._zoom / zoom >= 0.001:
            self._zoom = zoom
            self._window_start = self._chart.cut(self.current.started) - self._window / 8
            self.go_to(self.cursor)

    def do_zoom_time_in(self) -> None:
        self._zoom_to(self._zoom * 2)

    def do_zoom_time_out(self) -> None:
        self._zoom_to(self._zoom // 2)

    def action_sideways(self, direction: int) -> None:
        self._window_start += direction * self._window / 2
        self.redraw()

    def move_to(self, index: int) -> None:
        super().move_to(index)
        if run := self.current:
            start, end = self._chart.cut(run.started), self._chart.cut(run.ended or self._chart.now)
            if start > self._window_start + self._window or end < self._window_start:
                self._window_start = start - self._window / 8

    # Rows

    @property
    def row_count(self) -> int:
        return len(self._rows)

    @property
    def shows_cursor(self) -> bool:
        return True

    def row_text(self, index: int) -> str:
        return timeline.run_label(self._rows[index].run)

    def draw_heading(self, width: int) -> Text:
        return self._chart.heading(self._scale(width), width)

    def draw_row(self, index: int, width: int) -> list[Text]:
        row = self._rows[index]
        folded, stops = row.run.number in self._folded, row.run.task_id in self.breakpoints
        slack = self._critical is not None and row.run.number not in self._critical
        return [self._chart.line(row, self._scale(width), width, folded=folded, stops=stops, slack=slack)]
