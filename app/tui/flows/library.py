"""Keeps the flow list in step with the workspace."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from app.tui.flows.catalogue import Catalogue
from engine.errors import FlowdeckError

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_GLANCE_WAIT = 0.05
_INTERVAL, _REST = 2.0, 400  # seconds between scans at least, and times as long as the last one took


class Library:
    """Scans in a thread: soon after the app's own changes, and otherwise seldom enough to cost nothing."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen = screen
        self._saved = Catalogue([], [], [], 0)
        self._is_stale = asyncio.Event()
        self._glimpse: asyncio.Future[Catalogue] | None = None

    @property
    def catalogue(self) -> Catalogue:
        return self._saved.with_new(self._screen.files.all)

    def path_of(self, namespace: str, flow_id: str) -> Path:
        for flow in (self._screen.flow, *self.catalogue.flows):
            if flow and (flow.namespace, flow.id) == (namespace, flow_id):
                return flow.path
        raise FlowdeckError(f'there is no flow "{namespace}.{flow_id}" in this workspace')

    async def glance(self) -> None:
        """List a small workspace in the first frame, without letting a huge one hold that frame up."""
        self._glimpse = asyncio.ensure_future(asyncio.to_thread(Catalogue.at_a_glance, self._screen.app.workspace))
        await asyncio.wait([self._glimpse], timeout=_GLANCE_WAIT)
        if self._glimpse.done():
            await self.finish_glance()

    async def finish_glance(self) -> None:
        """Open the first flow, if that was too late for the first frame."""
        if glimpse := self._glimpse:
            self._glimpse = None
            self._take(await glimpse)

    async def keep_up(self) -> None:
        while True:
            self._is_stale.clear()
            found = await asyncio.to_thread(Catalogue.of_everything, self._screen.app.workspace)
            if not self._is_stale.is_set():
                self._take(found)
            with suppress(TimeoutError):
                async with asyncio.timeout(max(_INTERVAL, _REST * found.cost)):
                    await self._is_stale.wait()

    def changed(self, gone: Path | None = None) -> None:
        """The app has changed a file. The one at `gone` may no longer be there."""
        if gone:
            self._saved = self._saved.without_missing(gone)
        self.relist()
        self._screen.problem_counts.look_again(at_all=True)
        self._is_stale.set()

    def relist(self) -> None:
        view, document = self._screen.flows_pane.view, self._screen.document
        view.entries = self.catalogue.entries(self._screen.files.root)
        view.redraw()
        if document:
            view.select(document.path)

    def _take(self, catalogue: Catalogue) -> None:
        has_changed, self._saved = catalogue[:3] != self._saved[:3], catalogue
        if has_changed:
            self.relist()
            self._screen.assistant.reconsider()
        self._screen.problem_counts.look_again(at_all=has_changed)
        if self._screen.document is None:
            self._screen.navigator.open_any()
