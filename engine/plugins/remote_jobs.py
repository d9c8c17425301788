"""Waiting for a job that another service runs."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Annotated, TypeVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Between
from engine.model.times import format_duration
from engine.plugins.core.http.client import StatusError

T = TypeVar("T")

Wait = Annotated[bool, "Wait for the job to end, and fail if it does."]
MaxDuration = Annotated[timedelta, "The longest wait. The job itself goes on after it."]
PollFrequency = Annotated[timedelta, "The time between two looks at the job.", Between(0.001)]


async def wait_for_end(
    context: RunContext, job: str, look: Callable[[], Awaitable[T | None]], every: timedelta, longest: timedelta
) -> T:
    """`look` gives None while the job runs. A server's passing error is no failure of the job."""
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
        raise TaskError(f"{job} has not ended after {format_duration(longest)}", hint="raise maxDuration") from None
