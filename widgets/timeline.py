"""The rows and bars of a Gantt chart. Textual is not imported, so that the command line can draw one too."""

import math
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from rich.text import Text

from engine.model.records import TERMINAL, Attempt, State, Stateful, TaskRun
from widgets import states, units
from widgets.text import fit, plain

_WORK, _WAIT, _FLOWABLE, _SLACK = "█", "░", "━", "╌"
_WORKING = (State.RUNNING, State.KILLING)
_QUEUEING = (State.SUBMITTED, State.QUEUED)
_SOURCE_MARKS = {"mock": states.MOCKED_MARK, "reuse": states.REUSED_MARK, "cache": states.REUSED_MARK}
_DURATION_WIDTH = 8
_SHORTEST_GAP = 0.5
_TICK_SPACING = 9
_TICK_STEPS = (
    *(factor * 10.0**power for power in range(-3, 1) for factor in (1, 2, 5)),
    *(10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200),
)


Span = tuple[float, float]
"""A start and an end."""


class Row(NamedTuple):
    """A task run in its place in the tree. `children` are the runs directly inside it."""

    run: TaskRun
    depth: int
    children: list[TaskRun]


class Scale(NamedTuple):
    """The stretch of time that `cells` cells show, on a clock that stands still during `gaps`."""

    start: float
    end: float
    cells: int
    gaps: Sequence[Span] = ()

    def cut(self, time: float) -> float:
        """A moment as that clock tells it."""
        return time - sum(min(time, end) - start for start, end in self.gaps if start < time)

    def position(self, time: float) -> float:
        return (time - self.start) / (self.end - self.start) * self.cells


def run_label(run: TaskRun) -> str:
    """`load`, or `load [02]` in a loop."""
    return run.task_id if run.value is None else f"{run.task_id} [{plain(run.value[:40])}]"


def _families(runs: Iterable[TaskRun]) -> dict[int | None, list[TaskRun]]:
    families: dict[int | None, list[TaskRun]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.is_handler, run.iteration or 0, run.number)):
        families[run.parent].append(run)
    return families


def outline(runs: Iterable[TaskRun], folded: Container[int] = ()) -> list[Row]:
    """Each run under its flowable, an iteration's runs together. `folded` has the numbers of runs to keep closed."""
    families = _families(runs)
    rows: list[Row] = []

    def add(family: list[TaskRun], depth: int) -> None:
        for run in family:
            children = families.get(run.number, [])
            rows.append(Row(run, depth, children))
            if children and run.number not in folded:
                add(children, depth + 1)

    add(families[None], 0)
    return rows


def critical_path(runs: Iterable[TaskRun], now: float) -> set[int]:
    """The numbers of the runs that decided how long it all took: the last to end, what that waited for, and so on."""
    families = _families(run for run in runs if run.source != "reuse")
    path: set[int] = set()
    pending: list[int | None] = [None]
    while pending:
        before = math.inf
        for run in sorted(families[pending.pop()], key=lambda run: run.ended or now, reverse=True):
            if (run.ended or now) <= before:
                path.add(run.number)
                pending.append(run.number)
                before = next((time for state, time in run.history if state in _WORKING), run.started)
    return path


def _phases(record: Stateful, now: float) -> Iterator[tuple[State, float, float]]:
    for (state, start), (_, end) in pairwise([*record.history, (record.state, now)]):
        if state not in TERMINAL:
            yield state, start, end


def idle_gaps(execution: Stateful, runs: Collection[TaskRun], now: float) -> list[Span]:
    """When nothing was at work, because the debugger held the execution or it had yet to be restarted.

    Drawn to scale, a minute of thought would leave every task a single cell.
    """
    phases = ((state, start, end) for (state, start), (_, end) in pairwise(execution.history))
    waits = [(start, end) for state, start, end in phases if state is State.BREAKPOINT or state in TERMINAL]
    flowables = {run.parent for run in runs} if waits else set()
    gaps = []
    for start, end in waits:
        in_flight = (
            each for run in runs if run.number not in flowables for each in run.attempts if each.started < start
        )
        idle_from = max([start, *(attempt.ended or now for attempt in in_flight)])
        if end - idle_from >= _SHORTEST_GAP:
            gaps.append((idle_from, end))
    return gaps


