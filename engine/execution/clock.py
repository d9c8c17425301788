"""The engine's time, which flow tests replace with a virtual one."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, suppress

_LONGEST_NAP = 5.0  # the event loop's clock stands still while a laptop sleeps
_LEEWAY = 1.0  # for the two clocks to drift apart, so that a wait never seems to end early


class Clock:
    def now(self) -> float:
        return time.time()

    def timeout(self, seconds: float) -> AbstractAsyncContextManager[asyncio.Timeout]:
        return asyncio.timeout(seconds)

    async def sleep_until(self, due: float) -> None:
        """Wait for a date, however the clock is set meanwhile."""
        while (left := due - self.now()) > 0:
            await asyncio.sleep(min(left, _LONGEST_NAP))

    async def wait_out(self, due: float) -> None:
        """Wait for the end of a length of time, which a clock that is set back must not prolong."""
        await asyncio.sleep(0)  # with nothing to wait for, this is the only chance for a kill to arrive
        with suppress(TimeoutError):
            async with self.timeout(max(due - self.now(), 0) + _LEEWAY):
                await self.sleep_until(due)
