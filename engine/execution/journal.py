"""When an engine's changes reach the store: together, a moment later, or at once for a task with side effects."""

import asyncio
from collections.abc import Callable
from threading import get_ident

from engine.errors import FlowdeckError
from engine.store.database import Database, StoreError
from engine.store.recorder import Recorder, next_change

_DELAY = 0.02  # how far the store may lag behind, which is also how soon the app sees a change


class Journal:
    """Changes are committed in the order in which they were made, so the store always holds a true past state."""

    def __init__(self, database: Database, on_failure: Callable[[FlowdeckError], None]) -> None:
        self._database = database
        self._on_failure = on_failure
        self._loop = asyncio.get_running_loop()
        self._thread = get_ident()
        self._changed: dict[Recorder, None] = {}
        self._writes: list[Callable[[], object]] = []
        self._timer: asyncio.Handle | None = None
        self._waiters: list[asyncio.Future[None]] = []
        self.owes_sync = False

    def note(self, recorder: Recorder) -> None:
        """Have a recorder's changes committed soon. Any thread may call this."""
        if get_ident() != self._thread:
            if not self._loop.is_closed():
                self._loop.call_soon_threadsafe(self.note, recorder)
            return
        self._changed[recorder] = None
        if self._timer is None:
            self._timer = self._loop.call_later(_DELAY, self._commit_in_background)

    def also(self, write: Callable[[], object]) -> None:
        """Make a write part of the next commit: a trigger's state, say, beside the execution that it started."""
        self._writes.append(write)
        if self._timer is None:
            self._timer = self._loop.call_later(_DELAY, self._commit_in_background)

    async def sync(self) -> None:
        """Wait until everything so far is on the disk. All who ask in one turn of the loop share one sync."""
        self.owes_sync = True
        if not self._waiters:
            self._loop.call_soon(self._commit_in_background)
        self._waiters.append(waiter := self._loop.create_future())
        await waiter

    def commit(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not (self._changed or self._writes or self.owes_sync):
            return
        with self._database.transaction(sync=self.owes_sync) as connection:
            change = next_change(connection)
            for recorder in self._changed:
                recorder.write(connection, change)
            for write in self._writes:
                write()
        for recorder in self._changed:
            recorder.committed()
        self._changed, self._writes, self.owes_sync = {}, [], False

    def _commit_in_background(self) -> None:
        waiters, self._waiters = self._waiters, []
        failure: FlowdeckError | None = None
        try:
            self.commit()
        except FlowdeckError as error:
            self._on_failure(failure := error)
        except Exception as error:  # a bug, which must not leave the waiters waiting for ever
            self._on_failure(failure := StoreError(f"cannot record the execution: {error!r}"))
        for waiter in waiters:
            if waiter.done():
                continue
            if failure:
                waiter.set_exception(failure)
            else:
                waiter.set_result(None)
