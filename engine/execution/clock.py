"""The engine's time, which flow tests replace with a virtual one."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager

_LONGEST_NAP = 5.0  # the event loop's clock stands still while a laptop sleeps


class Clock:
    def now(self) -> float:
        return time.time()

    def timeout(self, seconds: float) -> AbstractAsyncContextManager[asyncio.Timeout]:
        return asyncio.timeout(seconds)

    async def sleep_until(self, due: float) -> None:
        while (left := due - self.now()) > 0:
            await asyncio.sleep(min(left, _LONGEST_NAP))