def called_execution(run: TaskRun) -> str | None:
    """The id of the execution that a subflow task started."""
    return called if isinstance(called := run.outputs.get("executionId"), str) else None


def queued_time(run: TaskRun, now: float) -> float:
    """How long its attempts waited for a worker."""
    phases = (phase for attempt in run.attempts for phase in _phases(attempt, now))
    return sum(end - start for state, start, end in phases if state in _QUEUEING)


def whereabouts(run: TaskRun, now: float) -> str:
    """`etl-1, queued 1.2s` for a run that was sent to a worker."""
    worker, queued = run.attempts[-1].worker if run.attempts else None, queued_time(run, now)
    return ", ".join(filter(None, (worker and plain(worker), f"queued {units.duration(queued)}" if queued else None)))


def bar(row: Row, scale: Scale, now: float, *, slack: bool = False) -> Text:
    """Work, waiting, and a cross where an attempt failed. `slack` draws a run that is off the critical path."""
    run, cells = row.run, [(" ", "")] * scale.cells

    def paint(start: float, end: float, character: str, style: str) -> None:
        start, end = scale.cut(start), scale.cut(end)
        if end >= scale.start and start <= scale.end:
            # The shortest stretch still gets a cell.
            first = max(0, min(round(scale.position(start)), scale.cells - 1))
            last = max(first + 1, min(round(scale.position(end)), scale.cells))
            cells[first:last] = [(character, "dim" if slack else style)] * (last - first)

    if run.source == "reuse":
        return Text(fit("reused", scale.cells), "dim")
    work = _SLACK if slack else _FLOWABLE if row.children else _WORK
    held = any(state in (State.PAUSED, State.BREAKPOINT) for state, _ in run.history)
    paint(run.started, run.ended or now, _SLACK if slack else _WAIT, "magenta" if held else "dim")
    # A flowable's attempt stays RUNNING while it is paused, so its own history tells more.
    for record in run.attempts if len(run.attempts) > 1 or (run.attempts and not held) else [run]:
        for state, start, end in _phases(record, now):
            if state in _WORKING:
                paint(start, end, work, states.style(record.state))
    for attempt in () if row.children else run.attempts:
        if attempt.ended and attempt.state in (State.FAILED, State.KILLED):
            paint(attempt.ended, attempt.ended, states.glyph(attempt.state), "bold red")
    text = Text()
    start = 0
    for end in range(1, scale.cells + 1):
        if end == scale.cells or cells[end] != cells[start]:
            text.append(cells[start][0] * (end - start), cells[start][1])
            start = end
    return text


def _tick_label(seconds: float, step: float) -> str:
    if step < 60 and seconds < 600:
        return f"{seconds * 1000:.0f}ms" if 0 < seconds < 1 and step < 0.1 else f"{round(seconds, 3):g}s"
    return units.duration(seconds).removesuffix(" 00s").removesuffix(" 00m").replace(" ", "") if seconds else "0s"


def axis(scale: Scale, origin: float) -> Text:
    """Round times since `origin`, each starting at its cell."""
    least = (scale.end - scale.start) / scale.cells * _TICK_SPACING
    step = next((step for step in _TICK_STEPS if step >= least), math.ceil(least / 86400) * 86400)
    line = ""
    for tick in range(math.ceil((scale.start - origin) / step), math.floor((scale.end - origin) / step) + 1):
        label, cell = _tick_label(tick * step, step), round(scale.position(origin + tick * step))
        if cell >= len(line) and cell + len(label) <= scale.cells:
            line = f"{line:<{cell}}{label} "
    return Text(fit(line.rstrip(), scale.cells), "dim")


