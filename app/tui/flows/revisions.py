"""Keeping a revision at each save, and going back to one."""

from typing import TYPE_CHECKING

from app.tui.flows.catalogue import flow_of
from app.tui.flows.documents import Document
from engine.errors import FlowdeckError
from engine.workspace.flows import FlowFile

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_RECENT_REVISIONS = 50


class Revisions:
    """The Flows screen's side of the store's revisions."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen, self._app, self._workspace = screen, screen.app, screen.app.workspace

    def record(self, document: Document, before: str | None) -> None:
        """After a save. What the file held `before` is kept too if it is news, so that any save can be gone back on."""
        if (flow := flow_of(document)) and flow.namespace and flow.id:
            for text in filter(None, (before, document.text)):
                readable = text.encode(errors="replace").decode()
                if text is not before or not self._is_recorded(flow, readable):
                    self._workspace.store.revisions.record(flow.namespace, flow.id, readable)

    def _is_recorded(self, flow: FlowFile, text: str) -> bool:
        revisions = self._workspace.store.revisions
        recent = revisions.history(flow.namespace, flow.id)[:_RECENT_REVISIONS]
        return any(revisions.source(flow.namespace, flow.id, each.number) == text for each in recent)

    def cannot_revisions(self) -> str | None:
        return None if self._screen.flow else "Only flows have revisions"

    async def do_revisions(self) -> None:
        from app.tui.flows.comparing import RevisionBrowser

        flow, revisions = self._screen.flow, self._workspace.store.revisions
        assert flow
        if not (history := revisions.history(flow.namespace, flow.id)):
            raise FlowdeckError(f"{flow.name} has no revisions yet", hint="each save or run of changed text makes one")

        def source(number: int) -> str:
            return revisions.source(flow.namespace, flow.id, number)

        text = await self._app.ask(RevisionBrowser(flow.name, history, source, self._screen.editor.text))
        if text is not None:
            self._screen.editor.rewrite(text)
            self._app.notify("Restored, and not saved yet. Ctrl+Z in the editor undoes it.")
