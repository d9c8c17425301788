"""Waiting for a job that another service runs: on the loop for a web API, and in a thread for a blocking client."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Annotated, TypeVar

from engine.errors import TaskError
from engine.execution.context import Interrupted, RunContext
from engine.model.base import Between
from engine.model.times import format_duration
from engine.plugins.core.http.client import StatusError

T = TypeVar("T")

_LONGEST_PAUSE = 2.0

Wait = Annotated[bool, "Wait for the job to end, and fail if it does."]
MaxDuration = Annotated[timedelta, "The longest wait. The job itself goes on after it."]
PollFrequency = Annotated[timedelta, "The time between two looks at the job.", Between(0.001)]


async def wait_for_end(
    context: RunContext,
    job: str,
    look: Callable[[], Awaitable[T | None]],
    every: timedelta,
    longest: timedelta,
    limit: str | None = "maxDuration",
) -> T:
    """`look` gives None while the job runs, and `limit` is the property that sets `longest`.

    A server's passing error is no failure of the job.
    """
    context.log.info(f"Waiting for {job}")
    try:
        async with asyncio.timeout(longest.total_seconds()):
            while True:
                try:
                    if (ended := await look()) is not None:
                        return ended
                except StatusError as error:
                    if error.code < 500 and error.code != 429:
                        raise
                    context.log.warn(str(error))
                await asyncio.sleep(every.total_seconds())
    except TimeoutError:
        late = f"{job} has not ended after {format_duration(longest)}"
        raise TaskError(late, hint=limit and f"raise {limit}") from None


def pause(context: RunContext, seconds: float) -> None:
    """Sleep in a thread, and still notice a kill."""
    due = time.monotonic() + seconds
    while (left := due - time.monotonic()) > 0:
        context.checkpoint()
        time.sleep(min(left, 0.2))


def wait_for_job(
    context: RunContext, outcome: Callable[[], T | None], cancel: Callable[[], object], every: float | None = None
) -> T:
    """Ask for a remote job's outcome, ever less often. A kill or a timeout cancels the job too."""
    wait = 0.05
    try:
        while (result := outcome()) is None:
            pause(context, every or wait)
            wait = min(wait * 1.5, _LONGEST_PAUSE)
    except Interrupted:
        cancel()
        raise
    return result
