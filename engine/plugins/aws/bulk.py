"""Requests that put many entries at once, of which the service may refuse some."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.data import to_data
from engine.model.records import State


def put_all(
    context: RunContext, batches: Iterable[list[Any]], put: Callable[[list[Any]], list[Any]], name: str, *, strict: bool
) -> tuple[str, int, int]:
    """The Ion file of each entry's result, how many entries there were, and how many were refused."""
    from engine.formats import ion

    refusals: list[str] = []

    def results() -> Iterator[dict[str, Any]]:
        entry: Model
        for batch in batches:
            context.checkpoint()
            for entry, result in zip(batch, put(batch), strict=True):
                if code := result.get("ErrorCode"):
                    refusals.append(f"{result.get('ErrorMessage')} ({code})")
                yield {key[0].lower() + key[1:]: value for key, value in result.items()} | {name: to_data(entry)}

    count = ion.write_rows(path := context.temporary(".ion"), results())
    uri = context.store(path)
    if refusals:
        message = f"AWS refused {len(refusals)} of {count}, the first with: {refusals[0]}"
        if strict:
            raise TaskError(message, outputs={"uri": uri})
        context.log.warn(message)
        context.end_state = State.WARNING
    return uri, count, len(refusals)
