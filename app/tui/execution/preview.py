"""A stored file on a screen of its own."""

import re
from functools import partial

from textual import on
from textual.app import ComposeResult

from app.tui.execution.files import read_entries
from app.tui.shell.page import Page
from app.tui.shell.terminal import page
from app.tui.watching.list_pane import ListPane
from app.tui.watching.saving import save_as
from engine.masking import Masker
from engine.workspace import Workspace
from widgets import units
from widgets.file_preview import FilePreview
from widgets.line_list import LineList
from widgets.text import literal


class PreviewScreen(Page):
    """A file of rows has two tabs, as a table and as it is written. One that gives no row has only the second."""

    HINTS = ("next_tab", "search", "copy", "export", "external:$PAGER", "back")

    def __init__(self, workspace: Workspace, uri: str, execution_id: str) -> None:
        """The secrets of the execution that names the file are masked, and of the one that stored it."""
        super().__init__()
        self._path = workspace.store.storage.path(uri)
        executions = workspace.store.executions
        involved = filter(executions.get, {execution_id, *re.findall(r"/executions/(\w+)/", uri)})
        masker = Masker(secret for each in involved for secret in executions.unsealed(each).secrets)
        table, text = FilePreview(), FilePreview()
        table.show(read_entries(self._path, masker))
        text.show(read_entries(self._path, masker, raw=True))
        self._why_no_table = table.problem if text.row_count and not table.row_count else ""
        if table.is_table:
            self._panes = [ListPane(table, title="Table"), ListPane(text, title="Text")]
        else:
            table.close()
            self._panes = [ListPane(text, title=self._path.name)]

    def compose_panes(self) -> ComposeResult:
        yield from self._panes

    def on_mount(self) -> None:
        ListPane.share(*self._panes)
        size = f"  {units.size(self._path.stat().st_size)}" if self._path.is_file() else ""
        self.set_place(literal(self._path.name + size))
        self._show_status()

    @on(LineList.Moved)
    def _show_status(self) -> None:
        for pane in self._panes:
            pane.set_status(" ─ not a table: ".join(filter(None, (pane.view.status, self._why_no_table))))

    def cannot_export(self) -> str | None:
        return None if self._path.is_file() else "The file is gone"

    cannot_external = cannot_export

    async def do_export(self) -> None:
        with self._path.open("rb") as file:
            await save_as(self.app, "Save a copy", self._path.name, iter(partial(file.read, 1 << 20), b""))

    def do_external(self) -> None:
        page(self.app, self._path)
