"""How executions have gone: outcomes, runs over time, each flow's durations, failures and what fires next."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from statistics import median
from typing import NamedTuple

from rich.text import Text

from widgets import charts, states, units
from widgets.table import Column, table_line
from widgets.text import fit, literal, plain
from widgets.text_lines import Line, TextLines

_GOOD = ("SUCCESS", "WARNING")
_BAD = ("FAILED", "KILLED")
_FLOW_COLUMNS = (
    Column("FLOW", 12, grow=1),
    Column("DURATIONS", 12),
    Column("MEDIAN", 7, right=True),
    Column("RUNS", 6, right=True),
    Column("FAILED", 6, right=True),
)


class FlowFigures(NamedTuple):
    """One flow's executions. `recent` has the duration and state of the last to end, oldest first."""

    name: str
    runs: int
    failed: int
    recent: Sequence[tuple[float, str]]


class Event(NamedTuple):
    """A failure, or a trigger's next firing."""

    time: float
    name: str
    detail: str
    execution_id: str | None = None


class Figures(NamedTuple):
    """All that the dashboard shows. `periods` divides the time from `start` to `end`: runs and failures in each."""

    states: Mapping[str, int]
    start: float
    end: float
    periods: Sequence[tuple[int, int]]
    flows: Sequence[FlowFigures]
    failures: Sequence[Event]
    upcoming: Sequence[Event]


class Dashboard(TextLines):
    """One line, three columns or a whole page, as room allows. A line's subject is its `FlowFigures` or `Event`."""

    _figures: Figures | None = None

    def show_figures(self, figures: Figures) -> None:
        self._figures = figures
        self.on_resize()

    def on_resize(self) -> None:
        figures, width, height = self._figures, self._row_width, self.size.height
        if figures is None or not (figures.states or figures.upcoming):
            self.show(())
        elif height < 4 or (height < 12 and width < 96):
            self.show([Line(_summary(figures, width))])
        elif height < 12:
            self.show(_side_by_side(figures, width, height))
        else:
            self.show(_page(figures, width))


def _outcomes(figures: Figures) -> Text:
    good, bad = (sum(figures.states.get(state, 0) for state in group) for group in (_GOOD, _BAD))
    # Rounded down, so that 100% means no failure at all.
    ratio = [Text(f"{100 * good // (good + bad)}% succeeded", "bold")] if good + bad else []
    counts = sorted(figures.states.items(), key=lambda pair: -pair[1])
    return Text("  ").join([*ratio, *(Text(f"{states.glyph(s)} {n:,}", states.style(s)) for s, n in counts)])


def _periods(figures: Figures, most: int) -> tuple[list[int], list[str]]:
    """Runs and a colour for each of at most `most` periods."""
    size = -(-len(figures.periods) // max(1, most)) or 1
    groups = [figures.periods[start : start + size] for start in range(0, len(figures.periods), size)]
    totals = [(sum(runs for runs, _ in group), sum(failed for _, failed in group)) for group in groups]
    styles = ["green" if not failed else "red" if 2 * failed >= runs else "yellow" for runs, failed in totals]
    return [runs for runs, _ in totals], styles


def _summary(figures: Figures, width: int) -> Text:
    line = Text.assemble(_outcomes(figures), ("   runs ", "dim"), charts.sparkline(*_periods(figures, 12)))
    for event in figures.upcoming[:1]:
        line.append("   next ", "dim").append_text(
            literal(f"{units.moment(event.time)} {event.name.rpartition('/')[2]}")
        )
    line.truncate(width, overflow="ellipsis")
    return line


def _runs_chart(figures: Figures, width: int, height: int) -> Iterator[Text]:
    runs, styles = _periods(figures, width)
    stretched = [cell * len(runs) // width for cell in range(width)] if runs else []
    yield from charts.columns([runs[each] for each in stretched], [styles[each] for each in stretched], height)
    start, peak = units.moment(figures.start), f" peak {max(runs, default=0):,} "
    yield Text(f"{start} {peak:─^{max(0, width - len(start) - 5)}} now", "dim")


def _flows(figures: Figures, width: int) -> Iterator[Line]:
    yield Line(table_line(_FLOW_COLUMNS, [Text(column.title, "bold dim") for column in _FLOW_COLUMNS], width)[:width])
    for flow in figures.flows:
        recent = flow.recent[-_FLOW_COLUMNS[1].width :]
        seconds = [seconds for seconds, _ in recent]
        cells = (
            flow.name if width > 70 else flow.name.rpartition("/")[2],
            charts.sparkline(seconds, [states.style(state) for _, state in recent]),
            units.duration(median(seconds)) if seconds else "",
            f"{flow.runs:,}",
            Text(f"{max(1, 100 * flow.failed // flow.runs)}%", "red") if flow.failed else "",
        )
        yield Line(table_line(_FLOW_COLUMNS, cells, width)[:width], subject=flow)


def _events(title: str, events: Sequence[Event], state: str | None, width: int) -> Iterator[Line]:
    yield Line(Text.assemble((title, "bold dim"), ("" if events else "  none", "dim")))
    moments = [units.moment(event.time) for event in events]
    names = [plain(event.name if width > 70 else event.name.rpartition("/")[2]) for event in events]
    for event, moment, name in zip(events, moments, names, strict=True):
        line = Text.assemble((f"{states.glyph(state)} ", states.style(state)))
        # Columns line up only where there is room to spare.
        line.append(f"{moment:<{max(map(len, moments))}} " if width > 45 else f"{moment} ", "dim")
        line.append(fit(name, max(map(len, names))) if width > 45 else name)
        line.append("  ").append_text(literal(event.detail, "dim", width))
        line.truncate(width, overflow="ellipsis")
        yield Line(line, subject=event)


def _side_by_side(figures: Figures, width: int, height: int) -> Iterator[Line]:
    chart, flows = max(30, width * 28 // 100), max(35, width * 37 // 100)
    events = width - chart - flows - 6
    upcoming = [*_events("NEXT", figures.upcoming[: height // 2 - 1], None, events)]
    failures = [*_events("RECENT FAILURES", figures.failures[: height - len(upcoming) - 1], "FAILED", events)]
    parts = (
        [_outcomes(figures), *_runs_chart(figures, chart, height - 2)],
        [line.text for line in _flows(figures._replace(flows=figures.flows[: height - 1]), flows)],
        [line.text for line in (*failures, *upcoming)],
    )
    for row in zip_longest(*parts):
        cells = [cell or Text() for cell in row]
        for cell, room in zip(cells, (chart, flows, events), strict=True):
            cell.truncate(room, overflow="ellipsis", pad=True)
        yield Line(Text("").join([cells[0], Text(" │ ", "dim"), cells[1], Text(" │ ", "dim"), cells[2]]))


def _page(figures: Figures, width: int) -> Iterator[Line]:
    yield Line(_outcomes(figures))
    yield from map(Line, _runs_chart(figures, width, 5))
    for section in (
        _flows(figures, min(width, 90)),
        _events("RECENT FAILURES", figures.failures, "FAILED", width),
        _events("NEXT", figures.upcoming, None, width),
    ):
        yield Line(Text())
        yield from section
