"""A clock for a process in which thousands wait."""

import asyncio
import time

from engine.execution.clock import Clock

_WATCH_SECONDS = 2.0
_JUMP_SECONDS = 0.01


class AlarmClock(Clock):
    """The plain clock wakes each sleeper every few seconds, in case the machine has slept. Here one watch does."""

    def __init__(self) -> None:
        self._sleepers: set[asyncio.Future[None]] = set()
        self._lead: float | None = None  # of the wall clock over the event loop's

    async def sleep_until(self, due: float) -> None:
        loop = asyncio.get_running_loop()
        if self._lead is None:
            self._watch(loop)
        while (left := due - self.now()) > 0:
            self._sleepers.add(woken := loop.create_future())
            timer = loop.call_later(left, _wake, woken)
            try:
                await woken
            finally:
                timer.cancel()
                self._sleepers.discard(woken)

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        lead = self.now() - time.monotonic()
        if self._lead is None or abs(lead - self._lead) > _JUMP_SECONDS:
            self._lead = lead
            for woken in self._sleepers:
                _wake(woken)
        loop.call_later(_WATCH_SECONDS, self._watch, loop)


def _wake(woken: "asyncio.Future[None]") -> None:
    if not woken.done():
        woken.set_result(None)
