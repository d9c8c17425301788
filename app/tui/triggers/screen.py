"""The saved flows' triggers, their backfills, and the server that fires them."""

import asyncio
import shlex

from rich.text import Text
from textual import on

from app.server import control as server
from app.tui.execution import open_execution
from app.tui.executions import Matching
from app.tui.flows import Place
from app.tui.shell.dialogs import Confirm
from app.tui.triggers import rows
from app.tui.triggers.forms import BackfillForm, FireForm
from app.tui.watching.list_pane import FilteredPane
from app.tui.watching.poller import Poller, twin_of
from app.tui.watching.split import ListAndDetails
from engine.scheduling.backfills import Backfill, Backfills
from engine.scheduling.board import Board, TriggerStatus
from widgets import units
from widgets.line_list import LineList
from widgets.table import Table
from widgets.text import literal

_NONE = "No saved flow has a trigger. Add a Schedule or a Webhook to a flow's triggers, and save it."


class TriggersScreen(ListAndDetails):
    """Triggers fire only while the server runs, which this screen starts and stops."""

    def __init__(self) -> None:
        self.table: Table[TriggerStatus] = Table(rows.COLUMNS, rows.cells, lambda status: status.key)
        self.listed = FilteredPane(self.table, self._show_matching, title="Triggers")
        super().__init__(self.listed)
        self._board = Board(twin_of(self.app.workspace))
        self._triggers: list[TriggerStatus] = []
        self._server: server.ServerInfo | None = None
        self._is_stopping = False

    def on_mount(self) -> None:
        self._poller = Poller(self, self.app.workspace, self._look, is_wanted=lambda: self.is_current)
        self.set_interval(1, self._check_server)

    def on_screen_resume(self) -> None:
        self._poller.wake()

    async def _look(self) -> None:
        self._triggers = await asyncio.to_thread(self._board.triggers)
        self._check_server()
        self._show_matching(self.listed.filter)

    def _show_matching(self, text: str) -> None:
        words = text.lower().split()
        described = ((each, f"{each.key} {each.kind} {each.summary}".lower()) for each in self._triggers)
        self.table.empty = f'Nothing matches "{text}".' if words else _NONE
        self.table.show([each for each, description in described if all(word in description for word in words)])
        self.table.go_to(self.table.cursor)

    def _check_server(self) -> None:
        if (running := server.status(self.app.workspace)) != self._server:
            self._server, self._is_stopping = running, False
            self._poller.wake()
        state, style = ("stopping", "yellow") if self._is_stopping else ("on", "green") if running else ("off", "dim")
        self.app.set_badge("serve", Text(f"serve: {state}", style))

    @on(LineList.Moved)
    def _describe(self) -> None:
        status = self.table.current
        lines = list(rows.details(self.app.workspace, status)) if status else []
        if lines != self.details.view.lines:
            self.details.view.show(lines)
        if self._server:
            serving = literal(f"serving at {self._server.url}", "green")
        else:
            serving = Text(f"nothing fires until {self.listed.key_of('serve')} starts the server", "yellow")
        parts = (Text(units.count(self.table.row_count, "trigger")), literal(self.listed.filter), serving)
        self.listed.set_status(Text(" ─ ").join(filter(None, parts)))
        self.refresh_bars()

    @on(LineList.Chosen)
    def _chosen(self, event: LineList.Chosen) -> None:
        if event.view is self.table:
            self.details.enter()
        elif (line := self.details.view.current) and isinstance(line.subject, Matching):
            self.app.keyboard.attempt(lambda: self.app.show("executions", line.subject))
        elif line and line.subject:
            self.app.keyboard.attempt(lambda: open_execution(self.app, line.subject))

    def hints(self) -> tuple[str, ...]:
        status = self.table.current
        backfill = status.backfill if status else None
        return (
            *(("pause:Resume" if backfill.status == "paused" else "pause", "kill:Cancel") if backfill else ()),
            "serve:Stop serving" if self._server else "serve",
            "toggle_trigger:Disable" if status and status.is_enabled else "toggle_trigger:Enable",
            *("fire", "backfill", "copy_webhook", "edit", "filter", "external:Server log"),
        )

    # The server

    async def do_serve(self) -> None:
        if self._server is None:
            self.app.notify("Starting the server…")
            started = await asyncio.to_thread(server.start, self.app.workspace)
            self.app.notify(f"Serving at {started.url}; it goes on when you quit")
        elif not self._is_stopping:
            server.stop(self.app.workspace)
            self._is_stopping = True
            self.app.notify("The server stops once its executions have ended")
        elif await self.app.ask(
            Confirm("Stop it now?", "Its executions are interrupted, and go on at its next start.")
        ):
            server.stop(self.app.workspace)
        self._check_server()

    def cannot_external(self) -> str | None:
        return None if server.log_path(self.app.workspace).is_file() else "The server has not been started from here"

    def do_external(self) -> None:
        from app.tui.shell.terminal import page

        page(self.app, server.log_path(self.app.workspace))

    # One trigger

    @property
    def _selected(self) -> TriggerStatus:
        assert self.table.current
        return self.table.current

    def _unless_kind(self, kind: str) -> str | None:
        return None if self.table.current and self._selected.kind == kind else f"Select a {kind} first"

    def cannot_edit(self) -> str | None:
        return None if self.table.current else "There is no trigger here"

    cannot_fire = cannot_toggle_trigger = cannot_edit

    async def do_edit(self) -> None:
        document = self._selected.document
        line = document.source.position(self._selected.spec.anchor.start)[0]
        await self.app.show("flows", Place(document.flow.namespace, document.flow.id, line=line))

    def do_toggle_trigger(self) -> None:
        self._board.set_enabled(self._selected, not self._selected.is_enabled)
        self._poller.wake()

    async def do_fire(self) -> None:
        if execution_id := await self.app.ask(FireForm(self._selected)):
            open_execution(self.app, execution_id)

    def cannot_copy_webhook(self) -> str | None:
        return self._unless_kind("webhook")

    def do_copy_webhook(self) -> None:
        url = server.webhook_url(self.app.workspace, self._selected)
        self.app.copy_to_clipboard(shlex.join(["curl", "-H", "Content-Type: application/json", "-d", "{}", url]))
        unserved = "" if self._server else f"; it works once {self.listed.key_of('serve')} has started the server"
        self.app.notify(f"Copied a curl command, with the webhook's key{unserved}")

    # Its backfill

    @property
    def _backfill(self) -> Backfill:
        assert self._selected.backfill
        return self._selected.backfill

    def cannot_backfill(self) -> str | None:
        return self._unless_kind("schedule") or ("Its backfill is not finished" if self._selected.backfill else None)

    async def do_backfill(self) -> None:
        if backfill := await self.app.ask(BackfillForm(self.app.workspace, self._selected)):
            await asyncio.to_thread(server.ensure_driven, self.app.workspace, backfill.id)
            self.app.notify(f"Backfilling {units.count(backfill.total, 'date')}; it goes on when you quit")

    def cannot_pause(self) -> str | None:
        return None if self.table.current and self._selected.backfill else "This trigger has no backfill under way"

    cannot_kill = cannot_pause

    async def do_pause(self) -> None:
        backfill = self._backfill
        Backfills(self.app.workspace).set_status(backfill.id, "running" if backfill.status == "paused" else "paused")
        if backfill.status == "paused":
            await asyncio.to_thread(server.ensure_driven, self.app.workspace, backfill.id)

    async def do_kill(self) -> None:
        backfill = self._backfill
        left = units.count(backfill.total - backfill.done, "date")
        if await self.app.ask(Confirm("Cancel the backfill?", f"Of its last {left}, those not started will not run.")):
            Backfills(self.app.workspace).set_status(backfill.id, "cancelled")
