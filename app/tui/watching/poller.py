"""Notices that the store has changed, whichever process changed it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from textual.dom import DOMNode
from textual.worker import Worker

from engine.errors import FlowdeckError
from engine.workspace import Workspace

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp

_HURRIED, _BUSY, _IDLE = 0.01, 0.1, 0.25
_TYPING_GAP, _WHILE_TYPING = 0.25, 1.0  # a key that meets a repaint waits for it, so typing makes looks rare
_REST = 4  # times as long as the last look took, so that a flood of changes leaves the keyboard most of the time


def twin_of(workspace: Workspace) -> Workspace:
    """The same workspace with its own connection and index of flows, so that a thread's long read holds up no key."""
    return Workspace(workspace.root, workspace.environment, workspace.state)


class Poller:
    """Calls `look` after each change, and also between changes while `is_ticking`, for as long as `node` lives."""

    def __init__(
        self,
        node: DOMNode,
        workspace: Workspace,
        look: Callable[[], Awaitable[None] | None],
        *,
        is_ticking: Callable[[], bool] = bool,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        self._node, self._workspace = node, workspace
        self._look, self._is_ticking, self._is_wanted = look, is_ticking, is_wanted
        self._seen: object = None
        self._woken = asyncio.Event()
        self._hurry_until = self._polled = 0.0
        self._worker: Worker[None] = node.run_worker(self._run, group="poller")

    def wake(self) -> None:
        """Look now, changed or not."""
        self._seen = None
        self._woken.set()

    def hurry(self, seconds: float = 0.5) -> None:
        """A change is expected, and the user is waiting for it."""
        self._hurry_until = time.monotonic() + seconds
        self._woken.set()

    def stop(self) -> None:
        self._worker.cancel()

    async def _run(self) -> None:
        while True:
            self._woken.clear()
            began = time.monotonic()
            has_changed = self._gives_way(began) or (self._is_wanted() and await self._poll())
            now = time.monotonic()
            pause = _HURRIED if now < self._hurry_until else _BUSY if has_changed else _IDLE
            with suppress(TimeoutError):
                async with asyncio.timeout(max(pause, _REST * (now - began))):
                    await self._woken.wait()

    def _gives_way(self, now: float) -> bool:
        is_awaited = self._seen is None or now < self._hurry_until
        is_typing = now - cast("FlowdeckApp", self._node.app).keyboard.last_typed < _TYPING_GAP
        return is_typing and not is_awaited and now - self._polled < _WHILE_TYPING

    async def _poll(self) -> bool:
        self._polled = time.monotonic()
        try:
            # A mere look must not create a store.
            version = self._workspace.store.database.version() if self._workspace.has_store else ()
            has_changed, self._seen = version != self._seen, version
            if (has_changed or self._is_ticking()) and (looking := self._look()):
                await looking
        except FlowdeckError as error:
            self._node.app.notify(str(error), severity="error")
            return False
        return has_changed
