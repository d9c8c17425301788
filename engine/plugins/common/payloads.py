"""Putting together what is sent to a service."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.model.data import to_data

T = TypeVar("T")


def given(entries: Mapping[str, Any] = {}, /, **more: Any) -> dict[str, Any]:
    """The entries that are set. Services refuse null and empty values where they would accept none."""
    return {key: value for key, value in {**entries, **more}.items() if value not in (None, [], {})}


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else to_json(to_data(value), keep_nulls=True)


def batches(
    items: Iterable[T], most: int, most_bytes: int = 0, size_of: Callable[[T], int] = lambda _item: 0
) -> Iterator[list[T]]:
    """Lists within a service's limits on one request."""
    batch: list[T] = []
    size = 0
    for item in items:
        if len(batch) == most or (batch and size + size_of(item) > most_bytes):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += size_of(item)
    if batch:
        yield batch


def own_description(context: RunContext) -> str | None:
    """The task's `description`, rendered. Kestra's tasks that make a ticket, a table or the like give it that text."""
    text = context.spec.options.description if context.spec else None
    return text and context.render(text)
