"""Keeps the open flow's problems, topology and docs up to date, without ever holding up a keystroke."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from app.tui.flows.study import Finding, study
from engine.errors import FlowdeckError
from engine.workspace.flows import identify

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

T = TypeVar("T")

_PAUSE, _LONGEST_PAUSE = 0.2, 1.5


class Assistant:
    """Studies the text after each pause in typing, in one thread, and drops what the text has moved on from."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen = screen
        self._thread = ThreadPoolExecutor(1, "analysis")
        self._wanted, self._idle = asyncio.Event(), asyncio.Event()
        self._not_before = 0.0
        self.cost = 0.0
        """How many seconds the last study took."""

    async def think(self, work: Callable[[], T]) -> T | None:
        """Do some analysis in the thread."""
        with self._forgiving():
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        return None

    def think_now(self, work: Callable[[], T]) -> T | None:
        """For a key whose effect must come before that of the next."""
        with self._forgiving():
            return self._thread.submit(work).result()
        return None

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """Half-typed text can be anything, and no text may cost the user the app."""
        try:
            yield
        except FlowdeckError as error:
            self._screen.app.notify(str(error), severity="error")
        except Exception as error:
            self._screen.app.notify(f"A bug in flowdeck stopped it analysing this text: {error!r}", severity="error")

    def reconsider(self, *, after_pause: bool = False) -> None:
        # A text that is slow to study waits for a longer pause, since the thread competes with typing.
        self._not_before = time.monotonic() + after_pause * min(max(_PAUSE, 2 * self.cost), _LONGEST_PAUSE)
        self._idle.clear()
        self._wanted.set()

    async def caught_up(self) -> None:
        """Wait until the study is of the text as it stands."""
        self._not_before = 0
        await self._idle.wait()

    async def at_rest(self) -> None:
        """Wait for a pause in typing, and for the study that follows it."""
        await self._idle.wait()

    async def run(self) -> None:
        while True:
            if not self._wanted.is_set():
                self._idle.set()
            await self._wanted.wait()
            while (pause := self._not_before - time.monotonic()) > 0:
                await asyncio.sleep(min(pause, 0.05))
            self._wanted.clear()
            await self._study()

    async def _study(self) -> None:
        screen, document, before = self._screen, self._screen.document, self._screen.study
        # A flow stays one while its text is too broken to be recognised.
        if document is None or not (before or (document.is_yaml and identify(document.path, document.text))):
            return
        text, path, started = document.readable, document.path, time.monotonic()
        found = await self.think(lambda: study(screen.app.workspace, text, path, before))
        self.cost = time.monotonic() - started if before else 0
        if found and screen.files.get(path) is document and document.readable == text:
            screen.studies[path] = found
            if document is screen.document:
                screen.show_study()

    @property
    def is_current(self) -> bool:
        """Whether the study is of the text as it stands."""
        document, study = self._screen.document, self._screen.study
        return bool(document and study and study.text == document.readable)

    def finding_here(self) -> Finding | None:
        """The problem under the cursor, or else the gravest on its row."""
        study, here = self._screen.study, self._screen.editor.cursor_location
        if study is None or here[0] not in self._screen.editor.sheet.underlines:
            return None
        on_row = (finding for finding in study.findings if finding.start[0] == here[0])
        return min(on_row, key=lambda found: (not found.start <= here <= found.end, found.rank), default=None)
