"""Every execution, live, under a dashboard that obeys the same filter."""

import asyncio
import time

from textual import on
from textual.app import ComposeResult

from app.tui.execution import open_execution
from app.tui.execution.details import execution_lines
from app.tui.executions import Matching, listing
from app.tui.executions.bulk import BulkActions
from app.tui.flows import Place
from app.tui.shell.dialogs import Prompt
from app.tui.watching.list_pane import FilteredPane, ListPane
from app.tui.watching.poller import Poller, twin_of
from app.tui.watching.split import ListAndDetails
from engine.model.records import Execution, State
from engine.store.search import Filter, Search, parse_filter
from engine.workspace import Workspace
from widgets import units
from widgets.dashboard import Dashboard, Event, Figures, FlowFigures
from widgets.line_list import LineList
from widgets.table import Table

_NONE_YET = "Executions are listed here, whoever starts them. Go to the flows (1) and run one (Ctrl+R)."
_FILTER_EXAMPLE = "flow:taxi state:failed,running label:team=data since:7d any text"


def _upcoming(workspace: Workspace) -> tuple[Event, ...]:
    """The triggers that fire soonest. This reads every saved flow, so it runs in a thread."""
    from engine.scheduling.board import Board

    events = (
        Event(each.next_fire.timestamp(), f"{each.document.flow.namespace}/{each.document.flow.id}", each.spec.id)
        for each in Board(workspace).triggers()
        if each.is_enabled and each.next_fire
    )
    return tuple(sorted(events)[:10])


class _ExecutionsPane(FilteredPane[Table[Execution]]):
    def do_search(self) -> None:
        """The store searches far quicker than the rows could be read, so here finding is filtering."""
        self.do_filter()


