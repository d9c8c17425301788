"""The log lines that hold a text, across executions."""

import asyncio
from collections.abc import Iterator
from itertools import islice

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from app.tui.execution.live import LiveExecution
from app.tui.shell.page import Page
from app.tui.watching.list_pane import ListPane
from engine.store.search import LogHit
from widgets import units
from widgets.line_list import LineList
from widgets.states import LEVEL_STYLES
from widgets.table import Cell, Column, Table
from widgets.text import coloured

_MOST = 2000
_AT_ONCE = 50
_COLUMNS = (Column("TIME", 12), Column("FLOW", 10, 1), Column("TASK", 8, 1), Column("LEVEL", 5), Column("LINE", 24, 10))


class LogSearchScreen(Page):
    """Hits appear as they are found, the newest execution first. Enter opens one in its log."""

    HINTS = ("copy", "back")

    def __init__(self, text: str, hits: Iterator[LogHit]) -> None:
        super().__init__()
        self._text, self._hits = text, hits
        table = Table(_COLUMNS, self._cells, id, empty="Searching…")
        table.sought, table.copied = text, lambda hit: hit.line
        self._pane = ListPane(table, title=f'Log lines with "{text}"')

    def compose_panes(self) -> ComposeResult:
        yield self._pane

    def _cells(self, hit: LogHit) -> tuple[Cell, ...]:
        start = max(0, hit.line.lower().find(self._text.lower()) - 20)
        line = coloured(("…" if start else "") + hit.line[start : start + 500])
        level = Text(hit.level.name, LEVEL_STYLES[hit.level.name])
        return units.moment(hit.time), hit.execution.flow_id, hit.task_id or "", level, line

    def on_mount(self) -> None:
        self.app.keyboard.attempt(self._gather)

    async def _gather(self) -> None:
        found: list[LogHit] = []
        while len(found) < _MOST and (more := await asyncio.to_thread(list, islice(self._hits, _AT_ONCE))):
            if not self.is_attached:
                return
            found += more
            self._pane.view.show(found)
        self._pane.view.empty = "No log of the listed executions holds this text."
        self._pane.view.redraw()
        self.refresh_bars()
        where = f"{units.count(len(found), 'line')} in {units.count(len({h.execution.id for h in found}), 'execution')}"
        self._pane.set_status(f"the first {where}; a narrower filter finds others" if len(found) >= _MOST else where)

    @on(LineList.Chosen)
    def _chosen(self) -> None:
        self.app.keyboard.attempt(self._open)

    def _open(self) -> None:
        from app.tui.execution.screen import ExecutionScreen

        if hit := self._pane.view.current:
            live = LiveExecution(self.app.workspace, hit.execution.id)
            live.select(None if hit.task_run is None else live.task_runs.get(hit.task_run))
            self.app.push_screen(ExecutionScreen(live, (self._text, hit.level)))
