"""The problems of the flows in the list, other than the one in the editor."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from app.tui.flows.documents import signature
from engine.errors import FlowdeckError
from engine.model.problems import Source

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_MOST_WATCHED = 100  # more rows than a terminal shows
_LONGEST_TEXT = 100_000  # a longer one would keep completion waiting for the analysis thread


class ProblemCounts:
    """Checks only the flows whose rows are drawn, so that a workspace's size costs nothing."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen = screen
        self._severities: dict[Path, list[str]] = {}  # The row drawn last is at the end.
        self._checked: dict[Path, object] = {}
        self._wanted = asyncio.Event()

    def of(self, path: Path) -> list[str]:
        """The severity of each of a flow's problems, as far as they are known. Its row is redrawn when they are."""
        document, study = self._screen.files.get(path), self._screen.studies.get(path)
        if path not in self._severities or (document and document is not self._screen.document):
            self._wanted.set()
        self._severities[path] = self._severities.pop(path, [])
        if study and document is self._screen.document:
            self._severities[path] = [finding.problem.severity for finding in study.findings]
            self._checked.pop(path, None)
        if len(self._severities) > _MOST_WATCHED:
            del self._severities[oldest := next(iter(self._severities))]
            self._checked.pop(oldest, None)
        return self._severities[path]

    def look_again(self, *, at_all: bool = False) -> None:
        """At the texts that have changed, or at all, since one flow's change can mend or break its callers."""
        if at_all:
            self._checked.clear()
        self._wanted.set()

    async def run(self) -> None:
        while await self._wanted.wait():
            self._wanted.clear()
            for path in list(self._severities):
                await self._screen.assistant.at_rest()
                await self._check(path)

    async def _check(self, path: Path) -> None:
        document = self._screen.files.get(path)
        unsaved = document.readable if document and document.unsaved else None
        version = (unsaved, signature(path))
        if (document and document is self._screen.document) or self._checked.get(path) == version:
            return
        self._checked[path] = version
        found = await self._screen.assistant.think(lambda: self._diagnose(path, unsaved))
        if found is not None and self._severities.get(path, found) != found:
            self._severities[path] = found
            self._screen.flows_pane.view.redraw()

    def _diagnose(self, path: Path, unsaved: str | None) -> list[str] | None:
        from engine.analysis import diagnose

        workspace = self._screen.app.workspace
        try:
            source = Source.read(path) if unsaved is None else Source(unsaved, path)
            if len(source.text) > _LONGEST_TEXT:
                return None
            return [problem.severity for problem in diagnose(workspace.load(source), workspace)]
        except FlowdeckError:
            return ["error"]