class ExecutionsScreen(ListAndDetails):
    """Its target is an execution's id, or a `Matching`."""

    DEFAULT_CSS = """
    ExecutionsScreen #dashboard { height: 9; }
    ExecutionsScreen.-short #dashboard, ExecutionsScreen.-narrow #dashboard { height: 3; }
    """
    SIDE_BY_SIDE = 150

    def __init__(self) -> None:
        self.table: Table[Execution] = Table(listing.COLUMNS, listing.cells, lambda execution: execution.id)
        self.table.copied = lambda execution: execution.id
        hints = ("filter", "mark", "kill", "pause:Resume", "restart", "replay", "compare", "search_logs", "delete")
        self.listed = _ExecutionsPane(
            self.table, self._narrow, title="Executions", hints=hints, example=_FILTER_EXAMPLE
        )
        dashboard = Dashboard(empty="Outcomes, durations and the next scheduled runs show here.")
        self.dashboard = ListPane(dashboard, title="Dashboard", id="dashboard", hints=("zoom", "filter"))
        super().__init__(self.listed)
        self.delegates = [BulkActions(self.app, self.table)]
        self._twin = twin_of(self.app.workspace)
        self._filter = Filter()
        self._listed_at: tuple[object, ...] = ()
        self._has_running = self._starts_afresh = False
        self._next: tuple[Event, ...] = ()
        self._next_until = 0.0

    def compose_panes(self) -> ComposeResult:
        yield self.dashboard
        yield from super().compose_panes()

    def on_mount(self) -> None:
        workspace = self.app.workspace
        self._poller = Poller(self, workspace, self._list, is_wanted=lambda: self.is_current)
        self._summing = Poller(
            self, workspace, self._sum_up, is_wanted=lambda: self.is_current and bool(self._listed_at)
        )
        self.set_interval(1, self._tick)

    def on_screen_resume(self) -> None:
        # Back from another section with the cursor on top, the user is looking for the newest execution.
        self._starts_afresh, self._next_until = self.table.cursor == 0, 0
        self._summing.wake()
        self._poller.wake()

    async def _list(self) -> None:
        workspace, text = self.app.workspace, self.listed.filter
        if workspace.has_store:
            keys = await asyncio.to_thread(Search(self._twin.store, self._filter).keys)
            self.table.show(listing.Listing(workspace.store, keys))
            if self._listed_at != (text,) or self._starts_afresh:
                self._starts_afresh = False
                self.table.move_to(0)
        self.table.empty = f"No execution passes {text}" if text else _NONE_YET
        self.table.redraw()
        self._describe()
        if self._listed_at != (text,):
            self._listed_at = (text,)
            self._summing.wake()

    async def _sum_up(self) -> None:
        if not self.app.workspace.has_store:
            return
        now = time.time()
        summary = await asyncio.to_thread(Search(self._twin.store, self._filter).summary, now)
        flows = [FlowFigures(flow.name, flow.runs, flow.failed, flow.recent) for flow in summary.flows]
        failures = [Event(e.started, f"{e.namespace}/{e.flow_id}", e.error or "", e.id) for e in summary.failures]
        figures = Figures(summary.states, summary.start, summary.end, summary.periods, flows, failures, self._next)
        self._has_running = State.RUNNING in summary.states
        self.dashboard.view.show_figures(figures)
        if now > self._next_until:
            self._next = await asyncio.to_thread(_upcoming, self._twin)
            self._next_until = min([now + 60, *(event.time for event in self._next)])
            self.dashboard.view.show_figures(figures._replace(upcoming=self._next))

    def _tick(self) -> None:
        if self._has_running and self.is_current:
            self.table.redraw()

    @on(LineList.Moved)
    def _describe(self, event: LineList.Moved | None = None) -> None:
        if event is None or event.view is self.table:
            execution = self.table.current
            self.details.view.show(execution_lines(execution, time.time()) if execution else ())
            marked = f"{len(self.table.marked):,} marked" if self.table.marked else ""
            parts = (units.count(self.table.row_count, "execution"), self.listed.filter, marked)
            self.listed.set_status(" ─ ".join(filter(None, parts)))
            self.refresh_bars()

    def locate(self, target: object) -> None:
        if isinstance(target, Matching):
            self.listed.set_filter(target.filter)
        else:
            open_execution(self.app, str(target))

    @on(LineList.Chosen)
    def _chosen(self, event: LineList.Chosen) -> None:
        line = self.dashboard.view.current
        subject = (line and line.subject) if event.view is self.dashboard.view else self.table.current
        if isinstance(subject, FlowFigures):
            self.listed.set_filter(f"flow:{subject.name.replace('/', '.')}")
            self.minimize()
            self.listed.enter()
        elif isinstance(subject, Execution | Event):
            execution_id = subject.id if isinstance(subject, Execution) else subject.execution_id
            self.app.keyboard.attempt(lambda: self.locate(execution_id) if execution_id else self.app.show("triggers"))
        elif not self.maximized:
            self.do_zoom()

    # Actions

    def _narrow(self, text: str) -> None:
        self._filter = parse_filter(text)
        # Marks on rows that are out of sight would make the next action a surprise.
        self.table.clear_marks()
        self._poller.wake()

    def do_mark(self) -> None:
        self.table.toggle_mark()

    async def do_mark_all(self) -> None:
        rows = self.table.rows
        if self.table.marked or not isinstance(rows, listing.Listing):
            self.table.marked = {}
        else:
            every = listing.Listing(self._twin.store, rows.keys)
            self.table.marked = await asyncio.to_thread(lambda: {each.id: each for each in every})
        self.table.redraw()
        self._describe()

    def do_back(self) -> None:
        if self.table.marked:
            self.table.clear_marks()
            self._describe()
        else:
            super().do_back()

    def cannot_search_logs(self) -> str | None:
        return None if self.table.rows else "There is no execution here"

    cannot_edit = cannot_search_logs

    async def do_search_logs(self) -> None:
        from app.tui.executions.log_search import LogSearchScreen

        note = f"In the logs of {units.count(self.table.row_count, 'execution')}, at every level."
        if text := await self.app.ask(Prompt("Search the logs", note=note)):
            self.app.push_screen(LogSearchScreen(text, Search(self._twin.store, self._filter).log_hits(text)))

    async def do_edit(self) -> None:
        if execution := self.table.current:
            await self.app.show("flows", Place(execution.namespace, execution.flow_id))