def _notes(row: Row, folded: bool) -> str:
    run = row.run
    notes = [_SOURCE_MARKS[run.source]] if run.source else []
    if called_execution(run):
        notes.append("↳")
    if len(run.attempts) > 1:
        notes.append(f"×{len(run.attempts)}")
    if row.children and (folded or not run.ended):
        notes.append(f"{sum(child.ended is not None for child in row.children):,}/{len(row.children):,}")
    if folded:
        notes.append("…")
    return "".join(f" {note}" for note in notes)


def _label_length(row: Row) -> int:
    """Roughly, and quickly: the same at every moment of a run, so that the bars do not jump sideways."""
    return 2 * row.depth + len(row.run.task_id) + min(len(row.run.value or ""), 40) + 5 * bool(row.children)


def _was_sent_away(attempt: Attempt) -> bool:
    return attempt.worker is not None or attempt.history[0][0] in _QUEUEING or attempt.history[-1][0] in _QUEUEING


class Chart:
    """Shares a width out among labels, bars, durations and workers, and draws lines in it."""

    def __init__(self, rows: Collection[Row], start: float, now: float, gaps: Sequence[Span] = ()) -> None:
        self.start, self.now, self.gaps = start, now, gaps
        self.cut = Scale(start, now, 1, gaps).cut
        self.end = max(start + 0.001, self.cut(max((row.run.ended or now for row in rows), default=start)))
        self._labels = max(map(_label_length, rows), default=0)
        remote = (row.run for row in rows if row.run.attempts and _was_sent_away(row.run.attempts[-1]))
        self._places = max((len(whereabouts(run, now)) for run in islice(remote, 200)), default=0)

    def widths(self, width: int) -> tuple[int, int, int]:
        """For labels, bars and workers."""
        labels = min(self._labels + 10, max(16, width * 2 // 5))
        places = min(self._places + 2, width * 3 // 10) if self._places else 0
        return labels, max(1, width - labels - places - _DURATION_WIDTH), places

    def scale(self, width: int) -> Scale:
        """The whole execution."""
        return Scale(self.start, self.end, self.widths(width)[1], self.gaps)

    def heading(self, scale: Scale, width: int) -> Text:
        return Text.assemble(" " * self.widths(width)[0], axis(scale, self.start))

    def line(
        self, row: Row, scale: Scale, width: int, *, folded: bool = False, stops: bool = False, slack: bool = False
    ) -> Text:
        """One row. `stops` marks a breakpoint."""
        run, (labels, _, places) = row.run, self.widths(width)
        indent, notes = " " * min(2 * row.depth, labels // 2), _notes(row, folded)
        mark = f" {states.BREAKPOINT_MARK}" if stops else ""
        room = labels - len(indent) - len(notes) - len(mark) - 3
        line = Text.assemble(
            indent,
            (f"{states.glyph(run.state)} ", states.style(run.state)),
            (fit(run_label(run), room).rstrip(), "dim" if slack else ""),
            (mark, "red"),
            (notes, "dim"),
            no_wrap=True,
        )
        line.truncate(labels, pad=True)
        line.append_text(Text.assemble(bar(row, scale, self.now, slack=slack)))
        took = self.cut(run.ended or self.now) - self.cut(run.started)
        line.append(fit(units.duration(took), _DURATION_WIDTH, right=True), "dim")
        return line.append(fit(f"  {whereabouts(run, self.now)}", places), "blue")


def gantt_lines(runs: Iterable[TaskRun], start: float, now: float, width: int) -> list[Text]:
    """The whole chart of an execution that started at `start`, under its axis."""
    rows = outline(runs)
    chart = Chart(rows, start, now)
    scale = chart.scale(width)
    return [chart.heading(scale, width), *(chart.line(row, scale, width) for row in rows)]
